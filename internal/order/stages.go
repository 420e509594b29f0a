package order

import (
	"cmp"
	"slices"
)

// Stage is some objects that are applied together. The next stage begins once they are healthy, or have finished.
type Stage[T Object] struct {
	Phase Phase
	// Wave is the objects' wave or weight.
	Wave    int
	Objects []T
}

// Stages returns what an event applies, in order, with the tests last. A hook of several phases is in each, and one of
// another event in none. Within a stage the objects keep their order.
//
// Setup has the objects for which isSetup is true, if it is not nil, and the Namespaces, CRDs, LimitRanges, NetworkPolicies and
// borrowed Services that are no hooks. Each of Helm's hooks is a stage of its own, by weight and then by name. Argo CD's
// hooks and the ordinary objects make a stage of each wave.
func Stages[T Object](objects []T, event Event, isSetup func(T) bool) []Stage[T] {
	type entry struct {
		object T
		phase  Phase
		wave   int
		// alone is the name of a Helm hook.
		alone string
	}
	var entries []entry
	for _, o := range objects {
		if isSetup != nil && isSetup(o) ||
			!IsHook(o) && (o.Is("Namespace", "CustomResourceDefinition", "LimitRange", "NetworkPolicy") || o.Annotation(Borrowed) != "") {
			entries = append(entries, entry{object: o, phase: Setup})
			continue
		}
		for _, phase := range Phases(o, event) {
			e := entry{object: o, phase: phase, wave: Wave(o)}
			if IsHelmHook(o) {
				e.alone = "/" + o.Name()
			}
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		by := cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.wave, b.wave), cmp.Compare(a.alone, b.alone))
		if by != 0 || a.alone == "" {
			return by
		}
		return cmp.Compare(kindRank(a.object), kindRank(b.object))
	})
	var stages []Stage[T]
	for i, e := range entries {
		if i == 0 || e.alone != "" || e.phase != entries[i-1].phase || e.wave != entries[i-1].wave {
			stages = append(stages, Stage[T]{Phase: e.phase, Wave: e.wave})
		}
		last := &stages[len(stages)-1]
		last.Objects = append(last.Objects, e.object)
	}
	return stages
}

// kindRank orders hooks of one weight and name as Helm does, so that a Job follows the account and the role of its name.
func kindRank(o Object) int {
	switch {
	case o.Is("Pod", "Job", "CronJob", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"):
		return 2
	case o.Is("RoleBinding", "ClusterRoleBinding"):
		return 1
	}
	return 0
}
