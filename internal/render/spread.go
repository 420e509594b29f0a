package render

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// spreadReplicas keeps a workload's replicas from sharing one node, where the
// trial would say nothing about running on several.
func spreadReplicas(cfg config, b *base, pods []pod, out *findings) {
	if cfg.Spec.Nodes.Spread == v1alpha1.SpreadNone || !cfg.Spec.Nodes.Pinned() {
		return
	}
	claims := indexNames(b, b.ownedOf("PersistentVolumeClaim"))
	for i, p := range pods {
		domains := min(p.workload.Replicas, len(p.nodes))
		selector := p.item.Get("spec", "selector")
		if !p.isSpreadable() || domains < 2 || !selector.Exists() || slices.ContainsFunc(p.Spec.TopologySpreadConstraints, isHardHostnameSpread) {
			continue
		}
		if claim := singleNodeClaim(p, claims); claim != "" {
			out.add(finding.SpreadSkipped, p.item.Template().Get("spec", "volumes"),
				fmt.Sprintf("its replicas get no spread: they share the ReadWriteOnce claim %s, which only one node can mount", claim), "")
			continue
		}
		pods[i].spread = true
		spread := p.item.track(p.item.Template().Get("spec", "topologySpreadConstraints")).Append()
		spread.Get("maxSkew").SetInt(1)
		spread.Get("minDomains").SetInt(int64(domains))
		spread.Get("topologyKey").SetString(corev1.LabelHostname)
		spread.Get("whenUnsatisfiable").SetString(string(corev1.DoNotSchedule))
		spread.Get("labelSelector").SetNode(manifest.BareCopy(selector.Node()))
		// Counting the old revision's pods too lets a rollout end with all replicas on one node.
		if key := p.revisionLabel(); key != "" {
			spread.Get("matchLabelKeys").Append().SetString(key)
		}
	}
}

func (p pod) isSpreadable() bool {
	return p.item.Template() != nil && (p.item.Is("StatefulSet") || p.revisionLabel() != "")
}

// revisionLabel returns the label that tells the pods of a workload's ReplicaSets apart, if it has any.
func (p pod) revisionLabel() string {
	return map[string]string{
		workload.Deployment: appsv1.DefaultDeploymentUniqueLabelKey, workload.Rollout: "rollouts-pod-template-hash",
	}[p.workload.Kind]
}

// singleNodeClaim returns a claim of the base that all replicas mount, and only one node can.
func singleNodeClaim(p pod, claims nameIndex) string {
	for _, volume := range p.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		for _, claim := range claims.referredTo(volume.PersistentVolumeClaim.ClaimName) {
			modes := claim.Get("spec", "accessModes").Strings()
			if len(modes) > 0 && !slices.ContainsFunc(modes, func(mode string) bool { return strings.HasSuffix(mode, "Many") }) {
				return claim.Name()
			}
		}
	}
	return ""
}

func isHardHostnameSpread(c corev1.TopologySpreadConstraint) bool {
	return c.TopologyKey == corev1.LabelHostname && c.WhenUnsatisfiable == corev1.DoNotSchedule
}
