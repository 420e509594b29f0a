package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// InventoryWorkload is what an upgrade needs to know of a workload that is in the cluster.
type InventoryWorkload struct {
	// Kind is Deployment, ReplicaSet, StatefulSet, DaemonSet or Job.
	Kind          string `json:"kind"`
	InventoryName `json:",inline"`
	// Owner is a ReplicaSet's controller, as KIND/NAME.
	Owner string `json:"owner,omitempty"`
	// Replicas is its spec.replicas.
	Replicas int32 `json:"replicas,omitempty"`
	// Paused is its spec.paused.
	Paused bool `json:"paused,omitempty"`
	// Template is a digest of its pod template. It is empty if the export did not show the template whole.
	Template string `json:"template,omitempty"`
	// Containers names the init and ordinary containers of that template.
	Containers []string `json:"containers,omitempty"`
	// Requests are those of a pod of that template, as NAME=QUANTITY,NAME=QUANTITY.
	Requests string `json:"requests,omitempty"`
	// NodeName is the node that the template names.
	NodeName string `json:"nodeName,omitempty"`
	// Updating is set if some of its pods may have an earlier template.
	Updating bool `json:"updating,omitempty"`
	// Revision is then the label of the pods that have this one, as KEY=VALUE, if that is known.
	Revision string `json:"revision,omitempty"`
	// Immutable has the value or a digest of each field of its spec that cannot be changed.
	Immutable map[string]string `json:"immutable,omitempty"`
	// Applied names those of replicas and paused that the last apply is known to have written.
	Applied []string `json:"applied,omitempty"`
	// Kept has what the last apply is known not to have written.
	Kept *InventoryKept `json:"kept,omitempty"`
}

// InventoryKept has the fields of a workload that someone else set. An apply keeps them, unless its manifest sets them too.
type InventoryKept struct {
	// Strategy is Recreate or OnDelete.
	Strategy string `json:"strategy,omitempty"`
	// MaxSurge is that of its rolling update, if it is not the default.
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
	// MaxUnavailable is that of its rolling update, if it is not the default.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// Partition is that of its rolling update, if it is not 0.
	Partition *int32 `json:"partition,omitempty"`
	// NodeSelector has entries of its template's node selector.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Affinity has parts of its template's affinity.
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// Tolerations are its template's.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// TopologySpreadConstraints are its template's.
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
	// PriorityClassName is its template's.
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// Containers has the containers that were added, and the requests and limits that were added to the others.
	Containers []InventoryContainer `json:"containers,omitempty"`
}

// InventoryContainer is one container's size.
type InventoryContainer struct {
	// Name is the container's name.
	Name string `json:"name"`
	// Init is set for an init container.
	Init bool `json:"init,omitempty"`
	// Sidecar is set beside Init for one that goes on running.
	Sidecar bool `json:"sidecar,omitempty"`
	// Requests are its requests, as NAME=QUANTITY,NAME=QUANTITY.
	Requests string `json:"requests,omitempty"`
	// Limits are its limits.
	Limits string `json:"limits,omitempty"`
}

// InventoryVerticalAutoscaler is one VerticalPodAutoscaler.
type InventoryVerticalAutoscaler struct {
	InventoryName `json:",inline"`
	// TargetKind is the kind of the workload whose pods it changes.
	TargetKind string `json:"targetKind"`
	// Target is that workload's name.
	Target string `json:"target"`
}

// InventoryAutoscaler is one HorizontalPodAutoscaler.
type InventoryAutoscaler struct {
	InventoryName `json:",inline"`
	// TargetKind is the kind of the workload that it scales.
	TargetKind string `json:"targetKind"`
	// Target is that workload's name.
	Target string `json:"target"`
	// Min is the fewest replicas that it allows.
	Min int32 `json:"min"`
	// Max is the most.
	Max int32 `json:"max"`
}

// InventoryService has the fields of a Service that cannot be changed.
type InventoryService struct {
	InventoryName `json:",inline"`
	// Type is its type, by which the others may be dropped.
	Type corev1.ServiceType `json:"type,omitempty"`
	// ClusterIP is its address, or None.
	ClusterIP string `json:"clusterIP,omitempty"`
	// SecondIP is its address in its second family.
	SecondIP string `json:"secondIP,omitempty"`
	// IPFamily is the first of its families.
	IPFamily corev1.IPFamily `json:"ipFamily,omitempty"`
	// LoadBalancerClass is its load balancer's class.
	LoadBalancerClass string `json:"loadBalancerClass,omitempty"`
	// NodePorts are the ports that it holds on every node, sorted.
	NodePorts []int32 `json:"nodePorts,omitempty"`
}

// InventoryAdmitter is a webhook, or a bound admission policy, that is asked when a pod is created.
type InventoryAdmitter struct {
	// Kind is that of the webhook's configuration, or of the policy.
	Kind string `json:"kind"`
	// Name is the webhook's or the policy's, as the server's refusals give it.
	Name string `json:"name"`
	// Mutates is set if it may change the pod.
	Mutates bool `json:"mutates,omitempty"`
	// NamespaceSelector selects the namespaces that it is asked about. Without one, it is asked about all.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// ObjectSelector selects the pods in the same way.
	ObjectSelector *metav1.LabelSelector `json:"objectSelector,omitempty"`
	// ServedBy is set for a webhook that runs in the cluster, and without whose answer the pod is refused.
	ServedBy *InventoryBackend `json:"servedBy,omitempty"`
}

// InventoryBackend is the pods behind a Service.
type InventoryBackend struct {
	// Namespace is that of the Service.
	Namespace string `json:"namespace"`
	// Selector is its selector.
	Selector map[string]string `json:"selector"`
}

// InventoryPool is a group of nodes that an autoscaler can add to.
type InventoryPool struct {
	// Name is that of the NodePool, or the cloud's name of the node group.
	Name string `json:"name"`
	// Autoscaler is karpenter or cluster-autoscaler.
	Autoscaler string `json:"autoscaler"`
	// Labels are those that a NodePool gives its nodes, as KEY=VALUE,KEY=VALUE.
	Labels string `json:"labels,omitempty"`
	// Requirements bound the other labels of a NodePool's nodes.
	Requirements []corev1.NodeSelectorRequirement `json:"requirements,omitempty"`
	// Taints are those that a NodePool's nodes keep.
	Taints []corev1.Taint `json:"taints,omitempty"`
	// Limits are a NodePool's, as NAME=QUANTITY,NAME=QUANTITY. A limit may be 0.
	Limits string `json:"limits,omitempty"`
	// Used is what its nodes count for against them.
	Used string `json:"used,omitempty"`
	// Size is the number of nodes that a node group has asked the cloud for.
	Size int `json:"size,omitempty"`
	// Max is the most that it may have.
	Max int `json:"max,omitempty"`
	// Stalled is set if it adds no node for a pod now.
	Stalled bool `json:"stalled,omitempty"`
}

// The values of InventoryPool.Autoscaler.
const (
	Karpenter         = "karpenter"
	ClusterAutoscaler = "cluster-autoscaler"
)
