package render

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// spreadReplicas keeps a workload's replicas from sharing one node, where the
// trial would say nothing about running on several.
func spreadReplicas(cfg config, pods []pod, nodes []*inventory.Node) {
	if cfg.Spec.Nodes.Spread == v1alpha1.SpreadNone {
		return
	}
	for _, p := range pods {
		domains := min(p.workload.Replicas, len(p.usable(nodes)))
		selector := p.item.Get("spec", "selector")
		if !p.item.Is("Deployment", "StatefulSet") || domains < 2 || !selector.Exists() ||
			slices.ContainsFunc(p.Spec.TopologySpreadConstraints, isHardHostnameSpread) {
			continue
		}
		spread := p.item.track(p.item.Template().Get("spec", "topologySpreadConstraints")).Append()
		spread.Get("maxSkew").SetInt(1)
		spread.Get("minDomains").SetInt(int64(domains))
		spread.Get("topologyKey").SetString(corev1.LabelHostname)
		spread.Get("whenUnsatisfiable").SetString(string(corev1.DoNotSchedule))
		spread.Get("labelSelector").SetNode(manifest.BareCopy(selector.Node()))
		// Counting the old revision's pods too lets a rollout end with all replicas on one node.
		if p.item.Is("Deployment") {
			spread.Get("matchLabelKeys").Append().SetString(appsv1.DefaultDeploymentUniqueLabelKey)
		}
	}
}

func isHardHostnameSpread(c corev1.TopologySpreadConstraint) bool {
	return c.TopologyKey == corev1.LabelHostname && c.WhenUnsatisfiable == corev1.DoNotSchedule
}
