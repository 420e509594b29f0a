package workload

import (
	"cmp"
	"maps"
	"math"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

func isRollout(o *manifest.Object) bool { return o.Kind() == Rollout && o.Group() == "argoproj.io" }

// lender returns the workload whose template a Rollout's workloadRef borrows, or nil.
func lender(rollout *manifest.Object, byName map[target]*manifest.Object) *manifest.Object {
	var ref autoscalingv2.CrossVersionObjectReference
	rollout.Get("spec", "workloadRef").Decode(&ref)
	return byName[targetOf(ref, rollout.Namespace())]
}

type canary struct {
	MaxSurge           *intstr.IntOrString `json:"maxSurge"`
	MaxUnavailable     *intstr.IntOrString `json:"maxUnavailable"`
	DynamicStableScale bool                `json:"dynamicStableScale"`
	MinPods            int32               `json:"minPodsPerReplicaSet"`
	TrafficRouting     *struct {
		MaxWeight int32 `json:"maxTrafficWeight"`
	} `json:"trafficRouting"`
	Steps []struct {
		Weight     *int32    `json:"setWeight"`
		Experiment *struct{} `json:"experiment"`
		Scale      *struct {
			Replicas int32 `json:"replicas"`
		} `json:"setCanaryScale"`
	} `json:"steps"`
}

// readRollout needs the autoscalers, since what a canary's step takes depends on the number of replicas.
func (v *reader) readRollout(w *Workload, scaling scaling) {
	var s struct {
		Replicas *int32                `json:"replicas"`
		Selector *metav1.LabelSelector `json:"selector"`
		Strategy struct {
			Canary    *canary `json:"canary"`
			BlueGreen *struct {
				Preview int32 `json:"previewReplicaCount"`
			} `json:"blueGreen"`
		} `json:"strategy"`
	}
	spec := w.Object.Get("spec")
	v.decode(spec, &s)
	if from := w.Fields.Template.Object(); from == w.Object {
		v.decode(w.Fields.Template, &w.Template)
	} else {
		// What is wrong with these is reported where they are written.
		w.Fields.Template.Decode(&w.Template)
		from.Get("spec", "selector").Decode(&w.Selector)
		if when := spec.Get("workloadRef", "scaleDown").String(); when == "onsuccess" || when == "progressively" {
			w.Retires = from
		}
	}
	w.Selector, w.Replicas, w.Update = cmp.Or(s.Selector, w.Selector), v.count(spec.Get("replicas"), s.Replicas, 1), Rolling
	w.autoscale(scaling)
	for _, strategy := range spec.Get("strategy").Entries() {
		if strategy.Get("antiAffinity", required).Exists() {
			w.Unmodelled = append(w.Unmodelled, "its strategy keeps new pods off the nodes of the old ones")
		}
		w.readRoleLabels(strategy)
	}
	switch {
	case (s.Strategy.Canary == nil) == (s.Strategy.BlueGreen == nil):
		v.Add(spec.Get("strategy"), "a Rollout needs one of canary and blueGreen", "set one of them")
	case s.Strategy.Canary == nil:
		w.surge, w.AllAtOnce = intstr.FromString("100%"), true
		if int(s.Strategy.BlueGreen.Preview) > w.Replicas {
			w.Unmodelled = append(w.Unmodelled, "its preview has more pods than its replicas")
		}
	default:
		v.readCanary(w, spec.Get("strategy", "canary"), s.Strategy.Canary)
	}
}

// readRoleLabels covers the labels that a strategy gives a pod for its role. Between updates, all pods are stable or active.
func (w *Workload) readRoleLabels(strategy *manifest.Field) {
	of := func(role string) labels.Set { return strategy.Get(role+"Metadata", "labels").StringMap() }
	settled := labels.Merge(of("stable"), of("active"))
	roles := labels.Merge(settled, labels.Merge(of("canary"), of("preview")))
	if len(roles) == 0 {
		return
	}
	w.Template.Labels = labels.Merge(w.Template.Labels, settled)
	var selectors []*metav1.LabelSelector
	attract, repel := AffinityTerms(w.Template.Spec.Affinity)
	for _, term := range slices.Concat(attract, repel) {
		selectors = append(selectors, term.LabelSelector)
	}
	for _, spread := range w.Template.Spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			selectors = append(selectors, spread.LabelSelector)
		}
	}
	if slices.ContainsFunc(selectors, func(s *metav1.LabelSelector) bool { return readsAny(s, roles) }) {
		w.Unmodelled = append(w.Unmodelled, "its pods are placed by a label that its strategy changes")
	}
}

