package note

// Doubts about a drain or the loss of a zone, in which every team's pods move.
var (
	ConstraintsUnseen = define(MayDiffer, "constraints-unseen",
		"the Inventory is from an earlier release, and does not show where a running pod may go", "write the Inventory again")
	PodsUnseen = define(MayDiffer, "pods-unseen", "the inventory has no pods, so it does not show what runs on the nodes",
		"export the cluster with `krm-harness export --for prove`")
	PodUnmodelled      = define(MayFail, "pod-unmodelled", "its pods have {feature}, which is not modelled", confirm)
	ReplacementRefused = define(MayFail, "replacement-refused",
		"the server may refuse the pod that replaces one of its own: {problem}", "{remedy}")
	ServesWebhook = define(MayFail, "serves-webhook", "it serves the webhook {name}, which must answer before its next pod can be made",
		"exempt its namespace from the webhook, or run a second replica elsewhere")
	BudgetManaged = define(MayDiffer, "budget-managed",
		"{owner} owns the budget, and its operator may move the pod or loosen the budget once the node is cordoned",
		"see what the operator's manual says of drains, and leave the budget to it")
	ReplacementGrows = define(MayFail, "replacement-grows",
		"by its template or a LimitRange its next pod requests {amount} of {resource}, and only the running one's {counted} was counted",
		"see that a node has that much free, or restart it and export the cluster again")
	PodPending = define(MayDiffer, "pod-pending",
		"one of its pods is pending although a node has room for it", wait)
	PodReturns = define(MayDiffer, "pod-returns",
		"its pod tolerates the cordon or names its node, and may have nowhere to go but back to the drained node",
		"let it run on another node, and do not tolerate the cordon")
	NodeSilent = define(MayFail, "node-silent", "it is not Ready, so the pods that are evicted from it may never finish terminating",
		"repair the node, or delete it instead of draining it")
	MayBePreempted = define(MayDiffer, "may-be-preempted",
		"{workload} may find no room, and would then preempt pods of lower priority, which is not modelled",
		"make room, or use a PriorityClass with preemptionPolicy: Never")
	QuotaSpent = define(MayFail, "quota-spent",
		"ResourceQuota {name} may refuse the pod that replaces an evicted one: its {resource} is over the limit, or the pod does not set it",
		"raise {resource} in ResourceQuota {name}, or set it in the pod")
	ScaleUnknown = define(MayFail, "scale-unknown",
		"the budget works only if {controller} has a scale subresource, and the export lacks the budget's status, which would show that",
		"export the budget with its status, or give it a whole number as minAvailable")
	BudgetStale = define(MayDiffer, "budget-stale",
		"PodDisruptionBudget {name} shares a pod with another, so its count lags: its status allows no eviction, although enough pods are Ready",
		"let only one PodDisruptionBudget select each pod")
	OrdinalsUnseen = define(MayFail, "ordinals-unseen",
		"its controller makes no pod while an earlier one is not Ready, and its pods have no label that says which is earlier",
		"make all its pods Ready, and export the cluster again")
	ScaledDown = define(MayFail, "scaled-down", "the manifests lower its replicas, and which pods are left is not known",
		"apply the manifests, and export the cluster again")
	OrdersUntried = define(MayDiffer, "orders-untried",
		"its pods compete with others for the room that is left: every order that was tried works, and there are too many to try all",
		"add a node, or lower some requests")
	NoZones     = define(MayDiffer, "no-zones", "no node has the label topology.kubernetes.io/zone", "label the nodes with their zones")
	PoolIgnores = define(MayDiffer, "pool-ignores",
		"its pod fits only on nodes that are added for other pods: the cluster autoscaler adds none for a priority below -10, and does "+
			"not choose the zone in a node group that has several", "give it a priority of -10 or more, and use a node group for each zone")
	PoolMayServe = define(MayDiffer, "pool-may-serve",
		"no node can take its pod now, and the autoscaler may add one to {pool}, whose size, zone or labels the inventory does not show",
		"let the pool make one such node, and export the cluster again")
)
