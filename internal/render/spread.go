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
func spreadReplicas(choice v1alpha1.NodeChoice, pods []pod, out *findings) {
	for i, p := range pods {
		switch {
		case !wantsSpread(choice) || !p.needsSpread(p.workload, len(p.nodes)):
		case p.singleNodeClaim != "":
			out.add(finding.SpreadSkipped, p.item.Template().Get("spec", "volumes"),
				fmt.Sprintf("its replicas get no spread: they share the ReadWriteOnce claim %s, which only one node can mount", p.singleNodeClaim), "")
		default:
			pods[i].spread = true
			p.item.track(p.item.Template().Get("spec", "topologySpreadConstraints")).Append().
				SetNode(manifest.FieldOf(spreadOver(p.workload, len(p.nodes))).Node())
		}
	}
}

func wantsSpread(choice v1alpha1.NodeChoice) bool {
	return choice.Pinned() && choice.Spread != v1alpha1.SpreadNone
}

// needsSpread takes the pod's workload, or a changed clone of it.
func (p pod) needsSpread(w *workload.Workload, nodes int) bool {
	return p.isSpreadable() && min(w.Replicas, nodes) > 1 && w.Selector != nil &&
		!slices.ContainsFunc(p.Spec.TopologySpreadConstraints, isHardHostnameSpread)
}

func spreadOver(w *workload.Workload, nodes int) corev1.TopologySpreadConstraint {
	spread := corev1.TopologySpreadConstraint{
		MaxSkew: 1, MinDomains: new(int32(min(w.Replicas, nodes))), TopologyKey: corev1.LabelHostname,
		WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: w.Selector,
	}
	// Counting the old revision's pods too lets a rollout end with all replicas on one node.
	if key := revisionLabel(w); key != "" {
		spread.MatchLabelKeys = []string{key}
	}
	return spread
}

func (p pod) isSpreadable() bool {
	return p.item.Template() != nil && (p.item.Is("StatefulSet") || revisionLabel(p.workload) != "")
}

// revisionLabel returns the label that tells the pods of a workload's ReplicaSets apart, if it has any.
func revisionLabel(w *workload.Workload) string {
	return map[string]string{
		workload.Deployment: appsv1.DefaultDeploymentUniqueLabelKey, workload.Rollout: "rollouts-pod-template-hash",
	}[w.Kind]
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
