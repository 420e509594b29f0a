// Package config decodes the tool's own kinds strictly.
package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Config is a pointer to one of the config kinds.
type Config interface {
	Validate() []v1alpha1.Problem
}

// Decode fills into from a config of the given kind, and returns everything
// that is wrong with it.
func Decode(object *manifest.Object, kind string, into Config) []finding.Finding {
	if object.Kind() != kind || object.APIVersion() != v1alpha1.APIVersion {
		field := "kind"
		if object.Kind() == kind {
			field = "apiVersion"
		}
		return []finding.Finding{finding.ConfigInvalid.At(object.Get(field).Place(),
			fmt.Sprintf("expected a %s of %s, found kind %q of %q", kind, v1alpha1.APIVersion, object.Kind(), object.APIVersion()),
			fmt.Sprintf("start the config with apiVersion: %s and kind: %s", v1alpha1.APIVersion, kind))}
	}
	undecoded := object.Get().DecodeStrict(into)
	// A field that could not be decoded is empty, and saying so again would mislead.
	invalid := slices.DeleteFunc(Findings(object, into.Validate()), func(f finding.Finding) bool {
		return slices.ContainsFunc(undecoded, func(u finding.Finding) bool { return manifest.Within(f.Field, u.Field) })
	})
	return slices.Concat(undecoded, invalid, gluedEntries(object))
}

// gluedEntries finds {replicas:0} and {A=b}. YAML reads each as a key with no value, which claims nothing.
func gluedEntries(object *manifest.Object) []finding.Finding {
	var findings []finding.Finding
	object.Get("spec").Walk(func(f *manifest.Field) {
		for i, entry := range f.Entries() {
			if quoted := f.Node().Content[2*i].Style != 0; !quoted && !entry.Exists() && strings.ContainsAny(entry.Key(), ":=") {
				findings = append(findings, finding.ConfigInvalid.At(f.Place(), "an entry has : or = inside its key, and no value",
					"write KEY: VALUE, with a space after the colon, or quote the key"))
			}
		}
	})
	return findings
}

// Findings places a config's problems in its file.
func Findings(object *manifest.Object, problems []v1alpha1.Problem) []finding.Finding {
	var findings []finding.Finding
	for _, p := range problems {
		findings = append(findings, finding.ConfigInvalid.At(object.Get().Lookup(p.Field).Place(), p.Message, p.Fix))
	}
	return findings
}
