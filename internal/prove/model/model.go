// Package model turns workloads, their revisions, nodes and volumes into numbers.
package model

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// MostPods bounds the pods that are placed one by one. Kubernetes supports no more in a cluster.
const MostPods = 150_000

// Start says what becomes of the workloads' own pods in the inventory.
type Start int

// The starts.
const (
	// Empty has them gone first.
	Empty Start = iota
	// ToUpgrade has them running, and outdated unless the inventory shows that they have the manifests' template.
	ToUpgrade
	// AsRunning has them running, and up to date.
	AsRunning
)

// Options says what becomes of the inventory's pods.
type Options struct {
	Start Start
	// WithoutPassing leaves out those that may or may not stay.
	WithoutPassing bool
	// WithUnseen gives the pods the sidecars that they may get, although nothing shows that they do.
	WithUnseen bool
	// Preempted leaves out those that the workload of the highest priority could preempt.
	Preempted bool
}

// Model is a run and a cluster in numbers. A node is known by its index in the inventory.
type Model struct {
	*Cluster
	Options
	// Resources are those that the run requests, the number of pods first.
	Resources []corev1.ResourceName
	// Allocatable and Free are by node and resource. Free is what the pods that stay leave over.
	Allocatable, Free [][]int64
	Workloads         []*Workload
	Revisions         []*Revision
	Claims            []*Claim
	Limits            []Limit
	Notes             note.List
	// Roaming has a note for each workload that may use nodes which the inventory
	// leaves out. They only add room, so a certificate holds in spite of them.
	Roaming note.List

	// aside marks the objects that the server refuses. highest is the highest priority of a workload.
	aside      map[*manifest.Object]bool
	highest    int32
	topologies map[string]*Topology
	// attachable has each node's room under an attach limit, and shared marks those that a shared claim counts against.
	attachable map[corev1.ResourceName][]int64
	shared     map[int]bool
}

// New returns the model of a cluster. The workloads of the objects that are set aside stay as they are.
func New(c *Cluster, options Options, aside ...*manifest.Object) *Model {
	m := &Model{
		Cluster: c, Options: options, Notes: slices.Clone(c.notes), aside: map[*manifest.Object]bool{}, highest: math.MinInt32,
		topologies: map[string]*Topology{}, attachable: map[corev1.ResourceName][]int64{}, shared: map[int]bool{},
	}
	for _, o := range aside {
		m.aside[o] = true
	}
	m.addWorkloads()
	for _, w := range m.Workloads {
		m.highest = max(m.highest, w.Priority())
	}
	m.addStages()
	m.addStorage()
	m.measure()
	m.addLimits()
	m.addBudgets()
	m.spareIdleWorkloads()
	m.noteHindrances()
	m.noteOmittedNodes()
	m.noteAssumptions()
	return m
}

// Stays reports whether a pod of the inventory is there throughout, and is none of the run's.
func (m *Model) Stays(pod *inventory.Pod) bool {
	return !pod.Deleting && !m.own[pod] && (!m.WithoutPassing || !m.passing[pod]) && (!m.Preempted || m.Server.PriorityOf(pod) >= m.highest)
}

// measure works out what each pod requests and what each node has left.
func (m *Model) measure() {
	wanted := map[corev1.ResourceName]bool{}
	for _, w := range m.Workloads {
		for name, amount := range w.Current.requested {
			if amount > 0 {
				wanted[name] = true
			}
		}
	}
	m.Resources = append([]corev1.ResourceName{corev1.ResourcePods}, slices.Sorted(maps.Keys(wanted))...)
	shapes := map[string]int{}
	for _, r := range m.Revisions {
		r.Request = m.vector(r.requested)
		key := fmt.Sprint(r.Request)
		r.Shape = cmp.Or(shapes[key], len(shapes)+1)
		shapes[key] = r.Shape
	}
	for _, claim := range m.Claims {
		if r := slices.Index(m.Resources, claim.limit); r > 0 {
			claim.Resource, m.shared[r] = r, true
		}
	}
	for n, node := range m.Inventory.Nodes {
		allocatable := make([]int64, len(m.Resources))
		for r, name := range m.Resources {
			if allocatable[r] = node.Allocatable[name]; m.attachable[name] != nil {
				allocatable[r] = m.attachable[name][n]
			}
		}
		m.Allocatable, m.Free = append(m.Allocatable, allocatable), append(m.Free, slices.Clone(allocatable))
	}
	for _, pod := range m.Inventory.Pods {
		if m.Stays(pod) {
			request := m.vector(pod.Requested)
			for _, n := range pod.Nodes {
				for r, amount := range request {
					m.Free[n][r] = max(m.Free[n][r]-amount, -inventory.Most)
				}
			}
		}
	}
}

func (m *Model) vector(amounts inventory.Amounts) []int64 {
	vector := make([]int64, len(m.Resources))
	for r, name := range m.Resources {
		vector[r] = amounts[name]
	}
	vector[0] = 1
	return vector
}

// Covers is the scheduler's test of room: what a pod does not request may be overcommitted.
func Covers(free, request []int64) bool {
	for r, amount := range request {
		if amount > 0 && amount > free[r] {
			return false
		}
	}
	return true
}

// AddTimes adds a multiple of a vector to a sum, without overflow.
func AddTimes(sum, vector []int64, times int) {
	for i, amount := range vector {
		sum[i] = inventory.Add(sum[i], inventory.Times(amount, times))
	}
}

// NodeName returns the name of a node.
func (m *Model) NodeName(n int32) string { return m.Inventory.Nodes[n].Name }

// NodeNames returns the names of some nodes.
func (m *Model) NodeNames(nodes []int32) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = m.NodeName(n)
	}
	return names
}
