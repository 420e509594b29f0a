package load

import (
	"errors"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Slim is a struct for the few fields that are read of a kind, all of them below metadata, spec and status.
type Slim interface{ Parts() Parts }

// Parts points at the fields of a Slim. Metadata embeds Identity. Spec and Status may be nil.
type Parts struct {
	Identity               *Identity
	Metadata, Spec, Status any
}

// Identity is what the loader itself needs of an object's metadata.
type Identity struct {
	Name            string `json:"name"`
	Namespace       string `json:"namespace,omitempty"`
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// Raw is one object of an export, checked but not yet decoded. It is valid only
// while it is taken; its strings, and what its methods give, may be kept.
type Raw struct {
	// APIVersion and Kind come from the list when that is typed.
	APIVersion, Kind string
	Namespace, Name  string
	File             string
	Line             int
	// Newer is set for a later capture of an object that was taken already, and which it replaces.
	Newer bool

	// One of text, which is JSON, and node is set. node has no aliases; original is it as written.
	text           []byte
	node, original *yaml.Node
	// inherits is set when the text lacks the APIVersion or the Kind.
	inherits        bool
	formerNames     []string
	formerNamespace string
	slim            Slim
	uid, version    string
	dumped          bool
	// inFile is set when the text can be read again, at the offset.
	inFile bool
	offset int64
}

// Object returns the whole object, with its kind and apiVersion.
func (r *Raw) Object() (*manifest.Object, error) {
	if r.node == nil {
		node, err := manifest.ParseJSON(r.text, r.Line)
		if err != nil {
			return nil, err
		}
		r.node = node
	}
	o := objectOf(r.node)
	o.File, o.FormerNames, o.FormerNamespace = r.File, r.formerNames, r.formerNamespace
	if r.inherits {
		putFirst(o, "kind", r.Kind)
		putFirst(o, "apiVersion", r.APIVersion)
		r.inherits = false
	}
	return o, nil
}

func objectOf(node *yaml.Node) *manifest.Object { return &manifest.Object{Node: yaml.NewRNode(node)} }

func putFirst(o *manifest.Object, key, value string) {
	if root := o.Node.YNode(); o.Get(key).Node() == nil {
		root.Content = slices.Insert(root.Content, 0, manifest.StringNode(key), manifest.StringNode(value))
	} else {
		o.Get(key).SetString(value)
	}
}

// Decode fills what into points at by its JSON tags, as manifest.Field.Decode does.
// For the type of the object's Slim, the work is done already.
func (r *Raw) Decode(into any) error {
	if reflect.TypeOf(into) == reflect.TypeOf(r.slim) {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(r.slim).Elem())
		return nil
	}
	o, err := r.Object()
	if err != nil {
		return err
	}
	var problems []error
	for _, f := range o.Get().Decode(into) {
		message := r.String() + ": " + f.Field + ": " + withoutValue(f.Message)
		problems = append(problems, problemAt(f.Line, message, f.Fix).In(r.File))
	}
	return errors.Join(problems...)
}

// withoutValue drops the one value that the decoder's messages quote.
func withoutValue(message string) string {
	if message[0] == '"' {
		return "the value is not a quantity"
	}
	return message
}

// String returns Kind/name or Kind/namespace/name.
func (r *Raw) String() string {
	return v1alpha1.ResourceRef{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}.String()
}
