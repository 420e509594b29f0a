package inventory

import (
	"cmp"
	"slices"
	"sort"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Storage is what decides where a volume can be made and used. Every list is sorted.
type Storage v1alpha1.InventoryStorage

// StorageKinds are the kinds that Storage is made of.
var StorageKinds = []string{
	"StorageClass", "PersistentVolumeClaim", "PersistentVolume", "CSINode", "CSIDriver", "VolumeAttachment", "CSIStorageCapacity",
}

func lookup[T any](sorted []T, key string, keyOf func(*T) string) *T {
	if i, ok := sort.Find(len(sorted), func(i int) int { return cmp.Compare(key, keyOf(&sorted[i])) }); ok {
		return &sorted[i]
	}
	return nil
}

// Class returns a StorageClass, or nil.
func (s *Storage) Class(name string) *v1alpha1.InventoryStorageClass {
	return lookup(s.Classes, name, func(c *v1alpha1.InventoryStorageClass) string { return c.Name })
}

// Driver returns a CSIDriver, or nil.
func (s *Storage) Driver(name string) *v1alpha1.InventoryDriver {
	return lookup(s.Drivers, name, func(d *v1alpha1.InventoryDriver) string { return d.Name })
}

// CSINode returns a node's CSINode, or nil.
func (s *Storage) CSINode(name string) *v1alpha1.InventoryCSINode {
	return lookup(s.CSINodes, name, func(n *v1alpha1.InventoryCSINode) string { return n.Name })
}

// Volume returns a PersistentVolume, or nil.
func (s *Storage) Volume(name string) *v1alpha1.InventoryVolume {
	return lookup(s.Volumes, name, func(v *v1alpha1.InventoryVolume) string { return v.Name })
}

// Claim returns a PersistentVolumeClaim, or nil.
func (s *Storage) Claim(namespace, name string) *v1alpha1.InventoryClaim {
	return lookup(s.Claims, namespace+"/"+name, func(c *v1alpha1.InventoryClaim) string { return keyOf(c.InventoryName) })
}

// ClaimsNamed returns the claims of a namespace whose names have a prefix.
func (s *Storage) ClaimsNamed(namespace, prefix string) []v1alpha1.InventoryClaim {
	position := func(key string) int {
		return sort.Search(len(s.Claims), func(i int) bool { return keyOf(s.Claims[i].InventoryName) >= key })
	}
	return s.Claims[position(namespace+"/"+prefix):position(namespace+"/"+prefix+"\xff")]
}

// DefaultClass returns the newest of the classes marked as default, or "". Of equally new ones, the first by name wins.
func (s *Storage) DefaultClass() string {
	var newest v1alpha1.InventoryStorageClass
	for _, class := range s.Classes {
		if class.Default && (!newest.Default || class.Created > newest.Created) {
			newest = class
		}
	}
	return newest.Name
}

// With returns the storage with other classes, drivers, volumes and claims, in any order, in place of those of their names.
func (s *Storage) With(other Storage) *Storage {
	merged := *s
	merged.Classes = replaced(s.Classes, other.Classes, func(c v1alpha1.InventoryStorageClass) string { return c.Name })
	merged.Drivers = replaced(s.Drivers, other.Drivers, func(d v1alpha1.InventoryDriver) string { return d.Name })
	merged.Volumes = replaced(s.Volumes, other.Volumes, func(v v1alpha1.InventoryVolume) string { return v.Name })
	merged.Claims = replaced(s.Claims, other.Claims, func(c v1alpha1.InventoryClaim) string { return keyOf(c.InventoryName) })
	return &merged
}

func replaced[T any](old, others []T, keyOf func(T) string) []T {
	if len(others) == 0 {
		return old
	}
	all := named[T]{}
	for _, item := range slices.Concat(old, others) {
		all[keyOf(item)] = item
	}
	return all.sorted()
}
