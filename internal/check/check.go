package check

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// checker is one check of one state.
type checker struct {
	*Plan
	*index
	// table is the plan's, with what the state says of kinds.
	table *kinds.Table
	// minor is the server's minor version, or 0.
	minor  int
	state  *snapshot.State
	graph  *graph.Graph
	health *health.Judge
	// namespaces is the scope or, without one, every namespace that the state has objects in.
	namespaces []string
	// defaultNamespace is the plan's home, or the state's.
	defaultNamespace string
	// expectations are the plan's, each in its namespace and with its live object.
	expectations []expectation
	// classValues has the expected value of each PriorityClass.
	classValues map[string]int64
	// openNodes is filled when a spread first needs it.
	openNodes []*corev1.Node
	// judged is the live objects in scope and the expected ones.
	judged []*manifest.Object
	// lacking has the kinds for want of which a claim was unknown.
	lacking  []snapshot.Kind
	findings []finding.Finding
}

// The order matters only to reportGaps, which needs to know what the others lacked.
var steps = []func(*checker){
	(*checker).checkCluster, (*checker).checkNamespace,
	(*checker).checkExpected, (*checker).checkHealth, (*checker).checkNodes, (*checker).checkPods, (*checker).checkStrays,
	(*checker).checkInputs, (*checker).checkCredentials,
	(*checker).checkKinds, (*checker).checkAbsent, (*checker).checkAnyOf, (*checker).checkSecrets, (*checker).checkEnv,
	(*checker).checkForbidden, (*checker).checkRestarts, (*checker).checkAssertions,
	(*checker).reportGaps,
}

// Check judges a state. The notes are findings from reading it.
func (p *Plan) Check(state *snapshot.State, notes []finding.Finding) *v1alpha1.Report {
	state.Complete, state.EarlierKnown = p.complete, p.earlierKnown
	all := state.All()
	table, problems := manifest.LearnKinds(p.known, all, state.Discoveries)
	c := &checker{Plan: p, state: state, table: table, graph: graph.New(state), findings: slices.Concat(p.notes, notes, problems)}
	c.health, c.index = health.New(c.graph, c.secret), newIndex(c.graph, all)
	c.survey(all)
	for _, step := range steps {
		step(c)
	}
	result := &v1alpha1.CheckResult{Status: p.status, Modes: p.modes, Objects: c.objectHealths(), Summary: c.summarize()}
	c.requireSubject(result)
	for i := range c.findings {
		f := &c.findings[i]
		f.Message, f.Fix, f.Workload = c.secret.Hide(f.Message), c.secret.Hide(f.Fix), cmp.Or(f.Workload, c.workloadOf(f.Resource))
	}
	return NewReport(causesOnly(p.rules.Apply(c.findings)), result)
}

// NewReport returns the report of a check. The result is nil if none could run.
func NewReport(findings []finding.Finding, result *v1alpha1.CheckResult) *v1alpha1.Report {
	report := finding.NewReport(findings)
	report.CheckResult = cmp.Or(result, &v1alpha1.CheckResult{Objects: []v1alpha1.ObjectHealth{}, Summary: emptySummary()})
	switch {
	case finding.HasError(findings):
		report.Verdict = v1alpha1.CheckFail
	case finding.Has(findings, v1alpha1.SeverityUnknown):
		report.Verdict = v1alpha1.CheckUnknown
	case finding.Has(findings, v1alpha1.SeverityProgressing):
		report.Verdict = v1alpha1.CheckProgressing
	default:
		report.Verdict = v1alpha1.CheckPass
	}
	return report
}

// survey works out what the steps share.
func (c *checker) survey(all []*manifest.Object) {
	for _, discovery := range c.state.Discoveries {
		if v, err := version.ParseGeneric(discovery.Get("serverVersion").String()); err == nil {
			c.minor = int(v.Minor())
		}
	}
	if c.namespaces = c.scope; c.namespaces == nil {
		for _, o := range all {
			if o.Namespace() != "" {
				c.namespaces = append(c.namespaces, o.Namespace())
			}
		}
		c.namespaces = slices.Compact(c.namespaces)
	}
	c.defaultNamespace = cmp.Or(c.home, metav1.NamespaceDefault)
	if c.home == "" && len(c.namespaces) == 1 {
		c.defaultNamespace = c.namespaces[0]
	} else if len(c.namespaces) == 0 {
		c.namespaces = []string{""}
	}
	c.matchExpected()
	expected := c.expectedLive()
	c.judged = slices.DeleteFunc(slices.Clone(all), func(o *manifest.Object) bool { return !c.selects(o) && !expected[o] })
	c.learnSecrets(slices.Concat(all, c.expectedObjects()))
}

