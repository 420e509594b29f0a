// Package health judges whether exported objects work, each together with the
// objects around it.
package health

import (
	"fmt"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// Result is the judgement of one object.
type Result struct {
	// Health is empty for an object that has none, such as a ConfigMap.
	Health   v1alpha1.Health
	Findings []finding.Finding
	// Pods has the health of a workload's unfinished pods.
	Pods map[*graph.Pod]v1alpha1.Health
	// Unjudged is set if it has a status that says nothing which we understand.
	Unjudged bool
}

// Judge judges the objects of one state, each at most once.
type Judge struct {
	*graph.Graph
	secrets *redact.Secrets
	results map[*manifest.Object]*Result
	// endpointSlices and mounted are by the namespace and name of a Service and of a claim, and usage by namespace.
	endpointSlices map[[2]string][]*manifest.Object
	mounted        map[[2]string]bool
	usage          map[string]admission.Usage
}

// New returns a judge of the objects in a graph.
func New(g *graph.Graph, secrets *redact.Secrets) *Judge {
	j := &Judge{
		Graph: g, secrets: secrets, results: map[*manifest.Object]*Result{},
		endpointSlices: map[[2]string][]*manifest.Object{}, mounted: map[[2]string]bool{}, usage: map[string]admission.Usage{},
	}
	for _, slice := range g.Of(snapshot.EndpointSlice, "") {
		key := [2]string{slice.Namespace(), slice.Label(ServiceNameLabel)}
		j.endpointSlices[key] = append(j.endpointSlices[key], slice)
	}
	for _, o := range g.Of(snapshot.Pod, "") {
		if pod := g.Pod(o); pod != nil && pod.Active() {
			for _, claim := range pod.Claims() {
				j.mounted[[2]string{pod.Namespace, claim}] = true
			}
		}
	}
	return j
}

// Of returns an object's judgement. A pod, ReplicaSet or Job whose controller
// was exported has none: it is part of the controller's.
func (j *Judge) Of(o *manifest.Object) *Result {
	if j.results[o] == nil {
		t := &trial{Judge: j, object: o, blamed: map[int]*graph.Pod{}}
		t.run()
		t.explain()
		j.results[o] = &t.result
	}
	return j.results[o]
}

// Matters reports whether health cannot be told while a kind's export has failed.
func Matters(kind snapshot.Kind) bool {
	switch kind {
	case snapshot.Pod, snapshot.Service, snapshot.Claim,
		snapshot.Deployment, snapshot.StatefulSet, snapshot.DaemonSet, snapshot.Job, snapshot.CronJob:
		return true
	}
	return !kind.Builtin() && !kind.Supporting()
}

// trial is the judging of one object.
type trial struct {
	*Judge
	object *manifest.Object
	result Result
	// blamed has the pod that a finding is about, by the finding's position.
	blamed map[int]*graph.Pod
	// logged names the containers whose log a finding has.
	logged []string
}

func (t *trial) run() {
	o := t.object
	workload, pod := t.Workload(o), t.Pod(o)
	if workload != nil && workload.Parent != nil || pod != nil && pod.Owner != nil {
		return
	}
	if o.Get("metadata", "deletionTimestamp").Exists() {
		t.progressing("it is being deleted")
		return
	}
	t.result.Health = v1alpha1.HealthHealthy
	switch {
	case pod != nil:
		t.lonePod(pod)
	case o.Is("CronJob"):
		t.cronJob(workload)
	case o.Is("Job"):
		t.job(workload)
	case workload != nil && !o.Info().Builtin:
		t.podFaults(workload)
		t.byStatus()
	case workload != nil:
		t.replicated(workload)
	case o.Is("Node"):
		t.node()
	case o.Is("Service"):
		t.service()
	case o.Is("Ingress"):
		t.address()
	case o.Is("PersistentVolumeClaim"):
		t.claim()
	case o.Is("HorizontalPodAutoscaler"):
		t.autoscaler()
	case o.Is("PodDisruptionBudget"):
		t.budget()
	default:
		t.byStatus()
	}
}

// report adds a finding that does not bear on the object's health.
func (t *trial) report(rule *finding.Rule, message, fix string) {
	t.result.Findings = append(t.result.Findings, rule.At(t.object.Get().Place(), message, fix))
}

func (t *trial) last() *finding.Finding { return &t.result.Findings[len(t.result.Findings)-1] }

func (t *trial) fail(rule *finding.Rule, format string, args ...any) {
	t.report(rule, fmt.Sprintf(format, args...), "")
	t.result.Health = v1alpha1.HealthFailed
}

// progressing gives the first reason why the object is not done. Once there is
// one, or a failure, more of them only bury it.
func (t *trial) progressing(format string, args ...any) {
	if !t.troubled() {
		t.report(finding.Progressing, fmt.Sprintf(format, args...), "")
		t.result.Health = v1alpha1.HealthProgressing
	}
}

func (t *trial) troubled() bool {
	return t.result.Health == v1alpha1.HealthFailed || t.result.Health == v1alpha1.HealthProgressing
}

func (t *trial) note(format string, args ...any) {
	t.report(finding.HealthNote, fmt.Sprintf(format, args...), "")
}

func (t *trial) suspend(why string) {
	t.note("%s", why)
	if !t.troubled() {
		t.result.Health = v1alpha1.HealthSuspended
	}
}

// need reports that part of the judgement has no evidence. The object's own
// status still stands.
func (t *trial) need(kind snapshot.Kind, what string) {
	reason, fix := t.Gap(kind, t.object.Namespace())
	t.report(finding.EvidenceMissing, fmt.Sprintf("cannot see %s: %s", what, reason), fix)
}

// stale reports whether the object's controller has yet to see its latest spec.
func (t *trial) stale() bool {
	generation, _ := t.object.Get("metadata", "generation").Int()
	observed, _ := t.object.Get("status", "observedGeneration").Int()
	if observed < generation {
		t.progressing("its controller has seen generation %d of %d", observed, generation)
	}
	return observed < generation
}
