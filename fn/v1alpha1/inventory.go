package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// Inventory is a cluster reduced to what placement needs. The inventory command
// writes it, and every later release reads it.
//
// Labels and resources are written as one string, KEY=VALUE,KEY=VALUE, because
// a YAML parser takes several times the time and memory to read them as mappings.
type Inventory struct {
	TypeMeta `json:",inline"`
	// Metadata names the object and marks it as local config.
	Metadata ObjectMeta `json:"metadata"`
	// Spec is the cluster.
	Spec InventorySpec `json:"spec"`
}

// InventorySpec is the content of an Inventory. Every list is sorted.
type InventorySpec struct {
	// Selector, when set, says that nodes which do not match it were left out.
	Selector string `json:"selector,omitempty"`
	// ServerVersion is the minor release of the API server, such as 1.34.
	ServerVersion string `json:"serverVersion,omitempty"`
	// KubeletVersion is that of the newest kubelet.
	KubeletVersion string `json:"kubeletVersion,omitempty"`
	// Exported names the kinds of which an object that is not here does not exist.
	// PodConstraints among them says that the pods have their constraints.
	Exported []string `json:"exported,omitempty"`
	// Failed names the kinds whose export failed.
	Failed []string `json:"failed,omitempty"`
	// Kinds are the custom kinds that the server serves.
	Kinds []ServedKind `json:"kinds,omitempty"`
	// Nodes are the nodes.
	Nodes []InventoryNode `json:"nodes,omitempty"`
	// Pods are the unfinished pods, with those that differ only in name and node as one entry.
	Pods []InventoryPods `json:"pods,omitempty"`
	// FinishedPods counts the pods of each namespace that have succeeded or failed, as count/pods does.
	FinishedPods map[string]int `json:"finishedPods,omitempty"`
	// Namespaces are the namespaces.
	Namespaces []InventoryLabels `json:"namespaces,omitempty"`
	// NamespaceMarks has, in place of labels, those annotations of a namespace that ask for a sidecar or refuse one.
	NamespaceMarks []InventoryLabels `json:"namespaceMarks,omitempty"`
	// DeletingNamespaces names the namespaces that are terminating.
	DeletingNamespaces []string `json:"deletingNamespaces,omitempty"`
	// PriorityClasses are the priority classes.
	PriorityClasses []InventoryPriorityClass `json:"priorityClasses,omitempty"`
	// RuntimeClasses are the runtime classes.
	RuntimeClasses []InventoryRuntimeClass `json:"runtimeClasses,omitempty"`
	// ServiceAccounts are the service accounts, each as NAMESPACE/NAME.
	ServiceAccounts []string `json:"serviceAccounts,omitempty"`
	// LimitRanges are the limit ranges.
	LimitRanges []InventoryLimitRange `json:"limitRanges,omitempty"`
	// Quotas are the resource quotas.
	Quotas []InventoryQuota `json:"quotas,omitempty"`
	// DisruptionBudgets are the pod disruption budgets.
	DisruptionBudgets []InventoryBudget `json:"disruptionBudgets,omitempty"`
	// Storage is what decides where a volume can be made and used.
	Storage *InventoryStorage `json:"storage,omitempty"`
	// Running are the workloads in the cluster, for an upgrade.
	Running []InventoryWorkload `json:"running,omitempty"`
	// Autoscalers are the HorizontalPodAutoscalers.
	Autoscalers []InventoryAutoscaler `json:"autoscalers,omitempty"`
	// VerticalAutoscalers are the VerticalPodAutoscalers that change pods.
	VerticalAutoscalers []InventoryVerticalAutoscaler `json:"verticalAutoscalers,omitempty"`
	// Services are the Services.
	Services []InventoryService `json:"services,omitempty"`
	// Admitters are the webhooks and admission policies that are asked about a new pod.
	Admitters []InventoryAdmitter `json:"admitters,omitempty"`
	// Pools are the groups of nodes that an autoscaler can add to.
	Pools []InventoryPool `json:"pools,omitempty"`
	// Whole must be true. It is the last line, also with sorted keys, so a file that was cut short lacks it.
	Whole bool `json:"whole,omitempty"`
}

