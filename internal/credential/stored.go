package credential

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// How a stage is stored. The intent is data, so that it is as immutable as the token.
const (
	stagePrefix     = "credential-stage-"
	stageType       = corev1.SecretType(v1alpha1.Group + "/credential-stage")
	stageLabel      = v1alpha1.Group + "/credential-stage"
	claimAnnotation = v1alpha1.Group + "/credential-claim"
	intentKey       = "intent.json"
	tokenKey        = "token"
)

// stage is a well-formed stage Secret.
type stage struct {
	*corev1.Secret
	intent Intent
	// claim is nil until a publish is about to write the target Secret.
	claim *claim
}

// claim records the latest attempt to publish a stage.
type claim struct {
	// ResourceVersion is the version of the target Secret that the attempt swaps.
	// Once the Secret has any other, the attempt has either won or cannot.
	ResourceVersion string `json:"resourceVersion"`
	// Replaces is the delivery that the attempt found. The stage may never
	// replace another, so it cannot be replayed when a credential id comes back.
	Replaces string `json:"replaces,omitempty"`
}

// stageLabelValue is half of a target digest, since a label cannot hold 64 characters.
func stageLabelValue(targetDigest string) string {
	return strings.TrimPrefix(targetDigest, digestPrefix)[:32]
}

func newStageSecret(intent Intent, token []byte) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Name:   stagePrefix + intent.ID,
			Labels: map[string]string{stageLabel: stageLabelValue(intent.TargetDigest)},
		},
		Type:      stageType,
		Immutable: new(true),
		Data:      map[string][]byte{intentKey: intent.encode(), tokenKey: token},
	}
}

func parseStage(secret *corev1.Secret) (*stage, error) {
	if secret.Type != stageType || secret.Immutable == nil || !*secret.Immutable || len(secret.Data) != 2 {
		return nil, fmt.Errorf("it is not an immutable Secret of type %s with two keys", stageType)
	}
	intent, err := openIntent(secret.Data[intentKey], secret.Data[tokenKey])
	if err != nil {
		return nil, err
	}
	if secret.Name != stagePrefix+intent.ID || secret.Labels[stageLabel] != stageLabelValue(intent.TargetDigest) {
		return nil, errors.New("its name or label does not match its intent")
	}
	s := &stage{Secret: secret, intent: intent}
	if written, ok := secret.Annotations[claimAnnotation]; ok {
		s.claim = new(claim)
		if json.Unmarshal([]byte(written), s.claim) != nil || s.claim.ResourceVersion == "" {
			return nil, fmt.Errorf("its annotation %s is unreadable", claimAnnotation)
		}
	}
	return s, nil
}

// openStage refuses a Secret that is not a stage for this client's target.
func (c *Client) openStage(secret *corev1.Secret) (*stage, error) {
	s, err := parseStage(secret)
	if err != nil {
		return nil, conflictf("%s is a malformed stage: %v; delete it with kubectl, and stage under a new id", c.stages.describe(secret.Name),
			err)
	}
	if s.intent.TargetDigest != c.targetDigest {
		return nil, conflictf("delivery %s was staged for another target (%s, and this config's is %s): use the config that staged it, "+
			"or a new id",
			s.intent.ID, s.intent.TargetDigest, c.targetDigest)
	}
	return s, nil
}

var errNoStage = errors.New("no such stage")

func (c *Client) readStage(ctx context.Context, id string) (*stage, error) {
	secret, err := c.stages.get(ctx, stagePrefix+id)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w in namespace %s: delivery %s was never staged, or was discarded; "+
			"`krm-harness credential list` shows the stages", errNoStage, c.spec.StageNamespace, id)
	}
	if err != nil {
		return nil, err
	}
	return c.openStage(secret)
}

// refuseIfDiscarded covers a deleted stage that someone's finalizer keeps.
func (s *stage) refuseIfDiscarded() error {
	if s.DeletionTimestamp != nil {
		return conflictf("the stage of delivery %s is being deleted: stage under a new id", s.intent.ID)
	}
	return nil
}
