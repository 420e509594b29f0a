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
// It returns why no proof of the items can be certain.
func guard(b *base, out *findings) (unmodelled []string) {
	for _, it := range b.items {
		if !it.isApplied() {
			continue
		}
		if it.Is("ClusterRoleBinding") {
			if grant := clusterGrant(b, it); grant != "" {
				refuseUnlessKept(it, finding.ClusterGrant, it.Get("roleRef"), "it grants, in the whole cluster, "+grant, out)
			}
		}
		if it.role == moved && takesTraffic(it.Object) {
			refuseUnlessKept(it, finding.RouteExposed, it.Get("spec"), "it would route outside traffic to the run", out)
		}
		if installers.has(it.Object) {
			unmodelled = append(unmodelled, refuseUnmanaged(it, it.Get("kind"),
				"its controller installs objects that cannot be moved, pinned or counted", out))
		} else if sign := signOfPods(it.Object); sign != nil {
			message := fmt.Sprintf("it has %s, so it may make pods that cannot be pinned or counted", sign.Key())
			unmodelled = append(unmodelled, refuseUnmanaged(it, sign, message, out))
		}
	}
	return unmodelled
}

func refuseUnmanaged(it *item, at *manifest.Field, message string, out *findings) string {
	refuseUnlessKept(it, finding.UnmanagedPods, at, message, out)
	return fmt.Sprintf("%s/%s may make pods of its own", it.Kind(), it.Name())
}

func refuseUnlessKept(it *item, rule *finding.Rule, at *manifest.Field, message string, out *findings) {
	if !it.allowed {
		it.reach = cmp.Or(it.reach, message)
		out.add(rule, at, message, fmt.Sprintf("add %s to spec.omit to leave it out, or to spec.keep to allow it",
			entryFor(it.Kind(), it.from, it.stableName())))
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
