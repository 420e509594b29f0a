package load

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

func nestedYAML(depth int) string {
	return configMapYAML + "a: " + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "\n"
}

func nestedJSON(depth int) string {
	return `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"},"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) +
		"}"
}

func aliasChain(levels int) string {
	text := configMapYAML + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < levels; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return text
}

// sized fills the @ in a text until the whole has the given size.
func sized(text string, size int) string {
	return strings.Replace(text, "@", strings.Repeat("x", size-len(text)+1), 1)
}

func inYAMLList(object string) string {
	return "kind: List\nitems:\n- " + strings.ReplaceAll(strings.TrimSuffix(object, "\n"), "\n", "\n  ") + "\n"
}

const (
	paddedJSON = `{"apiVersion":"v1","data":{"k":"@"},"kind":"ConfigMap","metadata":{"name":"c"}}`
	paddedYAML = configMapYAML + "data:\n  k: @\n"
)

func TestInputJustWithinALimitWorksAndJustBeyondIsRefused(t *testing.T) {
	for _, c := range []struct {
		name  string
		limit int
		text  func(n int) string
		want  string
	}{
		{"JSON size", maxObjectBytes, func(n int) string { return sized(paddedJSON, n) }, "limit of 16 MiB"},
		{"JSON item size", maxObjectBytes, func(n int) string { return listJSON(nodeJSON("a"), sized(paddedJSON, n)) }, "limit of 16 MiB"},
		{"YAML size", maxObjectBytes, func(n int) string { return sized(paddedYAML, n) }, "limit of 16 MiB"},
		{"JSON depth", manifest.MaxDepth, nestedJSON, "limit of 200 levels"},
		{"JSON item depth", manifest.MaxDepth, func(n int) string { return listJSON(nestedJSON(n)) }, "limit of 200 levels"},
		{"YAML depth", manifest.MaxDepth, nestedYAML, "limit of 200 levels"},
		{"YAML item depth", manifest.MaxDepth, func(n int) string { return inYAMLList(nestedYAML(n)) }, "limit of 200 levels"},
		{"depth through an alias", manifest.MaxDepth,
			func(n int) string { return strings.Replace(nestedYAML(n-1), " [", " &a [", 1) + "b: [*a]" }, "limit of 200 levels"},
		{"aliases", 99, func(n int) string {
			return configMapYAML + "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", n) + "]"
		}, "limit of 100 times"},
		{"manifests", maxManifests, func(n int) string { return repeat(nodeJSON("n%d"), "\n", n) },
			"in:50001: the input has more than the limit of 50,000 manifests"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if len(mustRead(t, streamOf("in", c.text(c.limit)))) == 0 {
				t.Error("read nothing")
			}
			_, _, err := Manifests(t.Context(), streamOf("in", c.text(c.limit+1)))
			refused(t, err, c.want)
		})
	}
}

func TestAttacksOnMemoryAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		aliasChain(20):                         "alias expansion",
		configMapYAML + "a: &a [*a]":           "inside its own anchor",
		configMapYAML + "a: &a {<<: *a}":       "inside its own anchor",
		"a: " + strings.Repeat("[", 1_000_000): "nesting",
		strings.Repeat(`{"a":`, 1_000_000):     "nesting",
		strings.Repeat(`{"kind":"List","items":[`, 300) + strings.Repeat("]}", 300): "nesting",
	} {
		_, _, err := Manifests(t.Context(), streamOf("in", text))
		refused(t, err, want)
	}
}

func TestAnEndlessExportEndsAtItsLimit(t *testing.T) {
	for kind, c := range map[string]struct {
		limit int
		want  string
	}{"Node": {maxNodes, "limit of 20,000 nodes"}, "Pod": {maxPods, "limit of 1,000,000 pods"}} {
		export := endless(`{"apiVersion":"v1","kind":"`+kind+`List","items":[`,
			func(i int) string { return fmt.Sprintf(`{"metadata":{"name":"n%d"}},`, i) })
		count := 0
		_, err := Scan(t.Context(), []Source{{Path: "in", Reader: export}}, Options{}, func(*Raw) error { count++; return nil })
		refused(t, err, c.want)
		equal(t, c.limit, count)
	}
}

func TestAnEndlessObjectEndsAtItsLimit(t *testing.T) {
	part := strings.Repeat("x", 1<<20)
	for _, start := range []string{`{"items":[{"a":"`, "a: ", "# ", "items:\n- a: b\n- a: "} {
		_, _, err := Manifests(t.Context(), []Source{{Path: "in", Reader: endless(start, func(int) string { return part })}})
		refused(t, err, "limit of 16 MiB")
	}
}

func TestEndlessProblemsAreCutOff(t *testing.T) {
	_, _, err := Manifests(t.Context(), []Source{{Path: "in", Reader: endless("", func(int) string { return `{"kind":"Pod"}` })}})
	refused(t, err, strings.Split(strings.Repeat("has no name,", maxProblems)+"stopped reading", ",")...)
}

func TestOnlyACarrierOfAnInventoryMayBeLarger(t *testing.T) {
	const size = maxObjectBytes + 1024
	carrier := strings.Replace(paddedJSON, `"name":"c"`, `"name":"c","annotations":{"krm-harness.dev/inventory":""}`, 1)
	equal(t, 1, len(mustRead(t, streamOf("in", sized(carrier, size)))))

	inventory := sized("apiVersion: krm-harness.dev/v1alpha1\nkind: Inventory\nmetadata: {name: inventory}\nspec: @\n", size)
	list := mustReadList(t, strings.Replace(inYAMLList(inventory), "List", "ResourceList", 1)+"- kind: Next\n")
	equal(t, 2, len(list.Items))

	dataFirst := "apiVersion: v1\ndata:\n  k: @\nkind: ConfigMap\nmetadata: {name: c, annotations: {krm-harness.dev/inventory: ''}}\n"
	equal(t, 1, len(mustRead(t, streamOf("in", sized(dataFirst, size+2*readSize)))))

	labelled := strings.Replace(carrier, "annotations", "labels", 1)
	for _, text := range []string{sized(labelled, size), "kind: List\nitems:\n- " + sized(labelled, size)} {
		_, _, err := Manifests(t.Context(), streamOf("in", text))
		refused(t, err, "limit of 16 MiB")
	}
}
