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

// Verify holds a pipeline's final manifests to the config. It needs no
// inventory, and does not edit the items.
func Verify(in Input) []finding.Finding {
	cfg, out := newConfig(in), &findings{}
	for _, it := range in.Items {
		if it.IsLocalConfig() && it.Kind() != "Kptfile" {
			out.add(finding.LocalConfigPresent, it.Get("metadata", "annotations", manifest.LocalConfig), "it is not meant to be applied", "")
		} else if inventory.IsItem(it) {
			out.add(finding.InventoryLeaked, it.Get("kind"), "it is inventory, and would be applied", "")
		}
	}
	if !slices.ContainsFunc(in.Items, func(o *manifest.Object) bool { return runOf(o) != "" }) {
		message, fix := fmt.Sprintf("none of the %s has a run label", text.Count(len(in.Items), "object")), ""
		if len(in.Items) == 0 {
			message, fix = "the input holds no object", "see that the build before this step succeeded"
		}
		out.add(finding.NotRendered, cfg.object.Get(), message, fix)
		return *out
	}
	if !cfg.Spec.Network.Open && !slices.ContainsFunc(in.Items, func(o *manifest.Object) bool { return RoleOf(o) == v1alpha1.RoleFence }) {
		out.add(finding.RunAltered, cfg.field("spec.network"), "the manifests hold no fence, so the run could reach production",
			"render them again, and let no later step drop the NetworkPolicies")
		return *out
	}
	// The steps of a render that need no inventory are repeated on copies.
	b := takeBack(in.Items, out)
	copyItems(b)
	recoverNames(cfg, b)
	classify(cfg, b, out)
	inheritNamespace(cfg, b, nil)
	borrowServices(cfg, b, out)
	chooseSecrets(cfg, b, out)
	pickAcceptance(cfg, b, out)
	renameHosts(cfg, b, out)
	guard(b, out)
	applySettings(cfg, b, out)
	replaceEnv(cfg, b, out)
	contain(cfg, b, out)
	findLeftovers(cfg, b, out)
	warnOfOldHosts(cfg, b, out)
	replaceBorrowed(cfg, b)
	makeServicesInternal(b, out)
	admitClients(cfg, b, out)
	replaceEgress(cfg, b, out)
	pinImages(cfg, b, nil, out)
	setResources(cfg, b, out)
	setReplicas(cfg, b, out)
	fenceRun(cfg, b, out)
	compareEdits(b, out)

	verifyFence(cfg, b, out)
	verifyOwnership(cfg, b, out)
	verifyOwners(cfg, b, out)
	verifyOperators(cfg, b, out)
	verifyReferences(cfg, b, out)
	pods := readPods(cfg, b, nil, out)
	guardPods(cfg, b, pods, out)
	verifyTemplates(cfg, b, pods, out)
	verifyGenerated(cfg, b, pods, out)
	for i, f := range *out {
		if f.Rule == finding.EntryUnmatched.ID {
			(*out)[i].Message = strings.Replace(f.Message, "the base has", "the manifests have", 1)
			(*out)[i].Fix = "see that no step after the render dropped or renamed it, and that this is the render's config"
		}
	}
	// Warnings were for the render to give, unless the config makes errors of them.
	return slices.DeleteFunc(*out, func(f finding.Finding) bool {
		return f.Severity != v1alpha1.SeverityError && cfg.Spec.Rules[f.Rule] != v1alpha1.SeverityError
	})
}

func copyItems(b *base) {
	for _, it := range b.items {
		if it.rendered == nil {
			it.rendered, it.Object = it.Object, it.Copy()
		}
	}
}

// recoverNames lets entries match objects that a parent overlay has renamed.
// The quota's name, which is fixed, shows what the overlay added.
func recoverNames(cfg config, b *base) {
	var prefix, suffix string
	for _, it := range b.items {
		if it.Is("ResourceQuota") && wasGenerated(it.Object) {
			prefix, suffix, _ = strings.Cut(it.Name(), quotaName)
		}
	}
	for _, it := range b.items {
		name := strings.TrimSuffix(strings.TrimPrefix(it.stableName(), prefix), suffix)
		if it.Is("ClusterRole", "ClusterRoleBinding") {
			name = strings.TrimSuffix(name, "-"+cfg.id)
		} else if it.Is("ConfigMap", "Secret") {
			name = kustomizeHash.ReplaceAllString(name, "")
		}
		it.FormerNames = slices.Concat(it.FormerNames, []string{name}, b.earlier.Names[it.Kind()+"/"+name])
	}
}

// compareEdits reports where the repeated steps came out differently, and then
// turns the items back into the manifests under test.
func compareEdits(b *base, out *findings) {
	for _, it := range b.owned {
		fields := append(it.edits.Tracked(it.Object), it.unrecorded.Tracked(it.Object)...)
		if it.configured {
			fields = append(fields, it.Get("data").Entries()...)
		}
		// An image that was moved to another repository no longer matches its entry.
		for _, f := range it.editedSince {
			if isImage(f) && !slices.ContainsFunc(fields, func(set *manifest.Field) bool { return set.Node() == f.Node() }) {
				out.add(finding.RunAltered, f, "the image has been changed since the render, to "+shown(f), "")
			}
		}
		for _, want := range fields {
			switch got := it.rendered.Get().Lookup(want.Path()); {
			case manifest.Equal(want, got), keepNode[want.Key()] != "":
			case want.IsScalar() && !it.Is("ConfigMap"):
				out.altered(got, want.String())
			default:
				out.add(finding.RunAltered, got, "it is not what the Qualification gives", "")
			}
		}
	}
	for _, it := range b.items {
		it.Object = &manifest.Object{Node: it.rendered.Node, File: it.File, FormerNames: it.FormerNames, Kinds: it.Kinds}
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
func (out *findings) altered(got *manifest.Field, want string) {
	found := "missing"
	if got.Exists() {
		found = shown(got)
	}
	if !got.Exists() || got.String() != want {
		out.add(finding.RunAltered, got, fmt.Sprintf("%s should be %s, and is %s", got.Key(), want, found), "")
	}
}

func verifyOwnership(cfg config, b *base, out *findings) {
	gathered := aggregationKeys(cfg, b)
	for _, it := range b.items {
		label := it.Get("metadata", "labels", cfg.RunLabel())
		switch {
		case it.role == withheld && !it.IsLocalConfig() && !inventory.IsItem(it.Object):
			out.add(finding.WithheldPresent, it.Get("kind"), "a render leaves it out, and it would be applied", "")
		case it.role == kept && label.Exists():
			out.add(finding.RunAltered, label, "it is outside the run, and has the run label, by which a clean-up would delete it", "")
		case it.role == renamed && !strings.Contains(it.Name(), "-"+cfg.id):
			out.add(finding.RunAltered, it.Get("metadata", "name"), "its name lacks the run id, so it may replace one of the cluster's", "")
		case it.role == moved:
			out.altered(it.Get("metadata", "namespace"), cfg.Spec.Namespace)
		}
		if it.isOwned() || it.role == generated {
			out.altered(label, cfg.id)
		}
		for _, aggregate := range aggregateLabels(it, gathered) {
			out.add(finding.RunAltered, aggregate, "this label adds the role's rules to a role of the cluster", "")
		}
	}
}
