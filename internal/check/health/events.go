package health

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// explain quotes a warning in each finding of a stuck object.
func (t *trial) explain() {
	if !t.troubled() {
		return
	}
	general := t.latestWarning(t.suspects())
	for i := range t.result.Findings {
		f, quote := &t.result.Findings[i], general
		if pod := t.blamed[i]; pod != nil {
			quote = t.latestWarning(t.withClaims(pod))
		}
		stuck := f.Severity == v1alpha1.SeverityError || f.Severity == v1alpha1.SeverityProgressing
		if stuck && quote != nil && f.Log == "" && !strings.Contains(t.secrets.HideInLog(f.Message), t.quote(quote.Message, quote.pod)) {
			f.Message = fmt.Sprintf("%s; the latest warning%s is %s", strings.Replace(f.Message, seeEvents, "", 1), quote.about,
				withDetail(quote.Reason, t.quote(quote.Message, quote.pod)))
		}
	}
}

// quote returns what a program printed, but only if the state has the Secrets that it may repeat.
func (t *trial) quote(output string, pod *graph.Pod) string {
	var printer *corev1.Pod
	if pod != nil {
		printer = &pod.Pod
	}
	if withheld := t.Withheld(t.object.Namespace(), printer); output != "" && withheld != "" {
		return withheld
	}
	return t.secrets.HideInLog(output)
}

// suspects returns the objects whose warnings may say why this one is stuck.
func (t *trial) suspects() []*manifest.Object {
	if pod := t.Pod(t.object); pod != nil {
		return t.withClaims(pod)
	}
	w := t.Workload(t.object)
	if w == nil {
		return []*manifest.Object{t.object}
	}
	var objects []*manifest.Object
	for _, pod := range w.Pods {
		if pod.Active() && !pod.Ready() || pod.Terminating() {
			objects = append(objects, t.withClaims(pod)...)
		}
	}
	for _, owner := range append(slices.Clone(w.Children), w) {
		// A refusal is over once the pods exist.
		if desired, _ := owner.Replicas(); owner == w || len(owner.ActivePods()) < int(desired) {
			objects = append(objects, owner.Object)
		}
	}
	return objects
}

// withClaims returns a pod and those of its claims that are not bound.
func (t *trial) withClaims(pod *graph.Pod) []*manifest.Object {
	objects := []*manifest.Object{pod.Object}
	for _, name := range pod.Claims() {
		if claim := t.Find(snapshot.Claim, pod.Namespace, name); claim != nil && claim.Get("status", "phase").String() != "Bound" {
			objects = append(objects, claim)
		}
	}
	return objects
}

type quotation struct {
	snapshot.Warning
	// about names the object, unless it is the one that is judged.
	about string
	// pod is the object, if that is a pod.
	pod *graph.Pod
}

func (t *trial) latestWarning(objects []*manifest.Object) *quotation {
	var latest *quotation
	for _, o := range objects {
		for _, w := range t.Warnings(o) {
			if pod := t.Pod(o); pod != nil && pod.Spec.NodeName != "" && w.Reason == "FailedScheduling" {
				continue
			}
			if latest == nil || w.Time >= latest.Time {
				if latest = (&quotation{Warning: w, pod: t.Pod(o)}); o != t.object {
					latest.about = " of " + o.Kind() + "/" + o.Name()
				}
			}
		}
	}
	return latest
}
