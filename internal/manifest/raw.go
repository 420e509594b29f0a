package manifest

import (
	"reflect"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/kinds"
)

// FieldsOf maps the keys that Decode reads into a struct to the indexes of its
// fields. The caller must not change the map.
func FieldsOf(t reflect.Type) map[string][]int { return jsonFields(t) }

// ScalarOf is Field.Scalar for a bare scalar node.
func ScalarOf(node *yaml.Node) any { return resolve(node) }

// BuiltinSpelling returns the kind of Kubernetes' own that equals kind in all but case, or "".
func BuiltinSpelling(group, kind string) string {
	if kinds.IsBuiltin(group, kind) {
		return kind
	}
	for builtin := range kinds.Builtins() {
		if builtin.Group == group && strings.EqualFold(builtin.Kind, kind) {
			return builtin.Kind
		}
	}
	return ""
}
