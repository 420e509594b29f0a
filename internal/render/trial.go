package render

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Choice asks for some nodes for some pods.
type Choice struct {
	Count    int
	Eligible []*inventory.Node
	// Earlier are the nodes of an earlier render.
	Earlier []string
	Pods    []*corev1.Pod
	// Replicas has a number for each of the Pods.
	Replicas []int
	// Trial is nil if there is nothing to prove.
	Trial *Trial
}

// Picker answers a Choice. It also names the eligible nodes that none of the pods can use.
type Picker func(Choice) (chosen []*inventory.Node, unusable []string)

func newChoice(count int, eligible []*inventory.Node, pods []pod) Choice {
	c := Choice{Count: count, Eligible: eligible}
	// The witness can use any node.
	for _, p := range filter(pods, func(p pod) bool { return p.item.role != generated }) {
		c.Pods, c.Replicas = append(c.Pods, p.Pod), append(c.Replicas, p.workload.Replicas)
	}
	return c
}

// Trial gives a proof the run as it would be on other nodes, with no second render.
type Trial struct {
	// Objects are the install. Its quota has only the config's overrides, since a render would compute the rest to fit.
	Objects []*manifest.Object
	// Choice is for the run's pods, among all eligible nodes.
	Choice Choice
	pods   []pod
	labels []corev1.NodeSelectorRequirement
}

func newTrial(cfg config, b *base, inv *inventory.Inventory, pods []pod) *Trial {
	t := &Trial{
		Objects: b.generated(cfg, memory{}, map[string]string{}),
		Choice:  newChoice(0, eligibleNodes(cfg, inv), pods), labels: labelRequirements(cfg.Spec.Nodes, inv),
		pods: filter(pods, func(p pod) bool { return p.item.stage != asTest }),
	}
	t.Choice.Earlier = b.earlier.Nodes
	for _, it := range filter(b.items, func(it *item) bool { return it.isApplied() && it.stage != asTest && !it.invalid }) {
		t.Objects = append(t.Objects, it.Object)
	}
	return t
}

// Workloads returns the run's workloads after an edit, which may be nil, and pinned to the nodes. With none, the scheduler decides.
func (t *Trial) Workloads(choice v1alpha1.NodeChoice, nodes []*inventory.Node, edit func(*workload.Workload)) (all []*workload.Workload) {
	for _, p := range t.pods {
		w := p.workload.Clone()
		if all = append(all, w); edit != nil {
			edit(w)
		}
		spec, pins := &w.Template.Spec, nodes
		if len(pins) == 0 && w.Kind == workload.DaemonSet {
			pins = p.nodes
		}
		if (p.isPlaceable() || p.item.borrows) && len(pins)+len(t.labels) > 0 {
			required := &corev1.NodeSelector{NodeSelectorTerms: confined(termsOf(spec), nodeNames(pins), t.labels)}
			spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
			spec.Affinity.NodeAffinity = cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
			spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = required
		}
		if domains := len(filter(nodes, p.filter.CanUse)); wantsSpread(choice) && p.needsSpread(w, domains) && p.singleNodeClaim == "" {
			spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, spreadOver(w, domains))
		}
	}
	return all
}
