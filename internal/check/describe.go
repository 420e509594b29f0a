package check

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/check/drift"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// describe says what a field should hold and what it does.
func (c *checker) describe(d drift.Difference) string {
	name := fieldName(d.Want)
	if d.Want.Object().Is("Secret") && strings.HasPrefix(d.Want.Path(), "metadata.annotations") {
		return name + " differs" // tools keep copies of the data there
	}
	// Secrets are hidden first, since a value that is cut or escaped would no longer be recognised.
	want, got := c.secret.HideAll(d.Want.Value()), c.secret.HideAll(d.Got.Value())
	wantText, _ := want.(string)
	gotText, _ := got.(string)
	switch {
	case reflect.DeepEqual(want, got):
		return name + " differs in a password or a Secret's value"
	case strings.Contains(wantText, "\n") && strings.Contains(gotText, "\n"):
		var line int
		line, want, got = firstChange(strings.Split(wantText, "\n"), strings.Split(gotText, "\n"))
		name = fmt.Sprintf("%s, line %d", name, line)
	}
	shownWant, shownGot := clip(show(want), show(got))
	return fmt.Sprintf("%s: expected %s, found %s", name, shownWant, shownGot)
}

// fieldName is a field's path with the names of list elements, and without the
// way down to a pod's spec: containers[app].image.
func fieldName(f *manifest.Field) string {
	var name string
	for ; f.Path() != ""; f = f.Up(1) {
		if f.Key() != "" {
			name = "." + f.Key() + name
		} else if own := f.Get("name"); own.IsScalar() {
			name = "[" + own.String() + "]" + name
		} else {
			name = f.Path()[len(f.Up(1).Path()):] + name
		}
	}
	if _, below, ok := strings.Cut(name, ".template.spec."); ok {
		return below
	}
	return strings.TrimPrefix(name, ".")
}

func show(value any) string {
	if value == nil {
		return "nothing"
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return fmt.Sprint(value) // an infinite number
	}
	return strings.TrimSpace(out.String())
}

// clip shortens two long texts to the part where they begin to differ.
func clip(a, b string) (string, string) {
	const longest, context = 240, 40
	x, y := []rune(a), []rune(b)
	common := 0
	for common < min(len(x), len(y)) && x[common] == y[common] {
		common++
	}
	window := func(runes []rune) string {
		var before, after string
		if max(len(x), len(y)) > longest && common > context {
			before, runes = "…", runes[common-context:]
		}
		if len(runes) > longest {
			runes, after = runes[:longest], "…"
		}
		return before + string(runes) + after
	}
	return window(x), window(y)
}

// firstChange returns the first line to differ between two texts that do. It is nil on the side that only lacks it.
func firstChange(want, got []string) (number int, wanted, found any) {
	for len(want) > 0 && len(got) > 0 && want[0] == got[0] {
		number, want, got = number+1, want[1:], got[1:]
	}
	switch {
	case len(got) == 0 || len(want) > len(got) && slices.Contains(want, got[0]):
		return number + 1, want[0], nil
	case len(want) == 0 || len(got) > len(want) && slices.Contains(got, want[0]):
		return number + 1, nil, got[0]
	}
	return number + 1, want[0], got[0]
}
