package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/check/podenv"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

func (e envClaim) name() string { return e.Workload[strings.LastIndex(e.Workload, "/")+1:] }

// kinds returns the kinds that the claim's workload may be of, the likeliest first.
func (e envClaim) kinds() []snapshot.Kind {
	if kind, _, ok := strings.Cut(e.Workload, "/"); ok {
		return []snapshot.Kind{snapshot.ParseKind(kind)}
	}
	return append(slices.Clone(snapshot.Workloads), snapshot.Pod)
}

func (c *checker) checkEnv() {
	for i, claim := range c.env {
		var owners []*manifest.Object
		for _, kind := range claim.kinds() {
			if owners = c.matching(target{kind: kind, name: claim.name()}); len(owners) > 0 {
				break
			}
		}
		for _, o := range owners {
			c.checkEnvOf(claim, o, i == 0)
		}
		if len(owners) > 0 {
			continue
		}
		kind := claim.kinds()[0]
		if namespace, open := c.unsettled(kind, claim.name()); open {
			c.cannotTell(claim.field.Place(), "the variables of workload "+claim.Workload, kind, namespace)
		} else {
			c.report(finding.ObjectMissing, claim.field.Get("workload"), "the export has no workload %s, whose variables the model lists",
				claim.Workload)
		}
	}
}

func (c *checker) checkEnvOf(claim envClaim, o *manifest.Object, first bool) {
	pods, w := []*graph.Pod{c.graph.Pod(o)}, c.graph.Workload(o)
	if w == nil && pods[0] == nil {
		c.report(finding.ObjectMissing, claim.field.Get("workload"), "%s runs no pods", claim.Workload)
		return
	}
	mismatch := finding.EnvMismatch
	if w != nil {
		if desired, _ := w.Replicas(); (desired == 0 || w.Batch()) && len(w.ActivePods()) == 0 {
			c.report(finding.HealthNote, o.Get(), "it runs no pod, so its variables are not checked")
			return
		}
		if pods = w.ActivePods(); c.health.Of(o).Health == v1alpha1.HealthProgressing {
			mismatch = finding.Progressing
		}
	}
	if len(pods) == 0 && c.state.Listed(snapshot.Pod, o.Namespace()) {
		c.report(finding.Progressing, o.Get(), "it has no running pod yet whose variables could be checked")
	} else if len(pods) == 0 {
		c.cannotTell(o.Get().Place(), "the variables of its containers", snapshot.Pod, o.Namespace())
	}
	e := envCheck{checker: c, claim: claim, mismatch: mismatch, first: first}
	sampled := slices.ContainsFunc(pods, func(pod *graph.Pod) bool {
		probe := e.probe(pod, pods)
		return probe != nil && probe.Whole
	})
	for _, pod := range pods {
		e.checkPod(pod, e.probe(pod, pods), sampled)
	}
	if len(e.unprobed) > 0 {
		names := sortedSet(e.unprobed)
		c.reportFix(finding.EnvUnprobed, o.Get().Place(),
			fmt.Sprintf("%s, so these were worked out from the pod's spec: %s", cmp.Or(e.failure, "no probe read its container"), text.List(names)),
			"pass --env "+strings.Join(names, " --env ")+" to export or to check --live")
	}
}

// envCheck is the check of one claim against one workload.
type envCheck struct {
	*checker
	claim envClaim
	// mismatch is the rule for a wrong value, which a rollout may be about to mend.
	mismatch *finding.Rule
	// first is set for the model's first claim, which a probe that names no pod is taken to be for.
	first bool
	// unprobed has the variables that no probe told, and failure the reason if one was tried.
	unprobed []string
	failure  string
}

func (e *envCheck) containerIn(pod *graph.Pod) string {
	return cmp.Or(e.claim.Container, podenv.DefaultContainer(&pod.Pod))
}

