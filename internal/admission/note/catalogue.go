package note

const (
	confirm       = "try it on a test cluster"
	wait          = "wait until that is over, and export the cluster again"
	exportStorage = "export the cluster with `krm-harness export --for prove`, or add the output of " +
		"`kubectl get storageclasses,csidrivers,csinodes,pv,pvc --all-namespaces -o json` to the inventory"
)

// Doubts about what the API server does with an object.
var (
	Invalid = define(MayFail, "invalid",
		"Kubernetes would not accept {what} as written: {problem}", "correct that field")
	NewerFeature = define(MayFail, "newer-feature", "in Kubernetes {version} {feature}, which is not modelled", confirm)
	Injection    = define(MayFail, "injection",
		"{cause}; with that sidecar the verdict would be {verdict}",
		"prove with --live, which asks the server for the pod, or export the pods once they run")
	HookGone = define(MayFail, "hook-gone",
		"{object} is a hook that is deleted once it succeeds, so it may be gone when these pods need it",
		"remove its hook-delete-policy, or make it an ordinary object")
	InputAbsent = define(MayFail, "input-absent",
		"its pods need {object}, which is in neither the manifests nor the cluster, so they start only if something else creates it",
		"correct the name, add it to the manifests, or create it first")
	InputRemoved = define(MayFail, "input-removed",
		"it needs {object}, which the change takes away, so it fails once that is pruned",
		"put {object} back, or take out what needs it")
	NamespacePruned = define(MayFail, "namespace-pruned",
		"the change removes Namespace {name}, and to prune that deletes {workload}, which the manifests never had",
		"put the Namespace back, or move or delete {workload} first")
	NamespaceMissing = define(MayFail, "namespace-missing",
		"namespace {name} is in neither the inventory nor the manifests, so its host cannot apply it",
		"add the Namespace to the manifests, or set CreateNamespace=true or install.createNamespace")
	RootForbidden = define(MayFail, "root-forbidden", "container {name} has runAsNonRoot and runAsUser: 0, so a kubelet does not start it",
		"give that container another user, or runAsNonRoot: false")
	TinyMemory = define(MayFail, "tiny-memory", "container {name} has a memory limit of {limit}, in which no container starts",
		"write the unit as Mi: m is a thousandth of a byte")
	ProbePort = define(MayFail, "probe-port", "a probe of container {name} names the port {port}, which it lacks, so it never becomes Ready",
		"give one of that container's ports the name {port}, or probe a number")
	UnsafeSysctl = define(MayFail, "unsafe-sysctl",
		"it sets the sysctl {name}, for which a kubelet rejects it unless it is told to allow that",
		"see that the nodes' allowedUnsafeSysctls have {name}")
	HookLater = define(MayFail, "hook-later",
		"it needs {object}, which a later hook makes, so Argo CD and `helm --wait` wait for ever",
		"make that a pre-install hook, or an ordinary object")
	LimitRangesDiffer = define(MayDiffer, "limit-ranges-differ",
		"several LimitRanges give it different defaults, and which one wins is not defined", "keep the defaults in one LimitRange")
	NamespaceDeleting = define(MayDiffer, "namespace-deleting",
		"namespace {name} is being deleted, and admits nothing until it is gone", wait)
	ClassUnknown = define(MayFail, "class-unknown", "{kind} {name} is in neither the manifests nor the inventory",
		"add the output of `kubectl get {resource} -o json` to the inventory")
	PriorityDiffers = define(MayFail, "priority-differs",
		"its priority or preemptionPolicy is not that of its PriorityClass, unless the cluster has a default class that agrees",
		"remove priority and preemptionPolicy from the pod, and set them in a PriorityClass")
	AccountsFailed = define(MayFail, "accounts-failed",
		"the export of ServiceAccounts failed, and its pods are refused if ServiceAccount {name} does not exist",
		"add ServiceAccount {name} to the manifests")
	AccountNotMade = define(MayFail, "account-not-made",
		"the manifests make namespace {namespace} but not its ServiceAccount {name}, without which the pods are refused",
		"add the ServiceAccount to the manifests")
	ExportFailed = define(MayFail, "export-failed",
		"the export of {kind} failed, and what it lacks could change the verdict", "export the cluster again, with permission to list {kind}")
	KindUnserved = define(MayFail, "kind-unserved",
		"the server may refuse it: neither the inventory nor the manifests have a CustomResourceDefinition of {kind}",
		"add that CustomResourceDefinition to the manifests, or install it and export the cluster again")
	ValueHeld = define(MayFail, "value-held",
		"its {field} {value} belongs to Service {name}, so the server refuses it unless the manifests have freed that by then",
		"change Service {name} first, in an apply of its own")
	NodePortRange = define(MayFail, "node-port-range",
		"its nodePort {port} is outside 30000-32767, so the server refuses it unless it was given a wider range",
		"remove nodePort: {port}, or use one from 30000 to 32767")
	QuotaShort = define(MayFail, "quota-short",
		"the manifests need {amount} of {resource}, and ResourceQuota {name} allows {limit} with {used} in use",
		"raise {resource} in ResourceQuota {name} to {total}")
	QuotaOfObjects = define(MayFail, "quota-of-objects",
		"the manifests have {amount} of {resource}, and ResourceQuota {name} allows {limit}, so not all are created",
		"raise {resource} in ResourceQuota {name} to at least {total}")
	QuotaOfFinished = define(MayFail, "quota-of-finished",
		"its finished pods count against count/pods of ResourceQuota {name}, which is not modelled",
		"raise count/pods in ResourceQuota {name}, or replace it with pods, which leaves out finished ones")
	PodNotRetried = define(MayFail, "pod-not-retried",
		"a ResourceQuota may refuse it while a Job's pods or old ones still use the quota, and nothing retries a bare Pod",
		"run it as a Job or a Deployment, or raise the quota")
)

