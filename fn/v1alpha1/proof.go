package v1alpha1

import (
	"iter"
	"slices"
)

// Fit is a scenario's verdict. Each is a promise about every order in which the
// controllers and the scheduler may take their steps.
type Fit string

// The verdicts of a scenario.
const (
	// Fits promises that every order, and every choice among feasible nodes, succeeds.
	Fits Fit = "fits"
	// DoesNotFit promises that none does.
	DoesNotFit Fit = "does-not-fit"
	// AtRisk says that some order fails, and comes with that order.
	AtRisk Fit = "at-risk"
	// FitUnknown says that a constraint is not modelled, or that the search ran out of steps.
	FitUnknown Fit = "unknown"
)

// Worse returns the worse of two verdicts. From the best on, they are fits, unknown, at-risk and does-not-fit. An empty one is none.
func (f Fit) Worse(other Fit) Fit {
	order := []Fit{Fits, FitUnknown, AtRisk, DoesNotFit}
	if slices.Index(order, other) > slices.Index(order, f) {
		return other
	}
	return f
}

// Proof is the part of a Report that a proof adds.
type Proof struct {
	// Scenarios holds the verdicts.
	Scenarios Scenarios `json:"scenarios"`
	// FeasibleNodes lists, for each workload as Kind/namespace/name, the nodes that
	// could take one of its pods before any of the run's pods is placed.
	FeasibleNodes map[string][]string `json:"feasibleNodes"`
	// Assumptions says what the inventory did not show, and what was taken in its place.
	Assumptions []string `json:"assumptions"`
	// Routine are those of the assumptions that say only that nothing applies.
	Routine []string `json:"-"`
	// NodeUsage has the load of each node that the shown order uses.
	NodeUsage []NodeUsage `json:"nodeUsage"`
	// NodeLoss has an entry for each node of the install's placement.
	NodeLoss []NodeLoss `json:"nodeLoss"`
	// Cluster shows the zones, their nodes, and what holds each.
	Cluster *ClusterMap `json:"cluster,omitempty"`
}

// The names of the scenarios.
const (
	ScenarioInstall = "install"
	ScenarioRollout = "rollout"
	ScenarioUpgrade = "upgrade"
	ScenarioDrain   = "drain"
	ScenarioZone    = "zone"
)

// Scenarios are the questions that a proof answers. One that was not asked is empty or nil.
type Scenarios struct {
	// Install asks whether every pod of a fresh install is admitted and scheduled.
	Install Scenario `json:"install,omitzero"`
	// Rollout asks whether each update finishes when all workloads get a new template at once.
	Rollout Scenario `json:"rollout,omitzero"`
	// Upgrade asks whether the pods that are running become those of the manifests.
	Upgrade *Scenario `json:"upgrade,omitempty"`
	// Drain asks whether any one node can be drained, and every workload is whole again.
	Drain *Scenario `json:"drain,omitempty"`
	// Zone asks whether each workload keeps a replica, or gets one, when all the nodes of any one zone vanish.
	Zone *Scenario `json:"zone,omitempty"`
}

// All yields the name and the answer of each scenario that was asked, in the order of the fields.
func (s *Scenarios) All() iter.Seq2[string, *Scenario] {
	return func(yield func(string, *Scenario) bool) {
		names := []string{ScenarioInstall, ScenarioRollout, ScenarioUpgrade, ScenarioDrain, ScenarioZone}
		for i, scenario := range []*Scenario{&s.Install, &s.Rollout, s.Upgrade, s.Drain, s.Zone} {
			if scenario != nil && scenario.Verdict != "" && !yield(names[i], scenario) {
				return
			}
		}
	}
}

// Scenario is the answer to one question.
type Scenario struct {
	// Verdict is fits, does-not-fit, at-risk or unknown.
	Verdict Fit `json:"verdict"`
	// Workloads has the verdict of each workload, as Kind/namespace/name, and of any other object that keeps the scenario from fits.
	Workloads map[string]Fit `json:"workloads,omitempty"`
	// Nodes says, for a drain, whether each node can be emptied.
	Nodes map[string]Fit `json:"nodes,omitempty"`
	// Zones has the verdict of each zone's loss.
	Zones map[string]Fit `json:"zones,omitempty"`
	// Growth has the nodes that an autoscaler is taken to add.
	Growth []AddedNodes `json:"growth,omitempty"`
	// Competing names the workloads that are does-not-fit only together, since there is too little room for them all.
	Competing []string `json:"competing,omitempty"`
	// Doubts has the id of each thing that is not modelled and that leaves a workload unknown.
	Doubts []string `json:"doubts,omitempty"`
	// Placement is where the pods end in one order that succeeds. It is empty if none is known.
	Placement []PodPlacement `json:"placement"`
	// Reasons explains any verdict but fits.
	Reasons []string `json:"reasons"`
	// FailingOrder has, for at-risk, the steps of an order that gets stuck.
	FailingOrder []string `json:"failingOrder,omitempty"`
	// Forecast says, for at-risk and for a search that ran out of steps, how often the default scheduler finishes.
	Forecast *Forecast `json:"forecast,omitempty"`
	// Remedies are changes that are proved to give fits. The list is empty if some were sought and none was found.
	Remedies []Remedy `json:"remedies,omitzero"`
	// WorkloadRemedies has, where several workloads fail, the changes that are proved to make one of them fit whatever becomes of the others.
	WorkloadRemedies map[string][]Remedy `json:"workloadRemedies,omitempty"`
}

// PodPlacement is one pod on one node.
type PodPlacement struct {
	// Pod is a made-up name: the workload's, and a number.
	Pod string `json:"pod"`
	// Node is the node's name.
	Node string `json:"node"`
	// Workload is the pod's owner, as Kind/namespace/name.
	Workload string `json:"workload"`
}

// NodeUsage is the load of one node.
type NodeUsage struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Resources has an entry for each resource that the run's pods request.
	Resources []ResourceUsage `json:"resources"`
}

// ResourceUsage divides up one resource of a node. CPU is in thousandths of a
// core, and everything else in bytes or units.
type ResourceUsage struct {
	// Name is the resource's name.
	Name string `json:"name"`
	// Allocatable is what the node offers.
	Allocatable int64 `json:"allocatable"`
	// Taken is what other pods request.
	Taken int64 `json:"taken"`
	// Peak is the most that the run's pods request at once.
	Peak int64 `json:"peak"`
}

// NodeLoss says what becomes of the shown placement without one node.
type NodeLoss struct {
	// Node is the node's name.
	Node string `json:"node"`
	// Workloads has an entry for each workload with a pod on the node.
	Workloads []WorkloadLoss `json:"workloads"`
	// CanMove is true if the other nodes have a place for every pod that would be replaced.
	CanMove bool `json:"canMove"`
	// DrainAllowed is true if the PodDisruptionBudgets let the run's pods be evicted from the node.
	DrainAllowed bool `json:"drainAllowed"`
	// Reasons explains why pods cannot move, or why the node cannot be drained.
	Reasons []string `json:"reasons,omitempty"`
}

// WorkloadLoss is one workload's share of a NodeLoss.
type WorkloadLoss struct {
	// Workload is Kind/namespace/name.
	Workload string `json:"workload"`
	// Replicas counts its pods on all nodes.
	Replicas int `json:"replicas"`
	// Surviving counts those on other nodes.
	Surviving int `json:"surviving"`
}