// InventoryLabels is a cluster-scoped object's name and labels.
type InventoryLabels struct {
	// Name is the object's name.
	Name string `json:"name"`
	// Labels are its labels, as KEY=VALUE,KEY=VALUE.
	Labels string `json:"labels,omitempty"`
}

// InventoryNode is one node.
type InventoryNode struct {
	InventoryLabels `json:",inline"`
	// Allocatable is what pods may request, as NAME=QUANTITY,NAME=QUANTITY.
	Allocatable string `json:"allocatable,omitempty"`
	// Taints are the node's taints, without their times.
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Conditions names what is wrong with the node: Deleting, Cordoned, NotReady,
	// MemoryPressure, DiskPressure, PIDPressure or NetworkUnavailable.
	Conditions []string `json:"conditions,omitempty"`
}

// InventoryPods is a group of pods that differ only in name and node.
type InventoryPods struct {
	InventoryPod `json:",inline"`
	// Nodes names each pod's node, with spaces between. NAME*3 stands for three pods.
	Nodes string `json:"nodes,omitempty"`
	// Elsewhere counts the pods that are on no node, or on one that was not exported.
	Elsewhere int `json:"elsewhere,omitempty"`
	// Omitted marks an entry that stands for pods on nodes that the selector left
	// out. It has only their namespace, run label and anti-affinity beyond a node.
	Omitted bool `json:"omitted,omitempty"`
}

// InventoryPod is what placement needs to know about somebody else's pod.
type InventoryPod struct {
	// Namespace is the pod's namespace.
	Namespace string `json:"namespace"`
	// Owner is the pod's controller, as KIND/NAME. For a static pod it is Node.
	Owner string `json:"owner,omitempty"`
	// Name is set only for a pod that has no controller.
	Name string `json:"name,omitempty"`
	// Labels are the pod's labels, as KEY=VALUE,KEY=VALUE.
	Labels string `json:"labels,omitempty"`
	// Requests are the effective requests of the whole pod, as NAME=QUANTITY,NAME=QUANTITY.
	Requests string `json:"requests,omitempty"`
	// SummedRequests are its requests from Kubernetes 1.37 on, where a resize makes them differ.
	SummedRequests string `json:"summedRequests,omitempty"`
	// Limits are its effective limits, which quotas count.
	Limits string `json:"limits,omitempty"`
	// PriorityClassName is its priority class, by which quotas may be scoped.
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// Priority is its priority.
	Priority int32 `json:"priority,omitempty"`
	// ServiceAccount is its account, if that is not default.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// RuntimeClass is its runtime class.
	RuntimeClass string `json:"runtimeClass,omitempty"`
	// Violates is the loosest Pod Security level that it is known to violate: baseline or restricted.
	Violates string `json:"violates,omitempty"`
	// Claims names the PersistentVolumeClaims that it mounts, ephemeral ones too, with spaces between.
	Claims string `json:"claims,omitempty"`
	// Ephemeral names those of the claims that are deleted with it.
	Ephemeral string `json:"ephemeral,omitempty"`
	// EmptyDir is set if it has an emptyDir volume.
	EmptyDir bool `json:"emptyDir,omitempty"`
	// Disk is set if it mounts a disk with no claim.
	Disk bool `json:"disk,omitempty"`
	// Containers are its init and ordinary containers, if it has more than one.
	Containers []InventoryContainer `json:"containers,omitempty"`
	// Constraints bound where a pod like it can go. A DaemonSet's pod and a static one have none.
	Constraints *InventoryConstraints `json:"constraints,omitempty"`
	// Scopes names the quota scopes that it is in, of BestEffort, Terminating and CrossNamespacePodAffinity.
	Scopes []corev1.ResourceQuotaScope `json:"scopes,omitempty"`
	// HostPorts are the ports that it holds on its node.
	HostPorts []InventoryPort `json:"hostPorts,omitempty"`
	// AntiAffinity holds its required pod anti-affinity terms.
	AntiAffinity []corev1.PodAffinityTerm `json:"antiAffinity,omitempty"`
	// NotReady is set for a pod that is on a node, and not Ready.
	NotReady bool `json:"notReady,omitempty"`
	// Starting is set beside NotReady while its phase is Pending.
	Starting bool `json:"starting,omitempty"`
	// Deleting is set for a pod that is terminating.
	Deleting bool `json:"deleting,omitempty"`
}

