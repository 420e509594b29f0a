package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Node is one node and the pods on it.
type Node struct {
	Name        string
	Labels      map[string]string
	Allocatable Amounts
	// Taints are the node's own, and those that the control plane derives from its conditions.
	Taints []corev1.Taint
	// Pods has an entry for each unfinished pod. Pods that are alike share one.
	Pods []*Pod

	stored v1alpha1.InventoryNode
}

// condition is one way in which a node can be out of order.
type condition struct {
	name, reason string
	taint        string
}

const (
	deleting = "Deleting"
	cordoned = "Cordoned"
	notReady = "NotReady"
)

var conditions = []condition{
	{deleting, "is being deleted", ""},
	{cordoned, "is cordoned", corev1.TaintNodeUnschedulable},
	{notReady, "is not Ready", corev1.TaintNodeNotReady},
	{string(corev1.NodeMemoryPressure), "has MemoryPressure", corev1.TaintNodeMemoryPressure},
	{string(corev1.NodeDiskPressure), "has DiskPressure", corev1.TaintNodeDiskPressure},
	{string(corev1.NodePIDPressure), "has PIDPressure", corev1.TaintNodePIDPressure},
	{string(corev1.NodeNetworkUnavailable), "has NetworkUnavailable", corev1.TaintNodeNetworkUnavailable},
}

func (n *Node) has(condition string) bool { return slices.Contains(n.stored.Conditions, condition) }

func newNode(stored v1alpha1.InventoryNode, allocatable Amounts) *Node {
	n := &Node{Name: stored.Name, Labels: Labels(stored.Labels).Map(), Allocatable: allocatable, Taints: slices.Clone(stored.Taints),
		stored: stored}
	taint := func(key string, effect corev1.TaintEffect) {
		if !slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return t.Key == key && t.Effect == effect }) {
			n.Taints = append(n.Taints, corev1.Taint{Key: key, Effect: effect})
		}
	}
	for _, c := range conditions {
		if c.taint != "" && n.has(c.name) {
			taint(c.taint, corev1.TaintEffectNoSchedule)
		}
	}
	if n.has(notReady) {
		taint(corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute)
	}
	return n
}

// alwaysReserved marks the nodes of a managed system pool that carries no taint.
const alwaysReserved = "alibabacloud.com/system-nodepool"

// Ineligible returns the reasons why a run may not be pinned to the node, each
// a phrase that follows its name. A node with any of the reserved labels is not eligible.
// A taint whose key is among tolerate is no reason.
func (n *Node) Ineligible(reserved map[string]string, tolerate ...string) []string {
	var reasons []string
	for _, c := range conditions {
		if n.has(c.name) {
			reasons = append(reasons, c.reason)
		}
	}
	for _, role := range []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"} {
		if _, ok := n.Labels[role]; ok {
			reasons = append(reasons, "has the role label "+role)
		}
	}
	if n.Labels[alwaysReserved] == "true" {
		reasons = append(reasons, "has the reserved label "+alwaysReserved+"=true")
	}
	for _, key := range slices.Sorted(maps.Keys(reserved)) {
		if value, ok := n.Labels[key]; ok && value == reserved[key] && (key != alwaysReserved || value != "true") {
			reasons = append(reasons, fmt.Sprintf("has the reserved label %s=%s", key, value))
		}
	}
	for _, taint := range n.stored.Taints {
		explained := slices.ContainsFunc(conditions, func(c condition) bool { return c.taint == taint.Key && n.has(c.name) })
		if !explained && !slices.Contains(tolerate, taint.Key) &&
			(taint.Key == "CriticalAddonsOnly" || taint.Effect != corev1.TaintEffectPreferNoSchedule) {
			reasons = append(reasons, "has the taint "+taint.ToString())
		}
	}
	return reasons
}

func (b *Builder) addClusterNode(node *corev1.Node) (err error) {
	// A virtual kubelet may report anything.
	_ = b.versions.kubelet.raise(node.Status.NodeInfo.KubeletVersion)
	stored := v1alpha1.InventoryNode{InventoryLabels: v1alpha1.InventoryLabels{Name: node.Name}}
	if stored.Labels, err = joinLabels(node.Labels); err != nil {
		return err
	}
	// The API server fills a missing allocatable from the capacity.
	allocatable := node.Status.Allocatable
	if allocatable == nil {
		allocatable = node.Status.Capacity
	}
	if err := checkResources(allocatable); err != nil {
		return fmt.Errorf("status.allocatable: %w", err)
	}
	stored.Allocatable = AmountsOf(allocatable).String()
	for _, t := range node.Spec.Taints {
		stored.Taints = append(stored.Taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	slices.SortFunc(stored.Taints, func(a, b corev1.Taint) int { return cmp.Compare(a.ToString(), b.ToString()) })
	holds := map[string]bool{deleting: node.DeletionTimestamp != nil, cordoned: node.Spec.Unschedulable}
	for _, c := range node.Status.Conditions {
		holds[string(c.Type)] = holds[string(c.Type)] || c.Status == corev1.ConditionTrue
	}
	holds[notReady] = !holds[string(corev1.NodeReady)]
	for _, c := range conditions {
		if holds[c.name] {
			stored.Conditions = append(stored.Conditions, c.name)
		}
	}
	return b.addNode(stored)
}

// checkNode refuses what would be read as a node with fewer obstacles than it has.
func checkNode(n v1alpha1.InventoryNode) error {
	if strings.ContainsAny(n.Name, "*") || len(strings.Fields(n.Name)) != 1 {
		return fmt.Errorf("%q is not the name of a node: write it in lower-case letters, digits, dashes and dots", n.Name)
	}
	for _, t := range n.Taints {
		if t.Effect != corev1.TaintEffectNoSchedule && t.Effect != corev1.TaintEffectNoExecute && t.Effect != corev1.TaintEffectPreferNoSchedule {
			return fmt.Errorf("taint %s: %q is not an effect: use NoSchedule, PreferNoSchedule or NoExecute", t.Key, t.Effect)
		}
	}
	for _, name := range n.Conditions {
		if !slices.ContainsFunc(conditions, func(c condition) bool { return c.name == name }) {
			return fmt.Errorf("conditions: %q is not known to this release: write the Inventory again with `krm-harness inventory`", name)
		}
	}
	return Labels(n.Labels).check()
}
