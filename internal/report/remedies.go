package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// cure is the remedies that some scenarios share. There are none if none was found.
type cure struct {
	scenarios []string
	remedies  []v1alpha1.Remedy
}

func cures(p *v1alpha1.Proof) (all []cure) {
	for name, s := range p.Scenarios.All() {
		if s.Remedies == nil {
			continue
		}
		i := slices.IndexFunc(all, func(c cure) bool { return reflect.DeepEqual(c.remedies, s.Remedies) })
		if i < 0 {
			i, all = len(all), append(all, cure{remedies: s.Remedies})
		}
		all[i].scenarios = append(all[i].scenarios, "the "+name)
	}
	return all
}

// writeRemedies shows the patches of the first remedy that has any. They are not indented, so that they can be pasted into a file.
func writeRemedies(out *bytes.Buffer, c cure) {
	scenarios := strings.Join(c.scenarios, " and ")
	if len(c.remedies) == 0 {
		fmt.Fprintf(out, "\nNo remedy was found for %s.\n", scenarios)
		return
	}
	fmt.Fprintf(out, "\nProved to make %s fit, least invasive first:\n", scenarios)
	for i, remedy := range c.remedies {
		fmt.Fprintf(out, "  %d. %s\n", i+1, strings.ReplaceAll(text.Printable(remedy.Summary), "; ", ", and\n     "))
	}
	if i := slices.IndexFunc(c.remedies, func(r v1alpha1.Remedy) bool { return len(r.Patches) > 0 }); i >= 0 {
		fmt.Fprintf(out, "\n# The patch of remedy %d. --format json has those of all.\n", i+1)
		for line := range strings.Lines(patchesYAML(c.remedies[i].Patches)) {
			fmt.Fprintln(out, text.Printable(strings.TrimSuffix(line, "\n")))
		}
	}
}

// patchDocument returns a patch in the form that both kustomize and kubectl patch take.
func patchDocument(p v1alpha1.Patch) map[string]any {
	metadata := map[string]string{"name": p.Resource.Name}
	if p.Resource.Namespace != "" {
		metadata["namespace"] = p.Resource.Namespace
	}
	document := map[string]any{"apiVersion": p.Resource.APIVersion, "kind": p.Resource.Kind, "metadata": metadata}
	maps.Copy(document, p.Merge)
	return document
}

func patchesYAML(patches []v1alpha1.Patch) string {
	var documents []string
	for _, p := range patches {
		// A patch holds only what JSON can.
		data, _ := yaml.Marshal(patchDocument(p))
		documents = append(documents, string(data))
	}
	return strings.Join(documents, "---\n")
}

func patchLine(p v1alpha1.Patch) string {
	data, _ := json.Marshal(patchDocument(p))
	return string(data)
}

// remediesOf returns the proved remedies of a finding's workload.
func remediesOf(f v1alpha1.Finding, p *v1alpha1.Proof) []v1alpha1.Remedy {
	if p == nil {
		return nil
	}
	for name, s := range p.Scenarios.All() {
		if name != f.Scenario || f.Severity == v1alpha1.SeverityInfo {
			continue
		}
		if own, found := s.WorkloadRemedies[f.Workload]; found {
			return own
		}
		if verdict := s.Workloads[f.Workload]; verdict != v1alpha1.FitUnknown {
			return s.Remedies
		}
	}
	return nil
}
