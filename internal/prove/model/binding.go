package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// resolve works out which volumes a claim has or can get, as the volume binder does. If it returns nil, a note says why.
func (s *storage) resolve(w *Workload, spec *v1alpha1.InventoryClaim) *Claim {
	claim := &Claim{
		Name: spec.Name, Class: s.classOf(spec), size: spec.Storage.Value(), OnePod: slices.Contains(spec.AccessModes, corev1.ReadWriteOncePod),
	}
	if spec.Populated && spec.VolumeName == "" {
		s.Notes.Assume("the data source of claim %s/%s is ready, and usable wherever its volume is made", spec.Namespace, spec.Name)
	}
	if spec.Deleting {
		s.Notes.Doubt(note.ClaimDeleting, w.Object, spec.Name)
		return nil
	}
	if volume := cmp.Or(spec.VolumeName, s.keptFor(spec)); volume != "" {
		return s.bindByName(w, claim, spec, volume)
	}
	class := s.Class(claim.Class)
	if len(s.Classes) == 0 && (spec.Class == nil || len(s.Volumes) == 0) {
		s.Notes.Doubt(note.NoStorageClass, w.Object, spec.Name)
		return nil
	}
	claim.Supply = s.supplyOf(w, spec, class)
	if class != nil {
		s.drivers[claim], claim.OneNode = class.Provisioner, s.attachesOnce(class.Provisioner, spec.AccessModes)
	}
	if node := s.NodeIndex(spec.SelectedNode); node != Anywhere {
		claim.Volume = claim.Supply.MadeFor[node]
	}
	if len(claim.Supply.Static) == 0 && !provisions(class, spec) {
		s.noteNoVolume(w, claim, spec, class)
		return nil
	}
	return claim
}

func (s *storage) classOf(spec *v1alpha1.InventoryClaim) string {
	if spec.Class == nil {
		return s.DefaultClass()
	}
	return s.Server.ClassName(*spec.Class)
}

// provisions reports whether a class makes a volume for a claim. No provisioner serves a claim that has a selector.
func provisions(class *v1alpha1.InventoryStorageClass, spec *v1alpha1.InventoryClaim) bool {
	return class != nil && class.Provisioner != "" && class.Provisioner != "kubernetes.io/no-provisioner" && spec.Selector == nil
}

func (s *storage) noteNoVolume(w *Workload, claim *Claim, spec *v1alpha1.InventoryClaim, class *v1alpha1.InventoryStorageClass) {
	never := "its claim " + spec.Name + " is never bound: "
	switch {
	case spec.Class == nil && class == nil:
		s.Notes.Refuse(w.Object, never+"it names no StorageClass, and none is the default",
			"set storageClassName, or mark a class as the default")
	case class == nil && claim.Class != "" && len(s.Classes) > 0:
		s.Notes.Refuse(w.Object, never+"there is no StorageClass "+claim.Class, "create the class, or name one that exists")
	case len(s.Inventory.Storage.Volumes) == 0 && !s.Inventory.Exported("PersistentVolume"), len(s.Classes) == 0 && claim.Class != "":
		s.Notes.Doubt(note.NoVolume, w.Object, spec.Name)
	default:
		s.Notes.Refuse(w.Object, never+"no available PersistentVolume matches it, and none can be made for it",
			"add a PersistentVolume of its class, size and access modes, or use a StorageClass with a provisioner")
	}
}

// keptFor returns the volume whose claimRef names a claim that is not bound yet, or "".
func (s *storage) keptFor(spec *v1alpha1.InventoryClaim) string {
	if s.kept == nil {
		s.kept = map[string]*v1alpha1.InventoryVolume{}
		for i, v := range s.Volumes {
			if v.Claim != "" && v.Phase != corev1.VolumeReleased && v.Phase != corev1.VolumeFailed && !v.Deleting {
				s.kept[v.Claim] = &s.Volumes[i]
			}
		}
		for _, c := range s.Storage.Claims {
			if c.VolumeName != "" {
				s.holders[c.VolumeName] = cmp.Or(s.holders[c.VolumeName], c.Namespace+"/"+c.Name)
			}
		}
	}
	if v := s.kept[spec.Namespace+"/"+spec.Name]; v != nil && serves(v, spec) {
		return v.Name
	}
	return ""
}

func (s *storage) bindByName(w *Workload, claim *Claim, spec *v1alpha1.InventoryClaim, name string) *Claim {
	v, key := s.Volume(name), spec.Namespace+"/"+spec.Name
	if v == nil && !s.Inventory.Exported("PersistentVolume") {
		s.Notes.Doubt(note.VolumeUnknown, w.Object, name, spec.Name)
		return nil
	}
	var problem string
	switch {
	case v == nil:
		problem = "does not exist"
	case spec.Phase == corev1.ClaimBound || v.Claim == key && v.Phase == corev1.VolumeBound:
	case cmp.Or(v.Claim, s.holders[name], key) != key || v.Phase == corev1.VolumeReleased || v.Phase == corev1.VolumeFailed || v.Deleting:
		problem = "is not available"
	case !serves(v, spec) || v.Claim == "" && v.Class != claim.Class:
		problem = "has another class, size or mode than it asks for"
	}
	if problem != "" {
		s.Notes.Refuse(w.Object, fmt.Sprintf("its claim %s is never bound: PersistentVolume %s %s", spec.Name, name, problem),
			"name a volume that is available and matches the claim")
		return nil
	}
	claim.Volume, s.drivers[claim], s.holders[name] = s.static(v), v.Driver, key
	return claim
}

