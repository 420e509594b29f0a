package admission

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/admission/valid"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// oneNodeProvisioners are the common ones whose file systems serve one node. They make no ReadWriteMany volume.
var oneNodeProvisioners = []string{
	"ebs.csi.aws.com", "pd.csi.storage.gke.io", "disk.csi.azure.com", "cinder.csi.openstack.org", "dobs.csi.digitalocean.com",
	"csi.hetzner.cloud", "rancher.io/local-path", "openebs.io/local",
}

// claimNotes holds the manifests' claims to the rules.
func (s *Server) claimNotes(workloads []*workload.Workload) (notes note.List) {
	mounted := map[v1alpha1.InventoryName]bool{}
	for _, w := range workloads {
		for _, volume := range w.Template.Spec.Volumes {
			if c := volume.PersistentVolumeClaim; c != nil && w.Replicas > 0 && !w.Suspended {
				mounted[v1alpha1.InventoryName{Namespace: w.Namespace, Name: s.currentName("PersistentVolumeClaim", w.Namespace, c.ClaimName)}] = true
			}
		}
	}
	for _, o := range s.objects {
		var spec corev1.PersistentVolumeClaimSpec
		if !o.Is("PersistentVolumeClaim") || len(o.Get("spec").Decode(&spec)) > 0 {
			continue
		}
		r := &review{Server: s, Workload: &workload.Workload{Object: o, Namespace: o.Namespace()}}
		r.invalid("it", valid.Claim(&spec, s.version))
		if claim := s.storage.Claim(o.Namespace(), o.Name()); claim != nil && s.inv.Storage.Claim(o.Namespace(), o.Name()) == nil {
			r.checkNewClaim(claim, mounted[nameOf(o)])
		}
		notes = append(notes, r.notes...)
	}
	return notes
}

// checkClaims covers the claims that are made for a workload's pods, and how the pods use all of theirs.
func (r *review) checkClaims() {
	block := map[string]bool{}
	template := func(name string, from corev1.PersistentVolumeClaim, isNew bool) {
		from.Name = name
		if claim, err := inventory.ReduceClaim(&from); err == nil && isNew {
			block[name] = claim.Block
			r.checkNewClaim(&claim, true)
		}
	}
	for _, volume := range r.pod.Spec.Volumes {
		if e := volume.Ephemeral; e != nil && e.VolumeClaimTemplate != nil {
			template(volume.Name, corev1.PersistentVolumeClaim{ObjectMeta: e.VolumeClaimTemplate.ObjectMeta, Spec: e.VolumeClaimTemplate.Spec}, true)
		} else if c := volume.PersistentVolumeClaim; c != nil {
			if claim := r.storage.Claim(r.Namespace, c.ClaimName); claim != nil {
				block[volume.Name] = claim.Block
			}
		}
	}
	for _, t := range r.ClaimTemplates {
		delete(block, t.Name)
		template(t.Name, t, r.missingClaims(r.Workload, t.Name, r.Replicas) > 0)
	}
	r.checkVolumeModes(block)
}

// checkVolumeModes is the kubelet's check. block says of each volume whose claim is known whether it is a raw device.
func (r *review) checkVolumeModes(block map[string]bool) {
	misused := func(c *corev1.Container, volume, mode, field string) {
		r.notes.Stall(r.Object, fmt.Sprintf("container %s has volume %s under %s, and its claim's volumeMode is %s",
			c.Name, volume, field, mode), "list a Block volume under volumeDevices, and any other under volumeMounts")
	}
	for _, c := range containers(r.pod) {
		for _, mount := range c.VolumeMounts {
			if block[mount.Name] {
				misused(c, mount.Name, "Block", "volumeMounts")
			}
		}
		for _, device := range c.VolumeDevices {
			if isBlock, known := block[device.Name]; known && !isBlock {
				misused(c, device.Name, "Filesystem", "volumeDevices")
			}
		}
	}
}

// checkNewClaim holds a claim that is yet to be made to the LimitRanges, and to what its provisioner is known to refuse.
func (r *review) checkNewClaim(claim *v1alpha1.InventoryClaim, needed bool) {
	effect := note.MayFail
	// Where the inventory does not list claims, this one may be older than the LimitRange.
	if needed && (r.showsClaims() || len(r.inv.PodsIn(r.Namespace)) == 0) {
		effect = note.Refused
	}
	size := corev1.ResourceList{corev1.ResourceStorage: claim.Storage}
	for _, limits := range r.rangesIn(r.Namespace) {
		for _, item := range limits.Spec.Limits {
			if item.Type != corev1.LimitTypePersistentVolumeClaim {
				continue
			}
			problems := belowMinimum(corev1.ResourceRequirements{Requests: size}, item.Min)
			if most, bounded := item.Max[corev1.ResourceStorage]; bounded && claim.Storage.Cmp(most) > 0 {
				problems = append(problems, fmt.Sprintf("requests %s storage, above the maximum of %s", &claim.Storage, &most))
			}
			for _, problem := range problems {
				r.notes.DoubtAs(effect, note.ClaimSize, r.Object, limits.Name, claim.Name, problem)
			}
		}
	}
	name := r.storageClass
	if claim.Class != nil {
		name = *claim.Class
	}
	if class := r.storage.Class(name); needed && class != nil && slices.Contains(oneNodeProvisioners, class.Provisioner) &&
		slices.Contains(claim.AccessModes, corev1.ReadWriteMany) && !claim.Block && claim.VolumeName == "" {
		r.doubt(note.ClaimMode, claim.Name, class.Provisioner)
	}
}
