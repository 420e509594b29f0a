package model

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// storage gives the workloads their claims.
type storage struct {
	*Model
	*inventory.Storage
	// claims is by namespace and name, with nil for one that is not known.
	claims map[v1alpha1.InventoryName]*Claim
	// drivers has each claim's CSI driver, and holders the claim to which each static volume is promised.
	drivers map[*Claim]string
	holders map[string]string
	volumes map[string]*Volume
	// kept has the volumes that are kept for a claim, by its namespace and name.
	kept map[string]*v1alpha1.InventoryVolume
	// The rest remember what reachOf, poolOf, supplyOf, nodesBy and installs returned.
	reaches   map[string]*Volume
	pools     map[string]map[int32]*Volume
	supplies  map[string]*Supply
	groups    map[string]map[string][]int32
	installed map[string]map[int32]v1alpha1.InventoryNodeDriver
	made      int
}

// mostNumbered bounds the pods of a StatefulSet whose claims are followed one by one.
const mostNumbered = 5000

func (m *Model) addStorage() {
	s := &storage{
		Model: m, Storage: m.Server.Storage(), claims: map[v1alpha1.InventoryName]*Claim{}, drivers: map[*Claim]string{},
		holders: map[string]string{}, volumes: map[string]*Volume{}, pools: map[string]map[int32]*Volume{}, supplies: map[string]*Supply{},
		groups: map[string]map[string][]int32{}, installed: map[string]map[int32]v1alpha1.InventoryNodeDriver{},
		reaches: map[string]*Volume{},
	}
	for _, w := range m.Workloads {
		if w.Size > 0 {
			s.addSharedClaims(w)
			s.addPodClaims(w)
		}
	}
	if len(m.Claims) == 0 {
		return
	}
	s.findHolders()
	for _, w := range m.Workloads {
		s.followRunningPods(w)
		s.noteClaims(w)
	}
	s.addAttachLimits()
}

func (s *storage) addSharedClaims(w *Workload) {
	var claims []*Claim
	for _, volume := range w.Pod.Spec.Volumes {
		var claim *Claim
		switch {
		case slices.ContainsFunc(w.ClaimTemplates, func(t corev1.PersistentVolumeClaim) bool { return t.Name == volume.Name }):
		case volume.PersistentVolumeClaim != nil:
			claim = s.claim(w, volume.PersistentVolumeClaim.ClaimName, nil)
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			claim = s.ephemeral(w, volume.Name, volume.Ephemeral.VolumeClaimTemplate)
		}
		if claim != nil && !slices.Contains(claims, claim) {
			claims = append(claims, claim)
		}
	}
	for _, r := range w.Revisions {
		if r.source == nil || r == w.Current {
			for _, claim := range claims {
				r.mount(claim)
			}
		}
	}
}

func (r *Revision) mount(claim *Claim) {
	if !slices.Contains(r.Claims, claim) {
		r.Claims, claim.Users = append(r.Claims, claim), append(claim.Users, r)
	}
}

func (s *storage) addPodClaims(w *Workload) {
	switch {
	case len(w.ClaimTemplates) == 0:
		return
	case w.Size > mostNumbered || w.RunningPods() > 0 && !w.Numbered:
		s.Notes.Doubt(note.ClaimsUnnumbered, w.Object)
		return
	}
	w.Numbered, w.PodClaims = true, make([][]*Claim, w.Size)
	for ordinal := range w.PodClaims {
		for i, template := range w.ClaimTemplates {
			if claim := s.claim(w, fmt.Sprintf("%s-%s-%d", template.Name, w.Name, w.Start+ordinal), &w.ClaimTemplates[i]); claim != nil {
				w.PodClaims[ordinal] = append(w.PodClaims[ordinal], claim)
			} else {
				w.PodClaims = nil
				return
			}
		}
		// The scheduler finds volumes for the smallest claims first.
		slices.SortStableFunc(w.PodClaims[ordinal], func(a, b *Claim) int { return cmp.Compare(a.size, b.size) })
	}
}

// claim returns the claim of that name, which a template makes unless it exists. If it returns nil, a note says why.
func (s *storage) claim(w *Workload, name string, template *corev1.PersistentVolumeClaim) *Claim {
	key := v1alpha1.InventoryName{Namespace: w.Namespace, Name: name}
	if claim, seen := s.claims[key]; seen {
		return claim
	}
	spec := s.Claim(w.Namespace, name)
	switch {
	case spec != nil:
	case template != nil:
		spec = s.reduce(w, name, template)
	case s.Inventory.Exported("PersistentVolumeClaim"):
		s.Notes.Refuse(w.Object, "its pods are never scheduled: there is no claim "+name, "add the PersistentVolumeClaim to the manifests")
	default:
		s.Notes.Doubt(note.ClaimUnknown, w.Object, name)
	}
	var claim *Claim
	if spec != nil {
		claim = s.resolve(w, spec)
	}
	if s.claims[key] = claim; claim != nil {
		s.enter(claim)
	}
	return claim
}

