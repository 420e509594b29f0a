package valid

import (
	"cmp"
	"math"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Workload returns what is wrong with a workload, apart from its pod.
func Workload(w *workload.Workload, release inventory.Version) []string {
	meta, a := start("metadata", release), start("spec", release)
	a.problems = meta.problems
	meta.in("name").workloadName(w)
	meta.in("namespace").isIfSet(dnsLabel, w.Namespace)
	meta.metadata(w.Object.Get("metadata", "labels").StringMap(), w.Object.Get("metadata", "annotations").StringMap())
	spec, pod := w.Object.Get("spec"), &w.Template.Spec
	switch restarts := pod.RestartPolicy == "" || pod.RestartPolicy == corev1.RestartPolicyAlways; {
	case w.Kind == workload.Pod, !w.Object.Info().Builtin && w.Kind != workload.Rollout:
		return a.found()
	case w.Finishes():
		a.in("template", "spec", "restartPolicy").want(!restarts, "must be Never or OnFailure, since a Job's pod cannot always restart")
	default:
		a.in("template", "spec").want(restarts && pod.ActiveDeadlineSeconds == nil,
			"sets restartPolicy or activeDeadlineSeconds, though only a Job's pod may end")
		a.timing(spec, w.Kind)
	}
	switch w.Kind {
	case workload.StatefulSet:
		a.statefulSet(w, decoded[appsv1.StatefulSetSpec](spec))
	case workload.Job:
		a.job(w, decoded[batchv1.JobSpec](spec))
	case workload.CronJob:
		cron := decoded[batchv1.CronJobSpec](spec)
		a.cronJob(cron)
		a.in("jobTemplate", "spec").job(w, &cron.JobTemplate.Spec)
	}
	return a.found()
}

// decoded leaves a value of the wrong type empty: reading the workload has reported it.
func decoded[T any](f *manifest.Field) *T {
	value := new(T)
	f.Decode(value)
	return value
}

func (a at) workloadName(w *workload.Workload) {
	// These kinds put their name in a label, some with a suffix of up to ten characters.
	const label, longest = validation.LabelValueMaxLength, validation.LabelValueMaxLength - len("-") - 10
	name := w.Name
	if prefix := w.Object.Get("metadata", "generateName").String(); prefix != "" && name == "" {
		name = prefix[:min(len(prefix), label-5)] + "xxxxx"
	}
	switch a.is(dnsName, name); w.Kind {
	case workload.Job:
		a.want(len(name) <= label, "has %d characters, and a Job's may have %d", len(name), label)
	case workload.CronJob:
		a.want(len(name) <= longest, "has %d characters, and a CronJob's may have %d", len(name), longest)
	case workload.StatefulSet:
		a.want(!strings.Contains(name, "."), "has a dot, which is not allowed, since a StatefulSet's name becomes its pods' host name")
		a.want(len(name) <= longest, "has %d characters, and above %d the controller-revision-hash label of its pods is too long",
			len(name), longest)
	}
}

func (a at) timing(spec *manifest.Field, kind string) {
	s := decoded[struct {
		MinReady int32  `json:"minReadySeconds"`
		History  *int32 `json:"revisionHistoryLimit"`
		Deadline *int32 `json:"progressDeadlineSeconds"`
	}](spec)
	within(a.in("minReadySeconds"), &s.MinReady, 0, math.MaxInt32)
	if kind != workload.StatefulSet {
		within(a.in("revisionHistoryLimit"), s.History, 0, math.MaxInt32)
	}
	if kind == workload.Deployment {
		within(a.in("progressDeadlineSeconds"), cmp.Or(s.Deadline, new(int32(600))), int64(s.MinReady)+1, math.MaxInt32)
	}
}

func (a at) statefulSet(w *workload.Workload, s *appsv1.StatefulSetSpec) {
	a.in("serviceName").isIfSet(dnsLabel, s.ServiceName)
	retention := valueOf(s.PersistentVolumeClaimRetentionPolicy)
	oneOf(a.in("persistentVolumeClaimRetentionPolicy", "whenDeleted"), retention.WhenDeleted, "", "Retain", "Delete")
	oneOf(a.in("persistentVolumeClaimRetentionPolicy", "whenScaled"), retention.WhenScaled, "", "Retain", "Delete")
	for i, claim := range w.ClaimTemplates {
		a := a.item("volumeClaimTemplates", i)
		a.in("metadata", "name").is(dnsLabel, claim.Name)
		a.in("metadata").metadata(claim.Labels, claim.Annotations)
		a.in("spec").claim(&claim.Spec)
	}
}
