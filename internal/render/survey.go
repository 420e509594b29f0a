package render

import (
	"slices"
	"strconv"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Survey is what a first Qualification for a base has to say.
type Survey struct {
	// ID and Namespace are in use neither in the base nor in the inventory.
	ID, Namespace string
	// Eligible are all nodes that a run may use, and Chosen the best two of them.
	Eligible, Chosen []string
	// Refused lists the other nodes with their reasons.
	Refused string
	// Images pin what is unpinned. Their Image is the base's reference, which lacks a digest.
	Images []v1alpha1.ImageEntry
	// Outside are the objects that need keep or omit.
	Outside []Reach
	// Findings are what a render will still report once all that is settled.
	Findings []finding.Finding
}

// Reach is an object that reaches outside the run.
type Reach struct{ Entry, Reason string }

// NewSurvey renders copies of a base with a config that settles nothing, and
// collects what the steps object to.
func NewSurvey(items []*manifest.Object, inv *inventory.Inventory) *Survey {
	var s Survey
	_, b := trial(items, nil, &findings{})
	guard(b, &findings{})
	var omit []string
	for _, it := range b.items {
		if it.reach != "" {
			entry := entryFor(it.Kind(), it.from, it.stableName())
			s.Outside, omit = append(s.Outside, Reach{entry, it.reach}), append(omit, entry)
		}
	}
	out := &findings{}
	cfg, b := trial(items, omit, out)
	moveNamespace(cfg, b, out)
	refuseCollisions(b, out)
	pods := readPods(cfg, b, inv, out)
	guardPods(cfg, b, pods, out)
	boundable(pods, out)
	s.ID, s.Namespace = freeNames(inv, b.memory.Sources)
	s.Eligible, s.Refused, s.Images = nodeNames(eligibleNodes(cfg, inv)), refusals(cfg, inv), missingImageEntries(b)
	s.Chosen = nodeNames(pickNodes(cfg, inv, pods, b.earlier.Nodes, 2, out))
	// One node is enough for a run, and without an inventory the config asks for one.
	hasNodes := len(s.Chosen) > 0 || len(inv.Nodes) == 0
	s.Findings = slices.DeleteFunc(*out, func(f finding.Finding) bool {
		return f.Rule == finding.ScopeAssumed.ID || f.Rule == finding.NodesTooFew.ID && hasNodes
	})
	return &s
}

// freeNames keeps a newcomer off a live run: a render takes one with its own id for its own.
func freeNames(inv *inventory.Inventory, sources []string) (id, namespace string) {
	for n := 1; ; n++ {
		id, namespace = "run-"+strconv.Itoa(n), "qual-"+strconv.Itoa(n)
		_, hasNamespace := inv.NamespaceLabels(namespace)
		_, hasClass := inv.PriorityClassLabels(id)
		if !hasNamespace && !hasClass && len(inv.PodsIn(namespace)) == 0 && !slices.Contains(sources, namespace) {
			return id, namespace
		}
	}
}

// trial classifies copies of the items.
func trial(items []*manifest.Object, omit []string, out *findings) (config, *base) {
	in := Input{Config: &v1alpha1.Qualification{}, ConfigObject: manifest.New(v1alpha1.APIVersion, v1alpha1.KindQualification, "", "run-1")}
	in.Config.Default()
	in.Config.Spec.Omit = omit
	for _, o := range items {
		in.Items = append(in.Items, o.Copy())
	}
	cfg, b := newConfig(in), takeBack(in.Items, out)
	classify(cfg, b, out)
	return cfg, b
}

// missingImageEntries returns one entry for a repository, unless the base runs
// several of its versions, which one entry would merge.
func missingImageEntries(b *base) []v1alpha1.ImageEntry {
	uses := imageUses(b)
	versions := map[string][]string{}
	for _, use := range uses {
		versions[use.repository] = addSorted(versions[use.repository], use.Field.String())
	}
	var entries []v1alpha1.ImageEntry
	for _, use := range uses {
		ref := use.Field.String()
		entry := v1alpha1.ImageEntry{Image: ref}
		entry.Name, _, _ = image.Split(ref)
		if !image.IsValid(ref) {
			entry.Image = "REPOSITORY"
		}
		if len(versions[use.repository]) > 1 || !image.IsValid(ref) {
			if entry.Workload = use.workload.Kind() + "/" + use.workload.Name(); !use.isVolume() {
				entry.Name, entry.Container = "", use.Owner
			}
		}
		if image.CheckPinned(ref) != nil && !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return entries
}
