package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/drift"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/refs"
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
	c.classValues = map[string]int64{}
	for i, o := range c.expectedObjects() {
		kind := snapshot.KindOf(o)
		// The server ignores a namespace on what is cluster-scoped, and a custom kind may be.
		scoped := kind.Builtin() && !kind.ClusterScoped() || !kind.Builtin() && c.isNamespaced(o)
		if scoped == (o.Namespace() == "") {
			o = o.Copy()
			o.Get("metadata", "namespace").Delete()
			if scoped {
				o.Get("metadata", "namespace").SetString(c.defaultNamespace)
			}
		}
		e := expectation{Expectation: drift.Expectation{Object: o, Partial: i >= len(c.manifests), Minor: c.minor}}
		if value, set := o.Get("value").Int(); set && o.Is("PriorityClass") {
			c.classValues[o.Name()] = value
		}
		c.graph.Scalers.Add(o)
		e.live = c.find(kind, o.Namespace(), o.Name())
		switch {
		case e.live != nil:
		case !c.state.Settled(kind, o.Namespace(), o.Name()):
			e.absence = v1alpha1.HealthUnknown
		case mayBeGone(o) == "":
			e.absence = v1alpha1.HealthFailed
		}
		c.expectations = append(c.expectations, e)
	}
}

// isNamespaced lets a custom resource itself overrule the table of kinds.
func (c *checker) isNamespaced(o *manifest.Object) bool {
	if live := c.state.Find(snapshot.KindOf(o), cmp.Or(o.Namespace(), c.defaultNamespace), o.Name()); live != nil {
		return live.Namespace() != ""
	}
	return c.table.Lookup(o.Group(), o.Kind()).Scope != v1alpha1.ScopeCluster
}

func (c *checker) expectedLive() map[*manifest.Object]bool {
	live := map[*manifest.Object]bool{}
	for _, e := range c.expectations {
		live[e.live] = e.live != nil
	}
	return live
}

// hashSuffix is what kustomize appends to the name of a generated ConfigMap or Secret.
var hashSuffix = text.Pattern(`-[2456789bcdfghkmt]{10}$`)

func unhashed(name string) string { return hashSuffix().ReplaceAllString(name, "") }

// find returns a live object. A ConfigMap or Secret is also found by the name
// that it had before kustomize hashed it, in the version that a template uses.
func (c *checker) find(kind snapshot.Kind, namespace, name string) *manifest.Object {
	if o := c.state.Find(kind, namespace, name); o != nil || kind != snapshot.ConfigMap && kind != snapshot.Secret {
		return o
	}
	return c.state.Find(kind, namespace, c.hashed[identity{kind, namespace, name}])
}

func (c *checker) checkExpected() {
	modelled := c.modelledFields()
	for _, e := range c.expectations {
		switch {
		case e.live != nil:
			c.compare(e, modelled[e.live])
		case e.absence == v1alpha1.HealthUnknown:
			c.cannotTell(e.Get().Place(), "whether it exists", snapshot.KindOf(e.Object), e.Namespace())
		case e.absence == v1alpha1.HealthFailed:
			c.report(finding.ObjectMissing, e.Get(), "it is expected, and does not exist")
		default:
			c.report(finding.HealthNote, e.Get(), "%s", mayBeGone(e.Object))
		}
	}
}

// compare reports drift, and the added fields of which the model does not speak.
func (c *checker) compare(e expectation, modelled map[string]bool) {
	report := func(rule *finding.Rule, d drift.Difference, message string) {
		if d.Want.Path() != "spec.replicas" || !c.autoscaled(e) {
			place := d.Want.Place()
			place.Resource = e.live.Get().Place().Resource
			c.reportFix(rule, place, message, "")
		}
	}
	for _, d := range e.Compare(e.live) {
		if d.Dropped {
			report(finding.FieldDropped, d, fieldName(d.Want)+" is missing, and a server drops it while its feature gate is off")
		} else {
			report(finding.Drift, d, c.describe(d))
		}
	}
	for _, d := range e.Added(e.live) {
		switch name := fieldName(d.Got); {
		case modelled[name]:
		case d.Got.Key() == "": // a variable's value may be a password
			report(finding.FieldAdded, d, name+" is in the template, and not in the manifest")
		default:
			report(finding.FieldAdded, d, c.describe(d))
		}
	}
	if e.Is("Secret") {
		c.compareSecret(e)
	}
}

// modelledFields returns, for live objects, the names of the fields that the model sets.
func (c *checker) modelledFields() map[*manifest.Object]map[string]bool {
	modelled := map[*manifest.Object]map[string]bool{}
	for _, e := range c.expectations {
		if e.Partial && e.live != nil {
			names := map[string]bool{}
			e.Get().Walk(func(f *manifest.Field) { names[fieldName(f)] = f.Exists() })
			modelled[e.live] = names
		}
	}
	return modelled
}

// autoscaled reports whether an autoscaler accounts for the live replicas.
func (c *checker) autoscaled(e expectation) bool {
	scaler, scaled := c.graph.Scalers.Of(e.live)
	return scaled && (scaler.Wakes || graph.Number(e.Get("spec", "replicas"), 1) != 0) &&
		scaler.Allows(graph.Number(e.live.Get("spec", "replicas"), 1))
}

func (c *checker) compareSecret(e expectation) {
	want, got := refs.Entries(e.Object), refs.Entries(e.live)
	prepared := e.Label(v1alpha1.CredentialTargetLabel) == v1alpha1.CredentialTargetPrepared
	var uncompared []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		switch value, present := got[key]; {
		case !present:
			c.report(finding.Drift, e.Get("data", key), "key %s is expected, and is missing", key)
		case isEncrypted(want[key]) && isEncrypted(value):
			c.report(finding.Drift, e.Get("data", key), "key %s is still encrypted", key)
		case want[key] == value, want[key] == "" && prepared, isEncrypted(want[key]):
		case (value == redact.Marker || c.state.Gathered) && want[key] != "":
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
