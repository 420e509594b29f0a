package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// holdSpread counts where a workload's pods ended up. The scheduler honours a
// hard constraint pod by pod, and a rollout can still leave it broken.
func (c *checker) holdSpread(e expectation, w *graph.Workload) {
	pods := slices.DeleteFunc(w.ActivePods(), func(pod *graph.Pod) bool { return pod.Spec.NodeName == "" })
	spec := e.Template().Get("spec")
	for i, constraint := range placementOf(spec, true).Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable != corev1.DoNotSchedule || constraint.MaxSkew < 1 || len(pods) == 0 {
			continue
		}
		at := spec.Get("topologySpreadConstraints").Index(i)
		counts, known := c.countDomains(constraint, pods[0])
		if !known {
			c.cannotTell(at.Place(), "how its pods are spread over "+constraint.TopologyKey, snapshot.Node, "")
			continue
		}
		for _, domain := range c.openDomains(spec, constraint.TopologyKey, pods) {
			counts[domain] += 0
		}
		if workload.Skew(slices.Collect(maps.Values(counts)), constraint.MinDomains) > int(constraint.MaxSkew) {
			var layout []string
			for _, domain := range slices.Sorted(maps.Keys(counts)) {
				layout = append(layout, fmt.Sprintf("%d on %s", counts[domain], domain))
			}
			c.report(finding.SpreadViolated, at, "expected a skew of at most %d over %s, found pods placed %s", constraint.MaxSkew,
				constraint.TopologyKey, text.List(layout))
		}
	}
}

// countDomains counts the pods that a constraint selects, as seen from one of them.
func (c *checker) countDomains(constraint corev1.TopologySpreadConstraint, member *graph.Pod) (counts map[string]int, known bool) {
	counts = map[string]int{}
	selector, err := metav1.LabelSelectorAsSelector(constraint.LabelSelector)
	if err != nil {
		return counts, true // the server refuses such a template
	}
	for _, pod := range c.graph.PodsMatching(member.Namespace, selector) {
		apart := slices.ContainsFunc(constraint.MatchLabelKeys, func(key string) bool { return pod.Labels[key] != member.Labels[key] })
		if apart || !pod.Active() || pod.Spec.NodeName == "" {
			continue
		}
		domain := domainOf(c.node(pod.Spec.NodeName), constraint.TopologyKey)
		if domain == "" {
			return nil, false
		}
		counts[domain]++
	}
	return counts, true
}

// domainOf returns a node's topology domain, or "". Each node has a hostname of
// its own, so its name can stand in for that.
func domainOf(node *corev1.Node, key string) string {
	if key == corev1.LabelHostname {
		return cmp.Or(node.Labels[key], node.Name)
	}
	return node.Labels[key]
}

// openDomains returns the domains that could have taken one of the pods. A node
// that is newer than the oldest of them, cordoned or tainted proves no fault.
func (c *checker) openDomains(spec *manifest.Field, key string, pods []*graph.Pod) []string {
	demands := placementOf(spec, true)
	affinity := nodeaffinity.GetRequiredNodeAffinity(demands)
	oldest := slices.MinFunc(pods, func(a, b *graph.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	var domains []string
	for _, node := range c.schedulableNodes() {
		if allowed, _ := affinity.Match(node); allowed && !node.CreationTimestamp.After(oldest.CreationTimestamp.Time) &&
			domainOf(node, key) != "" {
			domains = append(domains, domainOf(node, key))
		}
	}
	return domains
}

func (c *checker) schedulableNodes() []*corev1.Node {
	if c.openNodes != nil {
		return c.openNodes
	}
	c.openNodes = []*corev1.Node{}
	for _, o := range c.state.Of(snapshot.Node, "") {
		if !o.Get("spec", "unschedulable").Bool() && len(o.Get("spec", "taints").Items()) == 0 {
			node := c.node(o.Name())
			o.Get("metadata", "creationTimestamp").Decode(&node.CreationTimestamp)
			c.openNodes = append(c.openNodes, node)
		}
	}
	return c.openNodes
}
