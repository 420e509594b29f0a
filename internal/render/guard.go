package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// guard refuses what would reach outside the run from within its own objects.
// What lies outside by its scope or namespace, classify has refused already.
func guard(r *run) {
	for _, it := range r.items {
		if !it.isApplied() {
			continue
		}
		if it.Is("ClusterRoleBinding") {
			if grant := r.clusterGrant(it); grant != "" {
				r.refuseUnlessKept(it, finding.ClusterGrant, it.Get("roleRef"), "it grants, in the whole cluster, "+grant)
			}
		}
		if it.role == moved && takesTraffic(it.Object) {
			r.refuseUnlessKept(it, finding.RouteExposed, it.Get("spec"), "it would route outside traffic to the run")
		}
		if installers.has(it.Object) {
			r.refuseUnmanaged(it, it.Get("kind"), "its controller installs objects that cannot be moved, pinned or counted")
		} else if sign := signOfPods(it.Object); sign != nil {
			r.refuseUnmanaged(it, sign, fmt.Sprintf("it has %s, so it may make pods that cannot be pinned or counted", sign.Key()))
		}
	}
}

func (r *run) refuseUnmanaged(it *item, at *manifest.Field, message string) {
	r.refuseUnlessKept(it, finding.UnmanagedPods, at, message)
	r.result.Unmodelled = append(r.result.Unmodelled, fmt.Sprintf("%s/%s may make pods of its own", it.Kind(), it.Name()))
}

func (r *run) refuseUnlessKept(it *item, rule *finding.Rule, at *manifest.Field, message string) {
	if !it.allowed {
		it.reach = cmp.Or(it.reach, message)
		r.report(rule, at, message, fmt.Sprintf("add %s to spec.omit to leave it out, or to spec.keep to allow it", entryFor(it.Kind(), it.from, it.stableName())))
	}
}

// entryFor returns the keep or omit entry that names one object.
func entryFor(kind, namespace, name string) string {
	return strings.Join(slices.DeleteFunc([]string{kind, namespace, name}, func(part string) bool { return part == "" }), "/")
}

var podKeys = []string{"image", "imageName", "replicas", "instances", "containers"}

// signOfPods returns the first field that suggests a custom resource makes pods.
func signOfPods(o *manifest.Object) (sign *manifest.Field) {
	if manifest.IsBuiltin(o.Group(), o.Kind()) {
		return nil
	}
	for _, section := range o.Get().Entries() {
		if section.Key() == "metadata" || section.Key() == "status" {
			continue
		}
		section.Walk(func(f *manifest.Field) {
			if sign == nil && slices.Contains(podKeys, f.Key()) {
				sign = f
			}
		})
	}
	return sign
}
