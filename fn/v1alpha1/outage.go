package v1alpha1

// ClusterMap is the cluster as the scenarios drain and zone see it.
type ClusterMap struct {
	// Zones has the zones by name. The nodes that have no zone are in one whose name is empty.
	Zones []Zone `json:"zones"`
}

// Zone is the nodes that share a value of topology.kubernetes.io/zone.
type Zone struct {
	// Name is that value.
	Name string `json:"name"`
	// Verdict says whether every workload outlives the zone. It is empty if that was not asked.
	Verdict Fit `json:"verdict,omitempty"`
	// Down names the workloads that its loss leaves, or may leave, with no replica.
	Down []string `json:"down,omitempty"`
	// Room has an entry for each resource that its pods request.
	Room []ZoneRoom `json:"room,omitempty"`
	// Nodes are its nodes, by name.
	Nodes []ZoneNode `json:"nodes"`
}

// ZoneRoom is what the loss of a zone needs of one resource. CPU is in thousandths of a core, and everything else in bytes or units.
type ZoneRoom struct {
	// Name is the resource's name.
	Name string `json:"name"`
	// Needs is what the pods that would be replaced request.
	Needs int64 `json:"needs"`
	// Free is what is left on the nodes outside the zone that any of those pods may use.
	Free int64 `json:"free"`
	// Unplaced is what those pods request that found no place in one order.
	Unplaced int64 `json:"unplaced"`
}

// ZoneNode is one node, and what its drain does.
type ZoneNode struct {
	// Name is the node's name.
	Name string `json:"name"`
	// Verdict says whether it can be emptied. It is empty if that was not asked.
	Verdict Fit `json:"verdict,omitempty"`
	// Pods counts the pods that a drain evicts.
	Pods int `json:"pods"`
	// EmptyDirPods counts those of them whose emptyDir data is lost.
	EmptyDirPods int `json:"emptyDirPods,omitempty"`
	// HeldBy names the budgets that keep it, or may keep it, from being emptied, as PodDisruptionBudget/namespace/name.
	HeldBy []string `json:"heldBy,omitempty"`
	// Down names the workloads that its drain leaves, or may leave, with no replica.
	Down []string `json:"down,omitempty"`
}
