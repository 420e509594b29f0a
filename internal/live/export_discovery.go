package live

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

const discoveryFile = "discovery.json"

// describeServer returns the server's version and its custom kinds: all, or those of the groups that were asked about.
// Both only refine a result, so a failure is a note.
func (o *Objects) describeServer(ctx context.Context, all bool, note func(what string, failure error)) *v1alpha1.Discovery {
	written, err := o.discovery.version(ctx)
	if err != nil {
		note("the server's version", err)
	}
	for _, apiVersion := range o.discovery.customVersions() {
		if !all {
			break
		} else if _, err := o.discovery.resourcesOf(ctx, apiVersion); err != nil {
			note("the kinds of "+apiVersion, err)
		}
	}
	return &v1alpha1.Discovery{
		TypeMeta: v1alpha1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindDiscovery},
		Metadata: v1alpha1.ObjectMeta{Name: "server"}, ServerVersion: written, Kinds: o.discovery.customKinds(),
	}
}

// customVersions returns the group versions that Kubernetes itself does not define.
func (d *discovery) customVersions() []string {
	builtin := map[string]bool{"authentication.k8s.io": true, "authorization.k8s.io": true}
	for kind := range kinds.Builtins() {
		builtin[kind.Group] = true
	}
	var versions []string
	for _, group := range d.groups {
		for _, v := range group.Versions {
			if !builtin[group.Name] && !holdsMetrics(group) {
				versions = append(versions, v.GroupVersion)
			}
		}
	}
	return versions
}

// holdsMetrics recognises the groups that hold no objects, and are often down.
func holdsMetrics(group metav1.APIGroup) bool { return strings.HasSuffix(group.Name, "metrics.k8s.io") }

// customKinds returns those of the group versions that were asked for.
func (d *discovery) customKinds() []v1alpha1.ServedKind {
	byName := map[[2]string]v1alpha1.ServedKind{}
	for _, apiVersion := range slices.Sorted(maps.Keys(d.resources)) {
		resources := d.resources[apiVersion]
		group, names := manifest.GroupOf(apiVersion), map[string]bool{}
		for _, r := range resources {
			names[r.Name] = true
		}
		for _, r := range resources {
			if key := [2]string{group, r.Kind}; group != "" && !strings.Contains(r.Name, "/") && !kinds.IsBuiltin(group, r.Kind) {
				status := names[r.Name+"/status"] || byName[key].Status
				versions := strings.TrimSpace(byName[key].Versions + " " + path.Base(apiVersion))
				byName[key] = v1alpha1.ServedKind{Group: group, Kind: r.Kind, Namespaced: r.Namespaced, Versions: versions, Status: status}
			}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b v1alpha1.ServedKind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
}
