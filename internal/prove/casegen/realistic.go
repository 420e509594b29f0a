package casegen

import (
	"fmt"
	"math/rand/v2"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Size is the least and the most nodes of a realistic cluster.
type Size struct{ least, most int }

// The sizes of realistic clusters.
var (
	Small  = Size{3, 10}
	Medium = Size{20, 60}
	Large  = Size{200, 500}
)

// Realistic returns a cloud cluster that other teams have partly filled, and an
// application of up to 15 workloads. Nothing steers it towards fitting or not.
func Realistic(seed uint64, size Size) Case {
	r := &realistic{generator: &generator{Rand: rand.New(rand.NewPCG(seed, uint64(size.most))), name: "shop"}}
	var inventory []any
	for _, name := range []string{r.name, "platform", "others"} {
		inventory = append(inventory, corev1.Namespace{TypeMeta: typeOf("v1", "Namespace"), ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	r.addMachines(r.between(size.least, size.most))
	for _, m := range r.machines {
		inventory = append(inventory, m.node())
	}
	inventory = append(inventory, r.residents()...)
	for i := range r.between(1, 15) {
		r.addComponent(fmt.Sprintf("app-%d", i), int32(9000+i))
	}
	return Case{Name: r.name, Inventory: stream(inventory), Policies: stream(r.companions), Workloads: stream(r.workloads)}
}

type realistic struct {
	*generator
	machines              []machine
	workloads, companions []any
}

// need is millicores and mebibytes.
type need struct{ cpu, memory int }

func (n need) list() corev1.ResourceList {
	list := cpu(n.cpu)
	list[corev1.ResourceMemory] = *resource.NewQuantity(int64(n.memory)<<20, resource.BinarySI)
	return list
}

func (n need) container(name string) corev1.Container {
	c := corev1.Container{Name: name, Image: "registry.example/" + name + ":1"}
	if n != (need{}) {
		c.Resources.Requests = n.list()
	}
	return c
}

// weighted is a choice, and how often it is made.
type weighted[T any] struct {
	weight int
	value  T
}

func draw[T any](g *generator, choices []weighted[T]) T {
	total := 0
	for _, c := range choices {
		total += c.weight
	}
	roll := g.IntN(total)
	for _, c := range choices {
		if roll -= c.weight; roll < 0 {
			return c.value
		}
	}
	panic("the weights changed")
}

var (
	// What is allocatable on common instance types of the large clouds.
	instanceTypes = []need{
		{1930, 7066}, {1930, 6026}, {1900, 5792}, {3920, 14624}, {3920, 13272}, {3860, 12590}, {3920, 30737},
		{7910, 30567}, {7910, 14452}, {7820, 28340}, {15890, 60344},
	}
	serviceNeeds = []weighted[need]{
		{6, need{}}, {15, need{50, 64}}, {24, need{100, 128}}, {12, need{100, 256}}, {10, need{200, 256}},
		{14, need{250, 512}}, {13, need{500, 1024}}, {5, need{1000, 2048}}, {1, need{2000, 4096}},
	}
	storeNeeds = []weighted[need]{{3, need{100, 256}}, {4, need{250, 512}}, {6, need{500, 1536}}, {3, need{1000, 3072}}}
	otherNeeds = []weighted[need]{{7, need{100, 192}}, {5, need{250, 512}}, {5, need{500, 1024}}, {3, need{1000, 2048}}, {2, need{1000, 4096}}}
)

const poolLabel = "example.com/pool"

type machine struct {
	name, pool, zone string
	room             need
	tainted          bool
}

func (m machine) node() corev1.Node {
	allocatable := m.room.list()
	allocatable[corev1.ResourcePods] = count(110)
	node := corev1.Node{
		TypeMeta: typeOf("v1", "Node"),
		ObjectMeta: metav1.ObjectMeta{Name: m.name, Labels: map[string]string{
			corev1.LabelHostname: m.name, corev1.LabelTopologyZone: m.zone, corev1.LabelOSStable: "linux", poolLabel: m.pool,
		}},
		Status: corev1.NodeStatus{
			Capacity: allocatable, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	if m.tainted {
		node.Spec.Taints = []corev1.Taint{{Key: dedicated.Key, Value: m.pool, Effect: corev1.TaintEffectNoSchedule}}
	}
	return node
}

// addMachines makes a main pool, and up to two small ones that may be tainted.
func (r *realistic) addMachines(total int) {
	zones, sizes := pick(r.generator, 1, 2, 3, 3, 3), []int{total}
	for range pick(r.generator, 0, 0, 1, 1, 2) {
		if size := r.between(1, max(1, total/4)); sizes[0]-size >= 2 {
			sizes[0] -= size
			sizes = append(sizes, size)
		}
	}
	for p, size := range sizes {
		m := machine{pool: fmt.Sprintf("pool-%d", p), room: pick(r.generator, instanceTypes...), tainted: p > 0 && r.chance(40)}
		for range size {
			m.name, m.zone = fmt.Sprintf("node-%03d", len(r.machines)), fmt.Sprintf("zone-%d", len(r.machines)%zones)
			r.machines = append(r.machines, m)
		}
	}
}

// residents are the platform's agents on each node, and other teams' pods up to between 30 and 85 percent of it.
func (r *realistic) residents() []any {
	var pods []any
	agents, usual := r.between(2, 5), r.between(40, 75)
	for _, m := range r.machines {
		fill := min(85, max(30, usual+int(15*r.NormFloat64())))
		left := need{m.room.cpu * fill / 100, m.room.memory * fill / 100}
		for i := range agents + 60 {
			n, namespace, app := draw(r.generator, otherNeeds), "others", fmt.Sprintf("service-%d", r.IntN(20+len(r.machines)/2))
			var owners []metav1.OwnerReference
			if i < agents {
				n, namespace, app = need{60, 80}, "platform", fmt.Sprintf("agent-%d", i)
				owners = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: app, UID: "agent", Controller: new(true)}}
			}
			if n.cpu > left.cpu || n.memory > left.memory {
				continue
			}
			left = need{left.cpu - n.cpu, left.memory - n.memory}
			pods = append(pods, corev1.Pod{
				TypeMeta: typeOf("v1", "Pod"),
				ObjectMeta: metav1.ObjectMeta{
					Name: fmt.Sprintf("%s-%s-%d", app, m.name, i), Namespace: namespace, Labels: map[string]string{"app": app}, OwnerReferences: owners,
				},
				Spec: corev1.PodSpec{
					NodeName: m.name, Containers: []corev1.Container{n.container("app")}, Tolerations: []corev1.Toleration{dedicated},
				},
				Status: corev1.PodStatus{Phase: corev1.PodRunning},
			})
		}
	}
	return pods
}

func (r *realistic) addComponent(app string, port int32) {
	selector := selectorOf("app", app)
	template := func(n need) corev1.PodTemplateSpec {
		return corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{Containers: []corev1.Container{n.container(app)}},
		}
	}
	switch roll := r.IntN(100); {
	case roll < 3:
		set := appsv1.DaemonSet{TypeMeta: typeOf("apps/v1", "DaemonSet"), ObjectMeta: r.meta(app)}
		set.Spec = appsv1.DaemonSetSpec{Selector: selector, Template: template(pick(r.generator, need{20, 32}, need{100, 128}))}
		r.workloads = append(r.workloads, set)
	case roll < 8:
		job := batchv1.Job{TypeMeta: typeOf("batch/v1", "Job"), ObjectMeta: r.meta(app)}
		job.Spec.Template = template(draw(r.generator, serviceNeeds))
		job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
		r.workloads = append(r.workloads, job)
	case roll < 22:
		set := appsv1.StatefulSet{TypeMeta: typeOf("apps/v1", "StatefulSet"), ObjectMeta: r.meta(app)}
		set.Spec = appsv1.StatefulSetSpec{Selector: selector, ServiceName: app, Template: template(draw(r.generator, storeNeeds))}
		replicas, _ := r.arrange(&set.Spec.Template.Spec, app, port, pick(r.generator, 1, 1, 1, 2, 3, 3, 3, 5))
		if set.Spec.Replicas = &replicas; r.chance(30) {
			set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		}
		r.workloads = append(r.workloads, set)
	default:
		r.addDeployment(app, port, template(draw(r.generator, serviceNeeds)))
	}
}

func (r *realistic) addDeployment(app string, port int32, template corev1.PodTemplateSpec) {
	wanted := draw(r.generator, []weighted[int]{{32, 1}, {30, 2}, {24, 3}, {6, 4}, {4, 5}, {4, 6}})
	replicas, apart := r.arrange(&template.Spec, app, port, wanted)
	spec := appsv1.DeploymentSpec{Replicas: &replicas, Selector: selectorOf("app", app), Template: template}
	rolling := func(surge, unavailable string) *appsv1.RollingUpdateDeployment {
		return &appsv1.RollingUpdateDeployment{MaxSurge: allowance(surge), MaxUnavailable: allowance(unavailable)}
	}
	switch roll := r.IntN(100); {
	// Half of those who keep their pods apart know that a surge then needs a spare place.
	case apart && roll < 50, roll < 5:
		spec.Strategy.RollingUpdate = rolling(pick(r.generator, "0", "1"), "1")
	case roll < 16:
		spec.Strategy.RollingUpdate = rolling(pick(r.generator, "1", "1", "1", "1", "100%"), "0")
	case roll < 20:
		spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	}
	r.workloads = append(r.workloads, appsv1.Deployment{TypeMeta: typeOf("apps/v1", "Deployment"), ObjectMeta: r.meta(app), Spec: spec})
	if !apart && r.chance(8) {
		r.companions = append(r.companions, autoscalingv2.HorizontalPodAutoscaler{
			TypeMeta: typeOf("autoscaling/v2", "HorizontalPodAutoscaler"), ObjectMeta: r.meta(app),
			Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
				ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: app},
				MinReplicas:    &replicas, MaxReplicas: replicas + int32(r.between(1, 6)),
			},
		})
	}
}

// arrange gives a server its Service, and perhaps a proxy, a pool, a budget and a rule for its replicas.
// It returns as many replicas as that rule has places for, and whether the rule allows only one in each.
func (r *realistic) arrange(spec *corev1.PodSpec, app string, port int32, wanted int) (replicas int32, apart bool) {
	selector := selectorOf("app", app)
	r.companions = append(r.companions, corev1.Service{
		TypeMeta: typeOf("v1", "Service"), ObjectMeta: r.meta(app),
		Spec: corev1.ServiceSpec{Selector: selector.MatchLabels, Ports: []corev1.ServicePort{{Port: 80}}},
	})
	if r.chance(15) {
		spec.Containers = append(spec.Containers, pick(r.generator, need{10, 32}, need{100, 128}).container("proxy"))
	}
	unfit := func(m machine) bool { return m.tainted }
	if r.chance(8) {
		pool := pick(r.generator, r.machines...).pool
		spec.NodeSelector, spec.Tolerations = map[string]string{poolLabel: pool}, []corev1.Toleration{dedicated}
		unfit = func(m machine) bool { return m.pool != pool }
	}
	if wanted == 1 {
		return 1, false
	}
	if r.chance(30) {
		r.companions = append(r.companions, budget(r.meta(app),
			policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: allowance("1")}))
	}
	if !r.separate(spec, selector, port) {
		return int32(wanted), false
	}
	return int32(min(wanted, len(slices.DeleteFunc(slices.Clone(r.machines), unfit)))), true
}

// separate may add a rule that keeps replicas away from each other, and reports whether it allows only one on a node.
func (r *realistic) separate(spec *corev1.PodSpec, selector *metav1.LabelSelector, port int32) bool {
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: selector}
	spread := func(key string, action corev1.UnsatisfiableConstraintAction) {
		c := corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: action, LabelSelector: selector}
		c.MatchLabelKeys = r.labelKeys(selector, appsv1.DefaultDeploymentUniqueLabelKey, 25)
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{c}
	}
	switch roll := r.IntN(100); {
	case roll < 9:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: antiAffinity(term)}
		return true
	case roll < 11:
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: port, HostPort: port}}
		return true
	case roll < 23:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}},
		}}
	case roll < 32:
		spread(corev1.LabelTopologyZone, corev1.ScheduleAnyway)
	case roll < 39:
		spread(corev1.LabelTopologyZone, corev1.DoNotSchedule)
	case roll < 42:
		spread(corev1.LabelHostname, corev1.DoNotSchedule)
	}
	return false
}
