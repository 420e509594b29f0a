package workload

import (
	"cmp"
	"math"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// declared returns the pods that an operator's object declares. Only its CRD says what is
// valid there, so what cannot be read is left out, which keeps the pods a lower bound.
func declared(o *manifest.Object) []*Workload {
	var workloads []*Workload
	groups := o.PodGroups()
	for i, g := range groups {
		w := &Workload{
			Object: o, Kind: Custom, Namespace: o.Namespace(), Name: o.Name(), LowerBound: true,
			Fields: groupFields(g), Replicas: declaredReplicas(g), ClaimTemplates: declaredClaims(g), Suspended: isSuspended(o),
		}
		if most := number(g.Field(g.MaxReplicas), 0); most > 0 {
			w.Replicas = min(w.Replicas, most*number(g.Field(g.Times), 1))
		}
		if len(groups) > 1 {
			w.group = cmp.Or(g.Name, g.At.Get("name").String(), strconv.Itoa(i))
			w.Name += "-" + strconv.Itoa(i)
		}
		if g.PerNode {
			w.Kind, w.Replicas = DaemonSet, 0
		}
		w.Template = declaredTemplate(g, w.Fields)
		workloads = append(workloads, w)
	}
	return workloads
}

// isSuspended knows the usual ways to tell an operator to run no pods.
func isSuspended(o *manifest.Object) bool {
	return o.Get("spec", "suspend").Bool() || o.Get("spec", "runPolicy", "suspend").Bool() || o.Annotation("cnpg.io/hibernation") == "on"
}

// readable returns a field's value, or the zero value if it is missing or any of it is of the wrong type.
func readable[T any](f *manifest.Field) (value T) {
	var decoded T
	if f != nil && len(f.Decode(&decoded)) == 0 {
		return decoded
	}
	return value
}

// number reads a count, which an annotation holds as text. One that cannot be read is 0.
func number(f *manifest.Field, fallback int) int {
	if f == nil || !f.Exists() {
		return fallback
	}
	n, _ := strconv.ParseInt(f.String(), 10, 32)
	return max(int(n), 0)
}

func declaredReplicas(g manifest.PodGroup) int {
	fallback := *cmp.Or(g.DefaultReplicas, new(int32(1)))
	return min(number(g.Field(g.Replicas), int(fallback))*number(g.Field(g.Times), 1), math.MaxInt32)
}

// declaredTemplate leaves out pod affinity and spreads, which mostly select labels that the operator adds.
func declaredTemplate(g manifest.PodGroup, f Fields) (t corev1.PodTemplateSpec) {
	t.Labels = readable[map[string]string](f.Labels)
	t.Spec = corev1.PodSpec{
		NodeSelector: readable[map[string]string](f.NodeSelector), Tolerations: readable[[]corev1.Toleration](f.Tolerations),
		PriorityClassName: readable[string](f.Priority),
		Affinity: &corev1.Affinity{
			NodeAffinity: readable[*corev1.NodeAffinity](f.NodeAffinity), PodAntiAffinity: readable[corev1.Affinity](f.Affinity).PodAntiAffinity,
		},
	}
	if spec := podSpec(g); spec != nil {
		t.Spec.InitContainers, t.Spec.Containers = declaredContainers(spec.Get("initContainers")), declaredContainers(spec.Get("containers"))
	}
	for _, resources := range existing(g, g.Resources...) {
		t.Spec.Containers = append(t.Spec.Containers, corev1.Container{Resources: readable[corev1.ResourceRequirements](resources)})
	}
	return t
}

func declaredContainers(list *manifest.Field) (containers []corev1.Container) {
	for _, c := range list.Items() {
		containers = append(containers, corev1.Container{
			Name: c.Get("name").String(), Resources: readable[corev1.ResourceRequirements](c.Get("resources")),
			RestartPolicy: readable[*corev1.ContainerRestartPolicy](c.Get("restartPolicy")),
		})
	}
	return containers
}

func declaredClaims(g manifest.PodGroup) (claims []corev1.PersistentVolumeClaim) {
	add := func(spec corev1.PersistentVolumeClaimSpec) {
		if len(spec.AccessModes) == 0 {
			spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		}
		claim := corev1.PersistentVolumeClaim{Spec: spec}
		if claim.Name = "volume" + strconv.Itoa(len(claims)); spec.Resources.Requests.Storage().Sign() > 0 {
			claims = append(claims, claim)
		}
	}
	for _, storage := range g.Storage {
		for _, f := range existing(g, storage.Claim) {
			add(readable[corev1.PersistentVolumeClaimSpec](f))
		}
		classes := g.At.Select(storage.Class)
		for i, size := range g.At.Select(storage.Size) {
			var spec corev1.PersistentVolumeClaimSpec
			if storage.Size != "" {
				spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: readable[resource.Quantity](size)}
			}
			if i < len(classes) && classes[i].String() != "" {
				spec.StorageClassName = new(classes[i].String())
			}
			add(spec)
		}
	}
	return claims
}

// readCustom reads a kind that a catalog calls complete. Nothing says how it updates, so it is taken to do as a Deployment does.
func (v *reader) readCustom(w *Workload) {
	v.decode(w.Fields.Template, &w.Template)
	w.Update, w.surge, w.unavailable = Rolling, intstr.FromString("25%"), intstr.FromString("25%")
	if groups := w.Object.PodGroups(); len(groups) > 0 {
		group := groups[0]
		w.Replicas = declaredReplicas(group)
		for _, f := range existing(group, group.Replicas, group.Times, group.MaxReplicas) {
			if _, err := strconv.ParseUint(f.String(), 10, 31); err != nil {
				v.Add(f, f.Key()+" is not a number of pods", "set it to a whole number")
			}
		}
		if most := number(group.Field(group.MaxReplicas), 0); most > w.Replicas {
			w.MinReplicas, w.Replicas, w.Autoscaled = w.Replicas, most, true
		}
		if group.PerNode {
			w.Kind, w.Replicas, w.surge, w.unavailable = DaemonSet, 0, intstr.FromInt32(0), intstr.FromInt32(1)
		}
		w.ClaimTemplates = declaredClaims(group)
	}
}
