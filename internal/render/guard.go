package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/reach"
)

// guard refuses what would reach outside the run from within its own objects.
// What lies outside by its scope or namespace, classify has refused already.
func guard(items []*item, roles nameIndex, out *findings) {
	for _, it := range filter(items, (*item).isApplied) {
		if it.Is("ClusterRoleBinding") {
			if grant := clusterGrant(it, roles); grant != "" {
				refuseUnlessKept(it, finding.ClusterGrant, it.Get("roleRef"), "it grants, in the whole cluster, "+grant, out)
			}
		}
		if it.role == moved && it.IsRoute() && !it.hostsRenamed {
			refuseUnlessKept(it, finding.RouteExposed, it.Get("spec"), "it would route outside traffic to the run", out)
		}
		if sign := it.SignOfPods(); sign != nil && !it.borrows {
			message := fmt.Sprintf("it has %s, so it may make pods that cannot be pinned or counted", sign.Key())
			if it.Info().Installs {
				message = "its controller installs objects that cannot be moved, pinned or counted"
			} else if sign.Path() == "kind" {
				message = "its controller makes pods that the manifests do not fully describe, so they cannot all be fenced or counted"
			}
			refuseUnlessKept(it, finding.UnmanagedPods, sign, message, out)
		}
	}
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

// contain holds each applied item to what the table of kinds says that it does outside the run.
func contain(run *reach.Run, items []*item, out *findings) {
	out.each(filter(items, (*item).isApplied), func(it *item, out *findings) {
		outcome := run.Contain(reach.Item{
			Object: it.Object, Kept: it.allowed || it.role == kept, Entry: entryFor(it.Kind(), it.from, it.stableName()), Track: it.track,
		})
		*out, it.reach = append(*out, outcome.Findings...), cmp.Or(it.reach, outcome.Refusal)
	})
}
