// Package kinds holds everything that is known about a kind, once: Kubernetes'
// own in code, and add-ons in the files under data.
package kinds

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Info is what is known about one kind. It is shared, and must not be changed.
type Info struct {
	// KindEntry is the sum of the kind's entries. Its Scope is empty if nothing settles it, and Table.Reach has its effects.
	v1alpha1.KindEntry
	// Builtin is set if Kubernetes itself defines the kind.
	Builtin bool
	// Listed is set if the table or a catalog says what the kind does. A CRD does not.
	Listed bool
	// Served is set if a CRD or discovery has settled the scope.
	Served bool
	// Template holds the keys of the template that wholly describes the kind's pods. It is nil if there is none, and empty for a Pod.
	Template []string
}

// ClusterScoped reports whether the kind has no namespace. Where nothing settles that, its name decides.
func (i *Info) ClusterScoped() bool {
	return i.Scope == v1alpha1.ScopeCluster || i.Scope == "" && strings.HasPrefix(i.Kind, "Cluster")
}

// Resource returns the kind's plural, in lower case.
func (i *Info) Resource() string { return cmp.Or(i.Plural, Plural(i.Kind)) }

// PodGroups returns the groups of pods that a custom kind's fields describe.
func (i *Info) PodGroups() []v1alpha1.KindPods {
	if i.Pods == nil {
		return i.OtherPods
	}
	return append([]v1alpha1.KindPods{*i.Pods}, i.OtherPods...)
}

// add lays an entry over what is known.
func (i *Info) add(e *v1alpha1.KindEntry) {
	i.Listed = true
	i.Plural, i.Scope = cmp.Or(e.Plural, i.Plural), cmp.Or(strings.ToLower(e.Scope), i.Scope)
	if e.Reaches != "" {
		i.Unless = nil
	}
	if e.Pods != nil || e.OtherPods != nil {
		i.Pods, i.OtherPods = e.Pods, e.OtherPods
	}
	i.Complete, i.Installs = e.Complete || i.Complete, e.Installs || i.Installs
	i.MakesPods, i.Scales = cmp.Or(e.MakesPods, i.MakesPods), cmp.Or(e.Scales, i.Scales)
	i.Route, i.RouteIf = e.Route || i.Route, cmp.Or(e.RouteIf, i.RouteIf)
	i.Hosts, i.TLSHosts = slices.Concat(i.Hosts, e.Hosts), slices.Concat(i.TLSHosts, e.TLSHosts)
	i.Reaches, i.Warns = cmp.Or(e.Reaches, i.Reaches), cmp.Or(e.Warns, i.Warns)
	i.Unless, i.Follows = cmp.Or(e.Unless, i.Unless), slices.Concat(i.Follows, e.Follows)
	i.Status, i.NoHealth, i.Health = e.Status || i.Status, e.NoHealth || i.NoHealth, cmp.Or(e.Health, i.Health)
}

// Plural returns the likely resource of a kind, in lower case.
func Plural(kind string) string {
	word := strings.ToLower(kind)
	// apimachinery would make "gatewaies" and "sandboxs".
	switch {
	case hasSuffix(word, "ay", "ey", "oy"):
		return word + "s"
	case hasSuffix(word, "x", "ch", "sh"):
		return word + "es"
	}
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return plural.Resource
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

var podKeys = []string{
	"image", "images", "imageName", "replicas", "replicaCount", "instances", "numberOfInstances", "containers", "scaleTargetRef",
	"podTemplate", "podSpec", "jobTemplate", "nodeSelector", "tolerations",
}

// AsksForPods reports whether a key, under its parent's, suggests that an object of an unlisted kind makes pods.
func AsksForPods(parent, key string) bool {
	return slices.Contains(podKeys, key) || hasSuffix(key, "Image", "Replicas", "PodTemplate", "PodSpec") ||
		hasSuffix(parent, "resources", "Resources") && slices.Contains([]string{"requests", "limits", "cpu", "memory"}, key)
}
