package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// InventoryStorage is what decides where a volume can be made and used. It has no handle, parameter or attribute of a volume.
type InventoryStorage struct {
	// Classes are the StorageClasses.
	Classes []InventoryStorageClass `json:"classes,omitempty"`
	// Drivers are the CSIDrivers.
	Drivers []InventoryDriver `json:"drivers,omitempty"`
	// CSINodes are the CSINodes.
	CSINodes []InventoryCSINode `json:"csiNodes,omitempty"`
	// Volumes are the PersistentVolumes.
	Volumes []InventoryVolume `json:"volumes,omitempty"`
	// Claims are the PersistentVolumeClaims.
	Claims []InventoryClaim `json:"claims,omitempty"`
	// Attachments are the VolumeAttachments of PersistentVolumes.
	Attachments []InventoryAttachment `json:"attachments,omitempty"`
	// Capacities are the CSIStorageCapacities.
	Capacities []InventoryCapacity `json:"capacities,omitempty"`
}

// InventoryStorageClass is one StorageClass.
type InventoryStorageClass struct {
	// Name is the class's name.
	Name string `json:"name"`
	// Provisioner makes its volumes. For an in-tree plugin, it is the CSI driver that took its place.
	Provisioner string `json:"provisioner,omitempty"`
	// Default is set if it is marked as the default class.
	Default bool `json:"default,omitempty"`
	// Created is when a default class was made, in RFC 3339 and UTC, since the newest wins.
	Created string `json:"created,omitempty"`
	// WaitForFirstConsumer is set if a claim is bound only when a pod needs it.
	WaitForFirstConsumer bool `json:"waitForFirstConsumer,omitempty"`
	// Expandable is set if a bound claim may grow.
	Expandable bool `json:"expandable,omitempty"`
	// AllowedTopologies are where it makes volumes. Without any, it makes them everywhere.
	AllowedTopologies []corev1.TopologySelectorTerm `json:"allowedTopologies,omitempty"`
}

// InventoryDriver is one CSIDriver.
type InventoryDriver struct {
	// Name is the driver's name.
	Name string `json:"name"`
	// AttachRequired is set if its volumes are attached to a node.
	AttachRequired bool `json:"attachRequired,omitempty"`
	// StorageCapacity is set if the scheduler heeds its CSIStorageCapacities.
	StorageCapacity bool `json:"storageCapacity,omitempty"`
}

// InventoryCSINode is one CSINode.
type InventoryCSINode struct {
	// Name is the node's name.
	Name string `json:"name"`
	// Drivers are those that run on it.
	Drivers []InventoryNodeDriver `json:"drivers,omitempty"`
}

// InventoryNodeDriver is a driver on one node.
type InventoryNodeDriver struct {
	// Name is the driver's name.
	Name string `json:"name"`
	// TopologyKeys are the node labels that bound where a volume made here can be used.
	TopologyKeys []string `json:"topologyKeys,omitempty"`
	// Count is the most volumes that the node takes, if there is a limit.
	Count *int32 `json:"count,omitempty"`
}

// InventoryVolume is one PersistentVolume.
type InventoryVolume struct {
	InventoryLabels `json:",inline"`
	// Class is its StorageClass.
	Class string `json:"class,omitempty"`
	// Capacity is its size.
	Capacity resource.Quantity `json:"capacity"`
	// AccessModes are its access modes.
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	// Block is set for the volume mode Block.
	Block bool `json:"block,omitempty"`
	// AttributesClass is its VolumeAttributesClass.
	AttributesClass string `json:"attributesClass,omitempty"`
	// Driver is its CSI driver, or its in-tree plugin if that attaches. It is empty for NFS, local and host volumes.
	Driver string `json:"driver,omitempty"`
	// NodeAffinity selects the nodes that can use it.
	NodeAffinity *corev1.NodeSelector `json:"nodeAffinity,omitempty"`
	// Claim is the claim that it is bound to or kept for, as NAMESPACE/NAME.
	Claim string `json:"claim,omitempty"`
	// Phase is its status.phase.
	Phase corev1.PersistentVolumePhase `json:"phase,omitempty"`
	// Deleting is set if it is being deleted.
	Deleting bool `json:"deleting,omitempty"`
}

// InventoryClaim is one PersistentVolumeClaim.
type InventoryClaim struct {
	InventoryName `json:",inline"`
	// Class is its StorageClass. Without one it gets the default class, and with "" none.
	Class *string `json:"class,omitempty"`
	// Storage is the size that it asks for.
	Storage resource.Quantity `json:"storage"`
	// AccessModes are its access modes.
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	// Block is set for the volume mode Block.
	Block bool `json:"block,omitempty"`
	// AttributesClass is its VolumeAttributesClass.
	AttributesClass string `json:"attributesClass,omitempty"`
	// Selector selects the volumes that it may bind.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Populated is set if its volume is filled from a data source.
	Populated bool `json:"populated,omitempty"`
	// VolumeName is the volume that it is bound to or asks for.
	VolumeName string `json:"volumeName,omitempty"`
	// SelectedNode is the node for which its volume is being made.
	SelectedNode string `json:"selectedNode,omitempty"`
	// Phase is its status.phase.
	Phase corev1.PersistentVolumeClaimPhase `json:"phase,omitempty"`
	// Deleting is set if it is being deleted.
	Deleting bool `json:"deleting,omitempty"`
}

// InventoryAttachment is one VolumeAttachment.
type InventoryAttachment struct {
	// Volume is the PersistentVolume.
	Volume string `json:"volume"`
	// Node is the node that it is attached to.
	Node string `json:"node"`
	// Driver is the attacher.
	Driver string `json:"driver,omitempty"`
}

// InventoryCapacity is one CSIStorageCapacity.
type InventoryCapacity struct {
	InventoryName `json:",inline"`
	// Class is its StorageClass.
	Class string `json:"class"`
	// Topology selects the nodes that it is for. Without one, it is for none.
	Topology *metav1.LabelSelector `json:"topology,omitempty"`
	// Largest is the size of the largest volume that can be made there.
	Largest resource.Quantity `json:"largest"`
}