func readsAny(s *metav1.LabelSelector, keys labels.Set) bool {
	return s != nil && (slices.ContainsFunc(slices.Collect(maps.Keys(s.MatchLabels)), keys.Has) ||
		slices.ContainsFunc(s.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool { return keys.Has(e.Key) }))
}

func (v *reader) readCanary(w *Workload, f *manifest.Field, c *canary) {
	var weights []int
	scaled := false
	for _, step := range c.Steps {
		if step.Weight != nil {
			weights = append(weights, int(*step.Weight))
		}
		if scaled = scaled || step.Scale != nil; step.Scale != nil && int(step.Scale.Replicas) > w.Replicas {
			w.Unmodelled = append(w.Unmodelled, "a step scales its canary beyond its replicas")
		}
		if step.Experiment != nil {
			w.Unmodelled = append(w.Unmodelled, "a step runs an experiment with pods of its own")
		}
	}
	if c.TrafficRouting != nil && w.Replicas > 0 && int(c.MinPods) > w.Replicas {
		w.Unmodelled = append(w.Unmodelled, "its minPodsPerReplicaSet is above its replicas")
	}
	switch {
	case c.TrafficRouting == nil:
		w.surge, w.unavailable = intstr.FromString("25%"), intstr.FromString("25%")
		v.allowances(w, f, c.MaxSurge, c.MaxUnavailable)
		if !isZero(w.surge) && slices.ContainsFunc(weights, func(weight int) bool { return takesExtraPod(w.Replicas, weight) }) {
			w.unavailable = intstr.FromInt32(0)
		}
	case c.DynamicStableScale && !scaled:
		full := int(max(cmp.Or(c.TrafficRouting.MaxWeight, 100), 1))
		w.surge, w.AllAtOnce = intstr.FromInt(largestStep(w.Replicas, int(c.MinPods), append(weights, full), full)), true
	default:
		// The stable pods stay until the canary has taken all traffic.
		w.surge, w.AllAtOnce = intstr.FromString("100%"), true
	}
}

// takesExtraPod reports whether a canary with no router comes nearer to a weight with one pod more
// than its replicas. The step then waits for that pod, and no old one makes room for it.
func takesExtraPod(replicas, weight int) bool {
	if weight <= 0 || weight >= 100 || replicas == 0 {
		return false
	}
	share := float64(replicas) * float64(weight) / 100
	miss := func(total int) float64 {
		least := math.Inf(1)
		for _, pods := range []float64{math.Floor(share), math.Ceil(share)} {
			if pods > 0 && pods < float64(total) {
				least = min(least, math.Abs(pods*100/float64(total)-float64(weight)))
			}
		}
		return least
	}
	return miss(replicas+1) < miss(replicas)
}

// largestStep returns the most pods beyond the replicas, where the stable pods shrink only after each step's canary is up.
// A ReplicaSet with any weight has at least the fewest pods.
func largestStep(replicas, fewest int, weights []int, full int) (surge int) {
	pods := func(weight int) int {
		if weight <= 0 {
			return 0
		}
		return max(fewest, (replicas*min(weight, full)+full-1)/full)
	}
	previous := 0
	for _, weight := range weights {
		surge, previous = max(surge, pods(weight)+pods(full-previous)-replicas), weight
	}
	return surge
}
