package inventory

import (
	"cmp"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// Workload returns a workload that is in the cluster, or nil.
func (inv *Inventory) Workload(kind, namespace, name string) *v1alpha1.InventoryWorkload {
	return lookup(inv.Workloads, namespace+"/"+name+" "+kind, workloadKey)
}

func workloadKey(w *v1alpha1.InventoryWorkload) string { return keyOf(w.InventoryName) + " " + w.Kind }

// WorkloadSpec has the fields of any workload's spec that an upgrade compares.
type WorkloadSpec struct {
	Replicas *int32                 `json:"replicas"`
	Selector *metav1.LabelSelector  `json:"selector"`
	Template corev1.PodTemplateSpec `json:"template"`

	ServiceName          string                         `json:"serviceName"`
	PodManagementPolicy  appsv1.PodManagementPolicyType `json:"podManagementPolicy"`
	VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates"`

	Suspend        bool                   `json:"suspend"`
	Completions    *int32                 `json:"completions"`
	CompletionMode batchv1.CompletionMode `json:"completionMode"`
}

// Immutable returns the value, or a digest, of each field that the API server does not let a workload of the kind change.
func (s *WorkloadSpec) Immutable(kind string) map[string]string {
	fields := map[string]string{"selector": metav1.FormatLabelSelector(s.Selector)}
	switch kind {
	case "StatefulSet":
		fields["serviceName"] = s.ServiceName
		fields["podManagementPolicy"] = string(cmp.Or(s.PodManagementPolicy, appsv1.OrderedReadyPodManagement))
		var claims []corev1.PersistentVolumeClaimTemplate
		for _, c := range s.VolumeClaimTemplates {
			claim := corev1.PersistentVolumeClaimTemplate{Spec: *c.Spec.DeepCopy()}
			claim.Name, claim.Labels, claim.Annotations = c.Name, c.Labels, c.Annotations
			defaultClaim(&claim.Spec)
			canonicalize(claim.Spec.Resources.Requests)
			claims = append(claims, claim)
		}
		fields["volumeClaimTemplates"] = digest(claims)
	case "Job":
		// The server makes a Job's selector.
		fields = map[string]string{"completionMode": string(cmp.Or(s.CompletionMode, batchv1.NonIndexedCompletion))}
		if s.Completions != nil && s.CompletionMode != batchv1.IndexedCompletion {
			fields["completions"] = strconv.Itoa(int(*s.Completions))
		}
	}
	return fields
}

// exportedWorkload is the part of a workload that is read. Its spec holds env values, of which only a digest is kept.
type exportedWorkload struct {
	Metadata struct {
		exportedMeta `json:",inline"`
		Generation   int64 `json:"generation"`
		Annotations  struct {
			TemplateGeneration string `json:"deprecated.daemonset.template.generation"`
		} `json:"annotations"`
	} `json:"metadata"`
	Spec   rawJSON `json:"spec"`
	Status struct {
		ObservedGeneration int64  `json:"observedGeneration"`
		Replicas           int32  `json:"replicas"`
		Updated            int32  `json:"updatedReplicas"`
		Scheduled          int32  `json:"currentNumberScheduled"`
		UpdatedScheduled   int32  `json:"updatedNumberScheduled"`
		UpdateRevision     string `json:"updateRevision"`
	} `json:"status"`
}

// convertWorkload passes over a workload that it cannot read: an upgrade then takes it to roll, and says so.
func (b *builder) convertWorkload(in input, name v1alpha1.InventoryName) edit {
	var e exportedWorkload
	var spec WorkloadSpec
	if in.decode(&e) != nil {
		return nil
	}
	// Most ReplicaSets and Jobs are history, which no manifest names.
	history := in.Kind == "Job" || in.Kind == "ReplicaSet" && e.Status.Replicas == 0
	if history && e.Metadata.owner() != "" || e.Metadata.DeletionTimestamp != "" || e.Spec.decode(&spec) != nil {
		return nil
	}
	w := e.reduce(in.Kind, name, &spec)
	return func() error { return b.addWorkload(w) }
}

func (e *exportedWorkload) reduce(kind string, name v1alpha1.InventoryName, spec *WorkloadSpec) v1alpha1.InventoryWorkload {
	w := v1alpha1.InventoryWorkload{Kind: kind, InventoryName: name, Immutable: spec.Immutable(kind)}
	if kind != "DaemonSet" && kind != "Job" {
		w.Replicas = *cmp.Or(spec.Replicas, new(int32(1)))
	}
	if kind != "ReplicaSet" {
		// kubectl rollout restart leaves this behind, and applying a manifest does not take it away.
		delete(spec.Template.Annotations, "kubectl.kubernetes.io/restartedAt")
	}
	// A Job's template may be changed in part while it is suspended.
	if !spec.Suspend && !redact.Shows(string(e.Spec)) {
		w.Template = TemplateDigest(&spec.Template)
	}
	status := &e.Status
	observed := status.ObservedGeneration >= e.Metadata.Generation
	if kind != "Job" && kind != "ReplicaSet" {
		w.Updating = !observed || status.Updated < status.Replicas || status.UpdatedScheduled < status.Scheduled
	}
	if generation := e.Metadata.Annotations.TemplateGeneration; w.Updating && generation != "" {
		w.Revision = "pod-template-generation=" + generation
	} else if w.Updating && observed && status.UpdateRevision != "" {
		w.Revision = appsv1.ControllerRevisionHashLabelKey + "=" + status.UpdateRevision
	}
	return w
}

// addWorkload keeps of two that differ, as in exports made at two times, only what they share.
func (b *builder) addWorkload(w v1alpha1.InventoryWorkload) error {
	if earlier, ok := b.workloads[workloadKey(&w)]; ok {
		if earlier.Template != w.Template || earlier.Updating != w.Updating || earlier.Revision != w.Revision {
			w.Template, w.Updating, w.Revision = "", false, ""
		}
		w.Replicas, w.Immutable = max(w.Replicas, earlier.Replicas), maps.Clone(w.Immutable)
		maps.DeleteFunc(w.Immutable, func(field, value string) bool { return earlier.Immutable[field] != value })
	}
	b.workloads.set(workloadKey(&w), w)
	return nil
}