// Doubts about controllers and operators.
var (
	Controller = define(MayFail, "controller",
		"{behaviour}, which is not modelled", "leave room for that, and try it on a test cluster")
	Resized = define(MayFail, "resized",
		"VerticalPodAutoscaler {name} in the cluster sets the requests of each new pod, so one may need more room than was counted",
		"leave room for its maxAllowed, or give it updatePolicy.updateMode: \"Off\"")
	JobManager = define(MayDiffer, "job-manager",
		"it is managed by {manager}, which is not modelled", "remove spec.managedBy, or try it on a test cluster")
	OperatorPods = define(MayFail, "operator-pods",
		"its operator may make pods, which cannot be counted here", "leave room for them, and try it on a test cluster")
	OperatorAdds = define(MayFail, "operator-adds",
		"its operator may make more pods than it declares, or add to them, which cannot be counted here",
		"leave room for them, and try it on a test cluster")
	OperatorLabels = define(MayDiffer, "operator-labels",
		"its pod affinity may select an operator's pods, whose labels are not known",
		"make the pod affinity preferred, or try it on a test cluster")
	OperatorClaims = define(MayDiffer, "operator-claims",
		"its operator may have made its claims already, and they cannot be told from new ones", confirm)
	StrayAutoscaler = define(MayFail, "stray-autoscaler",
		"it scales {kind}/{name}, which is in the cluster and not among the manifests", "add {kind}/{name} to the manifests")
	Retired = define(MayEase, "retired", "a Rollout scales it down, which is not modelled", "give it replicas: 0")
)

