package reach

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// setting is a variable or a data entry as NAME=VALUE, or a command line. Its text may be a secret.
type setting struct {
	at   *manifest.Field
	text string
}

// commentLine matches a line that the usual formats of settings ignore.
var commentLine = regexp.MustCompile(`(?m)^[ \t]*(?:#|// |<!--.*-->[ \t]*$).*`)

func newSetting(at *manifest.Field, name, value string) setting {
	if strings.Contains(value, "\n") {
		value = commentLine.ReplaceAllString(value, "")
	}
	return setting{at, name + value}
}

// settingsOf returns the settings of a ConfigMap, a Secret or a pod.
func settingsOf(top *manifest.Field) (settings []setting) {
	for _, f := range slices.Concat(top.Get("data").Entries(), top.Get("stringData").Entries(), top.Get("binaryData").Entries()) {
		value := f.String()
		if section := f.Parent().Key(); section == "binaryData" || section == "data" && top.Object().Is("Secret") {
			decoded, _ := base64.StdEncoding.DecodeString(value)
			if !utf8.Valid(decoded) { // an archive or a key store
				continue
			}
			value = string(decoded)
		}
		settings = append(settings, newSetting(f, f.Key()+"=", value))
	}
	for _, container := range top.Select("spec.*ontainers[]") {
		for _, variable := range container.Get("env").Items() {
			settings = append(settings, newSetting(variable, variable.Get("name").String()+"=", variable.Get("value").String()))
		}
		for _, f := range slices.Concat([]*manifest.Field{container}, container.Select("*Probe.exec"), container.Select("lifecycle.*.exec")) {
			if words := slices.Concat(f.Get("command").Strings(), f.Get("args").Strings()); len(words) > 0 {
				settings = append(settings, newSetting(f, "", strings.Join(words, " ")))
			}
		}
	}
	return settings
}

// fieldsAsSettings returns a custom resource's values, each named by its kind and its path, as Kind_spec_db_host.
// The public names that it claims are left out, since it does not call them.
func fieldsAsSettings(o *manifest.Object) (settings []setting) {
	claimed := sets.New[*yaml.Node]()
	for _, path := range slices.Concat(o.Info().Hosts, o.Info().TLSHosts) {
		for _, f := range o.Get().Select(path) {
			claimed.Insert(f.Node())
		}
	}
	var add func(f *manifest.Field, name string)
	add = func(f *manifest.Field, name string) {
		switch {
		case claimed.Has(f.Node()):
		case f.IsScalar():
			settings = append(settings, newSetting(f, name+"=", f.String()))
		case f.Get("name").IsScalar() && f.Get("value").IsScalar():
			settings = append(settings, newSetting(f, f.Get("name").String()+"=", f.Get("value").String()))
		default:
			for _, entry := range f.Entries() {
				add(entry, name+"_"+entry.Key())
			}
			for _, item := range f.Items() {
				add(item, name)
			}
		}
	}
	for _, f := range o.Get().Entries() {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, f.Key()) {
			add(f, o.Kind()+"_"+f.Key())
		}
	}
	return settings
}

// searchFields holds a custom resource's values to what a pod's settings are warned of.
func (c *containment) searchFields() {
	settings := fieldsAsSettings(c.Object)
	for _, effect := range c.Kinds.Effects("", "Pod") {
		if effect.At != v1alpha1.SettingsPath || effect.Warns == "" || !holds(c.Get(), settings, effect.If) {
			continue
		}
		if fields := c.pickSettings(settings, effect); len(fields) > 0 {
			c.report(finding.TouchesOutside, fields[0], effect.Warns, "")
		}
	}
}

// holds reports whether an effect's conditions are met. One on the settings asks for one that matches, or for none if missing is set.
func holds(top *manifest.Field, settings []setting, conditions []v1alpha1.FieldMatch) bool {
	return !slices.ContainsFunc(conditions, func(m v1alpha1.FieldMatch) bool {
		if m.At != v1alpha1.SettingsPath {
			return len(top.Matching(m)) == 0
		}
		return m.Missing == slices.ContainsFunc(settings, func(s setting) bool {
			return !s.excepted(m) && kinds.Regexp(m.Matches).MatchString(s.text)
		})
	})
}

func (s setting) excepted(m v1alpha1.FieldMatch) bool {
	return m.Except != "" && kinds.Regexp(m.Except).MatchString(s.text)
}

// pickSettings returns where the settings that an effect picks are written. One warning is enough for a setting of one line.
func (c *containment) pickSettings(settings []setting, effect v1alpha1.KindEffect) (fields []*manifest.Field) {
	for _, s := range settings {
		if effect.Warns != "" && c.warned.Has(s.at) || s.excepted(effect.FieldMatch) {
			continue
		}
		if effect.Outside == "" && kinds.Regexp(effect.Matches).MatchString(s.text) || effect.Outside != "" && c.namesMore(s.text, effect) {
			fields = append(fields, s.at)
			if !strings.Contains(strings.TrimSpace(s.text), "\n") {
				c.warned.Insert(s.at)
			}
		}
	}
	return fields
}

// namesMore reports whether a text names something outside the run. One warning is enough for each name.
func (c *containment) namesMore(text string, effect v1alpha1.KindEffect) bool {
	if effect.Outside == "host" {
		text = aroundHosts(text)
	}
	names := c.run.outsideNames(text, effect)
	more := slices.ContainsFunc(names, func(name string) bool { return !c.named.Has(name) && !c.run.excused.Has(name) })
	c.named.Insert(names...)
	return more || effect.Warns == "" && len(names) > 0
}

// aroundHosts keeps the lines with a dot, as every outside host has, and those just above, which may say what it is.
// Regular expressions would take seconds over a large dashboard.
func aroundHosts(text string) string {
	const above = 6
	var kept []string
	lines, next := strings.SplitAfter(text, "\n"), 0
	for i, line := range lines {
		if !strings.Contains(line, ".") {
			continue
		}
		if i-above > next {
			kept, next = append(kept, ".\n"), i-above // no key above the gap belongs to what follows it
		}
		kept, next = append(kept, lines[next:i+1]...), i+1
	}
	return strings.Join(kept, "")
}