// probe returns the working probe of a pod's container, or nil.
func (e *envCheck) probe(pod *graph.Pod, siblings []*graph.Pod) *snapshot.Probe {
	container := e.containerIn(pod)
	// A script's probe does not say which container it read. It is this one unless the model has a claim on another.
	alone := !slices.ContainsFunc(e.env, func(other envClaim) bool {
		return other.name() == e.claim.name() && other.Container != e.claim.Container
	})
	for _, i := range slices.Concat(e.probes[pod.Name], e.probes[""]) {
		p := e.state.Probes[i]
		samePod := p.Pod == pod.Name && cmp.Or(p.Namespace, pod.Namespace) == pod.Namespace && cmp.Or(p.UID, string(pod.UID)) == string(pod.UID)
		sameContainer := p.Container == container || p.Container == "" && (alone || container == podenv.DefaultContainer(&pod.Pod))
		if !sameContainer || !samePod && (p.Pod != "" || !e.first || pod != siblings[0]) {
			continue
		}
		if p.Error == "" {
			return &e.state.Probes[i]
		}
		e.failure = "its probe failed (" + p.Error + ")"
	}
	return nil
}

// checkPod checks one pod. With sampled set, a script has probed one of the
// replicas, and the others are held only to what their spec sets.
func (e *envCheck) checkPod(pod *graph.Pod, probe *snapshot.Probe, sampled bool) {
	container := podenv.Container(&pod.Pod, e.containerIn(pod))
	if container == nil {
		e.report(e.mismatch, pod.Object.Get("spec", "containers"), "it has no container %s, whose variables the model lists", e.containerIn(pod))
		return
	}
	for _, name := range slices.Sorted(maps.Keys(e.claim.Values)) {
		value := podenv.Resolve(&pod.Pod, container, name, e.lookupIn(pod.Namespace))
		switch seen, told := probe.Lookup(name); {
		case told && seen != redact.Marker:
			value.Text, value.Needs = seen, ""
		case told:
			value.Secret, value.Text = true, cmp.Or(value.Text, seen)
			if value.Text == seen {
				value.Needs = "a Secret's value"
			}
		case !sampled:
			e.unprobed = append(e.unprobed, name)
		case !value.Set || value.Needs != "":
			continue
		}
		e.compareValue(pod, container.Name, name, value)
	}
}

func (e *envCheck) compareValue(pod *graph.Pod, container, name string, got podenv.Value) {
	var want string
	if claimed := e.claim.Values[name]; claimed != nil {
		want = *claimed
	}
	at, variable := pod.Object.Get("spec", "containers"), fmt.Sprintf("container %s: %s", container, name)
	// The marker of a Secret's value does show that it is not empty.
	switch decided := got.Needs == "" || want == "" && got.Text == redact.Marker; {
	case !decided:
		e.reportFix(finding.EvidenceMissing, at.Place(),
			fmt.Sprintf("cannot tell %s: it depends on %s, which the export does not have", variable, got.Needs),
			"export that, or the variable itself with --env "+name+"; only --live can compare a Secret's value")
	case want == got.Text, redact.URLs(want) == got.Text:
	case got.Secret:
		e.report(e.mismatch, at, "%s comes from a Secret, and is not what the model says", variable)
	default:
		shownWant, shownGot := clip(e.showVariable(want), e.showVariable(got.Text))
		e.report(e.mismatch, at, "%s: expected %s, found %s", variable, shownWant, shownGot)
	}
}

func (c *checker) showVariable(value string) string {
	if value == "" {
		return "no value"
	}
	return show(c.secret.Hide(value))
}

func (c *checker) lookupIn(namespace string) podenv.Lookup {
	return func(kindName, name string) (map[string]string, bool) {
		kind := snapshot.ParseKind(kindName)
		if o := c.state.Find(kind, namespace, name); o != nil {
			return c.entriesOf(o), true
		}
		return nil, c.state.Settled(kind, namespace, name)
	}
}
