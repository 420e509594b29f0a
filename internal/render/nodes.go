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
func chooseNodes(r *run) {
	choice := r.spec.Nodes
	r.result.Nodes = choice.Names
	switch {
	case len(r.Inventory.Nodes) == 0:
		r.report(finding.NodesMissing, r.configField("spec.inventoryFiles"), "the inventory holds no node", "")
	case len(choice.Names) > 0:
		r.checkNamedNodes()
	case choice.Count != nil:
		r.pickNodes(int(*choice.Count))
	}
	r.memory.Nodes = r.result.Nodes
}

func hostname(node *inventory.Node) string { return node.Labels[corev1.LabelHostname] }

// ineligible returns why the run may not use a node.
func (r *run) ineligible(node *inventory.Node) []string {
	reasons := node.Ineligible(r.spec.Nodes.ReservedLabels)
	selector := r.spec.Nodes.Selector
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

func (r *run) eligibleNodes() []*inventory.Node {
	return filter(r.Inventory.Nodes, func(node *inventory.Node) bool { return len(r.ineligible(node)) == 0 })
}

func nodeNames(nodes []*inventory.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return names
}

// alternatives is the fix for a node that cannot be used.
func (r *run) alternatives() string {
	eligible := nodeNames(r.eligibleNodes())
	if len(eligible) == 0 {
		return "no node in the inventory is eligible: " + r.refusals()
	}
	return "choose among the eligible nodes: " + text.List(eligible)
}

// refusals lists the ineligible nodes with their reasons.
func (r *run) refusals() string {
	var refused []string
	for _, node := range r.Inventory.Nodes {
		if reasons := r.ineligible(node); len(reasons) > 0 {
			refused = append(refused, fmt.Sprintf("%s (%s)", node.Name, strings.Join(reasons, "; ")))
		}
	}
	return text.List(refused)
}

func (r *run) checkNamedNodes() {
	byHostname := map[string]string{}
	for i, name := range r.spec.Nodes.Names {
		field, node := r.configField("spec.nodes.names[%d]", i), r.Inventory.Node(name)
		if node == nil {
			r.report(finding.NodeUnknown, field, fmt.Sprintf("node %q is not in the inventory%s", name, text.Suggest(name, nodeNames(r.Inventory.Nodes))), r.alternatives())
			continue
		}
		reasons := r.ineligible(node)
		if other := byHostname[hostname(node)]; other != "" && other != name && hostname(node) != "" {
			reasons = append(reasons, fmt.Sprintf("has the same %s label as %s, so a spread cannot tell them apart", corev1.LabelHostname, other))
		}
		if len(reasons) > 0 {
			r.report(finding.NodeIneligible, field, fmt.Sprintf("node %s is not eligible: it %s", name, strings.Join(reasons, ", and ")), r.alternatives())
		}
		byHostname[hostname(node)], r.nodes = name, append(r.nodes, node)
	}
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
func (r *run) pickNodes(count int) {
	candidates := r.candidates()
	unusable := r.unusable(candidates)
	served := map[int]bool{}
	rank := func(c candidate) []int64 {
		pinned := int64(0)
		if slices.Contains(r.earlier.Nodes, c.Name) {
			pinned = 1
		}
		unserved := filter(c.serves, func(i int) bool { return !served[i] })
		return []int64{pinned, int64(len(unserved)), int64(len(c.serves)), c.holds, c.freeCPU, c.freeMemory}
	}
	for len(r.nodes) < count && len(candidates) > 0 {
		// Of equal candidates MaxFunc returns the first, and they are sorted by name.
		best := slices.MaxFunc(candidates, func(a, b candidate) int { return slices.Compare(rank(a), rank(b)) })
		for _, i := range best.serves {
			served[i] = true
		}
		r.nodes = append(r.nodes, best.Node)
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return hostname(c.Node) == hostname(best.Node) })
	}
	slices.SortFunc(r.nodes, func(a, b *inventory.Node) int { return cmp.Compare(a.Name, b.Name) })
	r.result.Nodes = nodeNames(r.nodes)
	if len(r.nodes) < count {
		message := fmt.Sprintf("%s wanted, but %d of %d are eligible and can run a pod of the base", text.Count(count, "node"), len(r.nodes), len(r.Inventory.Nodes))
		if len(r.nodes) > 0 {
			message += " (" + text.List(r.result.Nodes) + ")"
		}
		if refused := r.refusals(); refused != "" {
			message += "; not eligible: " + refused
		}
		fix := ""
		if len(unusable) > 0 {
			message += "; ruled out by every template's node selector, affinity or devices: " + text.List(unusable)
			fix = "change those constraints in the base, or lower spec.nodes.count"
		}
		r.report(finding.NodesTooFew, r.configField("spec.nodes.count"), message, fix)
	}
}

// unusable names the eligible nodes that are no candidates.
func (r *run) unusable(candidates []candidate) []string {
	usable := map[*inventory.Node]bool{}
	for _, c := range candidates {
		usable[c.Node] = true
	}
	return nodeNames(filter(r.eligibleNodes(), func(node *inventory.Node) bool { return !usable[node] }))
}

func (r *run) candidates() []candidate {
	requests := make([]corev1.ResourceList, len(r.pods))
	for i, p := range r.pods {
		requests[i] = workload.QuotaUsage(p.Pod)
	}
	var candidates []candidate
	for _, node := range r.eligibleNodes() {
		c := candidate{Node: node}
		c.freeCPU, c.freeMemory = r.Inventory.Free(node, r.spec.Namespace)
		others := filter(node.Pods, func(pod *inventory.Pod) bool { return pod.Namespace != r.spec.Namespace })
		hasSlot := int64(len(others)) < node.Allocatable[corev1.ResourcePods]
		for i, p := range r.pods {
			if !p.filter.CanUse(node) || !hasDevices(node, requests[i]) {
				continue
			}
			c.serves = append(c.serves, i)
			cpu, memory := requests[i][corev1.ResourceRequestsCPU], requests[i][corev1.ResourceRequestsMemory]
			if hasSlot && cpu.MilliValue() <= c.freeCPU && memory.Value() <= c.freeMemory {
				c.holds++
			}
		}
		if len(c.serves) > 0 || len(r.pods) == 0 || slices.Contains(r.earlier.Nodes, node.Name) {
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
func refuseTakenNames(r *run) {
	key := r.Config.RunLabel()
	foreign := func(labels map[string]string) bool { return labels[key] != r.id }
	without := fmt.Sprintf("without the label %s=%s", key, r.id)
	if labels, exists := r.Inventory.NamespaceLabels(r.spec.Namespace); exists && foreign(labels) {
		r.report(finding.NamespaceTaken, r.configField("spec.namespace"), fmt.Sprintf("the namespace %s exists %s", r.spec.Namespace, without), "")
	} else if slices.ContainsFunc(r.Inventory.PodLabels(r.spec.Namespace), foreign) {
		r.report(finding.NamespaceTaken, r.configField("spec.namespace"), fmt.Sprintf("the namespace %s holds pods %s", r.spec.Namespace, without), "")
	}
	if labels, exists := r.Inventory.PriorityClassLabels(r.id); exists && foreign(labels) {
		r.report(finding.PriorityClassTaken, r.configField("metadata.name"), fmt.Sprintf("the PriorityClass %s exists %s", r.id, without), "")
	}
}
