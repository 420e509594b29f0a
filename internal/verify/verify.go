// Package verify holds a pipeline's final manifests to their config, by the steps of a render.
package verify

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Verify needs no inventory, and does not edit the items.
func Verify(in render.Input) (findings []finding.Finding) {
	for _, o := range in.Items {
		if o.IsLocalConfig() && o.Kind() != "Kptfile" {
			findings = append(findings,
				finding.LocalConfigPresent.At(o.Get("metadata", "annotations", manifest.LocalConfig).Place(), "it is not meant to be applied", ""))
		} else if inventory.IsItem(o) {
			findings = append(findings, finding.InventoryLeaked.At(o.Get("kind").Place(), "it is inventory, and would be applied", ""))
		}
	}
	if f := unrendered(in); f != nil {
		return append(findings, *f)
	}
	s := render.Begin(in)
	for _, r := range s.Repeat(func() {
		for _, step := range render.Steps {
			if step.Repeats {
				step.Apply(s)
			}
		}
	}) {
		findings = append(findings, differences(r)...)
	}
	for _, step := range render.Steps {
		if step.Holds != nil {
			step.Holds(s)
		}
	}
	for _, f := range s.Findings() {
		if f.Rule == finding.EntryUnmatched.ID {
			f = finding.EntryUnmatched.At(in.ConfigObject.Get().Lookup(f.Field).Place(), "the manifests have nothing that this entry matches",
				"see that no step after the render dropped or renamed it, and that this is the render's config")
		}
		// Warnings were for the render to give, unless the config makes errors of them.
		if f.Severity == v1alpha1.SeverityError || in.Config.Spec.Rules[f.Rule] == v1alpha1.SeverityError {
			findings = append(findings, f)
		}
	}
	return findings
}

// unrendered returns the one finding for manifests in which all would be amiss.
func unrendered(in render.Input) *finding.Finding {
	switch top := in.ConfigObject.Get(); {
	case len(in.Items) == 0:
		return new(finding.NotRendered.At(top.Place(), "the input holds no object", "see that the build before this step succeeded"))
	case !slices.ContainsFunc(in.Items, func(o *manifest.Object) bool { return o.Run() != "" }):
		return new(finding.NotRendered.At(top.Place(), fmt.Sprintf("none of the %s has a run label", text.Count(len(in.Items), "object")), ""))
	case !in.Config.Spec.Network.Open &&
		!slices.ContainsFunc(in.Items, func(o *manifest.Object) bool { return o.Role() == v1alpha1.RoleFence }):
		return new(finding.RunAltered.At(top.Get("spec", "network").Place(), "the manifests hold no fence, so the run could reach production",
			"render them again, and let no later step drop the NetworkPolicies"))
	}
	return nil
}

// differences reports where the repeated steps made an edit that the pipeline's object lacks.
func differences(r render.Repeat) (findings []finding.Finding) {
	isSet := func(want *manifest.Field) bool {
		return want.Exists() && slices.ContainsFunc(r.Set, func(f *manifest.Field) bool { return f != nil && f.Node() == want.Node() })
	}
	var compare func(base, want, got *manifest.Field)
	compare = func(base, want, got *manifest.Field) {
		switch set := isSet(want); {
		case manifest.Equal(want, got):
		case !set && want.IsMap() && (base.IsMap() || !base.Exists()):
			for _, key := range slices.Compact(slices.Sorted(slices.Values(append(base.Keys(), want.Keys()...)))) {
				compare(base.Get(key), want.Get(key), got.Get(key))
			}
		case !set && want.IsList() && len(want.Items()) == len(base.Items()):
			for i, item := range want.Items() {
				compare(base.Index(i), item, got.Index(i))
			}
		case !set && manifest.Equal(base, want):
		// A setting, a variable or an argument may be a secret.
		case want.IsScalar() && want.Key() != "" && want.Key() != "value" && !r.Got.Is("ConfigMap", "Secret"):
			findings = append(findings, render.Altered(got, want.String(), shown(got)))
		default:
			findings = append(findings, finding.RunAltered.At(got.Place(), "it is not what the Qualification gives", ""))
		}
	}
	compare(r.Base.Get(), r.Want.Get(), r.Got.Get())
	// An image that was moved to another repository no longer matches its entry.
	for _, f := range r.EditedSince {
		if isImage(f) && !isSet(f) {
			findings = append(findings, finding.RunAltered.At(f.Place(), "the image has been changed since the render, to "+shown(f), ""))
		}
	}
	return findings
}

func isImage(f *manifest.Field) bool { return f.Key() == "image" || f.Key() == "reference" }

// shown returns a scalar for a message. What is no image reference may hold a registry's password.
func shown(f *manifest.Field) string {
	if isImage(f) && !image.IsValid(f.String()) {
		return "an invalid reference"
	}
	return f.String()
}
