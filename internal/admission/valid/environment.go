package valid

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

// variable does not quote the name: NAME=VALUE written as one is a common slip.
func (a at) variable(name string) {
	faults := validation.IsEnvVarName
	if a.release >= relaxedVariables {
		faults = validation.IsRelaxedEnvVarName
	}
	a.want(len(faults(name)) == 0, "is not the name of a variable in Kubernetes %s", a.release)
}

func (a at) environment(c *corev1.Container, volumes map[string]*corev1.VolumeSource) {
	for i, env := range c.Env {
		a := a.item("env", i)
		if a.in("name").variable(env.Name); env.ValueFrom != nil {
			a.want(env.Value == "", "has both value and valueFrom")
			a.in("valueFrom").valueFrom(env.ValueFrom, volumes)
		}
	}
	// The server takes these names for prefixes, which may end in a dash.
	prefix := syntax{func(name string) []string { return apivalidation.NameIsDNSSubdomain(name, true) }, dnsName.is}
	for i, source := range c.EnvFrom {
		a := a.item("envFrom", i)
		if source.Prefix != "" {
			a.in("prefix").variable(source.Prefix)
		}
		source.Prefix = ""
		a.exactlyOne(source)
		a.in("name").is(prefix, valueOf(source.ConfigMapRef).Name+valueOf(source.SecretRef).Name)
	}
}

func (a at) valueFrom(from *corev1.EnvVarSource, volumes map[string]*corev1.VolumeSource) {
	a.exactlyOne(*from)
	a.in("fieldRef").fieldRef(from.FieldRef,
		"spec.nodeName", "spec.serviceAccountName", "spec.host", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	a.in("resourceFieldRef").resourceRef(from.ResourceFieldRef)
	if ref := from.ConfigMapKeyRef; ref != nil {
		a.in("configMapKeyRef", "name").is(dnsName, ref.Name)
		a.in("configMapKeyRef", "key").is(dataKey, ref.Key)
	}
	if ref := from.SecretKeyRef; ref != nil {
		a.in("secretKeyRef", "name").is(dnsName, ref.Name)
		a.in("secretKeyRef", "key").want(len(dataKey.faults(ref.Key)) == 0, "must be %s", dataKey.is)
	}
	if ref := from.FileKeyRef; ref != nil {
		a := a.in("fileKeyRef")
		a.in("key").variable(ref.Key)
		a.in("path").required(ref.Path)
		a.in("path").noBacksteps(ref.Path)
		a.in("volumeName").want(valueOf(volumes[ref.VolumeName]).EmptyDir != nil, "must name an emptyDir of the pod")
	}
}

// fieldRef takes the paths that are allowed here, besides those that are everywhere.
func (a at) fieldRef(ref *corev1.ObjectFieldSelector, paths ...string) {
	if ref == nil {
		return
	}
	oneOf(a.in("apiVersion"), ref.APIVersion, "v1")
	whole, key, _ := strings.Cut(ref.FieldPath, "['")
	key, subscripted := strings.CutSuffix(key, "']")
	switch a := a.in("fieldPath"); {
	case subscripted && whole == "metadata.labels":
		a.is(qualified, key)
	case subscripted && whole == "metadata.annotations":
		a.is(qualified, strings.ToLower(key))
	default:
		oneOf(a, ref.FieldPath, append(paths, "metadata.name", "metadata.namespace", "metadata.uid")...)
	}
}

func (a at) resourceRef(ref *corev1.ResourceFieldSelector) {
	if ref == nil {
		return
	}
	side, name, _ := strings.Cut(ref.Resource, ".")
	known := slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, name) || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix)
	a.in("resource").want(known && (side == "limits" || side == "requests"), "is %.80q, and must be one such as limits.cpu", ref.Resource)
	switch {
	case ref.Divisor.IsZero():
	case name == "cpu":
		oneOf(a.in("divisor"), ref.Divisor.String(), "1m", "1")
	default:
		oneOf(a.in("divisor"), ref.Divisor.String(), "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")
	}
}
