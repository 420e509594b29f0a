package prove

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// phase is one of the two scenarios. A rollout begins where an install has ended.
type phase int

const (
	install phase = iota
	rollout
)

var phases = []phase{install, rollout}

func (p phase) String() string { return [...]string{"install", "rollout"}[p] }

// model is a run and a cluster in numbers. Nodes are known by their index.
type model struct {
	*cluster
	// stays tells the inventory's pods that remain from those that leave first.
	stays func(*inventory.Pod) bool
	// resources are those that the run requests, the number of pods first.
	resources []corev1.ResourceName
	// free is, by node and resource, what the pods that stay leave over.
	free    [][]int64
	units   []*unit
	classes []*class
	limits  []limit
	doubts  []doubt
	// roaming has a doubt for each unit that may use nodes which the inventory leaves out.
	// They only add room, so a certificate holds in spite of them.
	roaming []doubt
	// barriers are shortfalls that hold whatever the nodes are like.
	barriers [2][]problem

	topologies map[string]*topology
	nodeSets   map[string]*nodeSet
	selections map[string]*selection
	byLabel    map[label][]*class
	// repellers are the pods that stay, or were left out, and have anti-affinity.
	repellers []repeller
	// scratch has a number for each unit. Making it anew for each of them would be quadratic.
	scratch []int
}

type label struct{ key, value string }

// unit is a workload as its controller sees it.
type unit struct {
	*admitted
	id int
	// size is the number of pods that run at once, and total the number that an install binds.
	size, total int
	// updates is the number of pods that a rollout replaces.
	updates            int
	surge, unavailable int
	// request is by resource and usage by limit, for one pod.
	request, usage []int64
	ports          []inventory.HostPort
	selection      *selection
	// targets are the nodes of a DaemonSet.
	targets []int32
	// next is nil for a workload that does not roll.
	current, next *class
	// tracked is set when it matters that a pod is created before it is bound:
	// it then holds a scarce quota, or a DaemonSet's surge slot.
	tracked bool
}

// class is the pods of one workload and revision, which no constraint tells apart.
type class struct {
	id     int
	unit   *unit
	labels labels.Set
	// nodes are those that could take one pod if the run had no other.
	nodes  *nodeSet
	avoids []conflict
	// repelledBy names one of those whose anti-affinity selects the class.
	repelledBy string
	attraction *attraction
	spreads    []*spread
	// lingers is set when a pod on its way out can let another bind. Otherwise it
	// only takes choices away for a while, and may as well vanish at once.
	lingers bool
}

func (u *unit) isDaemon() bool { return u.Kind == workload.DaemonSet }

// classIn returns the class of the pods that a phase has to bind, or nil.
func (u *unit) classIn(p phase) *class {
	if p == install {
		return u.current
	}
	return u.next
}

// classesIn returns the classes of which there can be pods in a phase.
func (u *unit) classesIn(p phase) []*class {
	if p == install || u.next == nil {
		return []*class{u.current}
	}
	return []*class{u.current, u.next}
}

// mustSurge reports whether the phase needs room for a pod more than the unit's size.
func (u *unit) mustSurge(p phase) bool {
	return p == rollout && u.next != nil && u.Update == workload.Rolling && u.unavailable == 0
}

// most is the number of the unit's pods that can be on the nodes at once.
func (u *unit) most() int {
	if u.current.lingers {
		return u.size + u.updates
	}
	return u.size + u.surge
}

func newModel(c *cluster, stays func(*inventory.Pod) bool) *model {
	m := &model{
		cluster: c, stays: stays, topologies: map[string]*topology{}, nodeSets: map[string]*nodeSet{},
		selections: map[string]*selection{}, byLabel: map[label][]*class{},
	}
	for _, a := range c.workloads {
		m.addUnit(a)
	}
	m.scratch = make([]int, len(m.units))
	m.measure()
	m.findRepellers()
	for _, c := range m.classes {
		m.constrain(c)
	}
	m.addQuotas()
	m.doubtOmittedNodes()
	m.doubtKubelets()
	m.doubtTaints()
	for _, u := range m.units {
		// A Job's later pods meet nothing that its first ones do not.
		if u.Finishes() && !u.tracked && !u.current.lingers {
			u.total = u.size
		}
	}
	return m
}

