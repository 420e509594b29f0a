package admission

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Storage returns the inventory's storage, with the manifests' classes, drivers, volumes and claims applied over it.
func (d *Defaults) Storage() *inventory.Storage { return d.storage }

// afterAll is the creation time of a class that is yet to be made.
const afterAll = "9999"

// applyStorage leaves a volume or a claim that exists as it is bound.
func (d *Defaults) applyStorage(objects []*manifest.Object, existing *inventory.Storage) (findings []finding.Finding) {
	var own inventory.Storage
	d.renamed = map[reference]string{}
	for _, o := range objects {
		for _, former := range o.FormerNames {
			d.renamed[reference{o.Kind(), o.Namespace(), former}] = o.Name()
		}
		if o.Annotation("internal.config.kubernetes.io/needsHashSuffix") != "" {
			d.renamed[reference{o.Kind(), o.Namespace(), o.Name()}] = o.Name()
		}
	}
	for _, o := range objects {
		switch {
		case o.Is("StorageClass"):
			findings = append(findings, decodeWith(o.Get(), func(c *storagev1.StorageClass) error {
				class, err := inventory.ReduceStorageClass(c)
				if old := existing.Class(c.Name); old == nil {
					class.Created = afterAll
				} else {
					class.Created = old.Created
				}
				own.Classes = append(own.Classes, class)
				for _, former := range o.FormerNames {
					class.Name, class.Default = former, false
					own.Classes = append(own.Classes, class)
				}
				return err
			})...)
		case o.Is("CSIDriver"):
			findings = append(findings, decodeWith(o.Get(), func(c *storagev1.CSIDriver) error {
				driver, err := inventory.ReduceDriver(c)
				own.Drivers = append(own.Drivers, driver)
				return err
			})...)
		case o.Is("PersistentVolume") && existing.Volume(o.Name()) == nil:
			findings = append(findings, decodeWith(o.Get(), func(v *corev1.PersistentVolume) error {
				v.Status.Phase = corev1.VolumeAvailable
				volume, err := inventory.ReduceVolume(v)
				own.Volumes = append(own.Volumes, volume)
				return err
			})...)
		case o.Is("PersistentVolumeClaim"):
			findings = append(findings, decodeWith(o.Get(), func(c *corev1.PersistentVolumeClaim) error {
				c.Status.Phase, c.Spec.VolumeName = corev1.ClaimPending, d.currentName("PersistentVolume", "", c.Spec.VolumeName)
				claim, err := inventory.ReduceClaim(c)
				if existing.Claim(claim.Namespace, claim.Name) == nil {
					own.Claims = append(own.Claims, claim)
				} else {
					d.reapplied = append(d.reapplied, reappliedClaim{o, claim})
				}
				return err
			})...)
		}
	}
	d.storage = existing.With(own)
	d.storageClass = d.storage.DefaultClass()
	return findings
}

// reappliedClaim is a manifest for a claim that exists.
type reappliedClaim struct {
	object *manifest.Object
	v1alpha1.InventoryClaim
}

type reference struct{ kind, namespace, name string }

// currentName follows a reference that kustomize has not mended yet.
func (d *Defaults) currentName(kind, namespace, name string) string {
	if current, ok := d.renamed[reference{kind, namespace, name}]; ok {
		return current
	}
	return name
}
