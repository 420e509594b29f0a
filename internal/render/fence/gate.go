package fence

import (
	"cmp"
	_ "embed"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// DefaultImage runs the gates and the witness unless the config names another.
const DefaultImage = "docker.io/library/busybox:1.37.0@sha256:a7dbc319b1438115a207e11930dc4bb3e643dcb3ec0bdd694bb36cd8fad289ec"

// gateScript is in every pod, so its comments are here.
//
// It finds the witness by the kubelet's variables, which follow a renamed Service, or else by DNS. The witness answers with
// its pod's address, so that no failure of DNS or of a Service can pass for a denial. A denial counts only between two
// answers of the allowed port, and more are needed in a row the longer the denied port has answered: where policy is
// ignored, a few lost packets must not open the gate. A dropped call takes a second to fail, so the calls overlap.
// It has no ${NAME}, which Flux would substitute.
//
//go:embed gate.sh
var gateScript string

// Image returns the image of the gates and the witness.
func Image(n v1alpha1.Network) string { return cmp.Or(n.GateImage, DefaultImage) }

// busybox returns a container that the restricted level admits. Istio does not redirect this user to a proxy, which may not be up yet.
func busybox(name, image, script string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, Command: []string{"sh", "-c", script},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(1337)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// Gates returns a function that makes a gate the first init container of a pod template.
func Gates(image string) func(template *manifest.Field) {
	node := manifest.FieldOf(busybox(v1alpha1.GateName, image, gateScript)).Node()
	return func(template *manifest.Field) {
		gate := template.Get("spec", "initContainers").Insert(0, node)
		gate.Get("resources").Delete()
		// With another container's amounts, it adds nothing to the pod's, and passes the same LimitRange and quota.
		for _, side := range []string{"limits", "requests"} {
			for _, name := range []string{"cpu", "memory", "ephemeral-storage"} {
				if amount := template.Get("spec", "containers").Index(0).Get("resources", side, name); amount.Exists() {
					gate.Get("resources", side, name).SetNode(manifest.BareCopy(amount.Node()))
				}
			}
		}
	}
}

// Traces returns what an earlier render's fence has added to a pod template.
func Traces(template *manifest.Field) []*manifest.Field {
	return slices.DeleteFunc(
		append(template.Select("spec.initContainers[name="+v1alpha1.GateName+"]"), template.Get("metadata", "labels", Label)),
		func(f *manifest.Field) bool { return !f.Exists() })
}

// Obstacle returns the field that keeps a template's pods from being fenced or gated, and why. It is nil if there is none.
func Obstacle(template *manifest.Field) (at *manifest.Field, why string) {
	spec := template.Get("spec")
	if at := spec.Get("hostNetwork"); at.Bool() {
		return at, "its pods use the node's network, where no NetworkPolicy applies"
	}
	systems := []*manifest.Field{spec.Get("os", "name"), spec.Get("nodeSelector", corev1.LabelOSStable)}
	for _, term := range spec.Select("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[]") {
		for _, e := range term.Select("matchExpressions[operator=In]") {
			if e.Get("key").String() == corev1.LabelOSStable && len(e.Get("values").Items()) == 1 {
				systems = append(systems, e.Get("values").Index(0))
			}
		}
	}
	if i := slices.IndexFunc(systems, func(f *manifest.Field) bool { return f.String() == string(corev1.Windows) }); i >= 0 {
		return systems[i], "its pods run on Windows, where the init container that waits for the network fence cannot run"
	}
	policy, links := spec.Get("dnsPolicy"), spec.Get("enableServiceLinks")
	if (policy.String() == string(corev1.DNSDefault) || policy.String() == string(corev1.DNSNone)) && links.Exists() && !links.Bool() {
		return policy, "its pods have neither the cluster's DNS nor service links, so their init container could not test the network fence"
	}
	return nil, ""
}
