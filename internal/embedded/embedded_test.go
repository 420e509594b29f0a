package embedded

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

var edits = []struct{ name, document, pointer, value, want string }{
	{"JSON keeps its layout", "{\n\t\"a\" :  {\"b\": \"x\"},  \"big\": 12345678901234567890}\n", "/a/b", `<"y">`,
		"{\n\t\"a\" :  {\"b\": \"<\\\"y\\\">\"},  \"big\": 12345678901234567890}\n"},
	{"a key is not taken for its value", `{"a": "a", "b": ["a", "c"]}`, "/b/1", "d", `{"a": "a", "b": ["a", "d"]}`},
	{"escapes in the pointer", `{"a/b": {"~": null}}`, "/a~1b/~0", "x", `{"a/b": {"~": "x"}}`},
	{"a number stays one", `{"n": 1, "s": "1"}`, "/n", "2.5", `{"n": 2.5, "s": "1"}`},
	{"a string stays one", `{"n": 1, "s": "1"}`, "/s", "2", `{"n": 1, "s": "2"}`},
	{"YAML keeps its layout", "# top\nmodel:\n    name:   old   # why\n\nlist:\n    - é: old\n", "/list/0/é", "new",
		"# top\nmodel:\n    name:   old   # why\n\nlist:\n    - é: new\n"},
	{"YAML keeps its quotes", "a: 'old'\r\nb: 1\r\n", "/a", "new", "a: 'new'\r\nb: 1\r\n"},
	{"text that YAML would retype is quoted", "a: old\n", "/a", "on", "a: \"on\"\n"},
	{"text that YAML would parse is quoted", "a: [old, b]\n", "/a/0", "x, y: z", "a: [\"x, y: z\", b]\n"},
	{"a boolean stays one", "a: false\n", "/a", "true", "a: true\n"},
	{"a YAML 1.1 boolean stays one", "a: yes # c\n", "/a", "no", "a: no # c\n"},
	{"a YAML 1.1 boolean may be respelt", "a: on\n", "/a", "false", "a: false\n"},
	{"a quoted yes stays text", "a: 'yes'\n", "/a", "no", "a: 'no'\n"},
	{"an anchor's other uses keep their value", "a: &x {k: old}\nb: *x\n", "/a/k", "new", "a: {k: new}\nb: {k: old}\n"},
	{"a merged key can be set", "a: &x {k: old}\nb: {<<: *x}\n", "/b/k", "new", "a: {k: old}\nb: {k: new}\n"},
	{"a block of text", "a: |\n  old\nb: 1\n", "/a", "new\nlines\n", "a: |\n  new\n  lines\nb: 1\n"},
}

func TestSet(t *testing.T) {
	for _, c := range edits {
		if got, err := Set(c.document, c.pointer, c.value); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", c.name, got, err, c.want)
		}
	}
}

func TestSetRefusesWithoutQuoting(t *testing.T) {
	for _, c := range []struct{ document, pointer, want string }{
		{`{"a": {"name": "hunter2"}}`, "/a/nam", `/a/nam does not exist (did you mean "name"?)`},
		{`["hunter2"]`, "/1", "does not exist"},
		{`["hunter2"]`, "/00", "does not exist"},
		{`{"a": ["hunter2"]}`, "/a", "not one value"},
		{`{"a": 1}`, "/a", "has a number there"},
		{"a: true\n", "/a", "has a boolean there"},
		{`{"a": "hunter2", "a": "b"}`, "/a", "duplicate key"},
		{`{"a": "hunter2`, "/a", "neither JSON nor YAML"},
		{"a: hunter2\n---\na: b\n", "/a", "2 YAML documents"},
		{"", "/a", "0 YAML documents"},
	} {
		if _, err := Set(c.document, c.pointer, "hunter2"); err == nil || !strings.Contains(err.Error(), c.want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q at %s: got %v, want %q", c.document, c.pointer, err, c.want)
		}
	}
}

func read(t *testing.T, document string) *manifest.Field {
	t.Helper()
	parse := parseYAML
	if jsontext.Value(document).IsValid() {
		parse = func(s string) (*yaml.Node, error) { return manifest.ParseJSON([]byte(s), 0) }
	}
	node, err := parse(document)
	if err != nil {
		t.Fatalf("%q: %v", document, err)
	}
	return manifest.Top(node)
}

// FuzzSet holds that an edit which succeeds has set its value and no other.
func FuzzSet(f *testing.F) {
	for _, c := range edits {
		f.Add(c.document, c.pointer, c.value)
	}
	f.Fuzz(func(t *testing.T, document, pointer, value string) {
		edited, err := Set(document, pointer, value)
		if err != nil {
			return
		}
		before, after := read(t, document), read(t, edited)
		was, _ := find(before, jsontext.Pointer(pointer))
		is, err := find(after, jsontext.Pointer(pointer))
		if err != nil || is.String() != value {
			t.Fatalf("%q does not hold the value: %v", edited, err)
		}
		if was.SetNode(is.Node()); !manifest.Equal(before, after) {
			t.Fatalf("%q has another change", edited)
		}
		if again, err := Set(edited, pointer, value); again != edited || err != nil {
			t.Fatalf("setting it again gave %q, %v", again, err)
		}
	})
}
