package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules of a drain, and of the loss of a zone.
var (
	DrainBlocked = define(AreaProve, v1alpha1.SeverityError, "drain-blocked",
		"A PodDisruptionBudget keeps a node from being emptied.",
		"let the budget allow one more pod to be down, or make room for the pod that it waits for")
	DrainBlockedElsewhere = define(AreaProve, v1alpha1.SeverityInfo, "drain-blocked-elsewhere",
		"A PodDisruptionBudget blocks the drain of a node on which none of the workloads in question runs.",
		"tell the budget's owner")
	WorkloadDown = define(AreaProve, v1alpha1.SeverityError, "workload-down",
		"A drain, or the loss of a zone, leaves a workload with no replica, and no node can take one.",
		"run a replica on another node or in another zone, or make room for one there")
	WorkloadShort = define(AreaProve, v1alpha1.SeverityWarning, "workload-short",
		"A drain leaves a workload running, but short of a replica until the node is back.",
		"add a node that it can use before the drain, or bring each node back before the next is drained")
	BarePod = define(AreaProve, v1alpha1.SeverityWarning, "bare-pod",
		"A running pod has no controller, so it is gone for good with its node.",
		"run it from a Deployment or a Job, or delete it")
	PodReturns = define(AreaProve, v1alpha1.SeverityWarning, "pod-returns",
		"A workload tolerates the cordon, or names its node, so its pod may return to a node that is about to go down.",
		"tolerate only the taints that it needs, each by its key, and set no nodeName")
	OneZone = define(AreaProve, v1alpha1.SeverityWarning, "replicas-in-one-zone",
		"All the replicas of a workload are in one zone.",
		"add a topologySpreadConstraint with topologyKey: topology.kubernetes.io/zone")
	EmptyDirLost = define(AreaProve, v1alpha1.SeverityInfo, "empty-dir-lost",
		"A drain deletes the data in the emptyDir volumes of the pods that it evicts.",
		"put data that must outlive a pod in a PersistentVolumeClaim")
	ZoneRoom = define(AreaProve, v1alpha1.SeverityInfo, "zone-room",
		"The note says how much a zone's pods request, and how much the other zones have free.",
		"keep that much free in the other zones, or let their node pools grow")
	ZoneNotAsked = define(AreaProve, v1alpha1.SeverityInfo, "zone-not-asked",
		"The cluster does not span several zones, so the loss of a zone is not simulated.",
		"nothing, or add --scenario zone to simulate it anyway")
)
