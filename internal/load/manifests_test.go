package load

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

func TestCommentsOrderAndSpellingSurvive(t *testing.T) {
	const text = `# Copyright

# The settings.
kind: ConfigMap # kind first
apiVersion: v1
metadata:
  name: c
data:
  # above
  z: on
  a: 012 # beside
  m: '1e3'
  script: |
    # no comment
    ---
# below
---
# The node.
apiVersion: v1
kind: Node
metadata: {name: a}

# The end.
`
	equal(t, text, mustMarshal(t, mustRead(t, streamOf("in", text))))
	equal(t, text, mustMarshal(t, mustRead(t, streamOf("in", strings.ReplaceAll(text, "\n", "\r\n")))))
	equal(t, "# Copyright\n\n"+configMapYAML, mustMarshal(t, mustRead(t, streamOf("in", "# Copyright\n---\n"+configMapYAML))))
}

func TestAliasesBecomeCopies(t *testing.T) {
	all := mustRead(t, streamOf("in", configMapYAML+`base: &base
  a: 1 # once
  b: 2
more: &more {b: 3, c: 4}
copy: *base # a copy
list:
- *base # in a list
merged:
  a: own
  # merges
  <<: [*base, *more]
  "<<x": kept
`))
	all[0].Get("copy", "b").SetInt(5)
	equal(t, configMapYAML+`base:
  a: 1 # once
  b: 2
more: {b: 3, c: 4}
copy: # a copy
  a: 1
  b: 5
list:
# in a list
- a: 1
  b: 2
merged:
  a: own
  # merges
  b: 2
  c: 4
  "<<x": kept
`, mustMarshal(t, all))
}

func TestValuesMeanTheSameOnceWrittenBack(t *testing.T) {
	for _, value := range []string{
		">\n    a\n      indented\n    b\n", ">\n    a\n\n    b\n", ">+\n    a\n\n", ">-\n    a\n    b\n", ">\n    a\n    b\n",
		"\n  - |2\n      a\n    b\n", "|\n\n    a\n", "\"\\ta\\nb\"", "{a: , b}", "'a\n\n    b'",
	} {
		before := mustRead(t, streamOf("in", configMapYAML+"data:\n  k: "+value))
		after := mustRead(t, streamOf("in", mustMarshal(t, before)))
		equal(t, before[0].Get().Value(), after[0].Get().Value())
	}
}

func TestJSONThatKyamlRefusesIsRead(t *testing.T) {
	o := mustRead(t, streamOf("in",
		`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"},"data":{"a":"\/\ud83d\ude00","b":"on"}}`))[0]
	equal(t, any(map[string]any{"a": "/😀", "b": "on"}), o.Get("data").Value())
}

func TestConfigIsExactlyOneDocument(t *testing.T) {
	o, err := Config(t.Context(), streamOf("in", "---\n\nspec: &s {items: [a]}\nitems: *s\n---\n")[0])
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "in:3", o.Get("spec").Place().Position())
	equal(t, []string{"a"}, o.Get("items", "items").Strings())

	for text, want := range map[string]string{
		"# none\n":        "in: is empty",
		"a: 1\n---\na: 1": "in:3: has 2 documents",
		`{"a":1}{"a":1}`:  "has 2 documents",
		"- a: 1":          "expected an object, found a list",
		`[{"a":1}]`:       "expected an object, found a list",
	} {
		_, err := Config(t.Context(), streamOf("in", text)[0])
		refused(t, err, want)
	}
	_, err = Config(t.Context(), Source{Path: t.TempDir()})
	refused(t, err, "is a directory")
}

func TestParseYAMLBoundsButDoesNotExpand(t *testing.T) {
	documents, err := manifest.ParseYAML([]byte("a: &x [1]\nb: *x\n---\nWarning: text\n"))
	if err != nil || len(documents) != 2 {
		t.Fatalf("got %d documents and %v", len(documents), err)
	}
	equal(t, yaml.AliasNode, documents[0].Content[0].Content[3].Kind)
	root := manifest.Expand(documents[0].Content[0])
	equal(t, []string{"1"}, objectOf(root).Get("b").Strings())

	for text, want := range map[string]string{
		"a: 1\na: " + secret:              `line 2: duplicate key "a"`,
		"a: &x 1\n---\nb: *x":             "line 3: invalid YAML: an alias names an anchor of another document",
		aliasChain(9):                     "alias expansion",
		nestedYAML(manifest.MaxDepth + 1): "nesting",
	} {
		_, err := manifest.ParseYAML([]byte(text))
		refused(t, err, want)
	}
}

