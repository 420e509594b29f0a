// Package manifest gives safe edits and typed views over kyaml RNodes.
package manifest

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
)

// LocalConfig is the annotation that tells hosts not to apply an object.
const LocalConfig = "config.kubernetes.io/local-config"

// Object is one KRM object and where it came from. Its node holds no alias or
// merge key: the loader has expanded them.
type Object struct {
	Node *yaml.RNode
	// File is empty when the host gave no path. Lines are then not reported.
	File string
	// FormerNames are the names that the object had before kustomize gave it a
	// prefix, a suffix or a hash.
	FormerNames []string
	// FormerNamespace is the one that it was written with, if a build in this process changed that.
	FormerNamespace string
	// WrittenAs, when set, is the identity under which findings name an object that is being moved.
	WrittenAs *v1alpha1.ResourceRef
	// Application is the Flux or Argo CD object that deploys it, as Kind/namespace/name, if one was followed.
	Application string
	// Pruning is what that application does in the cluster once the object is taken out of it.
	Pruning Pruning
	// Kinds is the table that knows the object's kind. Nil is the built-in one.
	Kinds *kinds.Table

	// info, if set, is what Learn has looked up in a table. Loops over thousands of objects then need not touch their nodes.
	info     *kinds.Info
	infoFrom *kinds.Table
}

// Pruning says whether a host deletes an object whose manifest is removed.
type Pruning int

// What is known of that.
const (
	MaybePruned Pruning = iota
	NeverPruned
	AlwaysPruned
	// DeletedWithApplication is for what stays as long as its application does.
	DeletedWithApplication
	// Untracked is for a namespace that a host makes if it is missing. The host leaves it, but prunes one that was a manifest.
	Untracked
)

// New returns an object that has only its identity.
func New(apiVersion, kind, namespace, name string) *Object {
	o := &Object{Node: yaml.NewRNode(&yaml.Node{Kind: yaml.MappingNode})}
	o.Get("apiVersion").SetString(apiVersion)
	o.Get("kind").SetString(kind)
	o.Get("metadata", "name").SetString(name)
	if namespace != "" {
		o.Get("metadata", "namespace").SetString(namespace)
	}
	return o
}

// Copy returns a deep copy.
func (o *Object) Copy() *Object {
	copied := *o
	copied.Node, copied.WrittenAs = o.Node.Copy(), nil
	return &copied
}

// Get returns the field at a path of keys, which need not exist.
func (o *Object) Get(keys ...string) *Field {
	return (&Field{object: o, node: o.Node.YNode()}).Get(keys...)
}

func (o *Object) str(keys ...string) string { return scalarText(o.find(keys...)) }

func (o *Object) find(keys ...string) *yaml.Node {
	node := o.Node.YNode()
	for _, key := range keys {
		node = child(node, key)
	}
	return node
}

// APIVersion returns the object's apiVersion.
func (o *Object) APIVersion() string { return o.str("apiVersion") }

// Group returns the API group, which is empty for the core group.
func (o *Object) Group() string {
	if o.info != nil {
		return o.info.Group
	}
	return GroupOf(o.APIVersion())
}

// GroupOf returns the group of an apiVersion.
func GroupOf(apiVersion string) string {
	if group, _, ok := strings.Cut(apiVersion, "/"); ok {
		return group
	}
	return ""
}

// Kind returns the object's kind.
func (o *Object) Kind() string {
	if o.info != nil {
		return o.info.Kind
	}
	return o.str("kind")
}

// Name returns metadata.name.
func (o *Object) Name() string { return o.str("metadata", "name") }

// Namespace returns metadata.namespace.
func (o *Object) Namespace() string { return o.str("metadata", "namespace") }

// Label returns one label's value, or "".
func (o *Object) Label(key string) string { return o.str("metadata", "labels", key) }

// Annotation returns one annotation's value, or "".
func (o *Object) Annotation(key string) string { return o.str("metadata", "annotations", key) }

// Is reports whether the object is of one of Kubernetes' own kinds, and not a
// custom kind of the same name, such as Knative's Service.
func (o *Object) Is(names ...string) bool {
	return slices.Contains(names, o.Kind()) && (o.info != nil && o.info.Builtin || kinds.IsBuiltin(o.Group(), o.Kind()))
}

// IsLocalConfig reports whether hosts leave the object out of what is applied.
// Like kustomize and kpt, it takes any value but "false" as true.
func (o *Object) IsLocalConfig() bool {
	annotation := o.find("metadata", "annotations", LocalConfig)
	return !isNull(annotation) && scalarText(annotation) != "false"
}

// Ref returns the object's identity.
func (o *Object) Ref() v1alpha1.ResourceRef {
	return v1alpha1.ResourceRef{APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name()}
}

// String returns Kind/name or Kind/namespace/name.
func (o *Object) String() string { return o.Ref().String() }

// Top returns a value that is in no object as a field.
func Top(node *yaml.Node) *Field { return (&Object{Node: yaml.NewRNode(node)}).Get() }
