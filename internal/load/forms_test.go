package load

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

const (
	logsOpen  = "==== START logs for container app of pod q/p ====\n"
	logsClose = "==== END logs for container app of pod q/p ====\n"
)

// forms are ways to write the Nodes a and b.
var forms = func() map[string]string {
	a, b := nodeJSON("a"), nodeJSON("b")
	kindless := `{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}`
	flow := func(name string) string { return "{apiVersion: v1, kind: Node, metadata: {name: " + name + "}}" }
	return map[string]string{
		"a List":                       listJSON(a, b),
		"concatenated JSON":            a + b,
		"JSON lines":                   a + "\n" + b + "\n",
		"JSON with tabs":               strings.NewReplacer("{", "{\n\t", ",", ",\n\t").Replace(listJSON(a, b)),
		"JSON with escapes":            strings.ReplaceAll(listJSON(a, b), `"items"`, `"\u0069tems"`),
		"a JSON array":                 "[" + a + "," + b + "]",
		"nested lists":                 listJSON(listJSON(listJSON(a)), listJSON(), b),
		"a typed list":                 `{"kind":"NodeList","apiVersion":"v1","metadata":{"continue":""},"items":[` + kindless + `]}`,
		"a typed list with kind last":  `{"items":[` + kindless + `],"kind":"NodeList","apiVersion":"v1"}`,
		"a typed list in a List":       listJSON(`{"apiVersion":"v1","items":[` + kindless + `],"kind":"NodeList"}`),
		"null items":                   `{"kind":"PodList","apiVersion":"v1","items":null}` + a + b,
		"identical duplicates":         a + b + "\n---\nmetadata: {name: 'a'} # again\nkind: Node\napiVersion: v1\n",
		"YAML documents":               nodeYAML("a") + "---\n" + nodeYAML("b"),
		"empty documents":              "---\n---\n# none\n---\n" + nodeYAML("a") + "...\n---\nnull\n--- # b\n" + nodeYAML("b") + "---\n",
		"a directive":                  "%YAML 1.2\n---\n" + nodeYAML("a") + "--- " + flow("b"),
		"JSON among YAML":              "# a\n" + a + "\n---\n" + nodeYAML("b") + "---\n" + a,
		"flow YAML":                    flow("a") + "\n---\n" + flow("b"),
		"a YAML sequence":              "- " + flow("a") + "\n- " + flow("b"),
		"a YAML List and a marker":     "apiVersion: v1\nitems:\n- " + flow("a") + "\n- " + flow("b") + "\nkind: List\n---\n",
		"a typed YAML list":            "apiVersion: v1\nitems:\n  - metadata: {name: a}\n  - metadata: {name: b}\nkind: NodeList\n",
		"anchors and merge keys":       "kind: List\nitems:\n- &n " + flow("a") + "\n- <<: *n\n  metadata: {name: b}\n",
		"a warning above":              "Warning: v1 Endpoints is deprecated in v1.33+: use EndpointSlice\n" + listJSON(a, b),
		"warnings around YAML":         "W0102 10:00:00.000000 1 gcp.go:1] old\n" + nodeYAML("a") + "Warning: old\n" + nodeYAML("b"),
		"files joined with their BOMs": nodeYAML("a") + "---\n" + byteOrderMark + nodeYAML("b") + byteOrderMark + a,
		"logs that look like data":     a + "\n" + logsOpen + nodeJSON("x") + "\n---\n{\"cut" + logsClose + b + "\n" + logsOpen + logsClose,
		"logs among YAML": nodeYAML("a") + logsOpen + "kind: x\n==== END logs for container other ====\n" + logsClose + "---\n" +
			nodeYAML("b"),
	}
}()

