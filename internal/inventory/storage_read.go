package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// The annotations that say which class is the default, and for which node a claim's volume is being made.
const (
	defaultClass     = "storageclass.kubernetes.io/is-default-class"
	betaDefaultClass = "storageclass.beta.kubernetes.io/is-default-class"
	selectedNode     = "volume.kubernetes.io/selected-node"
)

// migrated has the CSI driver that took the place of each in-tree plugin.
var migrated = map[string]string{
	"kubernetes.io/aws-ebs":         "ebs.csi.aws.com",
	"kubernetes.io/azure-disk":      "disk.csi.azure.com",
	"kubernetes.io/azure-file":      "file.csi.azure.com",
	"kubernetes.io/cinder":          "cinder.csi.openstack.org",
	"kubernetes.io/gce-pd":          "pd.csi.storage.gke.io",
	"kubernetes.io/portworx-volume": "pxd.portworx.com",
	"kubernetes.io/vsphere-volume":  "csi.vsphere.vmware.com",
}

func driverOf(v *corev1.PersistentVolumeSource) string {
	if v.CSI != nil {
		return v.CSI.Driver
	}
	for plugin, used := range map[string]bool{
		"aws-ebs": v.AWSElasticBlockStore != nil, "azure-disk": v.AzureDisk != nil, "azure-file": v.AzureFile != nil,
		"cinder": v.Cinder != nil, "gce-pd": v.GCEPersistentDisk != nil, "portworx-volume": v.PortworxVolume != nil,
		"vsphere-volume": v.VsphereVolume != nil, "iscsi": v.ISCSI != nil, "fc": v.FC != nil, "rbd": v.RBD != nil,
	} {
		if used {
			return cmp.Or(migrated["kubernetes.io/"+plugin], "kubernetes.io/"+plugin)
		}
	}
	return ""
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		return *pointer
	}
	return value
}

// ReduceStorageClass returns what placement needs of a StorageClass.
func ReduceStorageClass(c *storagev1.StorageClass) (v1alpha1.InventoryStorageClass, error) {
	stored := v1alpha1.InventoryStorageClass{
		Name: c.Name, Provisioner: cmp.Or(migrated[c.Provisioner], c.Provisioner), AllowedTopologies: c.AllowedTopologies,
		Default: c.Annotations[defaultClass] == "true" ||
			c.Annotations[betaDefaultClass] == "true",
		WaitForFirstConsumer: valueOf(c.VolumeBindingMode) == storagev1.VolumeBindingWaitForFirstConsumer,
		Expandable:           valueOf(c.AllowVolumeExpansion),
	}
	if stored.Default && !c.CreationTimestamp.IsZero() {
		stored.Created = c.CreationTimestamp.UTC().Format(time.RFC3339)
	}
	if mode := c.VolumeBindingMode; mode != nil && !stored.WaitForFirstConsumer && *mode != storagev1.VolumeBindingImmediate {
		return stored, fmt.Errorf("volumeBindingMode: %q is neither Immediate nor WaitForFirstConsumer", *mode)
	}
	return stored, nil
}

// ReduceDriver returns what placement needs of a CSIDriver.
func ReduceDriver(d *storagev1.CSIDriver) (v1alpha1.InventoryDriver, error) {
	attaches := d.Spec.AttachRequired == nil || *d.Spec.AttachRequired
	return v1alpha1.InventoryDriver{Name: d.Name, AttachRequired: attaches, StorageCapacity: valueOf(d.Spec.StorageCapacity)}, nil
}

// ReduceVolume returns what placement needs of a PersistentVolume.
func ReduceVolume(v *corev1.PersistentVolume) (v1alpha1.InventoryVolume, error) {
	labels, err := joinLabels(v.Labels)
	stored := v1alpha1.InventoryVolume{
		InventoryLabels: v1alpha1.InventoryLabels{Name: v.Name, Labels: labels},
		Class:           cmp.Or(v.Annotations[corev1.BetaStorageClassAnnotation], v.Spec.StorageClassName),
		Capacity:        *v.Spec.Capacity.Storage(), AccessModes: v.Spec.AccessModes, AttributesClass: valueOf(v.Spec.VolumeAttributesClassName),
		Block: valueOf(v.Spec.VolumeMode) == corev1.PersistentVolumeBlock, Driver: driverOf(&v.Spec.PersistentVolumeSource),
		NodeAffinity: valueOf(v.Spec.NodeAffinity).Required, Phase: v.Status.Phase, Deleting: v.DeletionTimestamp != nil,
	}
	if claim := v.Spec.ClaimRef; claim != nil {
		stored.Claim = claim.Namespace + "/" + claim.Name
	}
	return stored, errors.Join(err, checkAccessModes(stored.AccessModes))
}

// ReduceClaim returns what placement needs of a PersistentVolumeClaim.
func ReduceClaim(c *corev1.PersistentVolumeClaim) (v1alpha1.InventoryClaim, error) {
	stored := v1alpha1.InventoryClaim{
		InventoryName: nameOf(c),
		Class:         c.Spec.StorageClassName, Storage: *c.Spec.Resources.Requests.Storage(), AccessModes: c.Spec.AccessModes,
		Block: valueOf(c.Spec.VolumeMode) == corev1.PersistentVolumeBlock, AttributesClass: valueOf(c.Spec.VolumeAttributesClassName),
		Selector: c.Spec.Selector, Populated: c.Spec.DataSource != nil || c.Spec.DataSourceRef != nil, VolumeName: c.Spec.VolumeName,
		Phase: c.Status.Phase, Deleting: c.DeletionTimestamp != nil,
	}
	if class, set := c.Annotations[corev1.BetaStorageClassAnnotation]; set {
		stored.Class = &class
	}
	if stored.VolumeName == "" {
		stored.SelectedNode = c.Annotations[selectedNode]
	}
	return stored, checkClaim(stored)
}