// Doubts about the scheduler and the kubelet.
var (
	Preemption = define(MayDiffer, "preemption",
		"one of its pods may have to wait, and would then preempt a pod of lower priority, which is not modelled",
		"make room, or use a PriorityClass with preemptionPolicy: Never")
	Preempted = define(MayDiffer, "preempted", "a pod of {workload} may have to wait, and could then preempt one of its pods",
		"make room, or give both the same priority")
	Unreadable  = define(MayDiffer, "unreadable", "it is invalid, so its pods are left out", "correct it")
	PassingPods = define(MayDiffer, "passing-pods",
		"the verdict is {verdict} while some of the cluster's pods stay, and {other} once they have gone: they belong to Jobs, or are "+
			"bare Pods that look like the manifests' own", "export the pods again once those have gone")
	NodesLeftOut = define(MayDiffer, "nodes-left-out",
		"the inventory leaves out the nodes that do not match {selector}, and {consequence}",
		"write the inventory without --selector, or keep the pods to its nodes")
	ResourceClaims = define(MayFail, "resource-claims", "it has resource claims, which are not modelled",
		"confirm that the devices are free")
	SchedulingGates = define(MayFail, "scheduling-gates",
		"it has scheduling gates, so its pods wait until a controller removes them, which is not modelled", confirm)
	SchedulingGroup = define(MayFail, "scheduling-group",
		"it is in a scheduling group, which is not modelled", confirm)
	OtherScheduler = define(MayFail, "other-scheduler",
		"it names the scheduler {name}, which is not modelled", "remove schedulerName: {name}, or try it on a test cluster")
	TaintsLifted = define(MayDiffer, "taints-lifted",
		"only the taints of {node} keep it off that node, and its own scheduler, or the controller that removes its scheduling gates, "+
			"may ignore them", "add a toleration if it may run on {node}")
	DaemonSpread = define(MayFail, "daemon-spread", "a DaemonSet's hard topology spread is not modelled",
		"remove it: a DaemonSet has one pod on each node anyway")
	AffinityLeaves = define(MayDiffer, "affinity-leaves", "its pod affinity matches a pod that is terminating",
		"export the pods again once it has gone")
	NamespaceLabels = define(MayDiffer, "namespace-labels",
		"an affinity term selects namespaces by label, and the labels of namespace {name} are not known",
		"add the output of `kubectl get namespaces -o json` to the inventory")
	OrdinalLabel = define(MayDiffer, "ordinal-label",
		"an affinity or a topology spread selects pods by {label}, which differs for each pod and is not modelled",
		"select the pods by a label of their template")
	NodeNameFails = define(MayFail, "node-name-fails",
		"it has a nodeName, so its pod fails, and does not wait, if a Job's pod is in its way", "select the node with node affinity instead")
	WrongOS = define(MayFail, "wrong-os", "its os is {os}, and it may be scheduled on {node}, whose {other} kubelet rejects it",
		"add the nodeSelector kubernetes.io/os: {os}")
	Windows = define(MayFail, "windows",
		"it chooses no OS, and may be scheduled on {node}, which runs windows, where a Linux image cannot start",
		"add the nodeSelector kubernetes.io/os: linux")
	WrongPlatform = define(MayFail, "wrong-platform",
		"it may be scheduled on {node}, which is {platform}, and image {image} is only for {platforms}",
		"add a nodeSelector for kubernetes.io/arch or kubernetes.io/os")
	NodePressure = define(MayFail, "node-pressure",
		"it may be scheduled on {node}, whose kubelet rejects pods while it has {taint}", "relieve the node, or keep the pod off it")
	NodeNotReady = define(MayFail, "node-not-ready",
		"it may be scheduled on {node}, which is not Ready, so its pod may never become Ready",
		"repair or remove the node, or do not tolerate {taint}")
	TolerationEnds = define(MayFail, "toleration-ends",
		"it may be scheduled on {node}, and is evicted there when its toleration of {taint} runs out",
		"remove tolerationSeconds, or keep the pod off the node")
)

// Doubts about volumes.
var (
	DirectDisk = define(MayFail, "direct-disk", "it mounts a disk directly, and where a disk can attach is not modelled",
		"confirm that the disk is available on the feasible nodes")
	ClaimUnknown = define(MayFail, "claim-unknown",
		"its persistent volume claim {name} is in neither the manifests nor the inventory", exportStorage)
	ClaimInvalid = define(MayFail, "claim-invalid", "the server refuses its claim {name}: {problem}",
		"correct the claim's template")
	ClaimSize = define(MayFail, "claim-size", "LimitRange {range} refuses claim {name}, which {problem}",
		"request a size that the LimitRange allows")
	ClaimMode = define(MayFail, "claim-mode", "claim {name} is ReadWriteMany, and {provisioner} usually makes no such volume",
		"give the claim the StorageClass of a shared file system")
	ClaimDeleting = define(MayDiffer, "claim-deleting", "its claim {name} is being deleted", wait)
	ClaimShared   = define(MayFail, "claim-shared", "another pod uses its claim {name} too, which is not modelled", confirm)
	ClaimHeld     = define(MayFail, "claim-held", "a pod on a node that the inventory leaves out may hold claim {name}",
		"write the inventory without --selector")
	ClaimContended = define(MayDiffer, "claim-contended",
		"pods on several nodes use the ReadWriteOnce claim {name} already, so not all of them run",
		"delete the pods that wait for it, and export the cluster again")
	ClaimUnscheduled = define(MayFail, "claim-unscheduled",
		"it has a nodeName, so its pod skips the scheduler, and claim {name} is bound only when the scheduler picks a node",
		"select the node with node affinity instead")
	ClaimsUnnumbered = define(MayFail, "claims-unnumbered",
		"it has over 5,000 replicas, or its running pods do not show their ordinals, so it is not known which claim each pod has", confirm)
	NoStorageClass = define(MayFail, "no-storage-class",
		"it uses the persistent volume claim {name}, and the inventory has no StorageClass", exportStorage)
	NoVolume = define(MayFail, "no-volume",
		"its claim {name} needs a PersistentVolume that exists, and the inventory shows none for it", exportStorage)
	VolumeUnknown = define(MayFail, "volume-unknown", "the volume {volume} of its claim {name} is not in the inventory",
		exportStorage)
	VolumeInUse = define(MayDiffer, "volume-in-use",
		"the inventory does not show the volume of claim {name}, which a running pod uses", exportStorage)
	EphemeralVolume = define(MayFail, "ephemeral-volume",
		"its ephemeral volume {name} is bound to a volume that exists, or wherever the provisioner likes, which is not modelled",
		"use a StorageClass that provisions with volumeBindingMode: WaitForFirstConsumer")
	NoCapacity = define(MayFail, "no-capacity",
		"the scheduler uses the capacity that {provisioner} reports, and the inventory shows none",
		"add the output of `kubectl get csistoragecapacities --all-namespaces -o json` to the inventory")
	NoDriver = define(MayFail, "no-driver",
		"it may be scheduled on {node}, which does not run {driver}, the driver of its claim {name}",
		"run the driver there, or keep the pod off the node")
)

