package check

import (
	"maps"
	"regexp"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/drift"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

// expectation is an expected object and what the state has of it.
type expectation struct {
	drift.Expectation
	// live is nil if the state does not have it. Then absence is its health, if it should be there.
	live    *manifest.Object
	absence v1alpha1.Health
}

func (c *checker) matchExpected() {
	for i, o := range c.expectedObjects() {
		kind := snapshot.KindOf(o)
		// The server ignores a namespace on what is cluster-scoped, and a custom kind may be.
		scoped := o.Info().Scope != v1alpha1.ScopeCluster && (kind.Builtin() || c.state.Find(kind, "", o.Name()) == nil)
		if scoped == (o.Namespace() == "") {
			o = o.Copy()
			o.Get("metadata", "namespace").Delete()
			if scoped {
				o.Get("metadata", "namespace").SetString(c.defaultNamespace)
			}
		}
		e := expectation{Expectation: drift.Expectation{Object: o, Partial: i >= len(c.manifests)}}
		e.live = c.find(kind, o.Namespace(), o.Name())
		switch {
		case e.live != nil:
		case !c.state.Settled(kind, o.Namespace(), o.Name()):
			e.absence = v1alpha1.HealthUnknown
		case !o.Is("Job") || !o.Get("spec", "ttlSecondsAfterFinished").Exists():
			e.absence = v1alpha1.HealthFailed
		}
		c.expectations = append(c.expectations, e)
	}
}

func (c *checker) expectedLive() map[*manifest.Object]bool {
	live := map[*manifest.Object]bool{}
	for _, e := range c.expectations {
		live[e.live] = e.live != nil
	}
	return live
}

// hashSuffix is what kustomize appends to the name of a generated ConfigMap or Secret.
var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// find returns a live object. A ConfigMap or Secret is also found by the name
// that it had before kustomize hashed it, in the version that a template uses.
func (c *checker) find(kind snapshot.Kind, namespace, name string) *manifest.Object {
	if o := c.state.Find(kind, namespace, name); o != nil || kind != snapshot.ConfigMap && kind != snapshot.Secret {
		return o
	}
	for _, w := range c.graph.WorkloadsIn(namespace) {
		for _, input := range manifest.Inputs(w.Template()) {
			if w.Parent == nil && input.Kind == kind.Name && hashSuffix.ReplaceAllString(input.Name, "") == name {
				return c.state.Find(kind, namespace, input.Name)
			}
		}
	}
	return nil
}

func (c *checker) checkExpected() {
	for _, e := range c.expectations {
		switch {
		case e.live != nil:
			c.compare(e)
		case e.absence == v1alpha1.HealthUnknown:
			c.cannotTell(e.Get().Place(), "whether it exists", snapshot.KindOf(e.Object), e.Namespace())
		case e.absence == v1alpha1.HealthFailed:
			c.report(finding.ObjectMissing, e.Get(), "it is expected, and does not exist")
		default:
			c.report(finding.HealthNote, e.Get(), "it is gone, as its ttlSecondsAfterFinished allows")
		}
	}
}

func (c *checker) compare(e expectation) {
	report := func(rule *finding.Rule, differences []drift.Difference) {
		for _, d := range differences {
			if d.Want.Path() != "spec.replicas" || !c.autoscaled(e) {
				place := d.Want.Place()
				place.Resource = e.live.Get().Place().Resource
				c.reportFix(rule, place, c.describe(d), "")
			}
		}
	}
	report(finding.Drift, e.Compare(e.live))
	report(finding.FieldAdded, slices.DeleteFunc(e.Added(e.live), func(d drift.Difference) bool { return c.modelSets(e.live, d) }))
	if e.Is("Secret") {
		c.compareSecret(e)
	}
}

// modelSets reports whether the model speaks of a field that the manifests leave out.
func (c *checker) modelSets(live *manifest.Object, d drift.Difference) bool {
	return slices.ContainsFunc(c.expectations, func(e expectation) bool {
		return e.Partial && e.live == live && e.Get().Lookup(d.Want.Path()).Exists()
	})
}

// autoscaled reports whether an autoscaler accounts for the live replicas. It
// leaves a workload at zero alone, so an expected zero must hold.
func (c *checker) autoscaled(e expectation) bool {
	autoscalers := c.state.Of(snapshot.Autoscaler, e.Namespace())
	for _, other := range c.expectations {
		autoscalers = append(autoscalers, other.Object)
	}
	least, most, scaled := health.ScaleRange(autoscalers, e.live)
	replicas := graph.Number(e.live.Get("spec", "replicas"), 1)
	return scaled && graph.Number(e.Get("spec", "replicas"), 1) != 0 && replicas >= least && replicas <= most
}

func (c *checker) compareSecret(e expectation) {
	want, got := snapshot.Entries(e.Object), snapshot.Entries(e.live)
	prepared := e.Label(v1alpha1.CredentialTargetLabel) == v1alpha1.CredentialTargetPrepared
	var uncompared []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		switch value, present := got[key]; {
		case !present:
			c.report(finding.Drift, e.Get("data", key), "key %s is expected, and is missing", key)
		case want[key] == value, want[key] == "" && prepared:
		case value == redact.Marker && want[key] != "":
			uncompared = append(uncompared, key)
		default:
			c.report(finding.Drift, e.Get("data", key), "key %s has another value than expected", key)
		}
	}
	if len(uncompared) > 0 {
		c.reportFix(finding.NotExported, e.Get().Place(),
			"an export holds no Secret values, so these keys are only known to be set: "+text.List(uncompared),
			"check with --live to compare the values")
	}
}