func TestEveryFormGivesTheSameObjectsHoweverItIsSaved(t *testing.T) {
	encode := func(e encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	savings := map[string]func(string) string{
		"plain":    func(text string) string { return text },
		"CRLF":     encode(unicode.UTF8),
		"CR":       strings.NewReplacer("\n", "\r").Replace,
		"BOM":      encode(unicode.UTF8BOM),
		"UTF-16LE": encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE": encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"gzip":     gzipped,
	}
	want := []string{nodeJSON("a"), nodeJSON("b")}
	for form, text := range forms {
		for saving, save := range savings {
			t.Run(form+"/"+saving, func(t *testing.T) {
				got, _ := mustScan(t, []Source{{Path: "in", Reader: iotest.OneByteReader(strings.NewReader(save(text)))}}, byContent)
				equal(t, want, got)
				got, _ = mustScan(t, []Source{{Path: testutil.Write(t, t.TempDir(), "with space.yaml", save(text))}}, byContent)
				equal(t, want, got)
			})
		}
	}
}

func TestEncodingsThatNoToolWritesAreRefusedWithTheFix(t *testing.T) {
	for _, e := range slices.Concat(utf32.All, []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	}) {
		for name, text := range map[string]string{"a.json": nodeJSON("a"), "a.yaml": "# a\n" + nodeYAML("a"), "a.txt": nodeJSON("a")} {
			encoded, _ := e.NewEncoder().String(text)
			_, _, err := scanAll(t.Context(), dirOf(t, name, encoded), byName)
			refused(t, err, "save the file as UTF-8")
		}
	}
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

var refusals = []struct{ name, text, want string }{
	{"truncated JSON", "{\"apiVersion\":\"v1\",\n\"items\":[" + nodeJSON("a") + ",\n{\"k\":\"" + secret, "in:3: the JSON ends in the middle"},
	{"JSON truncated between items", `{"apiVersion":"v1","items":[` + nodeJSON("a"), "truncated"},
	{"a truncated YAML list", "apiVersion: v1\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\n",
		"in:1: a list has items and no kind, so it may be truncated"},
	{"a truncated quote", configMapYAML + "data:\n  k: \"" + secret, "in:5: invalid YAML: a quoted value is never closed"},
	{"truncated logs", nodeJSON("a") + "\n" + logsOpen + secret, "in:2: the logs that start here have no END line"},
	{"a truncated gzip file", gzipped(nodeYAML("a"))[:40], "cannot be read (unexpected EOF)"},
	{"a duplicate JSON key", "{\"a\":{\"k\":1,\n\"\\u006b\":2}}", `in:2: duplicate key "k"`},
	{"two lists of items", "{\"kind\":\"List\",\"items\":[],\n\"items\":[]}", `in:2: duplicate key "items"`},
	{"a duplicate YAML key", "# c\n" + configMapYAML + "data:\n  k: " + secret + "\n  k: b\n", `in:7: duplicate key "k", first on line 6`},
	{"objects with no marker between", nodeYAML("a") + nodeYAML("b"), "put a line with --- between"},
	{"no kind", "\napiVersion: v1\nmetadata: {name: a}", "in:2: the object named a has no kind"},
	{"no kind in a List", listJSON(`{"metadata":{"name":"a"}}`), "has no kind"},
	{"no name", "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}", "in:1: the Job has no name"},
	{"no apiVersion", "kind: Job\nmetadata: {name: a}", "Job/a has no apiVersion"},
	{"an Inventory in the wrong case", "apiVersion: krm-harness.dev/v1alpha1\nkind: inventory\nmetadata: {name: a}", "write kind: Inventory"},
	{"a kind in the wrong case", "apiVersion: v1\nkind: pod\nmetadata: {name: a}", "pod/a has its kind in the wrong case: write kind: Pod"},
	{"a kind with a space", nodeJSON("a") + strings.Replace(nodeJSON("b"), "Node", "Node ", 1),
		"the kind of the object named b is not a valid one"},
	{"an invalid apiVersion", "apiVersion: Apps/v1\nkind: Deployment\nmetadata: {name: a}",
		"the apiVersion of Deployment/a is not a valid one"},
	{"a non-breaking space", "apiVersion:\u00a0v1\nkind: Pod", "in:2: invalid YAML: mapping values are not allowed"},
	{"two objects with one identity", nodeYAML("a") + "---\n" + nodeYAML("a") + "spec: {k: " + secret + "}",
		"in:6: Node/a is a duplicate of the one at in:1"},
	{"a JSON page", "{\"kind\":\"NodeList\",\"items\":[],\n\"metadata\":{\"continue\":\"" + secret + "\"}}",
		"in:2: the list has a continue token"},
	{"a YAML page", "items: []\nkind: List\nmetadata:\n  continue: " + secret, "in:4: the list has a continue token"},
	{"a page without its token", "items: []\nkind: List\nmetadata: {remainingItemCount: 1}", "only one page"},
	{"Helm's preamble", "Pulled: registry.example/chart:1\n---\n" + nodeYAML("a"), `in:1: an object that starts with "Pulled" has no kind`},
	{"Helm's warning", "coalesce.go:286: warning: cannot overwrite " + secret + "\n---\n" + nodeYAML("a"), `starts with "coalesce.go:286:"`},
	{"a comment above JSON", "// " + secret + "\n{\n\"a\": 1\n}", `in a document that starts with "//"`},
	{"a List in the wrong case", "kind: LIST\nitems: []", "write kind: List"},
	{"a key with no value", `{"items":[{"items":[{"metadata":{}}],"kind":}]}`, "in:1: invalid JSON"},
	{"a fence", "```yaml\n" + nodeYAML("a"), "in:1: invalid YAML: found character that cannot start any token, " +
		"at the line that starts with \"```\""},
	{"a duplicate key in a JSON Secret", `{"data":{"` + secret + `":"","` + secret + `":""},"kind":"Secret"}`, "in:1: duplicate key: keep"},
	{"a duplicate key in a YAML Secret", "stringData: {k: a," + secret + "," + secret + "}\nkind: Secret",
		"in:1: duplicate key, first on line 1"},
	{"a duplicate key in a SecretList", "kind: SecretList\nitems:\n- data: {" + secret + "," + secret + "}", "in:3: duplicate key, first"},
	{"bzip2", "BZh91AY&SY\xff", "not valid UTF-8"},
	{"items that are no list", "kind: List\nitems: {a: b}", "in:2: the items of this List are not a list"},
	{"an item that is text", listJSON(`"` + secret + `"`), "expected an object"},
	{"a Status", `{"kind":"Status","apiVersion":"v1","metadata":{},"code":403}`, "Status reply"},
	{"a table", "NAME     STATUS   ROLES\nnode-1   Ready    <none>\n", "in:1: holds kubectl's table"},
	{"an error below an empty list", "apiVersion: v1\nitems: []\nkind: List\nError from server (Forbidden): no\n",
		"in:4: holds an error message from kubectl"},
	{"a prompt", "$ kubectl get nodes -o json\n" + nodeJSON("a"), "found plain text"},
	{"a web page", "<!DOCTYPE html>", "found plain text"},
	{"plain text", secret, "expected an object, found plain text"},
	{"a JSON comment", "{\"a\": 1, // " + secret + "\n}", "JSON has no comments"},
	{"a trailing comma", `{"a": 1,}`, "trailing comma"},
	{"an invalid escape", `{"a": "\` + secret + `"}`, "invalid escape"},
	{"Latin-1 in JSON", "{\n\"a\": \"caf\xe9\"}", "in:2: has bytes that are not valid UTF-8"},
	{"Latin-1 in YAML", configMapYAML + "# caf\xe9\n", "in:4: has bytes that are not valid UTF-8"},
	{"terminal colours", "a: b\nc: \x1b[31m", "in:2: has a control character"},
	{"tabs in YAML", "metadata:\n\tname: a\n", "in:2: invalid YAML: found character that cannot start any token"},
	{"wrong indentation", nodeYAML("a") + "---\na:\n  b: 1\n c: 2\n", "in:8: invalid YAML: did not find expected key"},
	{"a template", configMapYAML + "data:\n  k: {{ .Values.k }}\n", "in:5: a key is a mapping or a list, as in a {{ template }}"},
	{"a value that starts with a star", configMapYAML + "data:\n  k: *" + secret, "in:5: invalid YAML: an alias names no anchor"},
	{"an anchor of another document", "&a\n" + nodeYAML("a") + "---\n<<: *a\n", "in:7: invalid YAML: an alias names no anchor"},
	{"a merge of text", configMapYAML + "data: {<<: " + secret + "}", "in:4: a merge key"},
}

func TestBadInputIsRefusedWithItsCauseAndPlace(t *testing.T) {
	for _, c := range refusals {
		t.Run(c.name, func(t *testing.T) {
			_, _, err := scanAll(t.Context(), streamOf("in", c.text), byName)
			refused(t, err, c.want)
			_, _, err = Manifests(t.Context(), streamOf("in", c.text))
			refused(t, err, c.want)
		})
	}
}

func TestTextThatYAMLWouldSwallowIsRefused(t *testing.T) {
	for value, want := range map[string]string{
		"! has(x)": "starts with !", "!" + secret: "starts with !", "{é: a, k: !x }": "starts with !", "&" + secret: "starts with &",
		"'! has(x)'": "", "a ! b & c": "", "!!str 1": "", "&a x": "", "|\n    !x": "",
	} {
		text := "# a comment\n" + configMapYAML + "data:\n  k: " + value + "\n"
		_, _, asManifest := Manifests(t.Context(), streamOf("in", text))
		_, asConfig := Config(t.Context(), streamOf("in", text)[0])
		for _, err := range []error{asManifest, asConfig} {
			if want != "" {
				refused(t, err, "in:6: a value "+want)
			} else if err != nil {
				t.Errorf("%s: %v", value, err)
			}
		}
	}
}

func TestAMangledExportInADirectoryIsNotPassedOver(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"pods.txt", "$ kubectl get nodes -o json\n" + nodeJSON("a"), "found plain text"},
		{"pods.txt", "\x1b[1;39m{\n", "terminal colours"},
		{"pods.json", "null\n", "holds null"},
	} {
		_, _, err := scanAll(t.Context(), dirOf(t, c.name, c.text), byName)
		refused(t, err, c.want)
	}
}

