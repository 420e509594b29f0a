package v1alpha1

// InventoryWorkload is what an upgrade needs to know of a workload that is in the cluster.
type InventoryWorkload struct {
	// Kind is Deployment, ReplicaSet, StatefulSet, DaemonSet or Job.
	Kind          string `json:"kind"`
	InventoryName `json:",inline"`
	// Replicas is its spec.replicas.
	Replicas int32 `json:"replicas,omitempty"`
	// Template is a digest of its pod template. It is empty if the export did not show the template whole.
	Template string `json:"template,omitempty"`
	// Updating is set if some of its pods may have an earlier template.
	Updating bool `json:"updating,omitempty"`
	// Revision is then the label of the pods that have this one, as KEY=VALUE, if that is known.
	Revision string `json:"revision,omitempty"`
	// Immutable has the value or a digest of each field of its spec that cannot be changed.
	Immutable map[string]string `json:"immutable,omitempty"`
}
