package scaffold

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render"
)

// Survey is what a first Qualification for a base has to say.
type Survey struct {
	// Config is the given one, completed.
	Config *v1alpha1.Qualification
	// Omit, Keep and Undecided are the objects that a render refuses until the config names them.
	Omit, Keep, Undecided []render.Refusal
	// Images are entries for what is unpinned. Their Image is the base's reference.
	Images []v1alpha1.ImageEntry
	// HasNodes is set if the inventory has any.
	HasNodes bool
	// Findings are what a render will still report once all that is settled.
	Findings []finding.Finding
}

// NewSurvey completes a config in place, which may say nothing yet, by rendering a copy of the base and settling what the steps object to.
func NewSurvey(in render.Input) *Survey {
	s, spec := &Survey{Config: in.Config, HasNodes: len(in.Inventory.Nodes) > 0}, &in.Config.Spec
	if in.Config.Metadata.Name == "" {
		in.Config.Metadata.Name, spec.Namespace = freeNames(in.Inventory, in.Items)
	}
	in.Items = slices.DeleteFunc(slices.Clone(in.Items), inventory.IsItem)
	for i, o := range in.Items {
		in.Items[i] = o.Copy()
	}
	in.Resolve, in.Admit = nil, nil
	run := render.Render(in)
	settled := s.decide(run.Refused(), run.Findings)
	for _, f := range run.Findings {
		placeholder := f.Rule == finding.ImageUnpinned.ID || f.Rule == finding.NodesMissing.ID
		if (f.Severity == v1alpha1.SeverityError && !placeholder || f.Rule == finding.QuotaUnbounded.ID) &&
			(f.Resource == nil || !settled.Has(*f.Resource)) {
			s.Findings = append(s.Findings, f)
		}
	}
	s.Images = missingImageEntries(run.Uses())
	spec.Replicas, spec.Nodes.Tolerate = slices.Concat(spec.Replicas, run.Minima()), slices.Concat(spec.Nodes.Tolerate, run.NeededTaints())
	return s
}

// decide leaves out what reaches outside, unless the run needs it: a trial without its pods would pass, and prove nothing.
// Those are left to the user, unless the network is open and the table of kinds knows that pods are all that they make.
func (s *Survey) decide(refused []render.Refusal, findings []finding.Finding) (settled sets.Set[v1alpha1.ResourceRef]) {
	spec, harmful, settled := &s.Config.Spec, sets.New[v1alpha1.ResourceRef](), sets.New[v1alpha1.ResourceRef]()
	for _, entry := range spec.Omit {
		s.Omit = append(s.Omit, render.Refusal{Entry: entry})
	}
	for _, entry := range spec.Keep {
		s.Keep = append(s.Keep, render.Refusal{Entry: entry})
	}
	for _, f := range findings {
		if f.Resource != nil && f.Severity == v1alpha1.SeverityError && f.Rule != finding.UnmanagedPods.ID {
			harmful.Insert(*f.Resource)
		}
	}
	for _, r := range refused {
		switch {
		case !r.Needed:
			s.Omit, spec.Omit = append(s.Omit, r), append(spec.Omit, r.Entry)
		case r.Operated && spec.Network.Open && !harmful.Has(r.Ref):
			s.Keep, spec.Keep = append(s.Keep, r), append(spec.Keep, r.Entry)
		default:
			s.Undecided = append(s.Undecided, r)
			continue
		}
		settled.Insert(r.Ref)
	}
	return settled
}

// freeNames keeps a newcomer off a live run: a render takes one with its own id for its own.
func freeNames(inv *inventory.Inventory, base []*manifest.Object) (id, namespace string) {
	for n := 1; ; n++ {
		id, namespace = "run-"+strconv.Itoa(n), "qual-"+strconv.Itoa(n)
		_, hasNamespace := inv.NamespaceLabels(namespace)
		_, hasClass := inv.PriorityClassLabels(id)
		inBase := slices.ContainsFunc(base, func(o *manifest.Object) bool { return o.Namespace() == namespace || o.Name() == namespace })
		if !hasNamespace && !hasClass && !inBase && len(inv.PodsIn(namespace)) == 0 {
			return id, namespace
		}
	}
}