// Doubts about an upgrade or a drain of what is running.
var (
	ChangeRefused = define(MayFail, "change-refused", "{problem}",
		"keep it as it is, or delete the {kind} first, or give it another name")
	ChangeUnseen = define(MayFail, "change-unseen",
		"the export of {kind} failed, so a change to an immutable field cannot be seen",
		"export the cluster again, with permission to list {kind}")
	JobTemplateUnseen = define(MayFail, "job-template-unseen",
		"its spec.template cannot be changed, and the inventory does not show the one in the cluster", "delete the Job first")
	ServiceUnseen = define(MayFail, "service-unseen",
		"its spec.clusterIP is immutable, and the inventory has no Services to show whether it was {address} before",
		"add the output of `kubectl get services --all-namespaces -o json` to the inventory")
	PausedUnseen = define(MayFail, "paused-unseen",
		"it is paused in the cluster, and the inventory does not show whether its template has changed",
		"run `kubectl rollout resume`, or set spec.paused: false")
	RefusedIfChanged = define(MayFail, "refused-if-changed", "{refusal}", "{remedy}")
	UpdateUnfinished = define(MayDiffer, "update-unfinished",
		"its update is unfinished, so an evicted pod may be replaced from another template", "finish the update, and export the cluster again")
	UpdateWaiting = define(MayFail, "update-waiting",
		"its update to this template has begun, and may be waiting for pods that never become Ready",
		"finish the update, and export the cluster again")
	OldPodUnready = define(MayFail, "old-pod-unready",
		"an old pod is pending or not Ready, and its controller waits for that pod rather than replace it", "{remedy}")
	SurplusOrdinals = define(MayFail, "surplus-ordinals",
		"it removes the pods outside its ordinals only once all the others run, which is not modelled",
		"remove those pods in a step of their own")
	PartitionGap = define(MayDiffer, "partition-gap",
		"pods below its partition are missing, and are made from a template that the inventory does not show",
		"wait until those pods run, and export the cluster again")
	PodUnreachable = define(MayFail, "pod-unreachable",
		"its pod on {node} cannot finish terminating while that node is unreachable", "repair or remove the node, and export the cluster again")
	PendingRival = define(MayFail, "pending-rival",
		"a pending pod in namespace {name} may take the room that an old pod leaves on {node}", "make room for the pending pod, or remove it")
	PendingQuota = define(MayFail, "pending-quota",
		"its old pods that are pending hold {amount} of ResourceQuota {name}, which its new ones may need",
		"scale it down to the pods that run before the upgrade, or raise the quota")
	BudgetsFailed = define(MayFail, "budgets-failed",
		"the export of PodDisruptionBudgets failed, and one may forbid an eviction", "export the cluster again")
	BudgetUnscaled = define(MayFail, "budget-unscaled",
		"PodDisruptionBudget {name} selects {pods}, and may allow no eviction: a percentage or maxUnavailable works only for pods whose "+
			"controller has replicas", "give the budget a whole number as minAvailable, or narrow its selector")
	BudgetUnready = define(MayFail, "budget-unready",
		"some of its pods are not Ready, and PodDisruptionBudget {name} may allow no eviction until they are",
		"make the pods Ready, and export the cluster again")
	BudgetAtMinimum = define(MayFail, "budget-at-minimum",
		"its autoscaler may scale it down to {pods}, and PodDisruptionBudget {name} then allows no eviction",
		"raise the autoscaler's minimum, or give the budget maxUnavailable: 1")
)
