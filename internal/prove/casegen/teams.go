package casegen

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Unwell is the label of the pods that never become Ready.
const Unwell = "unwell"

// Shared is a cluster that two teams share, as streams of JSON objects. Its nodes have the label case, which all its pods select.
type Shared struct {
	Name       string
	Namespaces []string
	// Cluster has all but the workloads and their budgets, in an order in which it can be created.
	Cluster, Workloads string
	// Running has pods and volumes for them, each on any node that has room. A control plane would make its own.
	Running string
}

type teams struct {
	*generator
	// left is each node's millicores and mebibytes, and pools each node's pool.
	left                        map[string][2]int
	pools                       map[string]string
	cluster, workloads, running []any
}

// Teams returns the shared cluster of a seed. Of the options, it heeds the most nodes, workloads and replicas, and Volumes.
func Teams(seed uint64, options Options) Shared {
	g := &teams{
		generator: &generator{Rand: rand.New(rand.NewPCG(seed, 24)), Options: options, name: fmt.Sprintf("teams-%d", seed),
			zones: map[string]string{}},
		left: map[string][2]int{}, pools: map[string]string{},
	}
	namespaces := []string{g.name + "-a", g.name + "-b"}
	for _, name := range namespaces {
		g.cluster = append(g.cluster, corev1.Namespace{TypeMeta: typeOf("v1", "Namespace"), ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	g.cluster = append(g.cluster, schedulingv1.PriorityClass{
		TypeMeta: typeOf("scheduling.k8s.io/v1", "PriorityClass"), ObjectMeta: metav1.ObjectMeta{Name: g.name}, Value: 1000,
	})
	g.addNodes()
	for i := range g.between(min(3, g.Workloads), g.Workloads) {
		g.addWorkload(pick(g.generator, namespaces...), string(rune('a'+i)))
	}
	for _, namespace := range namespaces {
		if g.chance(12) {
			g.addBudget(namespace, "tier", selectorOf("tier", g.tier()))
		}
	}
	return Shared{g.name, namespaces, stream(g.cluster), stream(g.workloads), stream(g.running)}
}

func amounts(milliCPU, mebibytes int) corev1.ResourceList {
	list := cpu(milliCPU)
	list[corev1.ResourceMemory] = *resource.NewQuantity(int64(mebibytes)<<20, resource.BinarySI)
	return list
}

func (g *teams) addNodes() {
	zones, size := pick(g.generator, 2, 3, 3), pick(g.generator, 1500, 2000, 2000, 3000, 4000)
	if g.Volumes {
		g.cluster = append(g.cluster, storagev1.StorageClass{
			TypeMeta: typeOf("storage.k8s.io/v1", "StorageClass"), ObjectMeta: metav1.ObjectMeta{Name: g.name}, Provisioner: g.name + ".csi.test",
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
	}
	for i := range g.between(3, g.Nodes) {
		name, milliCPU := fmt.Sprintf("%s-n%d", g.name, i), size+pick(g.generator, 0, 0, 0, 1000)
		g.nodes, g.zones[name], g.left[name] = append(g.nodes, name), fmt.Sprintf("%s-z%d", g.name, i%zones), [2]int{milliCPU, 2 * milliCPU}
		g.pools[name] = pick(g.generator, "general", "general", "special")
		node := corev1.Node{TypeMeta: typeOf("v1", "Node"), ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			"case": g.name, corev1.LabelHostname: name, corev1.LabelTopologyZone: g.zones[name], "pool": g.pools[name],
		}}}
		node.Status.Allocatable = amounts(milliCPU, 2*milliCPU)
		node.Status.Allocatable[corev1.ResourcePods] = count(110)
		node.Status.Capacity = node.Status.Allocatable
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		if g.cluster = append(g.cluster, node); g.Volumes {
			g.cluster = append(g.cluster, storagev1.CSINode{
				TypeMeta: typeOf("storage.k8s.io/v1", "CSINode"), ObjectMeta: metav1.ObjectMeta{Name: name},
				Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
					{Name: g.name + ".csi.test", NodeID: name, TopologyKeys: []string{corev1.LabelTopologyZone}},
				}},
			})
		}
	}
}

func (g *teams) addWorkload(namespace, app string) {
	meta, replicas := metav1.ObjectMeta{Name: app, Namespace: namespace}, g.between(1, g.Replicas)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app, "tier": g.tier()}}}
	box := corev1.Container{Name: "app", Image: "app"}
	box.Resources.Requests = amounts(pick(g.generator, 100, 250, 250, 500, 500, 750, 1000), pick(g.generator, 128, 256, 512, 1024, 2048))
	template.Spec = corev1.PodSpec{Containers: []corev1.Container{box}, NodeSelector: map[string]string{"case": g.name}}
	g.constrain(&template.Spec, app)
	if g.chance(6) {
		template.Labels[Unwell] = "true"
	}
	if g.chance(40) {
		g.addBudget(namespace, app, selectorOf("app", app))
	}
	switch kind := g.IntN(100); {
	case kind < 8:
		meta.Labels = template.Labels
		g.workloads = append(g.workloads, corev1.Pod{TypeMeta: typeOf("v1", "Pod"), ObjectMeta: meta, Spec: template.Spec})
		g.run(corev1.Pod{ObjectMeta: meta, Spec: template.Spec}, nil)
	case kind < 30:
		g.addStatefulSet(meta, template, replicas)
	default:
		deployment := appsv1.Deployment{TypeMeta: typeOf("apps/v1", "Deployment"), ObjectMeta: meta,
			Spec: appsv1.DeploymentSpec{Replicas: new(int32(replicas)), Selector: selectorOf("app", app), Template: template}}
		g.workloads = append(g.workloads, deployment)
		var taken []string
		for i := range replicas {
			pod := podOf(namespace, fmt.Sprintf("%s-h-%d", app, i), "ReplicaSet", app+"-h", template)
			pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "h"
			taken = append(taken, g.run(pod, taken))
		}
	}
}

