package render

import (
	"maps"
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
func keepNodes(cfg config, b *base) {
	for _, it := range filter(append([]*item{b.witness}, b.workloads...),
		func(it *item) bool { return it != nil && cfg.Spec.Nodes.Pinned() && !it.Is("DaemonSet") }) {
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
func placePods(cfg config, b *base, inv *inventory.Inventory, pods []pod, nodes []*inventory.Node) {
	required := labelRequirements(cfg.Spec.Nodes, inv)
	if !cfg.Spec.Nodes.Pinned() {
		nodes = filter(inv.Nodes, func(node *inventory.Node) bool { return len(ineligible(cfg, node, taintKeys(node)...)) == 0 })
	}
	placed := sets.New[*yaml.Node]()
	for i, p := range pods {
		pods[i].nodes = filter(nodes, p.filter.CanUse)
		pins := b.memory.Nodes
		if !cfg.Spec.Nodes.Pinned() && p.workload.Kind == workload.DaemonSet {
			pods[i].nodes, _ = cfg.pick(newChoice(daemonNodes, pods[i].nodes, pods[i:i+1]))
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
		if it.track(terms); len(pins) > 0 {
			pinTerms(terms, pins)
		} else {
			requireLabels(terms, required)
		}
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

// requireLabels adds to each of the base's terms, since they are alternatives.
func requireLabels(terms *manifest.Field, required []corev1.NodeSelectorRequirement) {
	open := filter(terms.Items(), func(term *manifest.Field) bool { return !isEmptyTerm(term) })
	if len(terms.Items()) == 0 {
		open = append(open, terms.Append())
	}
	for _, term := range open {
		for _, r := range missingFrom(term, required) {
			term.Get("matchExpressions").Append().SetNode(r.Node())
		}
	}
}

func missingFrom(term *manifest.Field, required []corev1.NodeSelectorRequirement) []*manifest.Field {
	return filter(manifest.FieldOf(required).Items(), func(r *manifest.Field) bool {
		return !slices.ContainsFunc(term.Get("matchExpressions").Items(), func(e *manifest.Field) bool { return manifest.Equal(e, r) })
	})
}

// pinTerms repeats each of the base's terms for each node, since terms are alternatives and matchFields takes one value.
// The pin is by name, which unlike the hostname label is unique.
func pinTerms(terms *manifest.Field, nodes []string) {
	own := terms.Items()
	if len(own) == 0 {
		for _, node := range nodes {
			addPin(terms.Append(), node)
		}
		return
	}
	// A term that names one node keeps its meaning, and serves only if that node is chosen.
	chosen := sets.New(nodes...)
	isElsewhere := func(term *manifest.Field) bool { return pinOf(term) != "" && !chosen.Has(pinOf(term)) }
	someServe := slices.ContainsFunc(own, func(term *manifest.Field) bool { return !isElsewhere(term) })
	for _, term := range own {
		switch {
		case isElsewhere(term) && someServe:
			term.Delete()
		case isElsewhere(term) || pinOf(term) == "" && !isEmptyTerm(term):
			combine(terms, term, nodes)
		}
	}
}

// combine replaces a term with one for each node.
func combine(terms, term *manifest.Field, nodes []string) {
	copies := make([]*yaml.Node, len(nodes)-1)
	for i := range copies {
		copies[i] = manifest.BareCopy(term.Node())
	}
	list := terms.Node()
	at := slices.Index(list.Content, term.Node())
	list.Content = slices.Insert(list.Content, at+1, copies...)
	for i, node := range nodes {
		addPin(terms.Index(at+i), node)
	}
}

func addPin(term *manifest.Field, node string) {
	pin := term.Get("matchFields").Append()
	pin.Get("key").SetString(metav1.ObjectNameField)
	pin.Get("operator").SetString(string(corev1.NodeSelectorOpIn))
	pin.Get("values").Append().SetString(node)
}

// pinOf returns the one node that a term confines pods to, or "".
func pinOf(term *manifest.Field) string {
	for _, pin := range slices.Backward(term.Get("matchFields").Items()) {
		values := pin.Get("values").Strings()
		if pin.Get("key").String() == metav1.ObjectNameField && pin.Get("operator").String() == string(corev1.NodeSelectorOpIn) &&
			len(values) == 1 {
			return values[0]
		}
	}
	return ""
}

// isEmptyTerm recognises a term that matches no node, which a pin would widen.
func isEmptyTerm(term *manifest.Field) bool {
	return len(term.Get("matchExpressions").Items())+len(term.Get("matchFields").Items()) == 0
}
