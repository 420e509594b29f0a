package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// nodeLocal are the common provisioners that are no CSI drivers, and make a directory on the pod's node.
var nodeLocal = []string{"rancher.io/local-path", "openebs.io/local", "microk8s.io/hostpath"}

// nodesBy groups the nodes by their values of some labels.
func (s *storage) nodesBy(keys []string) map[string][]int32 {
	name := strings.Join(keys, " ")
	if s.groups[name] == nil {
		s.groups[name] = map[string][]int32{}
		for n, node := range s.Inventory.Nodes {
			values := valuesOf(keys, node.Labels)
			s.groups[name][values] = append(s.groups[name][values], int32(n))
		}
	}
	return s.groups[name]
}

func valuesOf(keys []string, set map[string]string) (values string) {
	for _, key := range keys {
		values += key + "=" + set[key] + ","
	}
	return values
}

// installs returns, by node, what its CSINode says of a driver.
func (s *storage) installs(driver string) map[int32]v1alpha1.InventoryNodeDriver {
	if s.installed[driver] == nil {
		s.installed[driver] = map[int32]v1alpha1.InventoryNodeDriver{}
		for _, node := range s.CSINodes {
			for _, d := range node.Drivers {
				if n := s.NodeIndex(node.Name); d.Name == driver && n != Anywhere {
					s.installed[driver][n] = d
				}
			}
		}
	}
	return s.installed[driver]
}

// poolOf returns the volume that a class makes for each node that it allows.
func (s *storage) poolOf(class *v1alpha1.InventoryStorageClass) map[int32]*Volume {
	if s.pools[class.Name] != nil {
		return s.pools[class.Name]
	}
	installs, assumed := s.installs(class.Provisioner), []string{corev1.LabelTopologyZone}
	switch {
	case len(installs) > 0:
	case slices.Contains(nodeLocal, class.Provisioner):
		assumed = []string{corev1.LabelHostname}
	case s.Driver(class.Provisioner) == nil:
		s.Notes.Assume("the volumes of StorageClass %s are zonal and attached: the inventory has no CSINode or CSIDriver for %s",
			class.Name, class.Provisioner)
	default:
		s.Notes.Assume("the volumes of StorageClass %s are zonal: the inventory has no CSINode for %s", class.Name, class.Provisioner)
	}
	pool, byDomain := map[int32]*Volume{}, map[string]*Volume{}
	for i, node := range s.Inventory.Nodes {
		install, installed := installs[int32(i)]
		keys := install.TopologyKeys
		if !installed {
			keys = assumed
		}
		if !allowed(class, node.Labels) || !installed && len(installs) > 0 && !class.WaitForFirstConsumer {
			continue
		}
		domain := valuesOf(keys, node.Labels)
		if byDomain[domain] == nil {
			byDomain[domain] = s.newVolume(s.nodesBy(keys)[domain])
		}
		pool[int32(i)] = byDomain[domain]
	}
	s.pools[class.Name] = pool
	return pool
}

func allowed(class *v1alpha1.InventoryStorageClass, node map[string]string) bool {
	return len(class.AllowedTopologies) == 0 || slices.ContainsFunc(class.AllowedTopologies, func(t corev1.TopologySelectorTerm) bool {
		return len(t.MatchLabelExpressions) > 0 && !slices.ContainsFunc(t.MatchLabelExpressions,
			func(e corev1.TopologySelectorLabelRequirement) bool {
				value, set := node[e.Key]
				return !set || !slices.Contains(e.Values, value)
			})
	})
}

// provide enters the volumes that a class can make for a claim.
func (s *storage) provide(w *Workload, supply *Supply, class *v1alpha1.InventoryStorageClass, spec *v1alpha1.InventoryClaim) {
	supply.MadeFor = s.poolOf(class)
	if driver := s.Driver(class.Provisioner); driver != nil && driver.StorageCapacity && class.WaitForFirstConsumer {
		supply.MadeFor = s.withCapacity(w, supply.MadeFor, class, spec)
	}
	supply.Made = slices.Compact(slices.SortedFunc(maps.Values(supply.MadeFor), func(a, b *Volume) int { return a.ID - b.ID }))
	if !supply.Immediate {
		return
	}
	// A volume that is made beforehand serves its whole domain, also the nodes that could not have asked for it.
	supply.MadeFor = maps.Clone(supply.MadeFor)
	for _, volume := range supply.Made {
		for _, n := range volume.Nodes {
			supply.MadeFor[n] = cmp.Or(supply.MadeFor[n], volume)
		}
	}
	if s.Inventory.Selector != "" {
		s.NoteOmitted(w, "a volume of StorageClass "+class.Name+" may be made there")
	}
}

// withCapacity leaves out the nodes for which no CSIStorageCapacity is large enough.
func (s *storage) withCapacity(
	w *Workload, pool map[int32]*Volume, class *v1alpha1.InventoryStorageClass, spec *v1alpha1.InventoryClaim,
) map[int32]*Volume {
	if len(s.Capacities) == 0 && !s.Inventory.Exported("CSIStorageCapacity") {
		s.Notes.Doubt(note.NoCapacity, w.Object, class.Provisioner)
		return pool
	}
	s.Notes.Assume("StorageClass %s has room for all its claims together: the scheduler compares each alone", class.Name)
	roomy := map[int32]*Volume{}
	for _, c := range s.Capacities {
		if c.Class != class.Name || c.Topology == nil || c.Largest.Cmp(spec.Storage) < 0 {
			continue
		}
		keys, selector := slices.Sorted(maps.Keys(c.Topology.MatchLabels)), Selector(c.Topology)
		for _, n := range s.nodesBy(keys)[valuesOf(keys, c.Topology.MatchLabels)] {
			if pool[n] != nil && selector.Matches(labels.Set(s.Inventory.Nodes[n].Labels)) {
				roomy[n] = pool[n]
			}
		}
	}
	return roomy
}

// noteMissingDrivers rests on this: the scheduler does not look whether a node runs a volume's driver.
func (s *storage) noteMissingDrivers(w *Workload, claims []*Claim) {
	filter, seen := workload.NewNodeFilter(w.Pod), map[string]bool{}
	for _, claim := range claims {
		driver := s.drivers[claim]
		installs := s.installs(driver)
		if seen[driver] || len(installs) == 0 || len(installs) == len(s.Inventory.Nodes) {
			continue
		}
		seen[driver] = true
		for i, node := range s.Inventory.Nodes {
			reaches := func(c *Claim) bool { return s.drivers[c] == driver && c.Reaches(int32(i)) }
			if _, installed := installs[int32(i)]; !installed && filter.CanUse(node) && slices.ContainsFunc(claims, reaches) {
				s.Notes.Doubt(note.NoDriver, w.Object, node.Name, driver, claim.Name)
				break
			}
		}
	}
}
