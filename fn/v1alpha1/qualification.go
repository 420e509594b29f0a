package v1alpha1

import "cmp"

// Qualification says how to render a base into one isolated run.
type Qualification struct {
	TypeMeta `json:",inline"`
	// Metadata holds the run id as its name: a DNS label that does not start with system-.
	Metadata ObjectMeta `json:"metadata"`
	// Spec describes the run.
	Spec QualificationSpec `json:"spec"`
}

// QualificationSpec describes a run.
type QualificationSpec struct {
	// Namespace is created for the run. It cannot be default or start with kube-.
	Namespace string `json:"namespace"`
	// SourceSha is the commit under trial, as 40 or 64 hex digits.
	SourceSha string `json:"sourceSha"`
	// Nodes says where the run's pods may go. Without names or a count, the scheduler decides.
	Nodes NodeChoice `json:"nodes,omitzero"`
	// Images pins images by digest.
	Images []ImageEntry `json:"images,omitempty"`
	// Resources sets requests and limits.
	Resources []ResourceEntry `json:"resources,omitempty"`
	// Replicas sets replica counts.
	Replicas []ReplicaEntry `json:"replicas,omitempty"`
	// Network says what the run may reach. By default that is only itself and the cluster's DNS.
	Network Network `json:"network,omitzero"`
	// Borrow names Services of production that the run uses in place of its own, as name or namespace/name.
	Borrow []string `json:"borrow,omitempty"`
	// Secrets are copied into the run by the run command.
	Secrets []SecretEntry `json:"secrets,omitempty"`
	// Env replaces environment variables.
	Env []EnvEntry `json:"env,omitempty"`
	// Clients says who may reach the run from outside it.
	Clients []ClientEntry `json:"clients,omitempty"`
	// Egress changes the ports that NetworkPolicies let the run reach.
	Egress []EgressEntry `json:"egress,omitempty"`
	// Settings sets values in ConfigMaps.
	Settings []SettingEntry `json:"settings,omitempty"`
	// Hosts renames public host names in Ingresses, routes and Certificates.
	Hosts []HostEntry `json:"hosts,omitempty"`
	// Acceptance names the Jobs that test the run once it is healthy, as name or Job/name. They are not part of the install.
	Acceptance []string `json:"acceptance,omitempty"`
	// Quota overrides dimensions of the computed ResourceQuota.
	Quota map[string]Quantity `json:"quota,omitempty"`
	// Priority is the value of the run's PriorityClass: at most 0, and -1000 by default.
	Priority *int32 `json:"priority,omitempty"`
	// PodSecurity is the level that the namespace enforces: baseline, restricted or privileged.
	// By default it is baseline, or restricted if the source namespace enforces that.
	PodSecurity string `json:"podSecurity,omitempty"`
	// NamespaceLabels are added to the run's Namespace.
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`
	// Keep allows objects that reach outside the run, as Kind, Kind/name or Kind/namespace/name.
	Keep []string `json:"keep,omitempty"`
	// Omit leaves objects out, as Kind, Kind/name or Kind/namespace/name.
	Omit []string `json:"omit,omitempty"`
	// ClusterScoped names cluster-scoped custom kinds whose CRD is not in the input.
	ClusterScoped []string `json:"clusterScoped,omitempty"`
	// KeyPrefix is the prefix of the run label and the source annotation, krm-harness.dev by default.
	KeyPrefix string `json:"keyPrefix,omitempty"`
	// InventoryFiles are exports or Inventory objects, relative to the config file, or to the working directory in a function.
	InventoryFiles []string `json:"inventoryFiles,omitempty"`
	// MaxRisk, such as 1%, accepts a scenario that gets stuck in at most that share of simulations, and fails one that gets stuck more often.
	MaxRisk string `json:"maxRisk,omitempty"`
	// Rules maps rule ids to error, warning or ignore.
	Rules map[string]Severity `json:"rules,omitempty"`
}

// Quantity is a Kubernetes quantity as written, such as 500m, 2 or 1Gi.
type Quantity string

// NodeChoice names the run's nodes, or says how many to choose.
type NodeChoice struct {
	// Names are the nodes to use. Give names, count or neither.
	Names []string `json:"names,omitempty"`
	// Count is how many nodes the tool chooses.
	Count *int32 `json:"count,omitempty"`
	// Selector holds labels that each node must have.
	Selector map[string]string `json:"selector,omitempty"`
	// ReservedLabels makes a node with any one of them ineligible.
	ReservedLabels map[string]string `json:"reservedLabels,omitempty"`
	// Tolerate holds the keys of taints that leave a node eligible. The pods need tolerations of their own.
	Tolerate []string `json:"tolerate,omitempty"`
	// Spread is required (the default) for a hard spread of replicas over named or counted nodes, or none.
	Spread string `json:"spread,omitempty"`
}

// Pinned reports whether the run is held to named or counted nodes.
func (n NodeChoice) Pinned() bool { return len(n.Names) > 0 || n.Count != nil }

// ImageEntry pins the images that it matches by container or by repository.
type ImageEntry struct {
	// Container matches by container name. Give either container or name.
	Container string `json:"container,omitempty"`
	// Name matches by repository, in containers and image volumes.
	Name string `json:"name,omitempty"`
	// Workload narrows the match to one workload, as name or Kind/name.
	Workload string `json:"workload,omitempty"`
	// Image is the new reference, with a digest.
	Image string `json:"image"`
}

// ResourceEntry sets the resources of one container name. With no container, it
// fills what any container leaves unset.
type ResourceEntry struct {
	// Container matches by container name.
	Container string `json:"container,omitempty"`
	// Workload narrows the match to one workload, as name or Kind/name.
	Workload string `json:"workload,omitempty"`
	// CPU is both the request and the limit.
	CPU Quantity `json:"cpu,omitempty"`
	// Memory is both the request and the limit.
	Memory Quantity `json:"memory,omitempty"`
	// GPU is both the request and the limit of nvidia.com/gpu.
	GPU Quantity `json:"gpu,omitempty"`
	// Requests are set by resource name, and win over cpu, memory and gpu.
	Requests map[string]Quantity `json:"requests,omitempty"`
	// Limits are set by resource name, and win over cpu, memory and gpu.
	Limits map[string]Quantity `json:"limits,omitempty"`
}

// ReplicaEntry sets one workload's replica count.
type ReplicaEntry struct {
	// Workload is a name or Kind/name.
	Workload string `json:"workload"`
	// Count is the number of replicas, and the minimum and maximum of the workload's autoscaler.
	Count *int32 `json:"count"`
}

// ClientEntry lets one client outside the run reach it.
type ClientEntry struct {
	// Namespace is where the client runs.
	Namespace string `json:"namespace"`
	// ServiceAccount is the client's account, which roleBinding needs.
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// RoleBinding names a binding whose ServiceAccount subjects become its clients.
	RoleBinding string `json:"roleBinding,omitempty"`
	// NetworkPolicy names a policy whose ingress peers that have only a podSelector then select in the client's namespace.
	NetworkPolicy string `json:"networkPolicy,omitempty"`
}

// EgressEntry replaces one TCP port of a NetworkPolicy's egress.
type EgressEntry struct {
	// NetworkPolicy names the policy.
	NetworkPolicy string `json:"networkPolicy"`
	// ReplacePort is the TCP port that the base allows.
	ReplacePort int32 `json:"replacePort"`
	// Ports are allowed in its place.
	Ports []int32 `json:"ports"`
}

// HostEntry gives one of production's public host names another for the run.
type HostEntry struct {
	// From is the name in the base, such as shop.example.com or *.example.com.
	From string `json:"from"`
	// To is the run's own name.
	To string `json:"to"`
}

// SettingEntry sets one value that a ConfigMap already has.
type SettingEntry struct {
	// ConfigMap names the ConfigMap.
	ConfigMap string `json:"configMap"`
	// Key is a key of its data.
	Key string `json:"key"`
	// Path is a JSON pointer into the JSON or YAML that the key holds.
	Path string `json:"path,omitempty"`
	// Value is the new value.
	Value *string `json:"value"`
	// Format is what the value must be: https-url, sha256-digest or dns-label.
	Format string `json:"format,omitempty"`
	// MaxLength is the most characters that the value may have.
	MaxLength *int32 `json:"maxLength,omitempty"`
}

// The values of NodeChoice.Spread.
const (
	SpreadRequired = "required"
	SpreadNone     = "none"
)

// RunLabelSuffix ends the key of the run label, whatever its prefix.
const RunLabelSuffix = "/qualification-run"

// Default fills the fields that have a default.
func (q *Qualification) Default() {
	if q.Spec.Priority == nil {
		q.Spec.Priority = new(int32(-1000))
	}
	q.Spec.PodSecurity = cmp.Or(q.Spec.PodSecurity, "baseline")
	q.Spec.KeyPrefix = cmp.Or(q.Spec.KeyPrefix, Group)
	q.Spec.Nodes.Spread = cmp.Or(q.Spec.Nodes.Spread, SpreadRequired)
}

// RunLabel returns the key of the label that marks what the run owns.
func (q *Qualification) RunLabel() string { return cmp.Or(q.Spec.KeyPrefix, Group) + RunLabelSuffix }