func TestEveryProblemIsListedInOrder(t *testing.T) {
	sources := dirOf(t, "a.yaml", "a: [\n---\nkind: Pod\n---\n"+nodeYAML("a"), "b.json", listJSON(`{"kind":"Pod"}`)+"{")
	_, _, err := Manifests(t.Context(), append(sources, Source{Path: "absent.yaml"}))
	refused(t, err, "a.yaml:1: invalid YAML", "a.yaml:3: the Pod has no name", "b.json:1: the Pod has no name", "truncated",
		"absent.yaml: no such file")
}

func TestNoPrefixOfAListPassesForTheList(t *testing.T) {
	for _, whole := range []string{
		listJSON(nodeJSON("a"), nodeJSON("b")),
		"apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Node\n  metadata:\n    name: a\nkind: List",
	} {
		for end := 1; end < len(whole); end++ {
			if got, _, err := scanAll(t.Context(), dirOf(t, "nodes.yaml", whole[:end]), byName); err == nil {
				t.Errorf("%q gave %q and no error", whole[:end], got)
			}
		}
	}
}

func TestAnObjectIsNoListJustForItsKindOrItsItems(t *testing.T) {
	long := repeat(`"entry-%d"`, ",", glanceBytes/5)
	for _, c := range []struct{ kind, items string }{
		{"AllowList", ""}, {"AllowList", `[]`}, {"AllowList", `[{"kind":"User","name":"u"}]`}, {"AllowList", "[" + long + "]"},
		{"Menu", `["x"]`}, {"Menu", "[" + nodeJSON("a") + "]"},
	} {
		asJSON, asYAML := `{"apiVersion":"x.dev/v1",`, "apiVersion: x.dev/v1\n"
		if c.items != "" {
			asJSON += `"items":` + c.items + ","
			asYAML += "items: " + c.items + "\n"
		}
		asYAML = strings.Replace(asYAML, " ["+long+"]", "\n- "+strings.ReplaceAll(long, ",", "\n- "), 1)
		asJSON += `"kind":"` + c.kind + `","metadata":{"name":"n"}}`
		asYAML += "kind: " + c.kind + "\nmetadata: {name: 'n'}\n"
		got, summary := mustScan(t, streamOf("in", asJSON+"\n---\n"+asYAML), byName)
		equal(t, []string{"x.dev/v1 " + c.kind + "/n"}, got)
		equal(t, nil, summary.Lists)
	}
}

