package v1alpha1

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/text"
)

// CredentialDelivery says where a credential goes: into one key of one Secret,
// which one Deployment reads.
type CredentialDelivery struct {
	TypeMeta `json:",inline"`
	// Metadata names the config. The name is no part of the target.
	Metadata ObjectMeta `json:"metadata"`
	// Spec is the target.
	Spec CredentialDeliverySpec `json:"spec"`
}

// CredentialDeliverySpec is the target of a delivery. A stage is bound to all
// of its fields, so none can change between stage and publish.
type CredentialDeliverySpec struct {
	// ClusterUID is the UID of the kube-system namespace. Any other cluster is refused.
	ClusterUID string `json:"clusterUID"`
	// Namespace holds the Secret and the Deployment.
	Namespace string `json:"namespace"`
	// StageNamespace holds the tokens that wait to be published. It must differ
	// from namespace, so that the workload's pods cannot mount them.
	StageNamespace string `json:"stageNamespace"`
	// Secret is the name of the prepared Secret that receives the token.
	Secret string `json:"secret"`
	// Key is the one key of that Secret.
	Key string `json:"key"`
	// Deployment is the name of the Deployment that reads the key. It must have
	// one replica and the Recreate strategy.
	Deployment string `json:"deployment"`
}

// The label that offers a Secret to deliveries. The user's manifests set it,
// and publishing leaves it as it is.
const (
	CredentialTargetLabel    = Group + "/credential-target"
	CredentialTargetPrepared = "prepared"
)

// The annotations that publishing sets, first on the Secret and then on the
// Deployment's pod template. A credential is half-published while the two
// differ in CredentialDeliveryAnnotation or CredentialPublicationAnnotation.
const (
	// CredentialDeliveryAnnotation, on both, is the delivery's UUID.
	CredentialDeliveryAnnotation = Group + "/credential-delivery"
	// CredentialPublicationAnnotation, on both, is the publication digest.
	CredentialPublicationAnnotation = Group + "/credential-publication"
	// CredentialDeploymentAnnotation, on the Secret, names the Deployment.
	CredentialDeploymentAnnotation = Group + "/credential-deployment"
	// CredentialSecretAnnotation, on the pod template, names the Secret.
	CredentialSecretAnnotation = Group + "/credential-secret"
)

var clusterUIDPattern = text.Pattern(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Validate returns everything that is wrong with the config.
func (c *CredentialDelivery) Validate() []Problem {
	isUID := func(value string) []string {
		if clusterUIDPattern().MatchString(value) {
			return nil
		}
		return []string{"a UID is a UUID in lower case"}
	}
	var problems []Problem
	for _, field := range []struct {
		name, value, wanted string
		check               func(string) []string
	}{
		{"clusterUID", c.Spec.ClusterUID, "the output of `kubectl get namespace kube-system -o jsonpath={.metadata.uid}`", isUID},
		{"namespace", c.Spec.Namespace, "the namespace of the Secret and the Deployment", validation.IsDNS1123Label},
		{"stageNamespace", c.Spec.StageNamespace, "a namespace that is kept for stages", validation.IsDNS1123Label},
		{"secret", c.Spec.Secret, "the name of the prepared Secret", validation.IsDNS1123Subdomain},
		{"key", c.Spec.Key, "the key that the Deployment reads", validation.IsConfigMapKey},
		{"deployment", c.Spec.Deployment, "the name of the Deployment", validation.IsDNS1123Subdomain},
	} {
		problem := Problem{Field: "spec." + field.name, Fix: "set it to " + field.wanted}
		switch faults := field.check(field.value); {
		case field.value == "":
			problem.Message = problem.Field + " is required"
		case len(faults) > 0:
			problem.Message = fmt.Sprintf("%s is not valid: %s", problem.Field, strings.Join(faults, "; "))
		default:
			continue
		}
		problems = append(problems, problem)
	}
	if c.Spec.Namespace != "" && c.Spec.StageNamespace == c.Spec.Namespace {
		problems = append(problems, Problem{
			Field:   "spec.stageNamespace",
			Message: "stages cannot share the workload's namespace, where its pods could mount them",
			Fix:     "set it to a namespace that is kept for stages",
		})
	}
	return problems
}
