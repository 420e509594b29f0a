package manifest

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
)

// IsKindCatalog reports whether the object is a KindCatalog, in any version.
func (o *Object) IsKindCatalog() bool {
	return o.Kind() == v1alpha1.KindKindCatalog && o.Group() == v1alpha1.Group
}

// LearnKinds adds to a table, which may be nil, what the KindCatalogs, CRDs and Discovery objects in the lists say,
// and gives every object the result. An invalid catalog is left out, with findings.
func LearnKinds(table *kinds.Table, lists ...[]*Object) (*kinds.Table, []finding.Finding) {
	var entries []v1alpha1.KindEntry
	var defined, discovered []v1alpha1.ServedKind
	var findings []finding.Finding
	objects := slices.Concat(lists...)
	for _, o := range objects {
		switch {
		case o.IsKindCatalog():
			more, problems := readCatalog(o)
			entries, findings = append(entries, more...), append(findings, problems...)
		case o.Is("CustomResourceDefinition") && o.Get("spec", "scope").Exists():
			defined = append(defined, definedKind(o.Get("spec")))
		case o.Kind() == v1alpha1.KindDiscovery && o.Group() == v1alpha1.Group:
			var discovery v1alpha1.Discovery
			findings = append(findings, o.Get().Decode(&discovery)...)
			discovered = append(discovered, discovery.Kinds...)
		}
	}
	// A CRD's scope cannot be changed, so the server's word is the last.
	table = table.With(entries, append(defined, discovered...))
	for _, o := range objects {
		o.Learn(table)
	}
	return table, findings
}

func readCatalog(o *Object) ([]v1alpha1.KindEntry, []finding.Finding) {
	if o.APIVersion() != v1alpha1.APIVersion {
		return nil, []finding.Finding{finding.ConfigInvalid.At(o.Get("apiVersion").Place(),
			"a KindCatalog has no such version", "write apiVersion: "+v1alpha1.APIVersion)}
	}
	var catalog v1alpha1.KindCatalog
	findings := o.Get().DecodeStrict(&catalog)
	if len(findings) == 0 {
		for _, p := range catalog.Validate() {
			findings = append(findings, finding.ConfigInvalid.At(o.Get().Lookup(p.Field).Place(), p.Message, p.Fix))
		}
	}
	if len(findings) > 0 {
		return nil, findings
	}
	return catalog.Spec.Kinds, nil
}

func definedKind(spec *Field) v1alpha1.ServedKind {
	return v1alpha1.ServedKind{
		Group: spec.Get("group").String(), Kind: spec.Get("names", "kind").String(), Namespaced: spec.Get("scope").String() != "Cluster",
		Status: slices.ContainsFunc(spec.Select("versions[].subresources.status"), (*Field).Exists),
	}
}
