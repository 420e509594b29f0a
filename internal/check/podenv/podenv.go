// Package podenv works out a container's environment as the kubelet does.
package podenv

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Value is what a pod's spec gives a variable.
type Value struct {
	Text string
	// Set is false when the spec does not mention the variable. The image still may.
	Set bool
	// Secret marks a value that comes, or may come, from a Secret.
	Secret bool
	// Needs names what would have to be known to tell the value.
	Needs string
}

// Lookup returns the entries of a Secret or ConfigMap in the pod's namespace:
// none if it does not exist. It returns false if that is not known.
type Lookup func(kind, name string) (map[string]string, bool)

// DefaultContainer returns the name of the container that kubectl exec would choose.
func DefaultContainer(pod *corev1.Pod) string {
	if name := pod.Annotations["kubectl.kubernetes.io/default-container"]; Container(pod, name) != nil || len(pod.Spec.Containers) == 0 {
		return name
	}
	return pod.Spec.Containers[0].Name
}

// Container returns a pod's container or init container, or nil.
func Container(pod *corev1.Pod, name string) *corev1.Container {
	containers := slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers)
	if i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &containers[i]
	}
	return nil
}

// Resolve returns one variable of a container.
func Resolve(pod *corev1.Pod, container *corev1.Container, name string, lookup Lookup) Value {
	r := resolver{pod: pod, container: container, lookup: lookup, declared: map[string]Value{}}
	// A variable can refer only to those before it, and the last of one name wins.
	for _, variable := range container.Env {
		if value := r.declare(variable); value.Set || value.Needs != "" {
			r.declared[variable.Name] = value
		}
	}
	return r.get(name)
}

type resolver struct {
	pod       *corev1.Pod
	container *corev1.Container
	lookup    Lookup
	declared  map[string]Value
}

func (r resolver) get(name string) Value {
	if value, ok := r.declared[name]; ok {
		return value
	}
	var undecided Value
	for _, source := range slices.Backward(r.container.EnvFrom) {
		key, prefixed := strings.CutPrefix(name, source.Prefix)
		var value Value
		if prefixed && source.SecretRef != nil {
			value = r.entry("Secret", source.SecretRef.Name, key)
		} else if prefixed && source.ConfigMapRef != nil {
			value = r.entry("ConfigMap", source.ConfigMapRef.Name, key)
		}
		if value.Set && undecided.Needs == "" {
			return value
		}
		// Behind a source that is not known, an earlier Secret may still supply the value.
		undecided.Secret = undecided.Secret || value.Secret
		if undecided.Needs == "" {
			undecided.Needs = value.Needs
		}
	}
	return undecided
}

func (r resolver) entry(kind, name, key string) Value {
	entries, known := r.lookup(kind, name)
	text, set := entries[key]
	value := Value{Text: text, Set: set, Secret: kind == "Secret" && (set || !known)}
	if !known {
		value.Needs = kind + " " + name
	} else if value.Secret && text == redact.Marker {
		value.Needs = "the value in Secret " + name
	}
	return value
}

func (r resolver) declare(variable corev1.EnvVar) Value {
	switch from := variable.ValueFrom; {
	case from == nil || variable.Value != "":
		return r.expand(variable.Value)
	case from.SecretKeyRef != nil:
		return r.entry("Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Key)
	case from.ConfigMapKeyRef != nil:
		return r.entry("ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key)
	case from.FieldRef != nil:
		return r.field(from.FieldRef.FieldPath)
	case from.ResourceFieldRef != nil:
		return Value{Needs: "the node's view of " + from.ResourceFieldRef.Resource}
	}
	// What remains reads a file in a volume, which may hold anything.
	return Value{Secret: true, Needs: "a file in the pod"}
}

func (r resolver) field(path string) Value {
	fields := map[string]string{
		"metadata.name": r.pod.Name, "metadata.namespace": r.pod.Namespace, "metadata.uid": string(r.pod.UID),
		"spec.nodeName": r.pod.Spec.NodeName, "spec.serviceAccountName": r.pod.Spec.ServiceAccountName,
		"status.hostIP": r.pod.Status.HostIP, "status.podIP": r.pod.Status.PodIP,
	}
	switch holder, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['"); holder {
	case "metadata.labels":
		fields[path] = r.pod.Labels[key]
	case "metadata.annotations":
		fields[path] = r.pod.Annotations[key]
	}
	if text, ok := fields[path]; ok {
		return Value{Text: text, Set: true}
	}
	return Value{Needs: "the node's view of " + path}
}

var reference = text.Pattern(`\$\$|\$\([^)]*\)`)

// longestValue bounds references that double a value again and again. Linux
// starts no process with a longer variable.
const longestValue = 128 << 10

func (r resolver) expand(text string) Value {
	value := Value{Set: true}
	room := longestValue
	value.Text = reference().ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		used := r.get(match[2 : len(match)-1])
		value.Secret = value.Secret || used.Secret
		if used.Needs != "" {
			value.Needs = used.Needs
		}
		if room -= len(used.Text); !used.Set || room < 0 {
			return match
		}
		return used.Text
	})
	return value
}
