package v1alpha1

import (
	"fmt"
	"strconv"
	"strings"
)

// Forecast says how a scenario went when the default scheduler's scores chose the
// nodes, and chance the order of the controllers' steps. It never changes a verdict.
type Forecast struct {
	// Runs is how many orders were played.
	Runs int `json:"runs"`
	// Finished is how many of them finished.
	Finished int `json:"finished"`
	// SticksMost is where most of the others stopped.
	SticksMost *StickingPoint `json:"sticksMost,omitempty"`
	// Accepted is true if the scenario passes because it sticks no more often than the risk that was allowed.
	Accepted bool `json:"accepted,omitempty"`
}

// StickingPoint is a workload that was left waiting.
type StickingPoint struct {
	// Workload is Kind/namespace/name.
	Workload string `json:"workload"`
	// Runs is how many orders left it waiting.
	Runs int `json:"runs"`
	// Reason is why it waited in one of them.
	Reason string `json:"reason"`
}

// Remedy is a change with which the scenario was proved to fit.
type Remedy struct {
	// Summary says what to change.
	Summary string `json:"summary"`
	// Patches are the changes to the manifests or, for a render, to the Qualification.
	Patches []Patch `json:"patches"`
	// AddNodes are the nodes to add to the cluster.
	AddNodes []AddedNodes `json:"addNodes"`
}

// Patch is a change to one object.
type Patch struct {
	// Resource is the object.
	Resource ResourceRef `json:"resource"`
	// Merge is a JSON merge patch (RFC 7386), so a list in it replaces the object's whole list.
	Merge map[string]any `json:"merge"`
}

// AddedNodes are new nodes with the size, labels and taints of an existing one, and only its DaemonSets' pods.
type AddedNodes struct {
	// Like is the existing node's name.
	Like string `json:"like"`
	// Count is how many to add.
	Count int `json:"count"`
}

// ParseRisk returns the percentage that text such as 1% or 0.5% stands for.
func ParseRisk(text string) (percent float64, err error) {
	number, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err = strconv.ParseFloat(strings.TrimSpace(number), 64)
	// A bare 0.1 could be a tenth, or a thousandth.
	if valid := err == nil && percent >= 0 && percent <= 100; !valid || !marked && percent != 0 {
		return 0, fmt.Errorf("%q is not a risk: write a percentage from 0%% to 100%%, such as 1%%", text)
	}
	return percent, nil
}
