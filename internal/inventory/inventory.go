// Package inventory holds a cluster's nodes, their load and their eligibility,
// read from exports or from an Inventory object.
package inventory

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Inventory is what is known of a cluster. It is the same whether it was read
// from exports or from the Inventory object made of them. Every list is sorted.
// Nothing changes it once it is built, so any number of proofs can share it.
type Inventory struct {
	Nodes []*Node
	// Pods has one entry for each group of unfinished pods that are alike.
	Pods []*Pod
	// Selector is set when nodes that do not match it were left out.
	Selector string

	Namespaces          []v1alpha1.InventoryLabels
	DeletingNamespaces  []string
	PriorityClasses     []v1alpha1.InventoryPriorityClass
	RuntimeClasses      []v1alpha1.InventoryRuntimeClass
	ServiceAccounts     []string
	LimitRanges         []v1alpha1.InventoryLimitRange
	Quotas              []v1alpha1.InventoryQuota
	DisruptionBudgets   []v1alpha1.InventoryBudget
	Storage             Storage
	Workloads           []v1alpha1.InventoryWorkload
	Autoscalers         []v1alpha1.InventoryAutoscaler
	VerticalAutoscalers []v1alpha1.InventoryVerticalAutoscaler
	Services            []v1alpha1.InventoryService
	Admitters           []v1alpha1.InventoryAdmitter
	Pools               []v1alpha1.InventoryPool
	// DryRuns are the server's answers about some manifests. A proof sets them on its own copy, and they are never stored.
	DryRuns []v1alpha1.DryRun
	// Earlier are the objects of a baseline and their namespaces, and Removed those that the change takes away and a host may prune.
	// They too are set only on a proof's copy.
	Earlier map[Key]bool
	Removed map[Key]manifest.Pruning
	// Kinds are the custom kinds that the server serves.
	Kinds []v1alpha1.ServedKind
	// Failed names the kinds whose export failed.
	Failed []string

	marks    []v1alpha1.InventoryLabels
	exported []string
	finished map[string]int
	versions versions
	notes    []finding.Finding
}

// FinishedPods counts the pods of a namespace that have succeeded or failed.
func (inv *Inventory) FinishedPods(namespace string) int { return inv.finished[namespace] }

// Exported reports whether the exports covered one of Kinds other than Node, so that one which is not here does not exist.
func (inv *Inventory) Exported(kind string) bool { return slices.Contains(inv.exported, kind) }

// Node returns the node of that name, or nil.
func (inv *Inventory) Node(name string) *Node {
	return valueOf(lookup(inv.Nodes, name, func(n **Node) string { return (*n).Name }))
}

// NamespaceLabels returns a namespace's labels, and whether the inventory shows it.
func (inv *Inventory) NamespaceLabels(name string) (map[string]string, bool) {
	namespace := lookup(inv.Namespaces, name, func(n *v1alpha1.InventoryLabels) string { return n.Name })
	return Labels(valueOf(namespace).Labels).Map(), namespace != nil
}

// NamespaceMarks returns those annotations of a namespace that a known injector of sidecars reads.
func (inv *Inventory) NamespaceMarks(name string) map[string]string {
	return Labels(valueOf(lookup(inv.marks, name, func(n *v1alpha1.InventoryLabels) string { return n.Name })).Labels).Map()
}

// PriorityClassLabels returns a PriorityClass's labels, and whether the inventory shows it.
func (inv *Inventory) PriorityClassLabels(name string) (map[string]string, bool) {
	class := lookup(inv.PriorityClasses, name, func(c *v1alpha1.InventoryPriorityClass) string { return c.Name })
	return Labels(valueOf(class).Labels).Map(), class != nil
}

// HasServiceAccount reports whether the inventory shows a ServiceAccount.
func (inv *Inventory) HasServiceAccount(namespace, name string) bool {
	_, ok := slices.BinarySearch(inv.ServiceAccounts, namespace+"/"+name)
	return ok
}

// PodsIn returns the groups of pods in a namespace.
func (inv *Inventory) PodsIn(namespace string) []*Pod {
	first, _ := slices.BinarySearchFunc(inv.Pods, namespace, func(p *Pod, namespace string) int { return cmp.Compare(p.Namespace, namespace) })
	end := first
	for end < len(inv.Pods) && inv.Pods[end].Namespace == namespace {
		end++
	}
	return inv.Pods[first:end]
}

// Free returns what the node's pods leave of its CPU and memory, not counting
// those of one namespace. Either is negative on an overcommitted node.
func (inv *Inventory) Free(n *Node, ignoreNamespace string) (milliCPU, memoryBytes int64) {
	var cpu, memory int64
	for _, pod := range n.Pods {
		if pod.Namespace != ignoreNamespace {
			cpu, memory = Add(cpu, pod.Requested[corev1.ResourceCPU]), Add(memory, pod.Requested[corev1.ResourceMemory])
		}
	}
	return n.Allocatable[corev1.ResourceCPU] - cpu, n.Allocatable[corev1.ResourceMemory] - memory
}
