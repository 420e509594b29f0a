package remedy

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Prover reports whether all the scenarios are proved to fit, and how many steps that took.
type Prover func(inv *inventory.Inventory, objects []*manifest.Object, scenarios []string) (fits bool, steps int)

// ForManifests sets the remedies of the scenarios: patches to the objects, and nodes to add. It changes neither input.
func ForManifests(inv *inventory.Inventory, objects []*manifest.Object, scenarios *v1alpha1.Scenarios, prove Prover) {
	newSearch(inv, objects, func(*workload.Workload) bool { return true }, prove).cure(scenarios)
}

// newSearch returns a search that may change the workloads that a test picks, the budgets of their namespaces, and the nodes.
func newSearch(inv *inventory.Inventory, objects []*manifest.Object, picks func(*workload.Workload) bool, prove Prover) *search[*draft] {
	applied := slices.DeleteFunc(slices.Clone(objects), (*manifest.Object).IsLocalConfig)
	all := largestFirst(inv, applied)
	workloads, namespaces := slices.DeleteFunc(slices.Clone(all), func(w *workload.Workload) bool { return !picks(w) }),
		map[string]bool{"": true}
	for _, w := range workloads {
		namespaces[w.Namespace] = true
	}
	applied = slices.DeleteFunc(applied, func(o *manifest.Object) bool { return !namespaces[o.Namespace()] && len(workloads) < len(all) })
	s := &search[*draft]{
		knobs: slices.Concat(budgetKnobs(applied), nodeKnobs(inv, workloads)),
		draft: func() *draft { return &draft{patches: map[*manifest.Object]patch{}} },
		fits: func(d *draft, scenarios []string) (bool, int) {
			fits, steps := prove(inv.WithNodes(d.nodes), d.applyTo(objects), scenarios)
			return fits, steps + setUpSteps(inv, all)
		},
		write: func(d *draft) v1alpha1.Remedy { return d.remedy(objects) },
	}
	for _, w := range workloads {
		s.knobs = append(s.knobs, strategyKnob(w), spreadKnob(w), replicasKnob(w), requestsKnob(w), separationKnob(w))
	}
	s.steps = setUpSteps(inv, all)
	return s
}

// setUpSteps stands for what a proof does before it counts steps: admission, and a look at each node and pod.
func setUpSteps(inv *inventory.Inventory, workloads []*workload.Workload) int {
	return len(workloads)*(3000+10*len(inv.Nodes)) + 10*len(inv.Pods)
}

// largestFirst returns the workloads that have a whole template to change.
func largestFirst(inv *inventory.Inventory, objects []*manifest.Object) []*workload.Workload {
	workloads, _ := workload.Read(objects, inv.Version())
	workloads = slices.DeleteFunc(workloads, func(w *workload.Workload) bool { return w.LowerBound || w.Object.Template() == nil })
	size := func(w *workload.Workload) (size int64) {
		for _, c := range w.Template.Spec.Containers {
			// A core usually comes with about 4 GiB.
			size += c.Resources.Requests.Cpu().MilliValue() + c.Resources.Requests.Memory().Value()>>22
		}
		return size
	}
	slices.SortStableFunc(workloads, func(a, b *workload.Workload) int { return cmp.Compare(size(b), size(a)) })
	return workloads
}

// patch is a JSON merge patch.
type patch = map[string]any

// draft is the changes to manifests and a cluster.
type draft struct {
	patches map[*manifest.Object]patch
	nodes   []v1alpha1.AddedNodes
}

// setting returns the change that merges values into a field. A nil value removes its key.
func setting(level int, summary string, field *manifest.Field, values patch) change[*draft] {
	return change[*draft]{level, summary, func(d *draft) {
		at := d.at(field)
		for key, value := range values {
			at[key] = value
		}
	}}
}

// at returns the part of the object's patch that stands for a field, which is in no list.
func (d *draft) at(field *manifest.Field) patch {
	if field.Parent() == nil {
		if d.patches[field.Object()] == nil {
			d.patches[field.Object()] = patch{}
		}
		return d.patches[field.Object()]
	}
	parent := d.at(field.Parent())
	if parent[field.Key()] == nil {
		parent[field.Key()] = patch{}
	}
	return parent[field.Key()].(patch)
}

// applyTo patches copies, so what is proved is what the remedy says.
func (d *draft) applyTo(objects []*manifest.Object) []*manifest.Object {
	patched := slices.Clone(objects)
	for i, o := range objects {
		if p := d.patches[o]; p != nil {
			patched[i] = o.Copy()
			merge(patched[i].Get(), p)
		}
	}
	return patched
}

func merge(field *manifest.Field, p patch) {
	for key, value := range p {
		switch value := value.(type) {
		case nil:
			field.Get(key).Delete()
		case patch:
			merge(field.Get(key), value)
		default:
			// The value came from JSON or from this package, so it has a node.
			node, _ := manifest.NodeOf(value)
			field.Get(key).SetNode(node)
		}
	}
}

func (d *draft) remedy(objects []*manifest.Object) v1alpha1.Remedy {
	remedy := v1alpha1.Remedy{AddNodes: d.nodes}
	for _, o := range objects {
		if p := d.patches[o]; p != nil {
			remedy.Patches = append(remedy.Patches, v1alpha1.Patch{Resource: o.Ref(), Merge: p})
		}
	}
	return remedy
}
