package load

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/testutil"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// sample has a field of each sort that a Slim may have.
type sample struct {
	Text    string            `json:"s"`
	Bool    *bool             `json:"b"`
	Int     int8              `json:"i"`
	Labels  map[string]string `json:"l"`
	Samples []sample          `json:"a"`
	Nested  *sample           `json:"n"`
}

type slimSample struct {
	Metadata Identity `json:"metadata"`
	Spec     sample   `json:"spec"`
}

func (s *slimSample) Parts() Parts {
	return Parts{Identity: &s.Metadata, Metadata: &s.Metadata, Spec: &s.Spec}
}

var (
	jsonKeys    = strings.Fields(`"s" "b" "i" "f" "q" "p" "l" "r" "m" "a" "n" "\u0073" "" "items" "é" "a-long-key/of-some-length"`)
	jsonScalars = strings.Fields(`null true false 0 -0 1 -7 300 2.0 1e2 1E-2 0.5 9223372036854775808 1e999 "" "1" "250m" "1Gi" "on" "012"
		"a\/b" "\ud83d\ude00" "é😀" "\n\"\\" "text-that-is-longer-than-two-words"`)
	jsonSpaces = []string{"", "", " ", "\n", "\r\n\t", "\n" + strings.Repeat(" ", 19)}
	jsonDamage = append(strings.Fields(`" \ , : { } [ ] - + . e 0 t \u \ud800 \x "s":1, //`), "", "\x00", "\n", "\x7f", "\xff", "\xed\xa0\x80",
		"\f")
)

func drawJSON(t *rapid.T, depth int) string {
	sort := rapid.IntRange(0, 3).Draw(t, "sort")
	switch {
	case depth > 0 && sort == 3:
		return drawObject(t, depth-1)
	case depth > 0 && sort == 2:
		elements := make([]string, rapid.IntRange(0, 3).Draw(t, "length"))
		for i := range elements {
			elements[i] = drawJSON(t, depth-1)
		}
		return "[" + strings.Join(elements, ",") + "]"
	}
	return rapid.SampledFrom(jsonScalars).Draw(t, "scalar")
}

func drawObject(t *rapid.T, depth int) string {
	space := rapid.SampledFrom(jsonSpaces).Draw(t, "space")
	members := rapid.SliceOfNDistinct(rapid.SampledFrom(jsonKeys), 0, 3, rapid.ID).Draw(t, "keys")
	for i := range members {
		members[i] += space + ":" + space + drawJSON(t, depth)
	}
	return "{" + space + strings.Join(members, space+","+space) + space + "}"
}

func damage(t *rapid.T, text string, with []string) string {
	for range rapid.IntRange(0, 2).Draw(t, "damages") {
		at := rapid.IntRange(1, len(text)).Draw(t, "at")
		text = text[:at] + rapid.SampledFrom(with).Draw(t, "damage") + text[min(len(text), at+rapid.IntRange(0, 1).Draw(t, "cut")):]
	}
	return text
}

// checkDecode holds the one pass over an object with this spec, and its digest, to what its nodes give.
func checkDecode(ctx context.Context, spec string) error {
	if !jsontext.Value(spec).IsValid() {
		return nil
	}
	text := listJSON(`{"apiVersion":"v1","kind":"Sample","metadata":{"name":"a"},"spec":`+spec+`}`, nodeJSON("next"))
	read := func(options Options) (all []any) {
		_, err := Scan(ctx, streamOf("in.json", text), options, func(r *Raw) error {
			var s slimSample
			if options.Slim == nil {
				_, _ = r.Object()
			}
			digest, err := r.digest(), r.Decode(&s)
			if err == nil {
				all = append(all, digest, &s)
			}
			return err
		})
		return append(all, fmt.Sprint(err))
	}
	if diff := cmp.Diff(read(Options{}), read(Options{Slim: func(string) Slim { return new(slimSample) }})); diff != "" {
		return errors.New(diff)
	}
	return nil
}

func TestOnePassDecodesWhatTheNodesHold(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		for range 20 {
			spec := drawObject(t, 2)
			if err := checkDecode(t.Context(), spec); err != nil {
				t.Fatalf("%s: %v", spec, err)
			}
		}
	})
}

func TestAPodAsKubectlPrintsItIsDecodedInOnePass(t *testing.T) {
	_, err := Scan(t.Context(), streamOf("in", exportOf(t, "json", 0, 1)), slimOptions, func(r *Raw) error {
		var s slim
		err := r.Decode(&s)
		equal(t, nil, r.node)
		equal(t, "250m", s.Spec.Containers[0].Resources.Requests.Cpu().String())
		return err
	})
	equal(t, nil, err)
}

