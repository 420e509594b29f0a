package config

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Set applies one PATH=VALUE to a config of type T, before it is decoded. The
// type says how to read both: what follows a map is one key, dots and all, and
// VALUE is YAML only where a list, a mapping or a number belongs. It returns the field.
func Set[T any](object *manifest.Object, assignment string) (*manifest.Field, error) {
	path, value, ok := strings.Cut(assignment, "=")
	if !ok || path == "" {
		return nil, errors.New("write it as PATH=VALUE, such as spec.namespace=qual-42")
	}
	field, t, err := descend(object.Get(), reflect.TypeFor[T](), path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	node := manifest.StringNode(value)
	if t != nil && t.Kind() != reflect.String {
		if node, err = parseValue(value, t); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	field.SetNode(manifest.BareCopy(node))
	return field, nil
}

// descend returns a nil type for an unknown field, which decoding then reports.
func descend(field *manifest.Field, t reflect.Type, path string) (*manifest.Field, reflect.Type, error) {
	for path != "" {
		if t != nil && t.Kind() == reflect.Map {
			return field.Get(strings.TrimPrefix(path, ".")), t.Elem(), nil
		}
		step, rest := kinds.CutStep(path)
		i, err := strconv.Atoi(step.Key)
		switch inList := err == nil && t != nil && t.Kind() == reflect.Slice; {
		case step.Key == "" || step.Bracketed && err != nil:
			return nil, nil, errors.New("this is not a path such as spec.images[0].image")
		case inList && (i < 0 || i > len(field.Items())):
			return nil, nil, fmt.Errorf("the list has %d entries, so the next index is %[1]d", len(field.Items()))
		case inList:
			field, t, path = field.Index(i), t.Elem(), rest
		case step.Bracketed:
			return nil, nil, fmt.Errorf("%s is not a list", field.Path())
		default:
			field, t, path = field.Get(step.Key), manifest.FieldType(t, step.Key), rest
		}
	}
	return field, t, nil
}

func parseValue(value string, t reflect.Type) (*yaml.Node, error) {
	if t.Kind() == reflect.Slice && !strings.HasPrefix(strings.TrimSpace(value), "[") && value != "null" {
		value = "[" + value + "]"
	}
	documents, err := manifest.ParseYAML([]byte(value))
	if err != nil {
		return nil, fmt.Errorf("the value is not YAML: %w", err)
	}
	if len(documents) == 0 {
		return yaml.MakeNullNode().YNode(), nil
	}
	return manifest.Expand(documents[0].Content[0]), nil
}
