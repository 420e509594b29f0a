// Package refs says what a pod or a Service needs of other objects, for a proof and for a check.
package refs

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Ref is a pod's reference to an object in its namespace, or to one key of it.
type Ref struct {
	// Kind is Secret, ConfigMap, ServiceAccount or PersistentVolumeClaim.
	Kind, Name string
	// Key is empty if the pod takes the object as it is.
	Key string
	// Container is empty for a volume, or a field of the pod itself.
	Container string
	Optional  bool
	// Pull marks an image pull Secret, without which a pod may still start.
	Pull bool
	// Field holds the name.
	Field *manifest.Field
}

// rootCertificate is in every namespace, as the account default is.
const rootCertificate = "kube-root-ca.crt"

// In returns the references of an object's pod template, without those to what every namespace has.
func In(o *manifest.Object) []Ref {
	template := o.Template()
	if template == nil {
		return nil
	}
	var all []Ref
	for _, input := range manifest.Inputs(template) {
		ref := Ref{Kind: input.Kind, Name: input.Name, Optional: input.Optional, Pull: input.Pull, Field: input.Field}
		for f := input.Field; f.Path() != template.Path(); f = f.Up(1) {
			if f.Key() == "env" || f.Key() == "envFrom" {
				ref.Container = f.Up(1).Get("name").String()
			}
		}
		if len(input.Keys) == 0 {
			input.Keys = []string{""}
		}
		for _, ref.Key = range input.Keys {
			if ref.Name != rootCertificate {
				all = append(all, ref)
			}
		}
	}
	spec := template.Get("spec")
	account := spec.Get("serviceAccountName")
	if account.String() == "" {
		account = spec.Get("serviceAccount")
	}
	if name := account.String(); name != "" && name != "default" {
		all = append(all, Ref{Kind: "ServiceAccount", Name: name, Field: account})
	}
	for _, volume := range spec.Get("volumes").Items() {
		// A StatefulSet replaces a volume that has the name of a claim template.
		replaced := slices.ContainsFunc(o.Get("spec", "volumeClaimTemplates").Items(), func(claim *manifest.Field) bool {
			return claim.Get("metadata", "name").String() == volume.Get("name").String()
		})
		if claim := volume.Get("persistentVolumeClaim", "claimName"); claim.String() != "" && !replaced {
			all = append(all, Ref{Kind: "PersistentVolumeClaim", Name: claim.String(), Field: claim})
		}
	}
	return all
}

// Of is In for the spec of a pod, and gives only the Secrets and ConfigMaps that it reads. The fields are of no file.
func Of(spec *corev1.PodSpec) []Ref {
	pod := &corev1.Pod{Spec: *spec}
	pod.APIVersion, pod.Kind = "v1", "Pod"
	node, _ := manifest.NodeOf(pod) // Kubernetes' own types always marshal
	return slices.DeleteFunc(In(&manifest.Object{Node: yaml.NewRNode(node)}), func(r Ref) bool {
		return r.Pull || r.Kind != "Secret" && r.Kind != "ConfigMap"
	})
}

// HasTarget reports whether a container or a sidecar of the pod declares the port that a Service's port leads to.
// A target that is a name leads nowhere without it. A number may be served all the same.
func HasTarget(port corev1.ServicePort, spec *corev1.PodSpec) bool {
	running := slices.DeleteFunc(slices.Clone(spec.InitContainers), func(c corev1.Container) bool {
		return c.RestartPolicy == nil || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways
	})
	name := ""
	if port.TargetPort.Type == intstr.String {
		name = port.TargetPort.StrVal
	}
	return slices.ContainsFunc(append(running, spec.Containers...), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool {
			return cmp.Or(p.Protocol, corev1.ProtocolTCP) == cmp.Or(port.Protocol, corev1.ProtocolTCP) &&
				(name != "" && p.Name == name || name == "" && p.ContainerPort == cmp.Or(port.TargetPort.IntVal, port.Port))
		})
	})
}
