package snapshot

import (
	"fmt"
	"strings"
	"testing"
)

func TestObjectsOfALargeExportShareWhatIsEqualAndKeepTheRest(t *testing.T) {
	var export strings.Builder
	for i := range keptApart + 2 {
		fmt.Fprintf(&export, `{"apiVersion":"a.test/v1","kind":"Widget","metadata":{"name":"w%d"},`+
			`"spec":{"same":{"a":[1]},"own":[%d,"%d"],"empty":[{},[]]}}`+"\n", i, i, i)
	}
	state := readFiles(t, Unread{}, map[string]string{"widgets.jsonl": export.String()})
	first := state.Find(Kind{"a.test", "Widget"}, "", fmt.Sprint("w", keptApart)).Get("spec")
	second := state.Find(Kind{"a.test", "Widget"}, "", fmt.Sprint("w", keptApart+1)).Get("spec")
	if first.Get("same").Node() != second.Get("same").Node() {
		t.Error("equal parts are held twice")
	}
	want := fmt.Sprintf(`map[string]interface {}{"empty":[]interface {}{map[string]interface {}{}, []interface {}{}}, `+
		`"own":[]interface {}{%d, "%[1]d"}, "same":map[string]interface {}{"a":[]interface {}{1}}}`, keptApart+1)
	if got := fmt.Sprintf("%#v", second.Value()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if line := second.Get("same", "a").Place().Line; line != keptApart+2 {
		t.Errorf("a shared field is placed on line %d, which is not its object's", line)
	}
}