func (g *teams) addStatefulSet(meta metav1.ObjectMeta, template corev1.PodTemplateSpec, replicas int) {
	set := appsv1.StatefulSet{TypeMeta: typeOf("apps/v1", "StatefulSet"), ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(replicas)), Selector: selectorOf("app", meta.Name), Template: template, ServiceName: meta.Name,
		PodManagementPolicy: pick(g.generator, appsv1.OrderedReadyPodManagement, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
	}}
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claimOf(g.name, corev1.ReadWriteOnce, 1)}
	if g.Volumes {
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, claim)
	}
	g.workloads = append(g.workloads, set)
	var taken []string
	for i := range replicas {
		pod := podOf(meta.Namespace, fmt.Sprintf("%s-%d", meta.Name, i), "StatefulSet", meta.Name, template)
		pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		if claim.TypeMeta, claim.Name, claim.Namespace = typeOf("v1", "PersistentVolumeClaim"), "data-"+pod.Name, pod.Namespace; g.Volumes {
			pod.Spec.Volumes = []corev1.Volume{claimed(claim.Name)}
		}
		if taken = append(taken, g.run(pod, taken)); g.Volumes {
			g.bind(claim, taken[i])
		}
	}
}

// bind gives a claim a volume in a node's zone, if there is a node.
func (g *teams) bind(claim corev1.PersistentVolumeClaim, node string) {
	if node != "" {
		claim.Spec.VolumeName, claim.Status.Phase = claim.Namespace+"-"+claim.Name, corev1.ClaimBound
		volume := (&storage{generator: g.generator}).volume(claim.Spec.VolumeName, g.name, corev1.LabelTopologyZone, g.zones[node])
		volume.Name = claim.Spec.VolumeName
		g.running = append(g.running, volume)
	}
	g.running = append(g.running, claim)
}

func podOf(namespace, name, kind, owner string, template corev1.PodTemplateSpec) corev1.Pod {
	return corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: name, Namespace: namespace, Labels: maps.Clone(template.Labels),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: owner, Controller: new(true)}},
	}}
}