// InventoryConstraints are the demands of a running pod that the scheduler must meet.
type InventoryConstraints struct {
	// NodeSelector is its node selector.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// NodeAffinity is its required node affinity.
	NodeAffinity *corev1.NodeSelector `json:"nodeAffinity,omitempty"`
	// Affinity holds its required pod affinity terms.
	Affinity []corev1.PodAffinityTerm `json:"affinity,omitempty"`
	// Tolerations are its tolerations, without the two that the server gives every pod.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// Spreads are its hard topology spread constraints.
	Spreads []corev1.TopologySpreadConstraint `json:"spreads,omitempty"`
	// Scheduler is its scheduler, if that is not the default one.
	Scheduler string `json:"scheduler,omitempty"`
	// NeverPreempts is set if its preemption policy is Never.
	NeverPreempts bool `json:"neverPreempts,omitempty"`
	// Unmodelled is "resource claims" or "scheduling gates" if it has those.
	Unmodelled string `json:"unmodelled,omitempty"`
}

// InventoryPort is a host port.
type InventoryPort struct {
	// Port is the port's number.
	Port int32 `json:"port"`
	// Protocol is TCP, UDP or SCTP.
	Protocol corev1.Protocol `json:"protocol"`
	// IP is the pod's hostIP setting. It is empty for a port that is held on every interface.
	IP string `json:"ip,omitempty"`
}

// InventoryPriorityClass is one PriorityClass.
type InventoryPriorityClass struct {
	InventoryLabels `json:",inline"`
	// Value is the priority.
	Value int32 `json:"value,omitempty"`
	// GlobalDefault is set for the class of pods that name none.
	GlobalDefault bool `json:"globalDefault,omitempty"`
	// PreemptionPolicy is the policy that the class gives its pods.
	PreemptionPolicy corev1.PreemptionPolicy `json:"preemptionPolicy,omitempty"`
}

// InventoryRuntimeClass is one RuntimeClass.
type InventoryRuntimeClass struct {
	// Name is the class's name.
	Name string `json:"name"`
	// Overhead is what it adds to a pod's requests.
	Overhead *nodev1.Overhead `json:"overhead,omitempty"`
	// Scheduling is what it adds to a pod's node selector and tolerations.
	Scheduling *nodev1.Scheduling `json:"scheduling,omitempty"`
}

// InventoryName identifies a namespaced object.
type InventoryName struct {
	// Namespace is the object's namespace.
	Namespace string `json:"namespace"`
	// Name is its name.
	Name string `json:"name"`
}

// InventoryLimitRange is one LimitRange.
type InventoryLimitRange struct {
	InventoryName `json:",inline"`
	// Limits is its spec.limits.
	Limits []corev1.LimitRangeItem `json:"limits,omitempty"`
}

// InventoryQuota is one ResourceQuota.
type InventoryQuota struct {
	InventoryName `json:",inline"`
	// Spec is its spec.
	Spec corev1.ResourceQuotaSpec `json:"spec"`
	// Used is its status.used.
	Used corev1.ResourceList `json:"used,omitempty"`
}

// InventoryBudget is one PodDisruptionBudget.
type InventoryBudget struct {
	InventoryName `json:",inline"`
	// Spec is its spec.
	Spec policyv1.PodDisruptionBudgetSpec `json:"spec"`
	// Expected is its status.expectedPods.
	Expected int32 `json:"expected,omitempty"`
	// Owner is the object of an operator that owns it, as KIND/NAME.
	Owner string `json:"owner,omitempty"`
	// SyncFailed is set if its controller cannot count its pods, and so allows no disruption.
	SyncFailed bool `json:"syncFailed,omitempty"`
	// AllowsNone is set if its controller has written a status that allows no disruption.
	AllowsNone bool `json:"allowsNone,omitempty"`
}
