package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// chooseNodes checks the named nodes, or picks as many as the config counts.
func chooseNodes(cfg config, inv *inventory.Inventory, pods []pod, pinned []string, out *findings) []*inventory.Node {
	switch choice := cfg.Spec.Nodes; {
	case len(inv.Nodes) == 0:
		out.add(finding.NodesMissing, cfg.field("spec.inventoryFiles"), "the inventory holds no node", "")
	case len(choice.Names) > 0:
		return checkNamedNodes(cfg, inv, out)
	case choice.Count != nil:
		return pickNodes(cfg, inv, pods, pinned, int(*choice.Count), out)
	}
	return nil
}

func hostname(node *inventory.Node) string { return node.Labels[corev1.LabelHostname] }

// ineligible returns why the run may not use a node.
func ineligible(cfg config, node *inventory.Node) []string {
	reasons := node.Ineligible(cfg.Spec.Nodes.ReservedLabels)
	selector := cfg.Spec.Nodes.Selector
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if value, has := node.Labels[key]; !has || value != selector[key] {
			reasons = append(reasons, fmt.Sprintf("has no label %s=%s", key, selector[key]))
		}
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

// candidate is an eligible node that count may pick.
type candidate struct {
	*inventory.Node
	// serves holds the indexes of the pods that the node could run.
	serves []int
	// holds counts those of them that it has the CPU, the memory and a slot for.
	holds, freeCPU, freeMemory int64
}

// pickNodes keeps earlier pins, so that a render does not move a running trial,
// and then takes the best of the other nodes one at a time.
func pickNodes(cfg config, inv *inventory.Inventory, pods []pod, pinned []string, count int, out *findings) (chosen []*inventory.Node) {
	candidates := findCandidates(cfg, inv, pods, pinned)
	unusable := unusableNodes(cfg, inv, candidates)
	served := map[int]bool{}
	rank := func(c candidate) []int64 {
		stays := int64(0)
		if slices.Contains(pinned, c.Name) {
			stays = 1
		}
		unserved := filter(c.serves, func(i int) bool { return !served[i] })
		return []int64{stays, int64(len(unserved)), int64(len(c.serves)), c.holds, c.freeCPU, c.freeMemory}
	}
	for len(chosen) < count && len(candidates) > 0 {
		// Of equal candidates MaxFunc returns the first, and they are sorted by name.
		best := slices.MaxFunc(candidates, func(a, b candidate) int { return slices.Compare(rank(a), rank(b)) })
		for _, i := range best.serves {
			served[i] = true
		}
		chosen = append(chosen, best.Node)
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return hostname(c.Node) == hostname(best.Node) })
	}
	slices.SortFunc(chosen, func(a, b *inventory.Node) int { return cmp.Compare(a.Name, b.Name) })
	if len(chosen) < count {
		message := fmt.Sprintf("%s wanted, but %d of %d are eligible and can run a pod of the base", text.Count(count, "node"), len(chosen),
			len(inv.Nodes))
		if len(chosen) > 0 {
			message += " (" + text.List(nodeNames(chosen)) + ")"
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
	return chosen
}

// unusable names the eligible nodes that are no candidates.
func unusableNodes(cfg config, inv *inventory.Inventory, candidates []candidate) []string {
	usable := map[*inventory.Node]bool{}
	for _, c := range candidates {
		usable[c.Node] = true
	}
	return nodeNames(filter(eligibleNodes(cfg, inv), func(node *inventory.Node) bool { return !usable[node] }))
}

func findCandidates(cfg config, inv *inventory.Inventory, pods []pod, pinned []string) []candidate {
	requests := make([]corev1.ResourceList, len(pods))
	for i, p := range pods {
		requests[i] = workload.QuotaUsage(p.Pod)
	}
	var candidates []candidate
	for _, node := range eligibleNodes(cfg, inv) {
		c := candidate{Node: node}
		c.freeCPU, c.freeMemory = inv.Free(node, cfg.Spec.Namespace)
		others := filter(node.Pods, func(pod *inventory.Pod) bool { return pod.Namespace != cfg.Spec.Namespace })
		hasSlot := int64(len(others)) < node.Allocatable[corev1.ResourcePods]
		for i, p := range pods {
			if !p.filter.CanUse(node) || !hasDevices(node, requests[i]) {
				continue
			}
			c.serves = append(c.serves, i)
			cpu, memory := requests[i][corev1.ResourceRequestsCPU], requests[i][corev1.ResourceRequestsMemory]
			if hasSlot && cpu.MilliValue() <= c.freeCPU && memory.Value() <= c.freeMemory {
				c.holds++
			}
		}
		if len(c.serves) > 0 || len(pods) == 0 || slices.Contains(pinned, node.Name) {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// hasDevices reports whether the node has the pod's devices, such as GPUs.
// CPU and memory are left to the ranking and the proof, which can explain them.
func hasDevices(node *inventory.Node, usage corev1.ResourceList) bool {
	for name, need := range usage {
		if device, ok := extendedResource(name); ok && node.Allocatable[device] < need.Value() {
			return false
		}
	}
	return true
}

// refuseTakenNames protects what a clean-up of the run would delete.
func refuseTakenNames(cfg config, inv *inventory.Inventory, out *findings) {
	key := cfg.RunLabel()
	foreign := func(labels map[string]string) bool { return labels[key] != cfg.id }
	without := fmt.Sprintf("without the label %s=%s", key, cfg.id)
	if labels, exists := inv.NamespaceLabels(cfg.Spec.Namespace); exists && foreign(labels) {
		out.add(finding.NamespaceTaken, cfg.field("spec.namespace"), fmt.Sprintf("the namespace %s exists %s", cfg.Spec.Namespace, without), "")
	} else if slices.ContainsFunc(inv.PodLabels(cfg.Spec.Namespace), foreign) {
		out.add(finding.NamespaceTaken, cfg.field("spec.namespace"), fmt.Sprintf("the namespace %s holds pods %s", cfg.Spec.Namespace, without),
			"")
	}
	if labels, exists := inv.PriorityClassLabels(cfg.id); exists && foreign(labels) {
		out.add(finding.PriorityClassTaken, cfg.field("metadata.name"), fmt.Sprintf("the PriorityClass %s exists %s", cfg.id, without), "")
	}
}
