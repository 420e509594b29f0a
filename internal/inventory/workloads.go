package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	json "github.com/go-json-experiment/json/v1"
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
	Replicas *int32                 `json:"replicas,omitempty"`
	Selector *metav1.LabelSelector  `json:"selector,omitempty"`
	Template corev1.PodTemplateSpec `json:"template"`

	ServiceName          string                         `json:"serviceName,omitempty"`
	PodManagementPolicy  appsv1.PodManagementPolicyType `json:"podManagementPolicy,omitempty"`
	VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates,omitempty"`

	Suspend        bool                   `json:"suspend,omitempty"`
	Completions    *int32                 `json:"completions,omitempty"`
	CompletionMode batchv1.CompletionMode `json:"completionMode,omitempty"`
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

// workload is the part of a workload of any kind that is read.
type workload struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		WorkloadSpec
		Paused         bool     `json:"paused,omitempty"`
		Strategy       strategy `json:"strategy,omitzero"`
		UpdateStrategy strategy `json:"updateStrategy,omitzero"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64  `json:"observedGeneration,omitempty"`
		Replicas           int32  `json:"replicas,omitempty"`
		Updated            int32  `json:"updatedReplicas,omitempty"`
		Scheduled          int32  `json:"currentNumberScheduled,omitempty"`
		UpdatedScheduled   int32  `json:"updatedNumberScheduled,omitempty"`
		UpdateRevision     string `json:"updateRevision,omitempty"`
	} `json:"status"`
}

func workloadKind(group, kind string, need Need) Kind {
	return kindOf(group, kind, need, whole[workload], func(b *Builder, w *workload) error {
		// Most ReplicaSets and Jobs are history, which no manifest names.
		if history := kind == "Job" || kind == "ReplicaSet" && w.Status.Replicas == 0; history && ownerOf(w) != "" || w.DeletionTimestamp != nil {
			return nil
		}
		return b.addWorkload(w.reduce(kind))
	})
}

func (w *workload) reduce(kind string) v1alpha1.InventoryWorkload {
	stored, status := w.summarize(kind), &w.Status
	if stored.Kind, stored.InventoryName = kind, nameOf(w); kind != "DaemonSet" && kind != "Job" {
		stored.Replicas = *cmp.Or(w.Spec.Replicas, new(int32(1)))
	}
	stored.Paused, stored.NodeName = w.Spec.Paused, w.Spec.Template.Spec.NodeName
	stored.Requests = RequestsOf(&w.Spec.Template.Spec).String()
	for _, c := range Containers(&w.Spec.Template.Spec) {
		stored.Containers = append(stored.Containers, c.Name)
	}
	if kind == "ReplicaSet" {
		stored.Owner = ownerOf(w)
	}
	observed := status.ObservedGeneration >= w.Generation
	if kind != "Job" && kind != "ReplicaSet" {
		stored.Updating = !observed || status.Updated < status.Replicas || status.UpdatedScheduled < status.Scheduled
	}
	if generation := w.Annotations[appsv1.DeprecatedTemplateGeneration]; stored.Updating && generation != "" {
		stored.Revision = "pod-template-generation=" + generation
	} else if stored.Updating && observed && status.UpdateRevision != "" {
		stored.Revision = appsv1.ControllerRevisionHashLabelKey + "=" + status.UpdateRevision
	}
	return stored
}

// summarize returns what is kept of the parts of a workload that may hold a password.
func (w *workload) summarize(kind string) (summary v1alpha1.InventoryWorkload) {
	if json.Unmarshal([]byte(w.Annotations[summaryAnnotation]), &summary) == nil {
		return summary
	}
	if kind != "ReplicaSet" {
		// kubectl rollout restart leaves this behind, and applying a manifest does not take it away.
		delete(w.Spec.Template.Annotations, "kubectl.kubernetes.io/restartedAt")
	}
	// A Job's template may be changed in part while it is suspended. An export for a check hides the passwords of URLs.
	if written, _ := json.Marshal(w.Spec.Template); !w.Spec.Suspend && !redact.Shows(string(written)) {
		summary.Template = TemplateDigest(&w.Spec.Template)
	}
	summary.Immutable = w.Spec.Immutable(kind)
	if applied := lastApplied(&w.ObjectMeta)["spec"]; applied != nil && kind != "Job" && kind != "ReplicaSet" {
		summary.Applied = slices.DeleteFunc([]string{"paused", "replicas"}, func(field string) bool { return applied[field] == nil })
		summary.Kept = w.kept(kind, applied)
	}
	return summary
}

// addWorkload keeps of two that differ, as in exports made at two times, only what they share.
func (b *Builder) addWorkload(w v1alpha1.InventoryWorkload) error {
	if _, err := ParseResources(w.Requests); err != nil {
		return fmt.Errorf("requests: %w", err)
	}
	if earlier, ok := b.workloads[workloadKey(&w)]; ok && !b.newer {
		if earlier.Template != w.Template || earlier.Updating != w.Updating || earlier.Revision != w.Revision {
			w.Template, w.Requests, w.Updating, w.Revision = "", "", false, ""
		}
		w.Replicas, w.Immutable = max(w.Replicas, earlier.Replicas), maps.Clone(w.Immutable)
		maps.DeleteFunc(w.Immutable, func(field, value string) bool { return earlier.Immutable[field] != value })
	}
	b.workloads.set(workloadKey(&w), w)
	return nil
}