func TestItemsTakeTheirKindFromTheEndOfAListOfAnySize(t *testing.T) {
	const n = 300
	for _, padding := range []int{2 * readSize / n, 2 * spoolInMemory / n} {
		pad := strings.Repeat("x", padding)
		// The first item has a kind, so that nothing hints that the others have none.
		for form, text := range map[string]string{
			"JSON": `{"items":[` + nodeJSON("first") + "," + repeat(`{"metadata":{"name":"n%d"},"pad":"`+pad+`"}`, ",", n) +
				`],"kind":"NodeList","apiVersion":"v1"}`,
			"YAML": "items:\n- " + nodeJSON("first") + "\n" + repeat("- metadata: {name: n%d}\n  pad: "+pad+"\n", "", n) +
				"kind: NodeList\napiVersion: v1\n",
		} {
			if form == "YAML" && padding*n > spoolInMemory {
				continue // the spool is the same, and the parser slow
			}
			text += "\n---\n" + configMapYAML
			want := strings.Split("v1 Node/first\n"+repeat("v1 Node/n%d\n", "", n)+"v1 ConfigMap/c", "\n")
			for _, sources := range [][]Source{streamOf("in", text), {{Path: testutil.Write(t, t.TempDir(), "in", text)}}} {
				got, _ := mustScan(t, sources, byName)
				equal(t, want, got)
			}
		}
	}
}