// serves reports whether a volume is large enough for a claim, and has its modes.
func serves(v *v1alpha1.InventoryVolume, spec *v1alpha1.InventoryClaim) bool {
	return v.Capacity.Cmp(spec.Storage) >= 0 && v.Block == spec.Block && v.AttributesClass == spec.AttributesClass &&
		!slices.ContainsFunc(spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(v.AccessModes, mode) })
}

func (s *storage) supplyOf(w *Workload, spec *v1alpha1.InventoryClaim, class *v1alpha1.InventoryStorageClass) *Supply {
	name := s.classOf(spec)
	key := fmt.Sprint(name, " ", spec.Storage.Value(), spec.AccessModes, spec.Block, spec.AttributesClass, spec.Selector)
	if s.supplies[key] != nil {
		return s.supplies[key]
	}
	supply := &Supply{StaticOn: map[int32][]*Volume{}, Immediate: class == nil || !class.WaitForFirstConsumer}
	selector := Selector(cmp.Or(spec.Selector, &metav1.LabelSelector{}))
	for i, v := range s.Volumes {
		available := v.Claim == "" && s.holders[v.Name] == "" && !v.Deleting && cmp.Or(v.Phase, corev1.VolumeAvailable) == corev1.VolumeAvailable
		if available && v.Class == name && serves(&v, spec) && selector.Matches(inventory.Labels(v.Labels)) {
			supply.Static = append(supply.Static, s.static(&s.Volumes[i]))
		}
	}
	slices.SortStableFunc(supply.Static, func(a, b *Volume) int { return cmp.Compare(a.size, b.size) })
	for _, v := range supply.Static {
		for _, n := range v.Nodes {
			supply.StaticOn[n] = append(supply.StaticOn[n], v)
		}
	}
	if provisions(class, spec) {
		s.provide(w, supply, class, spec)
	}
	s.supplies[key] = supply
	return supply
}

func (s *storage) newVolume(nodes []int32) *Volume {
	s.made++
	return &Volume{ID: s.made, Nodes: nodes}
}

func (s *storage) static(v *v1alpha1.InventoryVolume) *Volume {
	if s.volumes[v.Name] == nil {
		reach := s.reachOf(v)
		volume := s.newVolume(reach.Nodes)
		volume.marks = reach.marks
		volume.Static, volume.OneNode, volume.size = true, s.attachesOnce(v.Driver, v.AccessModes), v.Capacity.Value()
		s.volumes[v.Name] = volume
	}
	return s.volumes[v.Name]
}

// attachesOnce reports whether a driver's volume with these modes is attached to one node at a time.
func (s *storage) attachesOnce(driver string, modes []corev1.PersistentVolumeAccessMode) bool {
	known := s.Driver(driver)
	return driver != "" && !slices.Contains(nodeLocal, driver) && (known == nil || known.AttachRequired) &&
		!slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany)
}

// reachOf remembers nodesOf, since thousands of volumes have the affinity of one zone.
func (s *storage) reachOf(v *v1alpha1.InventoryVolume) *Volume {
	const many = 16
	key := v.NodeAffinity.String() + v.Labels
	if s.reaches[key] == nil {
		reach := &Volume{Nodes: s.nodesOf(v)}
		if s.reaches[key] = reach; len(reach.Nodes) > many {
			reach.marks = make([]bool, len(s.Inventory.Nodes))
			for _, n := range reach.Nodes {
				reach.marks[n] = true
			}
		}
	}
	return s.reaches[key]
}

// nodesOf returns the nodes that a volume's affinity and its zone labels allow.
func (s *storage) nodesOf(v *v1alpha1.InventoryVolume) []int32 {
	var selector *nodeaffinity.LazyErrorNodeSelector
	if v.NodeAffinity != nil {
		selector = nodeaffinity.NewLazyErrorNodeSelector(v.NodeAffinity)
	}
	var nodes []int32
	for _, n := range s.candidates(v.NodeAffinity) {
		// The scheduler shows a volume's affinity only the labels of a node.
		labels, matches := s.Inventory.Nodes[n].Labels, true
		if selector != nil {
			matches, _ = selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
		}
		if matches && inZone(inventory.Labels(v.Labels), labels) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// candidates returns the nodes that may match an affinity. That of a local volume names its node, which saves a look at all the others.
func (s *storage) candidates(affinity *corev1.NodeSelector) []int32 {
	if affinity != nil && len(affinity.NodeSelectorTerms) == 1 {
		for _, e := range affinity.NodeSelectorTerms[0].MatchExpressions {
			if e.Operator == corev1.NodeSelectorOpIn && len(e.Values) == 1 {
				return s.nodesBy([]string{e.Key})[valuesOf([]string{e.Key}, map[string]string{e.Key: e.Values[0]})]
			}
		}
	}
	return s.nodesBy(nil)[""]
}

// inZone is the VolumeZone filter, which heeds a volume's labels on the nodes that have any zone or region.
func inZone(volume inventory.Labels, node map[string]string) bool {
	keys := []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone,
		corev1.LabelFailureDomainBetaRegion}
	if volume == "" || !slices.ContainsFunc(keys, func(key string) bool { return node[key] != "" }) {
		return true
	}
	for i, key := range keys {
		if values, set := volume.Lookup(key); set && !slices.Contains(strings.Split(values, "__"), cmp.Or(node[key], node[keys[i%2]])) {
			return false
		}
	}
	return true
}
