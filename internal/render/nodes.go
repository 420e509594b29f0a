package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/text"
)

// chooseNodes checks the named nodes, or picks as many as the config counts.
func chooseNodes(cfg config, pick Picker, b *base, inv *inventory.Inventory, pods []pod, out *findings) (nodes []*inventory.Node) {
	switch choice := cfg.Spec.Nodes; {
	case len(inv.Nodes) == 0:
		out.add(finding.NodesMissing, cfg.field("spec.inventoryFiles"), "the inventory holds no node", "")
	case len(choice.Names) > 0:
		nodes = checkNamedNodes(cfg, inv, out)
	case choice.Count != nil:
		trial := newTrial(cfg, b, inv, pods)
		c := trial.Choice
		if c.Count = int(*choice.Count); !cfg.invalid {
			c.Trial = trial
		}
		var unusable []string
		if nodes, unusable = pick(c); len(nodes) < c.Count {
			reportTooFew(cfg, inv, nodeNames(nodes), unusable, out)
		}
	}
	if b.memory.Nodes = cfg.Spec.Nodes.Names; len(b.memory.Nodes) == 0 {
		b.memory.Nodes = nodeNames(nodes)
	}
	return nodes
}

func hostname(node *inventory.Node) string { return node.Labels[corev1.LabelHostname] }

// removalTaints mark a node that the cluster autoscaler or Karpenter is about to remove.
var removalTaints = []string{
	"DeletionCandidateOfClusterAutoscaler", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption",
}

// ineligible returns why the run may not use a node.
func ineligible(cfg config, node *inventory.Node, alsoTolerate ...string) []string {
	reasons := node.Ineligible(cfg.Spec.Nodes.ReservedLabels, slices.Concat(cfg.Spec.Nodes.Tolerate, alsoTolerate)...)
	selector := cfg.Spec.Nodes.Selector
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if value, has := node.Labels[key]; !has || value != selector[key] {
			reasons = append(reasons, fmt.Sprintf("has no label %s=%s", key, selector[key]))
		}
	}
	if slices.ContainsFunc(node.Taints, func(t corev1.Taint) bool { return slices.Contains(removalTaints, t.Key) }) {
		reasons = append(reasons, "is being removed by an autoscaler")
	}
	if hostname(node) == "" {
		reasons = append(reasons, "has no "+corev1.LabelHostname+" label")
	}
	return reasons
}

func eligibleNodes(cfg config, inv *inventory.Inventory) []*inventory.Node {
	return filter(inv.Nodes, func(node *inventory.Node) bool { return len(ineligible(cfg, node)) == 0 })
}

func nodeNames(nodes []*inventory.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// alternatives is the fix for a node that cannot be used.
func alternatives(cfg config, inv *inventory.Inventory) string {
	eligible := nodeNames(eligibleNodes(cfg, inv))
	if len(eligible) == 0 {
		return "no node in the inventory is eligible: " + refusals(cfg, inv)
	}
	return "choose among the eligible nodes: " + text.List(eligible)
}

// refusals lists the ineligible nodes with their reasons.
func refusals(cfg config, inv *inventory.Inventory) string {
	var refused []string
	for _, node := range inv.Nodes {
		if reasons := ineligible(cfg, node); len(reasons) > 0 {
			refused = append(refused, fmt.Sprintf("%s (%s)", node.Name, strings.Join(reasons, "; ")))
		}
	}
	return text.List(refused)
}

func checkNamedNodes(cfg config, inv *inventory.Inventory, out *findings) (chosen []*inventory.Node) {
	byHostname := map[string]string{}
	for i, name := range cfg.Spec.Nodes.Names {
		field, node := cfg.field("spec.nodes.names[%d]", i), inv.Node(name)
		if node == nil {
			out.add(finding.NodeUnknown, field, fmt.Sprintf("node %q is not in the inventory%s", name, text.Suggest(name, nodeNames(inv.Nodes))),
				alternatives(cfg, inv))
			continue
		}
		reasons := ineligible(cfg, node)
		if other := byHostname[hostname(node)]; other != "" && other != name && hostname(node) != "" {
			reasons = append(reasons, fmt.Sprintf("has the same %s label as %s, so a spread cannot tell them apart", corev1.LabelHostname, other))
		}
		if len(reasons) > 0 {
			out.add(finding.NodeIneligible, field, fmt.Sprintf("node %s is not eligible: it %s", name, strings.Join(reasons, ", and ")),
				alternatives(cfg, inv))
		}
		byHostname[hostname(node)], chosen = name, append(chosen, node)
	}
	return chosen
}

func reportTooFew(cfg config, inv *inventory.Inventory, usable, unusable []string, out *findings) {
	message := fmt.Sprintf("%s wanted, but %d of %d are eligible and can run a pod of the base",
		text.Count(int(*cfg.Spec.Nodes.Count), "node"), len(usable), len(inv.Nodes))
	if len(usable) > 0 {
		message += " (" + text.List(usable) + ")"
	}
	if refused := refusals(cfg, inv); refused != "" {
		message += "; not eligible: " + refused
	}
	fix := ""
	if len(unusable) > 0 {
		message += "; ruled out by every template's node selector, affinity or devices: " + text.List(unusable)
		fix = "change those constraints in the base, or lower spec.nodes.count"
	}
	out.add(finding.NodesTooFew, cfg.field("spec.nodes.count"), message, fix)
}

// refuseTakenNames protects what a clean-up of the run would delete.
func refuseTakenNames(cfg config, inv *inventory.Inventory, out *findings) {
	key := cfg.RunLabel()
	foreign := func(labels map[string]string) bool { return labels[key] != cfg.id }
	without := fmt.Sprintf("without the label %s=%s", key, cfg.id)
	labels, exists := inv.NamespaceLabels(cfg.Spec.Namespace)
	// Someone may be debugging the run with a bare Pod.
	stranger := func(p *inventory.Pod) bool {
		return foreign(inventory.Labels(p.Labels).Map()) && (p.Owner != "" || !exists)
	}
	if exists && foreign(labels) {
		out.add(finding.NamespaceTaken, cfg.field("spec.namespace"), fmt.Sprintf("the namespace %s exists %s", cfg.Spec.Namespace, without), "")
	} else if slices.ContainsFunc(inv.PodsIn(cfg.Spec.Namespace), stranger) {
		out.add(finding.NamespaceTaken, cfg.field("spec.namespace"), fmt.Sprintf("the namespace %s holds pods %s", cfg.Spec.Namespace, without),
			"")
	}
	if labels, exists := inv.PriorityClassLabels(cfg.id); exists && foreign(labels) {
		out.add(finding.PriorityClassTaken, cfg.field("metadata.name"), fmt.Sprintf("the PriorityClass %s exists %s", cfg.id, without), "")
	}
}