func reduceCSINode(n *storagev1.CSINode) (v1alpha1.InventoryCSINode, error) {
	stored := v1alpha1.InventoryCSINode{Name: n.Name}
	for _, d := range n.Spec.Drivers {
		stored.Drivers = append(stored.Drivers, v1alpha1.InventoryNodeDriver{
			Name: d.Name, TopologyKeys: slices.Sorted(slices.Values(d.TopologyKeys)), Count: valueOf(d.Allocatable).Count,
		})
	}
	slices.SortFunc(stored.Drivers, func(a, b v1alpha1.InventoryNodeDriver) int { return cmp.Compare(a.Name, b.Name) })
	return stored, nil
}

func reduceAttachment(a *storagev1.VolumeAttachment) (v1alpha1.InventoryAttachment, error) {
	volume := valueOf(a.Spec.Source.PersistentVolumeName)
	return v1alpha1.InventoryAttachment{Volume: volume, Node: a.Spec.NodeName, Driver: a.Spec.Attacher}, nil
}

func reduceCapacity(c *storagev1.CSIStorageCapacity) (v1alpha1.InventoryCapacity, error) {
	return v1alpha1.InventoryCapacity{
		InventoryName: v1alpha1.InventoryName{Namespace: c.Namespace, Name: c.Name},
		Class:         c.StorageClassName, Topology: c.NodeTopology, Largest: valueOf(cmp.Or(c.MaximumVolumeSize, c.Capacity)),
	}, nil
}

func checkAccessModes(modes []corev1.PersistentVolumeAccessMode) error {
	for _, mode := range modes {
		if mode != corev1.ReadWriteOnce && mode != corev1.ReadOnlyMany && mode != corev1.ReadWriteMany && mode != corev1.ReadWriteOncePod {
			return fmt.Errorf("accessModes: %q is not one of ReadWriteOnce, ReadOnlyMany, ReadWriteMany and ReadWriteOncePod", mode)
		}
	}
	return nil
}

func checkClaim(c v1alpha1.InventoryClaim) error {
	if _, err := metav1.LabelSelectorAsSelector(c.Selector); err != nil {
		return fmt.Errorf("invalid selector: %w", err)
	}
	return checkAccessModes(c.AccessModes)
}

// storageBuilder gathers Storage's parts, in any order.
type storageBuilder struct {
	classes     named[v1alpha1.InventoryStorageClass]
	drivers     named[v1alpha1.InventoryDriver]
	csiNodes    named[v1alpha1.InventoryCSINode]
	volumes     named[v1alpha1.InventoryVolume]
	claims      named[v1alpha1.InventoryClaim]
	attachments named[v1alpha1.InventoryAttachment]
	capacities  named[v1alpha1.InventoryCapacity]
}

func (b *Builder) addClass(c v1alpha1.InventoryStorageClass) error {
	return b.classes.add(c.Name, c)
}

func (b *Builder) addDriver(d v1alpha1.InventoryDriver) error { return b.drivers.add(d.Name, d) }

func (b *Builder) addCSINode(n v1alpha1.InventoryCSINode) error { return b.csiNodes.add(n.Name, n) }

func (b *Builder) addVolume(v v1alpha1.InventoryVolume) error {
	return errors.Join(Labels(v.Labels).check(), checkAccessModes(v.AccessModes), b.volumes.add(v.Name, v))
}

func (b *Builder) addClaim(c v1alpha1.InventoryClaim) error {
	return errors.Join(checkClaim(c), b.claims.add(keyOf(c.InventoryName), c))
}

// addAttachment leaves out that of an inline volume, as the scheduler does.
func (b *Builder) addAttachment(a v1alpha1.InventoryAttachment) error {
	if a.Volume == "" {
		return nil
	}
	return b.attachments.add(a.Volume+" "+a.Node, a)
}

func (b *Builder) addCapacity(c v1alpha1.InventoryCapacity) error {
	_, err := metav1.LabelSelectorAsSelector(c.Topology)
	return errors.Join(err, b.capacities.add(keyOf(c.InventoryName), c))
}

func (b *Builder) addStorage(s v1alpha1.InventoryStorage) error {
	return errors.Join(
		addEach("storage.classes", s.Classes, b.addClass),
		addEach("storage.drivers", s.Drivers, b.addDriver),
		addEach("storage.csiNodes", s.CSINodes, b.addCSINode),
		addEach("storage.volumes", s.Volumes, b.addVolume),
		addEach("storage.claims", s.Claims, b.addClaim),
		addEach("storage.attachments", s.Attachments, b.addAttachment),
		addEach("storage.capacities", s.Capacities, b.addCapacity),
	)
}

func (b *storageBuilder) build() Storage {
	return Storage{
		Classes: b.classes.sorted(), Drivers: b.drivers.sorted(), CSINodes: b.csiNodes.sorted(), Volumes: b.volumes.sorted(),
		Claims: b.claims.sorted(), Attachments: b.attachments.sorted(), Capacities: b.capacities.sorted(),
	}
}
