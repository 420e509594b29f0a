package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// unavailableSets is the first release whose server keeps a StatefulSet's maxUnavailable. Earlier ones drop it in silence.
const unavailableSets inventory.Version = 37

func (v *reader) read(o *manifest.Object, template *manifest.Field, scaling scaling) *Workload {
	w := &Workload{
		Object: o, Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name(), Fields: templateFields(template),
		Replicas: 1, ReplicasSet: o.Get("spec", "replicas").Exists(),
	}
	if o.Info().Builtin {
		v.version(o)
	}
	before := len(v.Findings)
	switch {
	case isRollout(o):
		v.readRollout(w, scaling)
	case o.Info().Builtin:
		v.readBuiltin(w)
	default:
		w.Kind = Custom
		v.readCustom(w)
	}
	w.Faulty = len(v.Findings) > before
	w.autoscale(scaling)
	if slices.ContainsFunc(targets(o), func(name target) bool { return scaling.resized[name] }) {
		w.Unmodelled = append(w.Unmodelled, "a VerticalPodAutoscaler sets the requests of its pods")
	}
	return w
}

func (v *reader) readBuiltin(w *Workload) {
	spec := w.Object.Get("spec")
	switch w.Kind {
	case Deployment:
		v.readDeployment(w, spec)
	case StatefulSet:
		v.readStatefulSet(w, spec)
	case DaemonSet:
		v.readDaemonSet(w, spec)
	case Job:
		v.readJob(w, spec)
	case CronJob:
		v.readJob(w, spec.Get("jobTemplate", "spec"))
		w.Suspended = w.Suspended || spec.Get("suspend").Bool()
	case Pod:
		v.decode(w.Object.Get(), &w.Template)
	case "ReplicaSet":
		var s appsv1.ReplicaSetSpec
		v.decode(spec, &s)
		w.Template, w.Selector, w.Replicas = s.Template, s.Selector, v.count(spec.Get("replicas"), s.Replicas, 1)
	default:
		v.readReplicationController(w, spec)
	}
}

func (v *reader) readReplicationController(w *Workload, spec *manifest.Field) {
	var s corev1.ReplicationControllerSpec
	v.decode(spec, &s)
	if s.Template != nil {
		w.Template = *s.Template
	}
	if len(s.Selector) == 0 {
		s.Selector = w.Template.Labels
	}
	w.Selector, w.Replicas = &metav1.LabelSelector{MatchLabels: s.Selector}, v.count(spec.Get("replicas"), s.Replicas, 1)
}

func (v *reader) readDeployment(w *Workload, spec *manifest.Field) {
	var s appsv1.DeploymentSpec
	v.decode(spec, &s)
	w.Template, w.Selector, w.Replicas = s.Template, s.Selector, v.count(spec.Get("replicas"), s.Replicas, 1)
	w.surge, w.unavailable = intstr.FromString("25%"), intstr.FromString("25%")
	w.Update = v.strategy(spec.Get("strategy"), "Recreate", Recreate)
	if r := s.Strategy.RollingUpdate; r != nil {
		v.allowances(w, spec.Get("strategy", "rollingUpdate"), r.MaxSurge, r.MaxUnavailable)
	}
	if w.Paused = s.Paused; w.Paused {
		w.Update = Stay
	}
}

func (v *reader) readStatefulSet(w *Workload, spec *manifest.Field) {
	var s appsv1.StatefulSetSpec
	v.decode(spec, &s)
	w.Template, w.Selector, w.Replicas = s.Template, s.Selector, v.count(spec.Get("replicas"), s.Replicas, 1)
	if s.Ordinals != nil {
		w.Start = v.count(spec.Get("ordinals", "start"), &s.Ordinals.Start, 0)
	}
	v.OneOf(spec.Get("podManagementPolicy"), "", "OrderedReady", "Parallel")
	w.Ordered = s.PodManagementPolicy != appsv1.ParallelPodManagement
	w.unavailable, w.ClaimTemplates = intstr.FromInt32(1), s.VolumeClaimTemplates
	w.Update = v.strategy(spec.Get("updateStrategy"), "OnDelete", Stay)
	if r := s.UpdateStrategy.RollingUpdate; r != nil {
		rolling := spec.Get("updateStrategy", "rollingUpdate")
		w.Partition = v.count(rolling.Get("partition"), r.Partition, 0)
		if v.release >= unavailableSets {
			v.allowances(w, rolling, nil, r.MaxUnavailable)
		}
	}
}

func (v *reader) readDaemonSet(w *Workload, spec *manifest.Field) {
	var s appsv1.DaemonSetSpec
	v.decode(spec, &s)
	w.Template, w.Selector, w.Replicas = s.Template, s.Selector, 0
	w.unavailable = intstr.FromInt32(1)
	w.Update = v.strategy(spec.Get("updateStrategy"), "OnDelete", Stay)
	if r := s.UpdateStrategy.RollingUpdate; r != nil && w.Update == Rolling {
		rolling := spec.Get("updateStrategy", "rollingUpdate")
		v.allowances(w, rolling, r.MaxSurge, r.MaxUnavailable)
		if !isZero(w.surge) && !isZero(w.unavailable) {
			v.Add(rolling.Get("maxSurge"), "a DaemonSet cannot have both maxSurge and maxUnavailable, which is 1 unless set",
				"set maxUnavailable: 0")
		}
	}
}

func (v *reader) readJob(w *Workload, spec *manifest.Field) {
	var s batchv1.JobSpec
	v.decode(spec, &s)
	w.Template, w.Selector, w.Replicas = s.Template, s.Selector, v.count(spec.Get("parallelism"), s.Parallelism, 1)
	w.Completions = v.count(spec.Get("completions"), s.Completions, w.Replicas)
	w.Suspended = s.Suspend != nil && *s.Suspend
}
