package reach

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// setting is a variable or a data entry as NAME=VALUE, or a command line. Its text may be a secret.
type setting struct {
	at   *manifest.Field
	text string
}

// settingsOf returns the settings of a ConfigMap, a Secret or a pod.
func settingsOf(top *manifest.Field) (settings []setting) {
	for _, f := range slices.Concat(top.Get("data").Entries(), top.Get("stringData").Entries()) {
		value := f.String()
		if top.Object().Is("Secret") && f.Parent().Key() == "data" {
			decoded, _ := base64.StdEncoding.DecodeString(value) // what SOPS has encrypted gives next to nothing
			value = string(decoded)
		}
		settings = append(settings, setting{f, f.Key() + "=" + value})
	}
	for _, container := range top.Select("spec.*ontainers[]") {
		for _, variable := range container.Get("env").Items() {
			settings = append(settings, setting{variable, variable.Get("name").String() + "=" + variable.Get("value").String()})
		}
		if words := slices.Concat(container.Get("command").Strings(), container.Get("args").Strings()); len(words) > 0 {
			settings = append(settings, setting{container, strings.Join(words, " ")})
		}
	}
	return settings
}

// holds reports whether an effect's conditions are met. One on the settings asks for one that matches, or for none if missing is set.
func holds(top *manifest.Field, conditions []v1alpha1.FieldMatch) bool {
	return !slices.ContainsFunc(conditions, func(m v1alpha1.FieldMatch) bool {
		if m.At != v1alpha1.SettingsPath {
			return len(top.Matching(m)) == 0
		}
		return m.Missing == slices.ContainsFunc(settingsOf(top), func(s setting) bool {
			return !s.excepted(m) && kinds.Regexp(m.Matches).MatchString(s.text)
		})
	})
}

func (s setting) excepted(m v1alpha1.FieldMatch) bool {
	return m.Except != "" && kinds.Regexp(m.Except).MatchString(s.text)
}

// pickSettings returns where the settings that an effect picks are written.
func (c *containment) pickSettings(settings []setting, effect v1alpha1.KindEffect) (fields []*manifest.Field) {
	for _, s := range settings {
		if s.excepted(effect.FieldMatch) {
			continue
		}
		if effect.Outside == "" && kinds.Regexp(effect.Matches).MatchString(s.text) || effect.Outside != "" && c.namesMore(s.text, effect) {
			fields = append(fields, s.at)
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
	more := !c.named.HasAll(names...)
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
