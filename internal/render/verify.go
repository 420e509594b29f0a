package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// verifySteps repeat on copies the steps of a render that need no inventory,
// compare the outcome, and then look at what those steps leave out.
var verifySteps = []func(*run){
	takeBack,
	copyItems,
	recoverNames,
	classify,
	guard,
	applySettings,
	findLeftovers,
	makeServicesInternal,
	admitClients,
	replaceEgress,
	pinImages,
	setResources,
	setReplicas,
	compareEdits,
	verifyOwnership,
	verifyReferences,
	readPods,
	guardPods,
	verifyTemplates,
	verifyGenerated,
}

// Verify holds a pipeline's final manifests to the config. It needs no
// inventory, and does not edit the items.
func Verify(in Input) []finding.Finding {
	r := newRun(in)
	for _, it := range r.items {
		if it.IsLocalConfig() {
			r.report(finding.LocalConfigPresent, it.Get("metadata", "annotations", manifest.LocalConfig), "it is not meant to be applied", "")
		} else if inventory.IsItem(it.Object) {
			r.report(finding.InventoryLeaked, it.Get("kind"), "it is inventory, and would be applied", "")
		}
	}
	if !slices.ContainsFunc(r.items, func(it *item) bool { return runOf(it.Object) != "" }) {
		message, fix := fmt.Sprintf("none of the %s has a run label", text.Count(len(r.items), "object")), ""
		if len(r.items) == 0 {
			message, fix = "the input holds no object", "see that the build before this step succeeded"
		}
		r.report(finding.NotRendered, r.ConfigObject.Get(), message, fix)
		return r.result.Findings
	}
	for _, step := range verifySteps {
		step(r)
	}
	for i, f := range r.result.Findings {
		if f.Rule == finding.EntryUnmatched.ID {
			r.result.Findings[i].Message = strings.Replace(f.Message, "the base has", "the manifests have", 1)
			r.result.Findings[i].Fix = "see that no step after the render dropped or renamed it, and that this is the render's config"
		}
	}
	// Warnings were for the render to give, unless the config makes errors of them.
	return slices.DeleteFunc(r.result.Findings, func(f finding.Finding) bool {
		return f.Severity != v1alpha1.SeverityError && r.spec.Rules[f.Rule] != v1alpha1.SeverityError
	})
}

func copyItems(r *run) {
	for _, it := range r.items {
		if it.rendered == nil {
			it.rendered, it.Object = it.Object, it.Copy()
		}
	}
}

// recoverNames lets entries match objects that a parent overlay has renamed.
// The quota's name, which is fixed, shows what the overlay added.
func recoverNames(r *run) {
	var prefix, suffix string
	for _, it := range r.items {
		if it.Is("ResourceQuota") && wasGenerated(it.Object) {
			prefix, suffix, _ = strings.Cut(it.Name(), quotaName)
		}
	}
	for _, it := range r.items {
		name := strings.TrimSuffix(strings.TrimPrefix(it.stableName(), prefix), suffix)
		if it.Is("ClusterRole", "ClusterRoleBinding") {
			name = strings.TrimSuffix(name, "-"+r.id)
		} else if it.Is("ConfigMap", "Secret") {
			name = kustomizeHash.ReplaceAllString(name, "")
		}
		it.FormerNames = slices.Concat(it.FormerNames, []string{name}, r.earlier.Names[it.Kind()+"/"+name])
	}
}

// compareEdits reports where the repeated steps came out differently, and then
// turns the items back into the manifests under test.
func compareEdits(r *run) {
	for _, it := range r.owned {
		fields := it.edits.Tracked(it.Object)
		if slices.Contains(r.configured, it) {
			fields = append(fields, it.Get("data").Entries()...)
		}
		// An image that was moved to another repository no longer matches its entry.
		for _, f := range it.editedSince {
			if isImage(f) && !slices.ContainsFunc(fields, func(set *manifest.Field) bool { return set.Node() == f.Node() }) {
				r.report(finding.RunAltered, f, "the image has been changed since the render, to "+shown(f), "")
			}
		}
		for _, want := range fields {
			switch got := it.rendered.Get().Lookup(want.Path()); {
			case manifest.Equal(want, got):
			case want.IsScalar() && !it.Is("ConfigMap"):
				r.altered(got, want.String())
			default:
				r.report(finding.RunAltered, got, "it is not what the Qualification gives", "")
			}
		}
	}
	for _, it := range r.items {
		it.Object = &manifest.Object{Node: it.rendered.Node, File: it.File, FormerNames: it.FormerNames}
	}
}

func isImage(f *manifest.Field) bool { return f.Key() == "image" || f.Key() == "reference" }

// shown returns a scalar for a message. What is no image reference may hold a registry's password.
func shown(f *manifest.Field) string {
	if isImage(f) && !image.IsValid(f.String()) {
		return "an invalid reference"
	}
	return f.String()
}

// altered reports a scalar that does not have the wanted text.
func (r *run) altered(got *manifest.Field, want string) {
	found := "missing"
	if got.Exists() {
		found = shown(got)
	}
	if !got.Exists() || got.String() != want {
		r.report(finding.RunAltered, got, fmt.Sprintf("%s should be %s, and is %s", got.Key(), want, found), "")
	}
}

func verifyOwnership(r *run) {
	gathered := r.aggregationKeys()
	for _, it := range r.items {
		label := it.Get("metadata", "labels", r.Config.RunLabel())
		switch {
		case it.role == withheld && !it.IsLocalConfig() && !inventory.IsItem(it.Object):
			r.report(finding.WithheldPresent, it.Get("kind"), "a render leaves it out, and it would be applied", "")
		case it.role == kept && label.Exists():
			r.report(finding.RunAltered, label, "it is outside the run, and has the run label, by which a clean-up would delete it", "")
		case it.role == renamed && !strings.Contains(it.Name(), "-"+r.id):
			r.report(finding.RunAltered, it.Get("metadata", "name"), "its name lacks the run id, so it may replace one of the cluster's", "")
		case it.role == moved:
			r.altered(it.Get("metadata", "namespace"), r.spec.Namespace)
		}
		if it.isOwned() || it.role == generated {
			r.altered(label, r.id)
		}
		for _, aggregate := range aggregateLabels(it, gathered) {
			r.report(finding.RunAltered, aggregate, "this label adds the role's rules to a role of the cluster", "")
		}
	}
}
