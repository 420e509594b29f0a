package baseline

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Deepens says whether a change makes a workload worse although it had this verdict before too.
type Deepens func(scenario, workload string, verdict v1alpha1.Fit) bool

// Shortages looks behind the verdict that all workloads get which are short of room together. It would otherwise excuse any change
// to one of them. A workload that would have fared better alone gets worse if it now asks for more, or now fares worse alone.
func Shortages(inv *inventory.Inventory, before, after []*manifest.Object, namespace string) Deepens {
	var was, now *side
	return func(scenario, name string, verdict v1alpha1.Fit) bool {
		if was == nil {
			was, now = readSide(inv, before, namespace), readSide(inv, after, namespace)
		}
		old, changed := was.workloads[name], now.workloads[name]
		if old == nil || changed == nil || slices.EqualFunc(old, changed, func(a, b *workload.Workload) bool {
			return a.Replicas == b.Replicas && equality.Semantic.DeepEqual(a.Object.Get("spec").Value(), b.Object.Get("spec").Value())
		}) {
			return false
		}
		alone := was.alone(scenario, name)
		if alone == verdict {
			return false
		}
		had := demand(old)
		for dimension, amount := range demand(changed) {
			if amount.Cmp(had[dimension]) > 0 {
				return true
			}
		}
		return alone.Worse(now.alone(scenario, name)) != alone
	}
}

// side is the manifests before a change, or after it. An operator's object may have several workloads.
type side struct {
	inv       *inventory.Inventory
	objects   []*manifest.Object
	workloads map[string][]*workload.Workload
}

func readSide(inv *inventory.Inventory, objects []*manifest.Object, namespace string) *side {
	s := &side{inv, admission.Applied(objects, namespace), map[string][]*workload.Workload{}}
	// The proof has reported what cannot be read.
	workloads, _ := admission.Read(s.objects, inv)
	for _, w := range workloads {
		s.workloads[w.Object.String()] = append(s.workloads[w.Object.String()], w)
	}
	return s
}

func (s *side) alone(scenario, name string) v1alpha1.Fit {
	objects := slices.DeleteFunc(slices.Clone(s.objects), func(o *manifest.Object) bool {
		return s.workloads[o.String()] != nil && o.String() != name
	})
	verdicts, _ := prove.Verdicts(s.inv, objects, prove.Options{
		Scenarios: []string{scenario}, Wanted: func(_, object string) bool { return object == name },
	})
	return verdicts[scenario]
}

func demand(workloads []*workload.Workload) admission.Usage {
	total := admission.Usage{}
	for _, w := range workloads {
		total.Add(admission.PodUsage(&corev1.Pod{Spec: w.Template.Spec}), max(w.Replicas, 1))
	}
	return total
}
