package render

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/reach"
)

// written is a value that the user wrote in an item.
type written struct {
	reach.Text
	item *item
}

// isPlain reports whether it is a value of one of the run's ConfigMaps, or a variable, a command or an argument of its containers.
func (t written) isPlain() bool {
	return t.item.role == moved && t.Use != reach.AsField && !t.Encoded && !t.item.Is("Secret")
}

// textsOf returns those values of the items that a test picks.
func textsOf(items []*item, picks func(written) bool) []written {
	texts := make([][]written, len(items))
	manifest.Each(len(items), func(i int) {
		reach.Texts(items[i].Get(), func(t reach.Text) {
			if picks(written{t, items[i]}) {
				texts[i] = append(texts[i], written{t, items[i]})
			}
		})
	})
	return slices.Concat(texts...)
}

// moveTexts points the names of moved Services at the run's namespace, where they stand as hosts.
func moveTexts(to string, b *base, out *findings) {
	services := b.origins("Service")
	for _, l := range b.memory.Borrowed {
		delete(services, origin{l.Name, l.Namespace})
	}
	for _, it := range b.ownedOf("ConfigMap") {
		it.hashed = it.Name() != it.stableName() && it.Name() == generatedName(it)
	}
	for _, t := range textsOf(b.moved, written.isPlain) {
		moved := reach.ReplaceNames(t.Value, func(n reach.Name) string {
			if services[origin{n.Service, n.Namespace}] == "" || n.Namespace == to || standingOf(n, t.Value, t.Field) < asValue {
				return n.Text
			}
			out.add(finding.ReferenceRewritten, t.Field, fmt.Sprintf("%[1]s.%[2]s is now %[1]s.%[3]s", n.Service, n.Namespace, to), "")
			return n.In(to)
		})
		if moved != t.Value {
			t.Field.SetString(moved)
		}
	}
}
