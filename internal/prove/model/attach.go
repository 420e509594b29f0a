package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// noLimit stands for the attach limit of a node that has none.
const noLimit = 1 << 30

func attachLimitOf(driver string) corev1.ResourceName {
	return corev1.ResourceName(corev1.ResourceAttachableVolumesPrefix + driver)
}

// IsAttachLimit reports whether a resource is the number of a driver's volumes on a node.
func (m *Model) IsAttachLimit(r int) bool { return m.attachable[m.Resources[r]] != nil }

// IsShared reports whether pods that share a volume can take less of a resource than they request.
func (m *Model) IsShared(r int) bool { return m.shared[r] }

// addAttachLimits makes each driver's limit a resource, of which a pod requests one for each of its volumes.
func (s *storage) addAttachLimits() {
	for _, claim := range s.Model.Claims {
		if driver := s.drivers[claim]; s.attachable[attachLimitOf(driver)] == nil && s.isLimited(driver) {
			s.attachable[attachLimitOf(driver)] = s.attachRoom(driver)
		}
	}
	for _, r := range s.Revisions {
		if r.source != nil {
			for _, name := range r.source.ClaimNames() {
				if _, driver, _ := s.volumeOf(r.source.Namespace, name); s.attachable[attachLimitOf(driver)] != nil {
					r.requested[attachLimitOf(driver)]++
				}
			}
		}
		counts := inventory.Amounts{}
		for _, claim := range r.ClaimsOf(0) {
			// A volume that another pod holds on its one node is attached already.
			name, held := attachLimitOf(s.drivers[claim]), len(claim.HeldOn) > 0 && claim.Volume != nil && claim.AttachesOnce(claim.Volume)
			if s.attachable[name] == nil || held {
				continue
			}
			if counts[name]++; len(claim.Users) > 0 && !claim.ephemeral {
				claim.limit = name
			}
		}
		for name, count := range counts {
			r.requested[name] = max(r.requested[name], count)
		}
	}
}

func (s *storage) isLimited(driver string) bool {
	for _, install := range s.installs(driver) {
		if install.Count != nil {
			return true
		}
	}
	return false
}

// volumeOf returns the name and the driver of the volume that one of the inventory's pods has through a claim.
func (s *storage) volumeOf(namespace, name string) (volume, driver string, known bool) {
	claim := s.Claim(namespace, name)
	if claim == nil {
		return namespace + "/" + name, "", false
	}
	if v := s.Volume(claim.VolumeName); v != nil {
		return v.Name, v.Driver, true
	}
	if class := s.Class(s.classOf(claim)); class != nil {
		return namespace + "/" + name, class.Provisioner, true
	}
	return namespace + "/" + name, "", false
}

// attachRoom returns how many more of a driver's volumes each node takes, beside those of the pods that stay.
func (s *storage) attachRoom(driver string) []int64 {
	type attachment struct {
		volume string
		node   int32
	}
	attached, leaving := map[attachment]bool{}, map[string]bool{}
	for _, pod := range s.Inventory.Pods {
		for _, name := range pod.ClaimNames() {
			volume, its, known := s.volumeOf(pod.Namespace, name)
			if leaving[volume] = leaving[volume] || !s.Stays(pod); !s.Stays(pod) || known && its != driver {
				continue
			}
			if !known {
				s.Notes.Assume("the claims of other pods that the inventory does not show count against the attach limit of %s", driver)
			}
			for _, n := range pod.Nodes {
				attached[attachment{volume, n}] = true
			}
		}
	}
	for _, a := range s.Attachments {
		if n := s.NodeIndex(a.Node); a.Driver == driver && n != Anywhere && !leaving[a.Volume] && s.volumes[a.Volume] == nil {
			attached[attachment{a.Volume, n}] = true
		}
	}
	room := slices.Repeat([]int64{noLimit}, len(s.Inventory.Nodes))
	for n, install := range s.installs(driver) {
		if install.Count != nil {
			room[n] = int64(*install.Count)
		}
	}
	for a := range attached {
		room[a.node]--
	}
	return room
}