// learnSecrets remembers the values of Secrets, and the names that a report must still show.
func (c *checker) learnSecrets(objects []*manifest.Object) {
	for _, o := range objects {
		if c.secret.Public(o.Name(), o.Namespace()); o.Is("Secret") {
			for key, value := range c.entriesOf(o) {
				c.secret.AddEntry(key, value)
			}
		}
	}
}

// selects reports whether an object is in scope and has the selector's labels.
// A workload has those of its pods too, and they have its.
func (c *checker) selects(o *manifest.Object) bool {
	if !c.inScope(o.Namespace()) {
		return false
	}
	if pod := c.graph.Pod(o); pod != nil && pod.Owner != nil {
		return c.labelled(o.Get()) || c.labelled(pod.Owner.Top().Get())
	}
	if w := c.graph.Workload(o); w != nil && !c.labelled(o.Get()) {
		return c.labelled(w.Template()) || slices.ContainsFunc(w.Pods, func(pod *graph.Pod) bool { return c.labelled(pod.Object.Get()) })
	}
	return c.labelled(o.Get())
}

func (c *checker) labelled(holder *manifest.Field) bool {
	for key, value := range c.selector {
		if label := holder.Get("metadata", "labels", key); !label.Exists() || label.String() != value {
			return false
		}
	}
	return true
}

func (c *checker) report(rule *finding.Rule, at *manifest.Field, format string, args ...any) {
	c.findings = append(c.findings, rule.At(at.Place(), fmt.Sprintf(format, args...), ""))
}

func (c *checker) reportFix(rule *finding.Rule, place finding.Place, message, fix string) {
	c.findings = append(c.findings, rule.At(place, message, fix))
}

// cannotTell reports a claim that has no evidence, for want of a kind in a namespace.
func (c *checker) cannotTell(place finding.Place, claim string, kind snapshot.Kind, namespace string) {
	reason, fix := c.state.Gap(kind, namespace)
	c.reportFix(finding.EvidenceMissing, place, fmt.Sprintf("cannot tell %s: %s", claim, reason), fix)
	c.lacking = append(c.lacking, kind)
}

// requireLists reports a claim about every object of some kinds, if one of them is not listed.
func (c *checker) requireLists(place finding.Place, claim string, kinds ...snapshot.Kind) {
	for _, kind := range kinds {
		if namespace, ok := c.unsettled(kind, ""); ok {
			c.cannotTell(place, claim, kind, namespace)
		}
	}
}

// unsettled returns a namespace in scope that may hold such an object unseen.
func (c *checker) unsettled(kind snapshot.Kind, name string) (namespace string, found bool) {
	i := slices.IndexFunc(c.namespaces, func(namespace string) bool { return !c.state.Settled(kind, namespace, name) })
	if i < 0 {
		return "", false
	}
	return c.namespaces[i], true
}

// objectHealths lists what has a health of its own, and what was expected.
func (c *checker) objectHealths() []v1alpha1.ObjectHealth {
	objects, expected := []v1alpha1.ObjectHealth{}, c.expectedLive()
	for _, o := range c.judged {
		verdict := c.health.Of(o).Health
		if pod := c.graph.Pod(o); pod != nil && pod.Owner != nil {
			verdict = c.health.Of(pod.Owner.Top().Object).Pods[pod]
		}
		// For one of Kubernetes' own kinds with no health, to exist is all that there is to it.
		if verdict != "" || expected[o] && o.Info().Builtin {
			objects = append(objects, v1alpha1.ObjectHealth{ResourceRef: o.Ref(), Health: cmp.Or(verdict, v1alpha1.HealthHealthy)})
		}
	}
	for _, e := range c.expectations {
		if e.live == nil && e.absence != "" {
			objects = append(objects, v1alpha1.ObjectHealth{ResourceRef: e.Ref(), Health: e.absence})
		}
	}
	return slices.Compact(objects)
}
