package graph

import (
	"strconv"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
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
	for _, a := range workload.Autoscalers([]*manifest.Object{o}) {
		// KEDA may also hold an idle workload outside its range.
		scaler := Scaler{int32(a.Min), int32(a.Max), !o.Info().Builtin, Number(o.Get("spec", "idleReplicaCount"), -1)}
		if paused, err := strconv.ParseInt(o.Annotation("autoscaling.keda.sh/paused-replicas"), 10, 32); err == nil {
			scaler.Rest = int32(paused)
		} else if !scaler.Wakes {
			scaler.Least = Number(a.MinField, 1)
		}
		kind, name := a.Target()
		key := [3]string{o.Namespace(), kind, name}
		if earlier, taken := s[key]; !taken || scaler.Wakes && !earlier.Wakes {
			s[key] = scaler
		}
	}
}
