package inventory

import (
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// summaryAnnotation holds, on a stripped workload, what an inventory keeps of the parts that were taken out.
const summaryAnnotation = v1alpha1.Group + "/summary"

var readAnnotations = []string{
	defaultClass, betaDefaultClass, selectedNode, corev1.BetaStorageClassAnnotation, appsv1.DeprecatedTemplateGeneration, summaryAnnotation,
	corev1.MirrorPodAnnotationKey,
}

// Strip takes out of an object every field in which people or programs write what they like, passwords too:
// variables, arguments, probes, annotations, messages and drivers' settings. The inventory made of it stays the same.
func (k *Kind) Strip(o Object) Object {
	switch o := o.(type) {
	case *corev1.Pod:
		stripPodSpec(&o.Spec)
		o.Status = bareStatus(&o.Status)
	case *workload:
		summary, _ := json.Marshal(o.summarize(k.Name)) // our own type always marshals
		o.Annotations = fill(o.Annotations, summaryAnnotation, string(summary))
		o.Spec.Template.Annotations, o.Spec.VolumeClaimTemplates = nil, nil
		stripPodSpec(&o.Spec.Template.Spec)
	case *corev1.Node:
		for i, c := range o.Status.Conditions {
			o.Status.Conditions[i] = corev1.NodeCondition{Type: c.Type, Status: c.Status, Reason: c.Reason}
		}
		o.Status.Images, o.Status.Addresses = nil, nil
	case *corev1.ConfigMap:
		stripGroups(o)
	case *policyv1.PodDisruptionBudget:
		for i := range o.Status.Conditions {
			o.Status.Conditions[i].Message = ""
		}
	case *corev1.Namespace:
		o.Status.Conditions = nil
	case *corev1.PersistentVolume:
		driver := driverOf(&o.Spec.PersistentVolumeSource)
		if o.Spec.PersistentVolumeSource, o.Spec.MountOptions, o.Status.Message = (corev1.PersistentVolumeSource{}), nil, ""; driver != "" {
			o.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver}
		}
	case *corev1.PersistentVolumeClaim:
		o.Status.Conditions = nil
	case *storagev1.CSINode:
		for i := range o.Spec.Drivers {
			o.Spec.Drivers[i].NodeID = ""
		}
	case *storagev1.StorageClass:
		o.Parameters, o.MountOptions = nil, nil
	case *storagev1.VolumeAttachment:
		o.Spec.Source.InlineVolumeSpec, o.Status = nil, storagev1.VolumeAttachmentStatus{Attached: o.Status.Attached}
	}
	o.SetManagedFields(nil)
	maps.DeleteFunc(o.GetAnnotations(), func(key, _ string) bool {
		return !slices.Contains(readAnnotations, key) && (k.Name != "Namespace" || !isMark(key))
	})
	return o
}

func fill(entries map[string]string, key, value string) map[string]string {
	if entries == nil {
		entries = map[string]string{}
	}
	entries[key] = value
	return entries
}

func stripPodSpec(spec *corev1.PodSpec) {
	spec.Containers, spec.InitContainers, spec.EphemeralContainers = bareContainers(spec.Containers), bareContainers(spec.InitContainers), nil
	var kept []corev1.Volume
	for _, v := range spec.Volumes {
		source := corev1.VolumeSource{PersistentVolumeClaim: v.PersistentVolumeClaim, EmptyDir: v.EmptyDir}
		if v.Ephemeral != nil {
			source.Ephemeral = &corev1.EphemeralVolumeSource{}
		}
		if v.HostPath != nil {
			source.HostPath = &corev1.HostPathVolumeSource{}
		}
		if IsDisk(&v) {
			source = v.VolumeSource
		}
		if source != (corev1.VolumeSource{}) {
			kept = append(kept, corev1.Volume{Name: v.Name, VolumeSource: source})
		}
	}
	spec.Volumes = kept
}
