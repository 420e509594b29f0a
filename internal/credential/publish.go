package credential

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Publish puts a stage's token in the target Secret, and then names the delivery
// in the pod template, which restarts the pod. It skips what is done already,
// and returns the publication digest.
func (c *Client) Publish(ctx context.Context, id string) (string, error) {
	p := publisher{Client: c, id: id}
	err := retryOnStale(func() error { return p.attempt(ctx) })
	switch {
	case err == nil:
		return p.stage.intent.publicationDigest(p.target.UID), nil
	case p.halfPublished():
		return "", fmt.Errorf("%w\nthe Secret holds delivery %s, and the pod may still have the old token: publish again to finish", err, id)
	}
	return "", err
}

// publisher holds the latest version that it has seen of each object.
type publisher struct {
	*Client
	id         string
	stage      *stage
	deployment *appsv1.Deployment
	target     *target
}

func (p *publisher) attempt(ctx context.Context) error {
	if err := p.read(ctx); err != nil {
		return err
	}
	if drift := deploymentDrift(p.deployment, secretKey{p.spec.Secret, p.spec.Key}); len(drift) > 0 {
		return drifted(p.deployments.describe(p.spec.Deployment), drift)
	}
	if !p.target.holds(p.id) {
		if err := p.checkPredecessor(); err != nil {
			return err
		}
		if err := p.claimStage(ctx); err != nil {
			return err
		}
		if err := p.writeSecret(ctx); err != nil {
			return err
		}
	}
	if !p.secretWritten() {
		return conflictf("%s holds something other than what was staged as delivery %s: stage under a new id", p.secrets.describe(p.spec.Secret),
			p.id)
	}
	return p.writeTemplate(ctx)
}

// read keeps the order that the package comment explains.
func (p *publisher) read(ctx context.Context) error {
	s, err := p.readStage(ctx, p.id)
	if p.stage != nil && (errors.Is(err, errNoStage) || (err == nil && s.UID != p.stage.UID)) {
		// If an earlier attempt wrote the Secret, a later delivery has replaced that.
		p.target = nil
		return p.lostToDiscard()
	}
	if err != nil {
		return err
	}
	p.stage = s
	if err := s.refuseIfDiscarded(); err != nil {
		return err
	}
	deployment, err := p.deployments.get(ctx, p.spec.Deployment)
	if err != nil {
		return err
	}
	p.deployment = deployment
	p.target, err = p.readTarget(ctx)
	return err
}

func (p *publisher) lostToDiscard() error {
	return conflictf("delivery %s was discarded while it was being published: stage under a new id", p.id)
}

func (p *publisher) checkPredecessor() error {
	secret, previous, held := p.secrets.describe(p.spec.Secret), p.stage.intent.Previous, p.target.held
	switch {
	case held == nil && previous != "":
		return conflictf("delivery %s replaces %q, but %s is empty: stage a first delivery under a new id, without --previous", p.id, previous,
			secret)
	case held != nil && previous != held.Credential && !strings.EqualFold(previous, held.ID):
		expected := fmt.Sprintf("replaces %q", previous)
		if previous == "" {
			expected = "is a first delivery"
		}
		return conflictf("delivery %s %s, but %s holds credential %q of delivery %s: to replace that, "+
			"stage under a new id and name it in --previous",
			p.id, expected, secret, held.Credential, held.ID)
	case p.stage.claim != nil && p.stage.claim.Replaces != p.current() && p.current() != p.id:
		return conflictf("another delivery has been published since delivery %s was tried, so it is out of date: stage under a new id", p.id)
	}
	return nil
}

// current returns the id of the latest delivery. If the Secret was emptied, only
// the template remembers it.
func (p *publisher) current() string {
	if p.target.held != nil {
		return p.target.held.ID
	}
	return p.deployment.Spec.Template.Annotations[v1alpha1.CredentialDeliveryAnnotation]
}

func (p *publisher) claimStage(ctx context.Context) error {
	wanted := claim{ResourceVersion: p.target.ResourceVersion, Replaces: p.current()}
	if p.stage.claim != nil && *p.stage.claim == wanted {
		return nil
	}
	encoded, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	_, err = p.stages.swap(ctx, p.stage, change{Metadata: changedMeta{Annotations: map[string]string{claimAnnotation: string(encoded)}}})
	if apierrors.IsNotFound(err) {
		return p.lostToDiscard()
	}
	return err
}

func (p *publisher) writeSecret(ctx context.Context) error {
	annotations := publishedAnnotations(p.stage.intent, p.target.Secret, v1alpha1.CredentialDeploymentAnnotation, p.spec.Deployment)
	annotations[intentAnnotation] = string(p.stage.intent.encode())
	written, err := p.secrets.swap(ctx, p.target, change{
		Metadata: changedMeta{Annotations: annotations},
		Data:     map[string][]byte{p.spec.Key: p.stage.Data[tokenKey]},
	})
	if err != nil {
		return err
	}
	// A mutating webhook may have stored something else.
	p.target, err = p.openTarget(written)
	return err
}

func (p *publisher) writeTemplate(ctx context.Context) error {
	if !p.halfPublished() {
		return nil
	}
	var patch change
	patch.Spec.Template.Metadata.Annotations = p.templateAnnotations()
	written, err := p.deployments.swap(ctx, p.deployment, patch)
	if err != nil {
		return err
	}
	if p.deployment = written; p.halfPublished() {
		return conflictf("%s did not keep the template's annotations: look for a mutating webhook that removes them",
			p.deployments.describe(p.spec.Deployment))
	}
	return nil
}

func (p *publisher) templateAnnotations() map[string]string {
	return publishedAnnotations(p.stage.intent, p.target.Secret, v1alpha1.CredentialSecretAnnotation, p.spec.Secret)
}

func (p *publisher) secretWritten() bool {
	return p.target != nil && p.target.held != nil && *p.target.held == p.stage.intent
}

// halfPublished reports whether the Secret has this delivery and the template lacks it.
func (p *publisher) halfPublished() bool {
	if !p.secretWritten() {
		return false
	}
	for key, value := range p.templateAnnotations() {
		if p.deployment.Spec.Template.Annotations[key] != value {
			return true
		}
	}
	return false
}