func (s *storage) enter(claim *Claim) {
	claim.ID = len(s.Model.Claims)
	s.Model.Claims = append(s.Model.Claims, claim)
}

func (s *storage) reduce(w *Workload, name string, template *corev1.PersistentVolumeClaim) *v1alpha1.InventoryClaim {
	named := *template
	named.Namespace, named.Name, named.Status = w.Namespace, name, corev1.PersistentVolumeClaimStatus{}
	spec, err := inventory.ReduceClaim(&named)
	if err != nil {
		s.Notes.Doubt(note.ClaimInvalid, w.Object, name, err)
		return nil
	}
	return &spec
}

// ephemeral returns a stand-in for a claim that each pod gets anew: it is bound to all the nodes on which one can be made.
func (s *storage) ephemeral(w *Workload, name string, template *corev1.PersistentVolumeClaimTemplate) *Claim {
	spec := s.reduce(w, w.Name+"-POD-"+name, &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	if spec == nil {
		return nil
	}
	claim := s.resolve(w, spec)
	if claim == nil {
		return nil
	}
	if supply := claim.Supply; supply == nil || len(supply.Static) > 0 || supply.Immediate && len(supply.Made) > 1 {
		s.Notes.Doubt(note.EphemeralVolume, w.Object, name)
		return nil
	}
	var nodes []int32
	for n := range s.Inventory.Nodes {
		if claim.Reaches(int32(n)) {
			nodes = append(nodes, int32(n))
		}
	}
	claim.Volume, claim.Supply, claim.OneNode, claim.OnePod, claim.ephemeral = s.newVolume(nodes), nil, false, false, true
	s.enter(claim)
	return claim
}

// findHolders finds the pods that stay, and use one of the run's claims.
func (s *storage) findHolders() {
	for _, pod := range s.Inventory.Pods {
		for _, name := range pod.ClaimNames() {
			if claim := s.claims[v1alpha1.InventoryName{Namespace: pod.Namespace, Name: name}]; claim != nil && s.Stays(pod) {
				claim.HeldOn = append(claim.HeldOn, pod.Nodes...)
			}
		}
	}
}

// followRunningPods gives running pods their claims.
func (s *storage) followRunningPods(w *Workload) {
	for _, r := range w.Revisions {
		for _, name := range r.mounts {
			if claim := s.claims[v1alpha1.InventoryName{Namespace: w.Namespace, Name: name}]; claim != nil && len(claim.Users) > 0 {
				r.mount(claim)
			}
		}
		for _, pod := range r.Running {
			for _, claim := range r.ClaimsOf(pod.Ordinal) {
				s.settle(w, claim, pod.Node)
			}
		}
	}
	for _, claim := range w.Current.Claims {
		if len(claim.HeldOn) > 0 {
			s.settle(w, claim, claim.HeldOn[0])
		}
	}
}

// settle rests on this: where the inventory does not show the volume of a claim that is in use, it is where its pod is.
func (s *storage) settle(w *Workload, claim *Claim, n int32) {
	if claim.Volume != nil {
		return
	}
	if claim.Volume = claim.Supply.MadeFor[n]; claim.Volume == nil || len(claim.Supply.Static) > 0 {
		s.Notes.Doubt(note.VolumeInUse, w.Object, claim.Name)
	}
}

// noteClaims covers the uses of a claim that are not modelled.
func (s *storage) noteClaims(w *Workload) {
	own := slices.Concat(w.PodClaims...)
	for _, claim := range own {
		if len(claim.Users)+len(claim.HeldOn) > 0 {
			s.Notes.Doubt(note.ClaimShared, w.Object, claim.Name)
		}
	}
	for _, claim := range slices.Concat(w.Current.Claims, own) {
		if w.Pod.Spec.NodeName != "" && (claim.ephemeral || claim.Volume == nil && !claim.Supply.Immediate) {
			s.Notes.Doubt(note.ClaimUnscheduled, w.Object, claim.Name)
		}
		if claim.Volume != nil && claim.AttachesOnce(claim.Volume) && len(claim.nodesInUse()) > 1 {
			s.Notes.Doubt(note.ClaimContended, w.Object, claim.Name)
		}
	}
	s.noteMissingDrivers(w, slices.Concat(w.Current.Claims, own))
}

func (c *Claim) nodesInUse() []int32 {
	nodes := slices.Clone(c.HeldOn)
	for _, r := range c.Users {
		for _, pod := range r.Running {
			nodes = append(nodes, pod.Node)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
