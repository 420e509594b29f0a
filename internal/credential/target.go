package credential

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/text"
)

// The target Secret's annotations that no other package reads.
const (
	intentAnnotation = v1alpha1.Group + "/credential-intent"
	fenceAnnotation  = v1alpha1.Group + "/credential-fence"
)

// target is a target Secret that has not drifted.
type target struct {
	*corev1.Secret
	// held is nil while the Secret is prepared.
	held *Intent
}

func (t *target) holds(id string) bool { return t.held != nil && t.held.ID == id }

func (c *Client) readTarget(ctx context.Context) (*target, error) {
	secret, err := c.secrets.get(ctx, c.spec.Secret)
	if err != nil {
		return nil, err
	}
	return c.openTarget(secret)
}

func (c *Client) openTarget(secret *corev1.Secret) (*target, error) {
	drift := secretDrift(secret, c.spec.Key)
	held, err := heldIntent(secret, c.spec)
	// The label offers a Secret to deliveries. One that holds a delivery has been offered already.
	if held == nil && secret.Labels[v1alpha1.CredentialTargetLabel] != v1alpha1.CredentialTargetPrepared {
		drift = append(drift, fmt.Sprintf("it lacks the label %s: %s; add that to its manifest", v1alpha1.CredentialTargetLabel,
			v1alpha1.CredentialTargetPrepared))
	}
	if err != nil {
		drift = append(drift, fmt.Sprintf("%v; delete it, apply the prepared Secret again, and make a first delivery", err))
	}
	if len(drift) > 0 {
		return nil, drifted(c.secrets.describe(secret.Name), drift)
	}
	return &target{Secret: secret, held: held}, nil
}

func drifted(object string, reasons []string) error {
	return conflictf("%s has drifted:\n%s", object, strings.Join(reasons, "\n"))
}

// secretDrift returns the signs that a Secret is not left to deliveries.
func secretDrift(secret *corev1.Secret, key string) []string {
	var drift []string
	if secret.DeletionTimestamp != nil {
		drift = append(drift, "it is being deleted; wait, and apply the prepared Secret again")
	}
	if secret.Immutable != nil && *secret.Immutable {
		drift = append(drift, "it is immutable; create it again without that field")
	}
	if foreign := slices.DeleteFunc(slices.Sorted(maps.Keys(secret.Data)), func(k string) bool { return k == key }); len(foreign) > 0 {
		drift = append(drift, fmt.Sprintf("it has keys other than %s (%s); move them to another Secret", key, text.List(foreign)))
	}
	if foreign := slices.DeleteFunc(slices.Sorted(maps.Keys(secret.Annotations)), isToolAnnotation); len(foreign) > 0 {
		drift = append(drift, fmt.Sprintf("it has foreign annotations (%s), so something else may manage it; remove them", text.List(foreign)))
	}
	return drift
}

// isToolAnnotation knows the tools that build and apply a prepared Secret. kubectl --record writes the change cause.
func isToolAnnotation(key string) bool {
	prefix, _, prefixed := strings.Cut(key, "/")
	return prefixed && (kinds.IsHostKey(key) || prefix == v1alpha1.Group || prefix == "kubectl.kubernetes.io" ||
		key == "kubernetes.io/change-cause")
}

// heldIntent returns the delivery that a Secret holds, or nil if it is empty.
func heldIntent(secret *corev1.Secret, spec v1alpha1.CredentialDeliverySpec) (*Intent, error) {
	token := secret.Data[spec.Key]
	if secret.Annotations[intentAnnotation] == "" && secret.Annotations[v1alpha1.CredentialDeliveryAnnotation] == "" {
		if len(token) > 0 {
			return nil, fmt.Errorf("its key %s has a value that no delivery wrote", spec.Key)
		}
		return nil, nil
	}
	intent, err := openIntent([]byte(secret.Annotations[intentAnnotation]), token)
	if err != nil {
		return nil, err
	}
	for key, value := range publishedAnnotations(intent, secret, v1alpha1.CredentialDeploymentAnnotation, spec.Deployment) {
		if secret.Annotations[key] != value {
			return nil, errors.New("its annotations were edited, copied from another Secret, or published for another Deployment")
		}
	}
	return &intent, nil
}

// publishedAnnotations returns what the Secret and the pod template have in
// common, and the annotation by which one names the other.
func publishedAnnotations(intent Intent, secret *corev1.Secret, peerAnnotation, peer string) map[string]string {
	return map[string]string{
		v1alpha1.CredentialDeliveryAnnotation:    intent.ID,
		v1alpha1.CredentialPublicationAnnotation: intent.publicationDigest(secret.UID),
		peerAnnotation:                           peer,
	}
}
