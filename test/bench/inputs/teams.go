package main

import (
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// sizes are the replicas of ten workloads in turn: ten on average, and as in most clusters mostly fewer.
var sizes = []int{1, 2, 2, 3, 3, 5, 8, 12, 24, 40}

// teams yields so many pods, of workloads that each have a budget. Of eleven workloads, two keep their pods
// apart, two spread them over the zones, and one is a StatefulSet with a zonal volume for each pod.
func (c *cluster) teams(count int) func(yield func(any) bool) {
	return func(yield func(any) bool) {
		for i, serial := 0, 0; serial < count; i++ {
			replicas := min(sizes[i%len(sizes)], count-serial)
			for _, object := range c.team(i, serial, replicas) {
				if !yield(object) {
					return
				}
			}
			serial += replicas
		}
	}
}

func (c *cluster) team(i, serial, replicas int) []any {
	app, sort := fmt.Sprint("service-", i), i%11
	template := c.template(app, fmt.Sprint("tenant-", serial/podsPerNamespace))
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": app}}
	switch sort {
	case 0, 1:
		template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selector}},
		}}
	case 2, 3:
		template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector},
		}
	}
	budget := &policyv1.PodDisruptionBudget{
		TypeMeta: metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"}, ObjectMeta: c.meta(app, nil),
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: new(intstr.FromInt32(1))},
		Status: policyv1.PodDisruptionBudgetStatus{
			DisruptionsAllowed: 1, ExpectedPods: int32(replicas), CurrentHealthy: int32(replicas), DesiredHealthy: int32(replicas - 1),
		},
	}
	budget.Namespace = template.Namespace
	// The stride takes a workload's pods through the zones in turn, and to no node twice.
	const stride = 7
	objects, first := []any{budget}, c.IntN(c.nodes)
	for n := range replicas {
		pod, node := c.replica(template, serial+n), (first+n*stride)%(c.nodes-c.nodes%3)
		if pod.Spec.NodeName = nodeName(node); sort == 4 {
			objects = append(objects, c.stateful(pod, app, n, node)...)
		}
		objects = append(objects, pod)
	}
	return objects
}

// stateful makes a pod one of a StatefulSet, and returns its claim and its volume.
func (c *cluster) stateful(pod *corev1.Pod, app string, ordinal, node int) []any {
	pod.Name, pod.Labels = fmt.Sprint(app, "-", ordinal), maps.Clone(pod.Labels)
	pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: app, UID: c.uid(), Controller: new(true)}}
	modes, size := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, amounts("storage", "10Gi")
	volume := &corev1.PersistentVolume{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolume"}, ObjectMeta: c.meta("pvc-"+string(c.uid()), nil),
		Spec: corev1.PersistentVolumeSpec{AccessModes: modes, Capacity: size, NodeAffinity: &corev1.VolumeNodeAffinity{
			Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{fmt.Sprint("north-", node%3)}},
			}}}},
		}},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk.fleet.example", VolumeHandle: c.hex(16)}
	claim := &corev1.PersistentVolumeClaim{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}, ObjectMeta: c.meta("data-"+pod.Name, nil),
		Spec: corev1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: volume.Name,
			Resources: corev1.VolumeResourceRequirements{Requests: size}},
		Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	}
	claim.Namespace = pod.Namespace
	pod.Spec.Volumes = append([]corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	}}}, pod.Spec.Volumes...)
	return []any{volume, claim}
}
