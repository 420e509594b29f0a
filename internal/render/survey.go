package render

import (
	"slices"
	"strconv"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Survey is what a first Qualification for a base has to say.
type Survey struct {
	// ID and Namespace are the config's, or else in use neither in the base nor in the inventory.
	ID, Namespace string
	// HasNodes is set if the inventory has any.
	HasNodes bool
	// Tolerate are the config's, or the taints that the witness needs in a cluster where every node has one.
	Tolerate []string
	// Replicas are the config's, and hold each other autoscaled workload at its minimum.
	Replicas []v1alpha1.ReplicaEntry
	// Images pin what is unpinned. Their Image is the base's reference, which lacks a digest.
	Images []v1alpha1.ImageEntry
	// Omit, Keep and Undecided are the objects that a render refuses until the config names them.
	Omit, Keep, Undecided []Reach
	// Findings are what a render will still report once all that is settled.
	Findings []finding.Finding
}

// Reach is an object that reaches outside the run.
type Reach struct{ Entry, Reason string }

// NewSurvey completes a config, which may say nothing yet, by rendering copies of the base and settling what the steps object to.
func NewSurvey(in Input) *Survey {
	config := *in.Config
	in.Config = &config
	spec, s := &config.Spec, &Survey{}
	unnamed := config.Metadata.Name == ""
	if unnamed {
		config.Metadata.Name, spec.Namespace = freeNames(in.Inventory, nil)
	}
	first := renderCopies(in, nil)
	if unnamed {
		config.Metadata.Name, spec.Namespace = freeNames(in.Inventory, first.base.memory.Sources)
	}
	s.ID, s.Namespace = config.Metadata.Name, spec.Namespace
	s.decide(in, first)
	spec.Omit, spec.Keep = entriesOf(s.Omit), entriesOf(s.Keep)

	settled := renderCopies(in, nil)
	s.Images, s.Findings, s.HasNodes = missingImageEntries(settled.base), filter(settled.Findings, remains), len(in.Inventory.Nodes) > 0
	s.Tolerate, s.Replicas = spec.Nodes.Tolerate, spec.Replicas
	if cfg := newConfig(in); len(eligibleNodes(cfg, in.Inventory)) == 0 {
		for _, p := range filter(settled.pods, func(p pod) bool { return len(p.nodes) > 0 && p.workload.Kind != workload.DaemonSet }) {
			for _, key := range taintKeys(p.nodes[0]) {
				s.Tolerate = addSorted(s.Tolerate, key)
			}
		}
	}
	for _, p := range settled.pods {
		if w := p.workload; w.Autoscaled && w.Replicas > max(1, w.MinReplicas) && replicasField(p.item) != nil {
			s.Replicas = append(s.Replicas, v1alpha1.ReplicaEntry{Workload: p.item.key(), Count: new(int32(max(1, w.MinReplicas)))})
		}
	}
	return s
}

// remains reports whether a finding is one that the written config leaves open. It has placeholders for images and the inventory.
func remains(f finding.Finding) bool {
	placeholder := f.Rule == finding.ImageUnpinned.ID || f.Rule == finding.NodesMissing.ID
	return f.Severity == v1alpha1.SeverityError && !placeholder || f.Rule == finding.QuotaUnbounded.ID
}

// decide leaves out what reaches outside, unless it makes pods: a trial without them would pass, and prove nothing.
// Those are left to the user, unless the network is open and the table of kinds knows that pods are all that they make.
func (s *Survey) decide(in Input, first *Result) {
	for _, entry := range in.Config.Spec.Omit {
		s.Omit = append(s.Omit, Reach{Entry: entry})
	}
	for _, entry := range in.Config.Spec.Keep {
		s.Keep = append(s.Keep, Reach{Entry: entry})
	}
	harmful := map[v1alpha1.ResourceRef]bool{}
	for _, f := range first.Findings {
		if f.Resource != nil && f.Severity == v1alpha1.SeverityError && remains(f) && f.Rule != finding.UnmanagedPods.ID {
			harmful[*f.Resource] = true
		}
	}
	for i, it := range first.base.items {
		if it.reach == "" {
			continue
		}
		written := in.Items[i]
		reach := Reach{entryFor(it.Kind(), it.from, (&item{Object: written}).stableName()), it.reach}
		switch info := written.Info(); {
		case written.Template() == nil && written.SignOfPods() == nil && !written.Is("PersistentVolumeClaim"):
			s.Omit = append(s.Omit, reach)
		case in.Config.Spec.Network.Open && it.role == moved && info.Listed && !info.Installs && !harmful[written.Ref()]:
			s.Keep = append(s.Keep, reach)
		default:
			s.Undecided = append(s.Undecided, reach)
		}
	}
}

func entriesOf(reaches []Reach) (entries []string) {
	for _, reach := range reaches {
		entries = append(entries, reach.Entry)
	}
	return entries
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
