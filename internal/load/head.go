package load

import (
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/text"
)

// head is what a value says of itself.
type head struct {
	apiVersion, kind, namespace, name  string
	uid, version                       string
	isMapping, isSequence, hasMetadata bool
	hasAPIVersion                      bool
	// isNamedLater is set for a hook with a generateName, which Argo CD creates where others apply.
	isNamedLater bool
	// firstKey is set for a YAML document with nothing of an object, which may be a stray message.
	firstKey string
}

func headOf(node *yaml.Node) head {
	o := objectOf(node)
	return head{
		apiVersion: o.APIVersion(), kind: o.Kind(), namespace: o.Namespace(), name: o.Name(),
		uid: o.Get("metadata", "uid").String(), version: o.Get("metadata", "resourceVersion").String(),
		isMapping: node.Kind == yaml.MappingNode, isSequence: node.Kind == yaml.SequenceNode, hasMetadata: o.Get("metadata").IsMap(),
		hasAPIVersion: o.Get("apiVersion").Node() != nil,
		isNamedLater:  o.Get("metadata", "generateName").String() != "" && order.IsHook(o),
	}
}

func (h head) looksLikeObject() bool { return h.hasMetadata || h.kind != "" && h.apiVersion != "" }

var kindPattern = text.Pattern(`^[A-Z][A-Za-z0-9]*$`)

// isForeign reports whether the value is some other program's data, or one of
// our reports, and not a Kubernetes object with something missing.
func (h head) isForeign() bool {
	if h.apiVersion == v1alpha1.APIVersion && h.kind == v1alpha1.KindReport {
		return true
	}
	return !h.hasAPIVersion && h.name == "" && !kindPattern().MatchString(h.kind)
}

// flaw returns what keeps the value from being an object for this purpose, if anything does.
func (h head) flaw(p purpose, line int) *problem {
	switch {
	case h.isSequence:
		return problemAt(line, "expected an object, found a list", "write a mapping with apiVersion, kind and metadata")
	case !h.isMapping:
		return problemAt(line, "expected an object, found plain text or nothing",
			"write a JSON or YAML mapping with apiVersion, kind and metadata")
	case !p.needsIdentity():
		return nil
	case h.kind == "" && h.name != "":
		return problemAt(line, "the object named "+h.name+" has no kind", "add kind and apiVersion")
	case h.kind == "" && h.firstKey != "":
		return problemAt(line, fmt.Sprintf("an object that starts with %q has no kind", h.firstKey),
			"add apiVersion, kind and metadata.name, or remove it if it is some program's message")
	case h.kind == "":
		return problemAt(line, "an object has no kind", "add apiVersion, kind and metadata.name; if the file was cut short, "+fixExportAgain)
	case h.name == "" && h.kind == "Status":
		return problemAt(line, "holds the API server's Status reply, not objects", "remove the cause of the failure, and export again")
	case h.name == "" && h.kind == "List":
		return problemAt(line, "the List has no items", "add items, or "+fixExportAgain)
	case h.name == "" && strings.EqualFold(h.kind, "List"):
		return problemAt(line, "the "+h.kind+" has its kind in the wrong case", "write kind: List")
	case h.name == "" && (!h.isNamedLater || p != forManifests):
		return problemAt(line, "the "+h.kind+" has no name", "set metadata.name")
	case h.apiVersion == "":
		return problemAt(line, h.kind+"/"+h.name+" has no apiVersion", "add apiVersion")
	}
	return nil
}

// What the API server allows a CustomResourceDefinition to name.
var (
	validKind       = regexp.MustCompile(`^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$`)
	validAPIVersion = regexp.MustCompile(`^([-.a-z0-9]+/)?[a-z][-a-z0-9]*$`)
)

// misspelling catches a type that would pass for a custom one, and so hide a pod or a node.
func (h head) misspelling(line int) *problem {
	group := manifest.GroupOf(h.apiVersion)
	builtin := manifest.BuiltinSpelling(group, h.kind)
	if group == v1alpha1.Group && strings.EqualFold(h.kind, v1alpha1.KindInventory) {
		builtin = v1alpha1.KindInventory
	}
	switch {
	case !validKind.MatchString(h.kind):
		return problemAt(line, "the kind of the object named "+h.name+" is not a valid one",
			"write it in ASCII letters and digits, with no spaces")
	case !validAPIVersion.MatchString(h.apiVersion):
		return problemAt(line, "the apiVersion of "+h.kind+"/"+h.name+" is not a valid one", "write it in lower case, like v1 or apps/v1")
	case builtin != "" && builtin != h.kind:
		return problemAt(line, fmt.Sprintf("%s/%s has its kind in the wrong case", h.kind, h.name), "write kind: "+builtin)
	}
	return nil
}
