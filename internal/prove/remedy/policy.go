package remedy

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// The levels of a strategy.
const (
	oneUnavailable = iota + 1
	noSurge
	recreate
)

// The levels of a spread.
const (
	recounted = iota + 1
	honored
	recountedAndHonored
	softSpread
)

func name(o *manifest.Object) string { return o.Kind() + "/" + o.Name() }

func strategyKnob(w *workload.Workload) knob[*draft] {
	k := knob[*draft]{family: strategy}
	if w.Update != workload.Rolling {
		return k
	}
	downtime := ""
	if w.Replicas == 1 {
		downtime = ", so that with one replica it is down during an update"
	}
	add := func(level int, what string, field *manifest.Field, values patch) {
		k.changes = append(k.changes, setting(level, fmt.Sprintf("give %s %s", name(w.Object), what), field, values))
	}
	inPlace := patch{"maxSurge": 0, "maxUnavailable": 1}
	switch surge, unavailable := w.Allowances(max(w.Replicas, 1)); {
	case w.Object.Is("DaemonSet") && surge > 0:
		add(noSurge, "maxSurge: 0 and maxUnavailable: 1", w.Object.Get("spec", "updateStrategy", "rollingUpdate"), inPlace)
	case w.Object.Is("Deployment"):
		rolling := w.Object.Get("spec", "strategy", "rollingUpdate")
		if unavailable == 0 {
			add(oneUnavailable, "maxUnavailable: 1"+downtime, rolling, patch{"maxUnavailable": 1})
		}
		if surge > 0 {
			add(noSurge, "maxSurge: 0 and maxUnavailable: 1"+downtime, rolling, inPlace)
		}
		add(recreate, "the strategy Recreate, which stops all its pods during an update", rolling.Parent(),
			patch{"type": string(appsv1.RecreateDeploymentStrategyType), "rollingUpdate": nil})
	case w.Kind == workload.Rollout && surge > 0 && w.Object.Get("spec", "strategy", "canary").Exists():
		add(noSurge, "maxSurge: 0 and maxUnavailable: 1"+downtime, w.Object.Get("spec", "strategy", "canary"), inPlace)
	}
	return k
}

func spreadKnob(w *workload.Workload) knob[*draft] {
	k, constraints := knob[*draft]{family: spread}, w.Template.Spec.TopologySpreadConstraints
	// edit returns the change unless it would leave the hard constraints as they are.
	edit := func(level int, what string, edits ...func(*corev1.TopologySpreadConstraint) bool) {
		edited, used := slices.Clone(constraints), make([]bool, len(edits))
		for i := range edited {
			for j, apply := range edits {
				used[j] = constraints[i].WhenUnsatisfiable == corev1.DoNotSchedule && apply(&edited[i]) || used[j]
			}
		}
		if !slices.Contains(used, false) {
			summary := fmt.Sprintf("give the spread of %s %s", name(w.Object), what)
			k.changes = append(k.changes, setting(level, summary, w.Object.Template().Get("spec"),
				patch{"topologySpreadConstraints": plain(edited)}))
		}
	}
	recount := func(c *corev1.TopologySpreadConstraint) bool {
		if !w.Object.Is("Deployment") || c.LabelSelector == nil || slices.Contains(c.MatchLabelKeys, appsv1.DefaultDeploymentUniqueLabelKey) {
			return false
		}
		c.MatchLabelKeys = append(slices.Clone(c.MatchLabelKeys), appsv1.DefaultDeploymentUniqueLabelKey)
		return true
	}
	honor := func(c *corev1.TopologySpreadConstraint) bool {
		already := c.NodeTaintsPolicy != nil && *c.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
		c.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		return !already
	}
	edit(recounted, "matchLabelKeys: [pod-template-hash]", recount)
	edit(honored, "nodeTaintsPolicy: Honor", honor)
	edit(recountedAndHonored, "matchLabelKeys: [pod-template-hash] and nodeTaintsPolicy: Honor", recount, honor)
	// kustomize merges the list by this field, and so would keep the hard constraint. No one patch suits both it and kubectl.
	const soften = "whenUnsatisfiable: ScheduleAnyway (as a kustomize patch, add the item `$patch: replace` to the list)"
	edit(softSpread, soften, func(c *corev1.TopologySpreadConstraint) bool {
		c.WhenUnsatisfiable, c.MinDomains = corev1.ScheduleAnyway, nil
		return true
	})
	return k
}

func separationKnob(w *workload.Workload) knob[*draft] {
	k, affinity := knob[*draft]{family: separation}, w.Template.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil || affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return k
	}
	preferred := slices.Clone(affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		preferred = append(preferred, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: term})
	}
	summary := fmt.Sprintf("make the anti-affinity of %s preferred, which lets its pods share a node", name(w.Object))
	k.changes = append(k.changes, setting(1, summary, w.Object.Template().Get("spec", "affinity", "podAntiAffinity"),
		patch{"requiredDuringSchedulingIgnoredDuringExecution": nil, "preferredDuringSchedulingIgnoredDuringExecution": plain(preferred)}))
	return k
}

func budgetKnobs(objects []*manifest.Object) []knob[*draft] {
	var knobs []knob[*draft]
	for _, o := range objects {
		if !o.Is("PodDisruptionBudget") {
			continue
		}
		k, spec := knob[*draft]{family: disruption}, o.Get("spec")
		if spec.Get("maxUnavailable").String() != "1" {
			k.changes = append(k.changes, setting(1, "give "+name(o)+" maxUnavailable: 1", spec, patch{"maxUnavailable": 1, "minAvailable": nil}))
		}
		knobs = append(knobs, k)
	}
	return knobs
}
