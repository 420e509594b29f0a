package render

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

func requiredTerms(nodeAffinity *manifest.Field) *manifest.Field {
	return nodeAffinity.Get("requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
}

// daemonNodes is the number of nodes that a DaemonSet is held to in a run that is not pinned.
const daemonNodes = 2

// keepNodes asks Karpenter and the cluster autoscaler not to remove the nodes that a run is pinned to. Stored runs may not ask.
func keepNodes(choice v1alpha1.NodeChoice, b *base) {
	for _, it := range filter(append([]*item{b.witness}, b.workloads...),
		func(it *item) bool { return it != nil && choice.Pinned() && !it.Is("DaemonSet") }) {
		for _, ask := range [][2]string{{"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"}, {"karpenter.sh/do-not-disrupt", "true"}} {
			if !b.verifying || it.out().Template().Get("metadata", "annotations", ask[0]).Exists() {
				it.track(it.Template().Get("metadata", "annotations", ask[0])).SetString(ask[1])
			}
		}
	}
}

// isPlaceable reports whether the pod's own object has a field for its nodes. A Rollout may have the template of another.
func (p pod) isPlaceable() bool {
	return p.workload.Fields.NodeAffinity != nil && !p.item.borrows && p.item.role != kept
}

// placePods pins every pod to the run's nodes. If it has none, the config's labels become node affinity, and only DaemonSets are pinned.
func placePods(cfg config, pick Picker, b *base, inv *inventory.Inventory, pods []pod, nodes []*inventory.Node) {
	required := labelRequirements(cfg.Spec.Nodes, inv)
	if !cfg.Spec.Nodes.Pinned() {
		nodes = filter(inv.Nodes, func(node *inventory.Node) bool { return len(ineligible(cfg, node, taintKeys(node)...)) == 0 })
	}
	placed := sets.New[*yaml.Node]()
	for i, p := range pods {
		pods[i].nodes = filter(nodes, p.filter.CanUse)
		pins := b.memory.Nodes
		if !cfg.Spec.Nodes.Pinned() && p.workload.Kind == workload.DaemonSet {
			pods[i].nodes, _ = pick(newChoice(daemonNodes, pods[i].nodes, pods[i:i+1]))
			// One that has no node today must not spread over a new pool.
			if pins = nodeNames(pods[i].nodes); len(pins) == 0 {
				pins = nodeNames(inv.Nodes[:min(1, len(inv.Nodes))])
			}
		}
		it := p.item
		if !p.isPlaceable() || len(pins)+len(required) == 0 {
			continue
		}
		// Groups of pods may share a field, which one of them may have created.
		terms := requiredTerms(it.Get().Lookup(p.workload.Fields.NodeAffinity.Path()))
		if placed.Has(terms.Node()) {
			continue
		}
		var own []term
		terms.Decode(&own) // readPods has reported its faults
		it.track(terms).Graft(manifest.FieldOf(confined(own, pins, required)))
		placed.Insert(terms.Node())
	}
}

func taintKeys(node *inventory.Node) (keys []string) {
	for _, taint := range node.Taints {
		keys = append(keys, taint.Key)
	}
	return keys
}

// labelRequirements are those of the config, and the label that always reserves a node if the cluster uses it.
func labelRequirements(choice v1alpha1.NodeChoice, inv *inventory.Inventory) (required []corev1.NodeSelectorRequirement) {
	add := func(operator corev1.NodeSelectorOperator, set map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(set)) {
			required = append(required, corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: []string{set[key]}})
		}
	}
	add(corev1.NodeSelectorOpIn, choice.Selector)
	add(corev1.NodeSelectorOpNotIn, choice.ReservedLabels)
	const system = "alibabacloud.com/system-nodepool"
	if inv != nil && slices.ContainsFunc(inv.Nodes, func(node *inventory.Node) bool { return node.Labels[system] == "true" }) {
		add(corev1.NodeSelectorOpNotIn, map[string]string{system: "true"})
	}
	return required
}

type term = corev1.NodeSelectorTerm

// confined returns a pod's terms, held to some nodes or, with none, to some labels. Terms are alternatives and matchFields takes
// one value, so each is repeated for each node. The pin is by name, which unlike the hostname label is unique.
func confined(own []term, nodes []string, required []corev1.NodeSelectorRequirement) (terms []term) {
	// A term that names one node keeps its meaning, and serves only if that node is chosen.
	isElsewhere := func(t term) bool { return pinOf(t) != "" && !slices.Contains(nodes, pinOf(t)) }
	someServe, none := len(filter(own, isElsewhere)) < len(own), len(own) == 0
	if none {
		own = []term{{}}
	}
	for _, t := range own {
		switch {
		case isEmptyTerm(t) && !none, pinOf(t) != "" && !isElsewhere(t):
			terms = append(terms, t)
		case len(nodes) == 0:
			terms = append(terms, term{MatchExpressions: slices.Concat(t.MatchExpressions, missingFrom(t, required)), MatchFields: t.MatchFields})
		case !isElsewhere(t) || !someServe:
			for _, node := range nodes {
				pin := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
				terms = append(terms, term{MatchExpressions: t.MatchExpressions, MatchFields: append(slices.Clip(t.MatchFields), pin)})
			}
		}
	}
	return terms
}

func missingFrom(t term, required []corev1.NodeSelectorRequirement) []corev1.NodeSelectorRequirement {
	return filter(required, func(r corev1.NodeSelectorRequirement) bool {
		return !slices.ContainsFunc(t.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool { return reflect.DeepEqual(e, r) })
	})
}

// pinOf returns the one node that a term confines pods to, or "".
func pinOf(t term) string {
	for _, pin := range slices.Backward(t.MatchFields) {
		if pin.Key == metav1.ObjectNameField && pin.Operator == corev1.NodeSelectorOpIn && len(pin.Values) == 1 {
			return pin.Values[0]
		}
	}
	return ""
}

// isEmptyTerm recognises a term that matches no node, which a pin would widen.
func isEmptyTerm(t term) bool { return len(t.MatchExpressions)+len(t.MatchFields) == 0 }

// termsOf returns the required node affinity of a spec.
func termsOf(spec *corev1.PodSpec) []term {
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}