var syntaxProblem = regexp.MustCompile(`invalid JSON|middle of a value|duplicate key|UTF-8`)

func TestAStreamedListIsValidExactlyWhenJSONTextSaysSo(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		for range 10 {
			item := func(name string) string {
				return `{"metadata":{"name":"` + name + `"},"spec":` + drawObject(t, 1) + "}"
			}
			text := damage(t, `{"apiVersion":"v1","items":[`+item("a")+" , "+item("b")+`],"n":12,"kind":"NodeList"}`, jsonDamage)
			decoder := jsontext.NewDecoder(strings.NewReader(text))
			_, wantErr := decoder.ReadValue()
			if wantErr == nil {
				text = text[:decoder.InputOffset()]
			}
			// The spaces put the end of the first window anywhere in the text.
			padded := "{" + strings.Repeat(" ", 4096-rapid.IntRange(0, len(text)).Draw(t, "window")) + text[1:]
			_, _, err := scanAll(t.Context(), []Source{{Path: "in.json", Reader: iotest.OneByteReader(strings.NewReader(padded))}}, byContent)
			if syntaxProblem.MatchString(fmt.Sprint(err)) != (wantErr != nil) {
				t.Fatalf("%q: got %v, but jsontext says %v", text, err, wantErr)
			}
		}
	})
}

// yamlFields are an item's lines, many of which look like the place for a cut.
var yamlFields = []string{
	"plain: a\n    - b",
	"quoted: \"a\n- b\n- c\"",
	"single: 'a\nitems:\n- b\nkind: PodList\n'",
	"flow: [a,\nb]",
	"block: |+\n    - \"a\n    # b\n",
	"nested:\n  - a\n  - b",
	"anchor: &x {k: v}",
	"again: &x [w]",
	"alias: *x",
	"<<: *x",
	"star: '*x'",
	"last: 1\n# between\n\n# items",
	"inner: 1\n  # inside",
	"pad: " + padMark,
	"more: " + padMark,
	"most: " + padMark,
}

// padMark stands for enough text to have a list cut after it.
const padMark = "PAD"

func withPadding(text string) string {
	return strings.Replace(text, padMark, strings.Repeat("x", glanceBytes), 4)
}

// checkCuts holds the reading of a YAML list in segments to the parser's reading of it whole.
func checkCuts(t *rapid.T, text string) {
	t.Helper()
	describe := func(node *yaml.Node) string {
		return fmt.Sprint(node.Line, objectOf(node).Get("spec").Value())
	}
	got, _, err := scanAll(t.Context(), streamOf("in.yaml", text), func(r *Raw) (string, error) { return describe(r.node), nil })
	documents, wantErr := manifest.ParseYAML([]byte(text))
	if wantErr != nil {
		if err == nil {
			t.Fatalf("read %d items, but the parser says %v", len(got), wantErr)
		}
		return
	}
	var want []string
	root := objectOf(manifest.Expand(documents[0].Content[0]))
	for _, item := range root.Get("items").Items() {
		if want = append(want, describe(item.Node())); headOf(item.Node()).name != "n"+strconv.Itoa(len(want)) {
			return // valid YAML, but no longer the list that was meant
		}
	}
	if root.Kind() == "NodeList" && root.APIVersion() == "v1" && root.Get("items").IsList() && (err != nil || !slices.Equal(got, want)) {
		t.Fatalf("got %.200q and error %v, want %.200q", got, err, want)
	}
}

func TestAYAMLListInSegmentsReadsAsItDoesWhole(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		dash := rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent")
		text := "apiVersion: v1\nfirst: &x {a: b}\nitems:\n"
		for i := range rapid.IntRange(1, 6).Draw(t, "items") {
			text += fmt.Sprintf("%s- metadata: {name: n%d}\n%[1]s  spec:\n", dash, i+1)
			for _, field := range rapid.SliceOfNDistinct(rapid.SampledFrom(yamlFields), 1, 5, rapid.ID).Draw(t, "fields") {
				text += dash + "    " + strings.NewReplacer("\n ", "\n   "+dash, "\n- ", "\n"+dash+"- ").Replace(field) + "\n"
			}
		}
		text += "kind: NodeList\n"
		if rapid.IntRange(0, 3).Draw(t, "damaged") == 0 {
			text = damage(t, text, []string{"", " ", "\n", `"`, "'", "[", ":", "#", "\t"})
		}
		checkCuts(t, withPadding(text))
	})
}