// missingImageEntries returns one entry for a repository, unless the base runs several of its versions, which one entry would merge.
func missingImageEntries(uses []v1alpha1.ImageEntry) (entries []v1alpha1.ImageEntry) {
	versions, seen := map[string]sets.Set[string]{}, sets.New[v1alpha1.ImageEntry]()
	for _, use := range uses {
		repository := image.Repository(use.Image)
		versions[repository] = versions[repository].Union(sets.New(use.Image))
	}
	for _, use := range uses {
		entry, valid := use, image.IsValid(use.Image)
		if valid && len(versions[image.Repository(use.Image)]) == 1 {
			entry.Workload, entry.Container = "", ""
		} else if !valid {
			entry.Image = "REPOSITORY"
		}
		if entry.Container == "" {
			entry.Name, _, _ = image.Split(use.Image)
		}
		if image.CheckPinned(use.Image) != nil && !seen.Has(entry) {
			entries, seen = append(entries, entry), seen.Insert(entry)
		}
	}
	return entries
}

// undoneByKeep are the rules that tell of an edit which an entry of spec.keep prevents.
var undoneByKeep = []*finding.Rule{
	finding.ReachContained, finding.ServiceMadeInternal, finding.PolicyConfined, finding.AnnotationUnknown, finding.BudgetBlocksDrain,
	finding.HookLeftOut,
}

// SpeakOfFlags points the findings of a render away from the survey's config, which the user has never seen.
func (s *Survey) SpeakOfFlags(findings []finding.Finding) {
	refused := map[v1alpha1.ResourceRef]render.Refusal{}
	for _, r := range slices.Concat(s.Omit, s.Undecided) {
		refused[r.Ref] = r
	}
	// A --set replaces the whole list, so it repeats the user's own entries.
	set := func(key string, given []render.Refusal, entry string) string {
		for _, r := range slices.Backward(given) {
			if r.Reason == "" {
				entry = r.Entry + "," + entry
			}
		}
		return "--set spec." + key + "=" + entry
	}
	for i := range findings {
		f := &findings[i]
		ref := *cmp.Or(f.Resource, &v1alpha1.ResourceRef{})
		switch r := refused[ref]; {
		case f.Rule == finding.ObjectOmitted.ID && r.Reason != "":
			*f = finding.ObjectOmitted.At(finding.Place{Resource: f.Resource, File: f.File, Line: f.Line},
				"it is left out, since "+r.Reason, "nothing, or pass "+set("keep", s.Keep, r.Entry)+" to apply it")
		case f.Severity == v1alpha1.SeverityError && r.Reason != "":
			f.Fix = "pass " + set("keep", s.Keep, r.Entry) + " to allow it, or " + set("omit", s.Omit, r.Entry) + " to leave it out"
		case slices.ContainsFunc(undoneByKeep, func(rule *finding.Rule) bool { return rule.ID == f.Rule }):
			f.Fix = "nothing, or pass " + set("keep", s.Keep, ref.Kind+"/"+ref.Name) + " to apply it as it is"
		case f.Rule == finding.NamespaceTaken.ID || f.Rule == finding.PriorityClassTaken.ID || f.Rule == finding.NamespaceUnmoved.ID:
			f.Fix = "choose another --id"
		case citesConfig(f.Fix):
			f.Fix += "; this run has no config, so save the output of `krm-harness init` as qualification.yaml, and pass it with --config"
		}
		if ref.Kind == v1alpha1.KindQualification {
			f.Resource, f.File, f.Line = nil, "", 0
		}
	}
}

// citesConfig tells a field of a Qualification from one of a manifest, such as spec.paused, and from a flag.
func citesConfig(fix string) bool {
	keys := slices.Collect(maps.Keys(manifest.FieldsOf(reflect.TypeFor[v1alpha1.QualificationSpec]())))
	return !strings.Contains(fix, "--set") && slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(fix, "spec."+key) })
}
