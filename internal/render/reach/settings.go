package reach

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// commentLine matches a line that the usual formats of settings ignore.
var commentLine = text.Pattern(`(?m)^[ \t]*(?:#|// |<!--.*-->[ \t]*$).*`)

func withoutComments(value string) string {
	if !strings.Contains(value, "\n") {
		return value
	}
	return commentLine().ReplaceAllString(value, "")
}

// pickSettings returns where the settings are written that a catalog's effect on $settings matches. It sees each variable and
// entry as NAME=VALUE, and each command line whole.
func (r *Run) pickSettings(top *manifest.Field, effect v1alpha1.KindEffect) (fields []*manifest.Field) {
	Texts(top, func(t Text) {
		text := t.Name + "=" + withoutComments(t.Value)
		if t.Use == AsWord {
			holder := t.Field.Parent().Parent()
			text = withoutComments(strings.Join(slices.Concat(holder.Get("command").Strings(), holder.Get("args").Strings()), " "))
		}
		if t.Use != AsField && kinds.Regexp(effect.Matches).MatchString(text) &&
			(effect.Except == "" || !kinds.Regexp(effect.Except).MatchString(text)) && (effect.Outside == "" || r.namesOutside(text, effect)) {
			fields = append(fields, t.Field)
		}
	})
	return fields
}

// holds reports whether an effect's conditions are met. One on the settings asks for one that matches, or for none if missing is set.
func (r *Run) holds(top *manifest.Field, conditions []v1alpha1.FieldMatch) bool {
	return !slices.ContainsFunc(conditions, func(m v1alpha1.FieldMatch) bool {
		if m.At != v1alpha1.SettingsPath {
			return len(top.Matching(m)) == 0
		}
		return m.Missing == (len(r.pickSettings(top, v1alpha1.KindEffect{FieldMatch: m})) > 0)
	})
}
