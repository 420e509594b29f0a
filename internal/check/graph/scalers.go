package graph

import (
	"cmp"
	"strconv"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Scaler is what an autoscaler allows its workload.
type Scaler struct {
	Least, Most int32
	// Wakes is set if it takes a workload up from zero, which a HorizontalPodAutoscaler leaves alone.
	Wakes bool
	// Rest is a count outside the range that it may hold a workload at, or -1.
	Rest int32
}

// Allows reports whether the scaler may be why a workload has so many replicas.
func (s Scaler) Allows(replicas int32) bool {
	return replicas >= s.Least && replicas <= s.Most || replicas == s.Rest
}

// Scalers holds the scalers of workloads, by namespace, kind and name.
type Scalers map[[3]string]Scaler

// Of returns a workload's scaler.
func (s Scalers) Of(o *manifest.Object) (Scaler, bool) {
	scaler, ok := s[[3]string{o.Namespace(), o.Kind(), o.Name()}]
	return scaler, ok
}

// Add enters an object if it is an autoscaler. The first stays, except that a
// custom one outranks the HorizontalPodAutoscaler which it made.
func (s Scalers) Add(o *manifest.Object) {
	target, scaler := o.Get("spec", "scaleTargetRef"), Scaler{Rest: -1}
	if paths := o.Info().Scales; paths != nil {
		number := func(path string, unset int32) int32 { return Number(o.Get().Lookup(path), unset) }
		target, scaler.Wakes = o.Get().Lookup(paths.Target), true
		scaler.Least, scaler.Most = number(paths.Min, paths.DefaultMin), number(paths.Max, paths.DefaultMax)
		// KEDA has two ways to hold a workload outside its range.
		scaler.Rest = number("spec.idleReplicaCount", -1)
		if paused, err := strconv.ParseInt(o.Annotation("autoscaling.keda.sh/paused-replicas"), 10, 32); err == nil {
			scaler.Rest = int32(paused)
		}
	} else if o.Is("HorizontalPodAutoscaler") {
		scaler.Least, scaler.Most = Number(o.Get("spec", "minReplicas"), 1), Number(o.Get("spec", "maxReplicas"), 0)
	} else {
		return
	}
	key := [3]string{o.Namespace(), cmp.Or(target.Get("kind").String(), "Deployment"), target.Get("name").String()}
	if earlier, taken := s[key]; !taken || scaler.Wakes && !earlier.Wakes {
		s[key] = scaler
	}
}
