package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const podsPerNamespace = 300

var founded = metav1.NewTime(time.Date(2026, 2, 2, 9, 0, 0, 0, time.UTC))

// cluster makes Nodes and running Pods that are as bulky as real ones: about 16 and 8 KB as kubectl prints them.
type cluster struct {
	*rand.Rand
	nodes int
}

func newCluster(seed uint64, nodes int) *cluster {
	return &cluster{rand.New(rand.NewPCG(seed, 0)), nodes}
}

func (c *cluster) hex(digits int) string {
	var out strings.Builder
	for out.Len() < digits {
		fmt.Fprintf(&out, "%016x", c.Uint64())
	}
	return out.String()[:digits]
}

func (c *cluster) uid() types.UID {
	return types.UID(strings.Join([]string{c.hex(8), c.hex(4), c.hex(4), c.hex(4), c.hex(12)}, "-"))
}

func (c *cluster) pick(choices ...string) string { return choices[c.IntN(len(choices))] }

func (c *cluster) meta(name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: labels, UID: c.uid(), ResourceVersion: fmt.Sprint(c.Uint32()), CreationTimestamp: founded}
}

func nodeName(i int) string { return fmt.Sprintf("worker-%d", i) }

func amounts(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		list[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return list
}

func (c *cluster) node(i int) *corev1.Node {
	zone, size := fmt.Sprint("north-", i%3), c.pick("32", "48", "64")
	labels := map[string]string{
		corev1.LabelHostname: nodeName(i), corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		corev1.LabelTopologyRegion: "north", corev1.LabelTopologyZone: zone, corev1.LabelInstanceTypeStable: "standard-" + size,
		"fleet.example/rack": fmt.Sprint(i / 32), "fleet.example/billing": c.pick("reserved", "spot"),
	}
	for n := range 12 {
		labels[fmt.Sprint("feature.fleet.example/capability-", n)] = "present"
	}
	room := amounts("cpu", size, "memory", "128Gi", "pods", "110", "ephemeral-storage", "200Gi", "hugepages-2Mi", "0")
	node := &corev1.Node{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, ObjectMeta: c.meta(nodeName(i), labels),
		Spec: corev1.NodeSpec{ProviderID: "fleet://" + zone + "/" + c.hex(16)},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("10.1.%d.%d", i>>8, i&255)}},
			NodeInfo:  corev1.NodeSystemInfo{MachineID: c.hex(32), BootID: string(c.uid()), KubeletVersion: "v1.34.3", OperatingSystem: "linux"},
		},
	}
	switch i % 50 {
	case 48:
		node.Spec.Unschedulable = true
	case 49:
		node.Spec.Taints = []corev1.Taint{{Key: "fleet.example/maintenance", Effect: corev1.TaintEffectNoSchedule}}
	}
	for _, kind := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure,
		corev1.NodeReady} {
		condition := corev1.NodeCondition{Type: kind, Status: corev1.ConditionFalse, Reason: "Kubelet" + string(kind), LastHeartbeatTime: founded,
			LastTransitionTime: founded}
		if kind == corev1.NodeReady {
			condition.Status = corev1.ConditionTrue
		}
		node.Status.Conditions = append(node.Status.Conditions, condition)
	}
	for range 30 + c.IntN(20) {
		repository := "registry.example/" + c.hex(10)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{repository + "@sha256:" + c.hex(64), repository + ":stable"}, SizeBytes: c.Int64N(1 << 30),
		})
	}
	return node
}

// pods yields the pods of Deployments of varied sizes, each on a random node.
func (c *cluster) pods(count int) func(yield func(any) bool) {
	return func(yield func(any) bool) {
		var template *corev1.Pod
		for i, left := 0, 0; i < count; i, left = i+1, left-1 {
			if left == 0 || i%podsPerNamespace == 0 {
				template, left = c.template(fmt.Sprint("service-", i), fmt.Sprint("tenant-", i/podsPerNamespace)), 1+c.IntN(20)
			}
			if !yield(c.replica(template, i)) {
				return
			}
		}
	}
}

func (c *cluster) template(app, namespace string) *corev1.Pod {
	hash := c.hex(9)
	pod := &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, GenerateName: app + "-" + hash + "-", CreationTimestamp: founded,
			Labels: map[string]string{"app.kubernetes.io/name": app, "app.kubernetes.io/part-of": namespace, "pod-template-hash": hash},
			OwnerReferences: []metav1.OwnerReference{
				{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + hash, UID: c.uid(), Controller: new(true), BlockOwnerDeletion: new(true)},
			},
		},
		Spec: corev1.PodSpec{
			DNSPolicy: corev1.DNSClusterFirst, RestartPolicy: corev1.RestartPolicyAlways, SchedulerName: corev1.DefaultSchedulerName,
			ServiceAccountName: app, Priority: new(int32), TerminationGracePeriodSeconds: new(int64(30)), EnableServiceLinks: new(true),
			Volumes: []corev1.Volume{{Name: "kube-api-access", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
				DefaultMode: new(int32(0o644)),
				Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token",
					ExpirationSeconds: new(int64(3607))}}},
			}}}},
		},
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations,
			corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute,
				TolerationSeconds: new(int64(300))})
	}
	pod.Spec.Containers = append(pod.Spec.Containers, c.container(app))
	if c.IntN(8) == 0 {
		pod.Spec.Containers = append(pod.Spec.Containers, c.container("mesh"))
	}
	return pod
}

func (c *cluster) container(name string) corev1.Container {
	memory := c.pick("96Mi", "200Mi", "384Mi", "1Gi", "1536Mi")
	container := corev1.Container{
		Name: name, Image: "registry.example/" + name + ":" + c.hex(7), ImagePullPolicy: corev1.PullIfNotPresent,
		Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
		Resources: corev1.ResourceRequirements{Requests: amounts("cpu", c.pick("20m", "75m", "200m", "400m", "800m"), "memory",
			memory), Limits: amounts("memory", memory)},
		VolumeMounts: []corev1.VolumeMount{{Name: "kube-api-access", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount",
			ReadOnly: true}},
		TerminationMessagePath: corev1.TerminationMessagePathDefault, TerminationMessagePolicy: corev1.TerminationMessageReadFile,
	}
	for n := range 1 + c.IntN(6) {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("OPTION_", n), Value: c.hex(12)})
	}
	return container
}

func (c *cluster) replica(template *corev1.Pod, serial int) *corev1.Pod {
	pod := *template
	pod.Name, pod.UID, pod.ResourceVersion = fmt.Sprintf("%s%05x", pod.GenerateName, serial), c.uid(), fmt.Sprint(c.Uint32())
	pod.Spec.NodeName = nodeName(c.IntN(c.nodes))
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, QOSClass: corev1.PodQOSBurstable, StartTime: &founded,
		PodIP: fmt.Sprintf("10.%d.%d.%d", 64+serial>>16, serial>>8&255, serial&255),
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady,
		corev1.ContainersReady, corev1.PodScheduled} {
		pod.Status.Conditions = append(pod.Status.Conditions,
			corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: founded})
	}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, ImageID: "registry.example/" + container.Name + "@sha256:" + c.hex(64),
			ContainerID: "containerd://" + c.hex(64), Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: founded}},
		})
	}
	return &pod
}
