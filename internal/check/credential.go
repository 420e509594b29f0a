package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// checkCredentials finds a delivery that reached the Secret or the pod template
// and not the other. The two are a pair if either names the other.
func (c *checker) checkCredentials() {
	for _, o := range c.judged {
		switch {
		case o.Is("Secret") && o.Annotation(v1alpha1.CredentialDeploymentAnnotation) != "":
			if deployment := c.partner(o, snapshot.Deployment, o.Annotation(v1alpha1.CredentialDeploymentAnnotation)); deployment != nil {
				c.comparePublication(o, deployment)
			}
		case o.Is("Deployment"):
			for _, secret := range c.credentialsOf(o) {
				c.comparePublication(secret, o)
			}
		}
	}
}

// credentialsOf returns the Secrets that a Deployment is paired with. A selector
// may have left them out of what is judged.
func (c *checker) credentialsOf(deployment *manifest.Object) []*manifest.Object {
	secrets := slices.Clone(c.credentials[identityOf(deployment)])
	if name := deployment.Template().Get("metadata", "annotations", v1alpha1.CredentialSecretAnnotation).String(); name != "" {
		if secret := c.partner(deployment, snapshot.Secret, name); secret != nil {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// partner returns the other side of a delivery, or reports why there is none.
func (c *checker) partner(o *manifest.Object, kind snapshot.Kind, name string) *manifest.Object {
	other := c.state.Find(kind, o.Namespace(), name)
	if other == nil && c.state.Settled(kind, o.Namespace(), name) {
		c.reportFix(finding.CredentialHalfPublished, o.Get().Place(),
			fmt.Sprintf("it has a published credential, and %s %s does not exist", kind.Name, name),
			"apply the manifests, then publish a credential")
	} else if other == nil {
		c.cannotTell(o.Get().Place(), fmt.Sprintf("whether %s %s has the same credential delivery", kind.Name, name), kind, o.Namespace())
	}
	return other
}

func (c *checker) comparePublication(secret, deployment *manifest.Object) {
	annotations := deployment.Template().Get("metadata", "annotations")
	for _, key := range []string{v1alpha1.CredentialDeliveryAnnotation, v1alpha1.CredentialPublicationAnnotation} {
		inSecret, inTemplate := secret.Annotation(key), annotations.Get(key).String()
		if inSecret == inTemplate {
			continue
		}
		fix := "stage a credential without --previous, and publish it"
		if delivery := secret.Annotation(v1alpha1.CredentialDeliveryAnnotation); delivery != "" {
			fix = "finish the delivery with `krm-harness credential publish --id " + delivery + "`"
		}
		c.reportFix(finding.CredentialHalfPublished, annotations.Get(key).Place(),
			fmt.Sprintf("Secret %s has %s %s, and the pod template has %s", secret.Name(), path.Base(key), cmp.Or(inSecret, "none"),
				cmp.Or(inTemplate, "none")), fix)
		return
	}
}