// run puts a pod on a node that it selects and that has room, and returns its name. A pod with anti-affinity avoids some.
func (g *teams) run(pod corev1.Pod, taken []string) string {
	requests := pod.Spec.Containers[0].Resources.Requests
	milliCPU, mebibytes := int(requests.Cpu().MilliValue()), int(requests.Memory().Value()>>20)
	pod.TypeMeta, pod.Status.Phase = typeOf("v1", "Pod"), corev1.PodPending
	for _, i := range g.Perm(len(g.nodes)) {
		name, left := g.nodes[i], g.left[g.nodes[i]]
		set := map[string]string{"case": g.name, corev1.LabelHostname: name, corev1.LabelTopologyZone: g.zones[name], "pool": g.pools[name]}
		maps.Copy(set, pod.Spec.NodeSelector)
		selected := set[corev1.LabelHostname] == name && set[corev1.LabelTopologyZone] == g.zones[name] && set["pool"] == g.pools[name]
		if selected && left[0] >= milliCPU && left[1] >= mebibytes && (pod.Spec.Affinity == nil || !slices.Contains(taken, name)) {
			pod.Spec.NodeName, pod.Status.Phase, g.left[name] = name, corev1.PodRunning, [2]int{left[0] - milliCPU, left[1] - mebibytes}
			break
		}
	}
	if pod.Labels[Unwell] != "" {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	}
	if pod.Spec.PriorityClassName != "" {
		pod.Spec.Priority = new(int32(1000))
	}
	g.running = append(g.running, pod)
	return pod.Spec.NodeName
}

func (g *teams) constrain(spec *corev1.PodSpec, app string) {
	node := pick(g.generator, g.nodes...)
	switch choice := g.IntN(100); {
	case choice < 4:
		spec.NodeSelector[corev1.LabelHostname] = node
	case choice < 10:
		spec.NodeSelector[corev1.LabelTopologyZone] = g.zones[node]
	case choice < 22:
		spec.NodeSelector["pool"] = g.pools[node]
	}
	key := pick(g.generator, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone)
	spread := func(key string) {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			MaxSkew: pick[int32](g.generator, 1, 1, 1,
				2), TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selectorOf("app", app),
			NodeTaintsPolicy: pick(g.generator, nil, nil, new(corev1.NodeInclusionPolicyHonor)),
		})
	}
	switch choice := g.IntN(100); {
	case choice < 20:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: antiAffinity(corev1.PodAffinityTerm{TopologyKey: key,
			LabelSelector: selectorOf("app", app)})}
	case choice < 25:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: antiAffinity(corev1.PodAffinityTerm{
			TopologyKey: corev1.LabelHostname, LabelSelector: selectorOf("app", string(rune('a'+g.IntN(3)))),
		})}
	case choice < 30:
		terms := []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: selectorOf("tier", g.tier())}}
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	case choice < 48:
		spread(pick(g.generator, corev1.LabelHostname, corev1.LabelTopologyZone))
	case choice < 53:
		spread(corev1.LabelHostname)
		spread(corev1.LabelTopologyZone)
	case choice < 57:
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 8080}}
	}
	if g.chance(3) {
		spec.PriorityClassName = g.name
	}
	if g.chance(15) {
		spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}
}

func (g *teams) addBudget(namespace, name string, selector *metav1.LabelSelector) {
	spec := pick(g.generator,
		policyv1.PodDisruptionBudgetSpec{MaxUnavailable: allowance(pick(g.generator, "1", "1", "1", "1", "2", "30%", "0"))},
		policyv1.PodDisruptionBudgetSpec{MinAvailable: allowance(pick(g.generator, "1", "1", "1", "2", "50%"))})
	if spec.Selector = selector; g.chance(15) {
		spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	g.workloads = append(g.workloads, budget(metav1.ObjectMeta{Name: name, Namespace: namespace}, spec))
}