func (m *model) addUnit(a *admitted) {
	u := &unit{admitted: a, id: len(m.units), size: a.Replicas, ports: inventory.HostPorts(&a.pod.Spec), selection: m.selectionOf(a.pod)}
	switch {
	case a.Suspended:
		u.size = 0
	case a.Finishes():
		u.size = min(a.Replicas, a.Completions)
	case u.isDaemon():
		u.targets = u.selection.usable
		u.size = len(u.targets)
	}
	if u.total = u.size; a.Finishes() && u.size > 0 {
		u.total = a.Completions
	}
	u.current = m.addClass(u, "current")
	if a.Update != workload.Stay && u.size > a.Partition {
		u.updates = u.size - a.Partition
		u.surge, u.unavailable = a.Allowances(u.size)
		u.tracked = u.isDaemon() && u.surge > 0
		u.next = m.addClass(u, "next")
	}
	m.units = append(m.units, u)
}

// addClass gives the pods the labels that their controller adds.
func (m *model) addClass(u *unit, revision string) *class {
	c := &class{id: len(m.classes), unit: u, labels: labels.Set{}}
	maps.Copy(c.labels, u.pod.Labels)
	hash := fmt.Sprintf("%s-%d", revision, u.id)
	switch u.Kind {
	case workload.Deployment:
		c.labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	case workload.StatefulSet:
		c.labels[appsv1.ControllerRevisionHashLabelKey] = hash
	case workload.DaemonSet:
		c.labels[appsv1.ControllerRevisionHashLabelKey], c.labels["pod-template-generation"] = hash, revision
	case workload.Job, workload.CronJob:
		name := u.Name
		if u.Kind == workload.CronJob {
			name = hash
		}
		c.labels[batchv1.JobNameLabel], c.labels["job-name"] = name, name
		c.labels[batchv1.ControllerUidLabel], c.labels["controller-uid"] = hash, hash
	}
	m.classes = append(m.classes, c)
	if u.size > 0 {
		for key, value := range c.labels {
			m.byLabel[label{key, value}] = append(m.byLabel[label{key, value}], c)
		}
	}
	return c
}

// measure works out what each pod requests and what each node has left.
func (m *model) measure() {
	requests := make([]inventory.Amounts, len(m.units))
	wanted := map[corev1.ResourceName]bool{}
	for i, u := range m.units {
		requests[i] = inventory.AmountsOf(resourcehelper.PodRequests(u.pod, resourcehelper.PodResourcesOptions{}))
		for name, amount := range requests[i] {
			if amount > 0 {
				wanted[name] = true
			}
		}
	}
	m.resources = append([]corev1.ResourceName{corev1.ResourcePods}, slices.Sorted(maps.Keys(wanted))...)
	for i, u := range m.units {
		u.request = m.vector(requests[i])
	}
	m.free = make([][]int64, len(m.inv.Nodes))
	for n := range m.free {
		m.free[n] = make([]int64, len(m.resources))
	}
	for _, pod := range m.inv.Pods {
		if m.stays(pod) {
			request := m.vector(pod.Requested)
			for _, n := range pod.Nodes {
				addTimes(m.free[n], request, 1)
			}
		}
	}
	for n, node := range m.inv.Nodes {
		for r, name := range m.resources {
			m.free[n][r] = node.Allocatable[name] - m.free[n][r]
		}
	}
}

func (m *model) vector(amounts inventory.Amounts) []int64 {
	vector := make([]int64, len(m.resources))
	for r, name := range m.resources {
		vector[r] = amounts[name]
	}
	vector[0] = 1
	return vector
}

func addTimes(sum, vector []int64, times int) {
	for i, amount := range vector {
		sum[i] = inventory.Add(sum[i], inventory.Times(amount, times))
	}
}

// covers is the scheduler's test: what a pod does not request may be overcommitted.
func covers(free, request []int64) bool {
	for r, amount := range request {
		if amount > 0 && amount > free[r] {
			return false
		}
	}
	return true
}
