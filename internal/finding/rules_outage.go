package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules of a drain, and of the loss of a zone.
var (
	DrainBlocked = define(AreaProve, v1alpha1.SeverityError, "drain-blocked",
		"A PodDisruptionBudget keeps a node from being emptied.",
		"let the budget allow one more pod to be down, or make room for the pod that it waits for")
	DrainBlockedElsewhere = define(AreaProve, v1alpha1.SeverityInfo, "drain-blocked-elsewhere",
		"A PodDisruptionBudget holds a node on which the workloads that are judged have no pod.",
		"tell the budget's owner")
	WorkloadDown = define(AreaProve, v1alpha1.SeverityError, "workload-down",
		"A drain, or the loss of a zone, leaves a workload with no replica and no place for one.",
		"run a replica elsewhere, or make room for one")
	WorkloadShort = define(AreaProve, v1alpha1.SeverityWarning, "workload-short",
		"A workload keeps a replica in a drain, but has no place for another until the node is back.",
		"add a node that it can use before the drain, or bring each node back before the next is drained")
	BarePod = define(AreaProve, v1alpha1.SeverityWarning, "bare-pod",
		"A running pod has no controller, so it is gone for good with its node.",
		"run it from a Deployment or a Job, or delete it")
	PodReturns = define(AreaProve, v1alpha1.SeverityWarning, "pod-returns",
		"A workload tolerates the cordon, or names its node, so its pod may be back on a node when that goes down.",
		"tolerate only the taints that it needs, each by its key, and set no nodeName")
	OneZone = define(AreaProve, v1alpha1.SeverityWarning, "replicas-in-one-zone",
		"All the replicas of a workload are in one zone.",
		"add a topologySpreadConstraint with topologyKey: topology.kubernetes.io/zone")
	EmptyDirLost = define(AreaProve, v1alpha1.SeverityInfo, "empty-dir-lost",
		"A drain deletes the data in the emptyDir volumes of the pods that it evicts.",
		"keep in a PersistentVolumeClaim what must outlive a pod")
	ZoneRoom = define(AreaProve, v1alpha1.SeverityInfo, "zone-room",
		"This is how much room the loss of a zone needs, and how much the other zones have.",
		"keep that much free in the other zones, or let their pools grow")
	ZoneNotAsked = define(AreaProve, v1alpha1.SeverityInfo, "zone-not-asked",
		"The cluster does not span several zones, so the loss of one is not asked.",
		"to ask it all the same, add --scenario zone")
)
