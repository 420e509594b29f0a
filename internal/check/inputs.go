package check

import (
	"fmt"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// checkInputs finds the objects and keys without which the next pod cannot start.
// Only an expected template makes their lists necessary.
func (c *checker) checkInputs() {
	expected := c.expectedLive()
	for _, o := range c.judged {
		if !c.makesPods(o) && !expected[o] {
			continue
		}
		for _, ref := range refs.In(o) {
			if !ref.Optional {
				c.checkRef(o, ref, expected[o])
			}
		}
	}
}

// makesPods reports whether an object's own template is still in use.
func (c *checker) makesPods(o *manifest.Object) bool {
	if pod := c.graph.Pod(o); pod != nil {
		return pod.Active() && graph.ControllerRef(o) == nil && pod.Owner == nil
	}
	w := c.graph.Workload(o)
	if w == nil || w.Parent != nil || w.Batch() && w.Suspended() {
		return false
	}
	desired, ready := w.Replicas()
	return w.Is("CronJob") || desired > 0 && (!w.Is("Job") || ready < desired)
}

func (c *checker) checkRef(o *manifest.Object, ref refs.Ref, expected bool) {
	kind, rule := snapshot.Kind{Name: ref.Kind}, finding.ReferenceMissing
	switch {
	case ref.Pull:
		rule = finding.PullSecretMissing
	case kind == snapshot.Secret:
		rule = finding.SecretMissing
	case kind == snapshot.ConfigMap:
		rule = finding.ConfigMapMissing
	}
	switch source := c.state.Find(kind, o.Namespace(), ref.Name); {
	case source != nil:
		if _, present := c.entriesOf(source)[ref.Key]; !present && ref.Key != "" {
			c.report(rule, ref.Field, "it needs key %s of %s %s, which has no such key", ref.Key, ref.Kind, ref.Name)
		}
	case c.state.Settled(kind, o.Namespace(), ref.Name):
		c.report(rule, ref.Field, "it needs %s %s, which does not exist", ref.Kind, ref.Name)
	case rule.Severity == v1alpha1.SeverityError && (expected || c.state.Failure(kind, o.Namespace()) != nil):
		c.cannotTell(o.Get().Place(), fmt.Sprintf("whether %s %s exists", ref.Kind, ref.Name), kind, o.Namespace())
	}
}

func (c *checker) checkSecrets() {
	for _, claim := range c.secrets {
		place := claim.field.Place()
		place.Resource = &v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Secret", Namespace: c.defaultNamespace, Name: claim.Name}
		switch secret := c.find(snapshot.Secret, c.defaultNamespace, claim.Name); {
		case secret != nil:
			entries := c.entriesOf(secret)
			for _, key := range claim.Keys {
				if value, present := entries[key]; !present {
					c.reportFix(finding.SecretMissing, place, "key "+key+" is required, and is missing", "")
				} else if value == "" {
					c.reportFix(finding.SecretMissing, place, "key "+key+" is required, and is empty", "give the key a value")
				}
			}
		case c.state.Settled(snapshot.Secret, c.defaultNamespace, claim.Name):
			c.reportFix(finding.SecretMissing, place, "Secret "+claim.Name+" is required, and does not exist", "")
		default:
			c.cannotTell(place, "whether it exists", snapshot.Secret, c.defaultNamespace)
		}
	}
}
