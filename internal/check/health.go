package check

import (
	"reflect"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

func (c *checker) checkHealth() {
	expected, statusClaimed := c.expectedLive(), map[*manifest.Object]bool{}
	for _, e := range c.expectations {
		statusClaimed[e.live] = statusClaimed[e.live] || e.Partial && e.Get("status").Exists()
	}
	for _, o := range c.judged {
		result, pod := c.health.Of(o), c.graph.Pod(o)
		for _, f := range result.Findings {
			switch {
			case f.Rule == finding.NotJudged.ID && result.Unjudged && expected[o] && !statusClaimed[o]:
				f.Severity, f.Outlook = v1alpha1.SeverityUnknown, v1alpha1.OutlookLagging
			case pod != nil && !expected[o] && c.isVisitor(pod):
				f.Severity, f.Message, f.Fix = v1alpha1.SeverityWarning, "it is not part of the run: "+f.Message, "delete it when you are done with it"
			}
			c.findings = append(c.findings, f)
		}
		if pod != nil {
			c.findings = append(c.findings, pod.Invalid...)
		} else if health.Matters(snapshot.KindOf(o)) {
			// Health reads a mistyped count or condition as none, which could pass.
			c.findings = append(c.findings, o.Get().Decode(reflect.New(o.GoType()).Interface())...)
		}
	}
}

// isVisitor recognises a pod that someone started beside an expected run, as kubectl run and kubectl debug do.
func (c *checker) isVisitor(pod *graph.Pod) bool {
	return c.SeeksStrays() && len(pod.OwnerReferences) == 0 && len(runsOf(pod.Labels)) == 0
}

// checkNodes warns of what is wrong with the nodes of the judged pods, where the nodes themselves are out of scope.
func (c *checker) checkNodes() {
	seen := c.expectedLive()
	for _, o := range c.judged {
		pod := c.graph.Pod(o)
		if pod == nil || pod.Finished() {
			continue
		}
		if node := c.state.Find(snapshot.Node, "", pod.Spec.NodeName); node != nil && !seen[node] && !c.selects(node) {
			seen[node] = true
			for _, f := range c.health.Of(node).Findings {
				if f.Rule != finding.Progressing.ID {
					f.Severity = v1alpha1.SeverityWarning
					c.findings = append(c.findings, f)
				}
			}
		}
	}
}

// workloadOf names the topmost workload of a pod, a ReplicaSet or a workload. A pod with none is its own.
func (c *checker) workloadOf(ref *v1alpha1.ResourceRef) string {
	if ref == nil {
		return ""
	}
	o := c.state.Find(snapshot.NewKind(ref.APIVersion, ref.Kind), ref.Namespace, ref.Name)
	w := c.graph.Workload(o)
	if pod := c.graph.Pod(o); pod != nil {
		if w = pod.Owner; w == nil {
			return ref.String()
		}
	}
	if w == nil {
		return ""
	}
	return w.Top().Ref().String()
}

// The rules that say why a workload does not run.
var (
	missingInputs = []string{finding.SecretMissing.ID, finding.ConfigMapMissing.ID}
	causes        = append([]string{
		finding.CrashLoop.ID, finding.ImagePullFailed.ID, finding.ContainerStartFailed.ID, finding.PodUnschedulable.ID, finding.PodFailed.ID,
		finding.ReplicaFailure.ID, finding.DeadlineExceeded.ID, finding.JobFailed.ID, finding.ConditionFailed.ID,
	}, missingInputs...)
)

// causesOnly drops what only follows from a workload's error: that it and its Services are not done, and that the kubelet
// misses an input too.
func causesOnly(findings []finding.Finding) []finding.Finding {
	failed, starved := map[string]bool{}, map[string]bool{}
	for _, f := range findings {
		if f.Severity == v1alpha1.SeverityError && f.Workload != "" && slices.Contains(causes, f.Rule) {
			failed[f.Workload], starved[f.Workload] = true, starved[f.Workload] || slices.Contains(missingInputs, f.Rule)
		}
	}
	return slices.DeleteFunc(findings, func(f finding.Finding) bool {
		return f.Rule == finding.Progressing.ID && failed[f.Workload] ||
			f.Rule == finding.ContainerStartFailed.ID && f.Outlook == v1alpha1.OutlookArriving && starved[f.Workload]
	})
}
