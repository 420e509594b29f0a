package check

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/drift"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

// identityFields are the parts of a pod that make it the one that was qualified.
var identityFields = text.Pattern(`^metadata\.|\.image(\.reference)?$|^spec\.(containers|initContainers)\[-?\d+]$|` +
	`^spec\.(priority|preemptionPolicy|affinity|nodeSelector|topologySpreadConstraints)`)

// checkPods holds running pods to the expectation, and else to their own template.
func (c *checker) checkPods() {
	whole := map[*manifest.Object]bool{}
	for _, e := range c.expectations {
		if e.live != nil && e.Template() != nil {
			whole[e.live] = whole[e.live] || !e.Partial
			c.holdPods(e)
		}
	}
	for _, o := range c.judged {
		if w := c.graph.Workload(o); w != nil && !whole[o] && c.steady(w) && !w.Batch() && !w.OnDelete() && w.Partition() == 0 {
			c.holdImages(w)
		}
	}
}

func (c *checker) steady(w *graph.Workload) bool {
	return c.health.Of(w.Object).Health == v1alpha1.HealthHealthy
}

func (c *checker) holdPods(e expectation) {
	w := c.graph.Workload(e.live)
	if w == nil {
		if pod := c.graph.Pod(e.live); pod != nil {
			c.holdPlacement(e, pod)
			c.holdDigests(e, pod)
		}
		return
	}
	// A template that has drifted is reported once, and not again for each pod made from it.
	reported := map[string]bool{}
	for _, d := range e.Compare(e.live) {
		reported[differenceKey(d)] = true
	}
	for _, pod := range w.ActivePods() {
		start := len(c.findings)
		for _, d := range e.ComparePod(pod.Object) {
			if !reported[differenceKey(d)] {
				c.reportPodDrift(pod, d)
			}
		}
		c.holdPlacement(e, pod)
		if len(c.findings) == start {
			c.holdDigests(e, pod)
		} else if c.replacing(w) {
			c.findings = c.findings[:start]
			c.report(finding.Progressing, pod.Object.Get(), "it is not made from the expected template of %s/%s, and has yet to be replaced",
				w.Kind(), w.Name())
		}
	}
	if c.steady(w) && !w.Batch() {
		c.holdSpread(e, w)
	}
}

func differenceKey(d drift.Difference) string { return d.Want.Path() + show(d.Got.Value()) }

// replacing reports whether the workload's pods may be on their way out.
func (c *checker) replacing(w *graph.Workload) bool {
	verdict := c.health.Of(w.Object).Health
	return w.Is("CronJob") || !w.Is("Job") && (verdict == v1alpha1.HealthProgressing || verdict == v1alpha1.HealthFailed)
}

func (c *checker) reportPodDrift(pod *graph.Pod, d drift.Difference) {
	rule, at := finding.PodSpecDrift, d.Got
	if identityFields().MatchString(at.Path()) {
		rule = finding.PodDrift
	}
	if !at.Exists() && at.Key() == "" {
		at = at.Up(1)
	}
	c.report(rule, at, "pod %s: %s", pod.Name, c.describe(d))
}

// holdPlacement checks what admission and the scheduler made of the template:
// the number behind its priority class, and the node.
func (c *checker) holdPlacement(e expectation, pod *graph.Pod) {
	spec := e.Template().Get("spec")
	class := spec.Get("priorityClassName").String()
	if want, set := c.classValues[class]; set && pod.Spec.Priority != nil && int64(*pod.Spec.Priority) != want {
		c.report(finding.PodDrift, pod.Object.Get("spec", "priority"),
			"pod %s: priority: expected %d, the value of PriorityClass %s, found %d", pod.Name, want, class, *pod.Spec.Priority)
	}
	if pod.Spec.NodeName == "" {
		return
	}
	node := c.node(pod.Spec.NodeName)
	if allowed, _ := nodeaffinity.GetRequiredNodeAffinity(placementOf(spec, node.Labels != nil)).Match(node); !allowed {
		c.report(finding.PodDrift, pod.Object.Get("spec", "nodeName"),
			"pod %s runs on node %s, which the expected node affinity or selector does not allow", pod.Name, node.Name)
	}
}

// node returns a node. One that was not exported has no labels.
func (c *checker) node(name string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if o := c.state.Find(snapshot.Node, "", name); o != nil {
		node.Labels = o.Get("metadata", "labels").StringMap()
	}
	return node
}

// placementOf returns a pod with the demands that a spec makes on a node. If
// the node's labels are not known, only the demands on its name are kept.
func placementOf(spec *manifest.Field, labelsKnown bool) *corev1.Pod {
	pod := &corev1.Pod{}
	// The plan has refused mistyped expectations.
	spec.Decode(&pod.Spec)
	if labelsKnown {
		return pod
	}
	pod.Spec.NodeSelector = nil
	terms := requiredTerms(pod)
	for i := range terms {
		if terms[i].MatchExpressions = nil; len(terms[i].MatchFields) == 0 {
			pod.Spec.Affinity = nil
		}
	}
	return pod
}

func requiredTerms(pod *corev1.Pod) []corev1.NodeSelectorTerm {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}

// holdDigests compares a pinned digest with what the node pulled. One may be
// a multi-platform index and the other its member, so it only warns.
func (c *checker) holdDigests(e expectation, pod *graph.Pod) {
	for _, expected := range manifest.Images(e.Template()) {
		_, _, want := image.Split(expected.Field.String())
		for _, running := range pod.Containers() {
			if _, got, _ := strings.Cut(running.ImageID, "@"); running.Name == expected.Owner && want != "" && got != "" && got != want {
				c.report(finding.ImageIDMismatch, pod.Object.Get("status"), "container %s: expected digest %s, and its node reports %s", running.Name,
					want, got)
			}
		}
	}
}

// holdImages finds pods whose image was changed behind their controller's back.
func (c *checker) holdImages(w *graph.Workload) {
	for _, pod := range w.ActivePods() {
		for _, got := range manifest.Images(pod.Object.Get()) {
			for _, want := range manifest.Images(w.Template()) {
				// A mesh's injector replaces the placeholder auto.
				if written := want.Field.String(); want.Owner == got.Owner && written != "auto" && !drift.SameBuild(written, got.Field.String()) {
					c.reportPodDrift(pod, drift.Difference{Want: want.Field, Got: got.Field})
				}
			}
		}
	}
}
