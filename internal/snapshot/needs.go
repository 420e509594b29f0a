package snapshot

// Needs says what to export for a check, beyond the kinds that every check reads.
type Needs struct {
	// Namespaces are those to export in full. Nil means all of them.
	Namespaces []string
	// Kinds are the further kinds to export there.
	Kinds []Kind
	// Elsewhere has the only kinds to export from some other namespaces.
	Elsewhere map[string][]Kind
	// Versions has the apiVersion in which a kind will be compared.
	Versions map[Kind]string
}

// InventoryKinds are those that a proof reads.
func InventoryKinds() []Kind {
	return append(ParseKinds("Node Pod Namespace PriorityClass RuntimeClass LimitRange ResourceQuota PodDisruptionBudget ServiceAccount"),
		OptionalInventoryKinds()...)
}

// OptionalInventoryKinds are those that only a proof of claims, or of an upgrade, needs.
func OptionalInventoryKinds() []Kind {
	return ParseKinds("StorageClass PersistentVolumeClaim PersistentVolume CSINode CSIDriver VolumeAttachment CSIStorageCapacity " +
		"Deployment StatefulSet DaemonSet Job")
}