const resourceListText = `apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
- # Copyright
  resources: [a.yaml]
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: pre-c-1 # named
    annotations:
      internal.config.kubernetes.io/path: base/c.yaml
      internal.config.kubernetes.io/previousNames: c,c,pre-c,pre-c-1
  data: &data
    a: on
  more:
    <<: *data
- resources: [a.yaml]
functionConfig:
  kind: Qualification
results:
- message: earlier
`

func originalsOf(list *ResourceList) []*yaml.Node {
	var items []*yaml.Node
	for _, item := range list.Items {
		items = append(items, item.Original)
	}
	return items
}

func writeBack(t testing.TB, list *ResourceList) string {
	t.Helper()
	var config *yaml.Node
	if list.Config != nil {
		config = list.Config.Node.YNode()
	}
	var out bytes.Buffer
	if err := manifest.WriteResourceList(&out, list.APIVersion, originalsOf(list), config, list.Results); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func mustReadList(t testing.TB, text string) *ResourceList {
	t.Helper()
	list, err := ReadResourceList(t.Context(), strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestAResourceListPassesThroughUnchanged(t *testing.T) {
	const start = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:"
	for _, text := range []string{
		resourceListText,
		start + " []\n",
		start + "\n" + repeat("# above\n- kind: K%d # beside\n  text: |+\n    # kept\n\n", "", 4000) + "functionConfig:\n  a: b\n",
	} {
		equal(t, text, writeBack(t, mustReadList(t, text)))
	}
}

func TestItemsSayWhereTheyCameFrom(t *testing.T) {
	items := mustReadList(t, resourceListText).Items
	o := items[1].Object
	equal(t, "base/c.yaml", o.Get("data").Place().Position())
	equal(t, []string{"c", "pre-c"}, o.FormerNames)
	equal(t, "on", o.Get("more", "a").String())
	equal(t, true, items[0].Original == items[0].Object.Node.YNode())
}

func TestAnItemThatBorrowsAnAnchorCanBeWrittenAlone(t *testing.T) {
	list := mustReadList(t, "kind: ResourceList\nitems:\n- a: &x 1\n- b: *x\n")
	list.Items = list.Items[1:]
	equal(t, "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n- b: 1\n", writeBack(t, list))
}

func TestAResourceListMayBeJSONOrHaveNoItems(t *testing.T) {
	list := mustReadList(t, `{"functionConfig":{"kind":"Q"},"items":[`+listJSON(nodeJSON("a"))+`],"kind":"ResourceList"}`)
	equal(t, "Q Node/a", list.Config.Kind()+" "+list.Items[0].Object.String())
	equal(t, "Q", mustReadList(t, "kind: ResourceList\nfunctionConfig: {kind: Q}").Config.Kind())
	equal(t, (*manifest.Object)(nil), mustReadList(t, "kind: ResourceList\nitems:\nfunctionConfig:").Config)
}

func TestAFunctionRefusesOtherInput(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "is empty",
		nodeYAML("a"):           "is not a ResourceList",
		listJSON(nodeJSON("a")): "is not a ResourceList",
		"kind: ResourceList\n---\nkind: ResourceList":   "second ResourceList",
		"kind: ResourceList\nitems: [a]":                "expected an object",
		"kind: ResourceList\nfunctionConfig: " + secret: "functionConfig is not an object",
	} {
		_, err := ReadResourceList(t.Context(), strings.NewReader(text))
		refused(t, err, want)
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestWritingReportsFailureAndLeavesNoHalf(t *testing.T) {
	full := errors.New("no space left on device")
	if err := manifest.WriteResourceList(failingWriter{full}, "", nil, nil, nil); !errors.Is(err, full) {
		t.Errorf("got %v, want %v", err, full)
	}
	var out bytes.Buffer
	if err := manifest.WriteResourceList(&out, "", nil, &yaml.Node{Kind: 99}, nil); err == nil || out.Len() > 0 {
		t.Errorf("got %v after writing %q", err, &out)
	}
}

func TestAHookMayHaveAGeneratedName(t *testing.T) {
	const hook = `{"apiVersion":"batch/v1","kind":"Job","metadata":{"generateName":"a-","annotations":{"argocd.argoproj.io/hook":"PreSync"}}}`
	equal(t, 3, len(mustRead(t, streamOf("in", hook+hook+"\n---\n!!map "+hook))))
	_, _, err := scanAll(t.Context(), streamOf("in", hook), byName)
	refused(t, err, "the Job has no name")
}

func TestAPackageIncludesItsKptfiles(t *testing.T) {
	all, _, err := Package(t.Context(), dirOf(t, "a.yaml", nodeYAML("a"), "b/Kptfile",
		"apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: p}"))
	equal(t, nil, err)
	equal(t, []string{"Node/a [] a.yaml:2", "Kptfile/p [] b/Kptfile:2"}, originsOf(all))
}