func TestItemsAreNotLostWhenTheKindCannotBeFoundAhead(t *testing.T) {
	text := "apiVersion: v1\nitems:\n" + repeat("- metadata: {name: n%d}\n", "", glanceBytes/10) + "<<: {kind: NodeList}\n"
	_, _, err := scanAll(t.Context(), streamOf("in", text), byName)
	refused(t, err, "put apiVersion and kind before items")
}

func TestLinesAreThoseOfTheFile(t *testing.T) {
	const n = 3000
	for form, text := range map[string]string{
		"JSON": "\n{\"kind\":\"NodeList\",\"apiVersion\":\"v1\",\"items\":[\n" +
			repeat("{\"metadata\":\r\n{\"name\":\"n%d\"}\n}", ",\n", n) + "]}",
		"YAML":      "# c\nitems:\n" + repeat("- metadata:\r\n    name: n%d\n# c\n", "", n) + "kind: NodeList\napiVersion: v1",
		"documents": "# c\n---\n" + repeat("metadata: {\n  name: n%d}\n", "kind: Node\napiVersion: v1\n---\n", 1) + "kind: Node\napiVersion: v1",
	} {
		got, _ := mustScan(t, streamOf("in", text), func(r *Raw) (string, error) {
			o, err := r.Object()
			return fmt.Sprint(r.Line, o.Get("metadata", "name").Place().Line), err
		})
		for i, lines := range got {
			if want := fmt.Sprint(3+3*i, 4+3*i); lines != want {
				t.Fatalf("%s: object %d is on lines %s, want %s", form, i, lines, want)
			}
		}
	}
}
