package check

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// rootCertificate is in every namespace, and the server mounts it in every pod.
const rootCertificate = "kube-root-ca.crt"

// checkInputs finds Secrets, ConfigMaps and keys without which the next pod
// cannot start. Only an expected template makes their lists necessary.
func (c *checker) checkInputs() {
	expected := c.expectedLive()
	for _, o := range c.judged {
		if !c.makesPods(o) && !expected[o] || o.Template() == nil {
			continue
		}
		for _, input := range manifest.Inputs(o.Template()) {
			if !input.Optional && input.Name != rootCertificate {
				c.checkInput(o, input, expected[o])
			}
		}
		c.checkReferences(o)
	}
}

var serviceAccount = snapshot.Kind{Name: "ServiceAccount"}

// checkReferences finds the account and the claims that a template names, where
// the export shows that they do not exist.
func (c *checker) checkReferences(o *manifest.Object) {
	check := func(kind snapshot.Kind, ref *manifest.Field) {
		if name := ref.String(); name != "" && c.state.Find(kind, o.Namespace(), name) == nil && c.state.Settled(kind, o.Namespace(), name) {
			c.report(finding.ReferenceMissing, ref, "it needs %s %s, which does not exist", kind.Name, name)
		}
	}
	spec := o.Template().Get("spec")
	// A controller puts the default account back.
	if account := spec.Get("serviceAccountName"); account.String() != "default" {
		check(serviceAccount, account)
	}
	for _, volume := range spec.Get("volumes").Items() {
		// A StatefulSet replaces a volume that has the name of a claim template.
		if !slices.ContainsFunc(o.Get("spec", "volumeClaimTemplates").Items(), func(claim *manifest.Field) bool {
			return claim.Get("metadata", "name").String() == volume.Get("name").String()
		}) {
			check(snapshot.Claim, volume.Get("persistentVolumeClaim", "claimName"))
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

func (c *checker) checkInput(o *manifest.Object, input manifest.Input, expected bool) {
	kind, rule := snapshot.ConfigMap, finding.ConfigMapMissing
	if input.Pull {
		kind, rule = snapshot.Secret, finding.PullSecretMissing
	} else if input.Kind == snapshot.Secret.Name {
		kind, rule = snapshot.Secret, finding.SecretMissing
	}
	switch source := c.state.Find(kind, o.Namespace(), input.Name); {
	case source != nil:
		entries := c.entriesOf(source)
		for _, key := range input.Keys {
			if _, present := entries[key]; !present {
				c.report(rule, input.Field, "it needs key %s of %s %s, which has no such key", key, input.Kind, input.Name)
			}
		}
	case c.state.Settled(kind, o.Namespace(), input.Name):
		c.report(rule, input.Field, "it needs %s %s, which does not exist", input.Kind, input.Name)
	case !input.Pull && (expected || c.state.Failure(kind, o.Namespace()) != nil):
		c.cannotTell(o.Get().Place(), fmt.Sprintf("whether %s %s exists", input.Kind, input.Name), kind, o.Namespace())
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
