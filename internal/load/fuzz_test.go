package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func FuzzJSON(f *testing.F) {
	for _, scalar := range jsonScalars {
		f.Add(fmt.Appendf(nil, `{"a":[{"s":%s,"r":{"cpu":%[1]s}}],"n":{"l":{"\u006b":%[1]s}}}`, scalar))
		f.Add(fmt.Appendf(nil, "{\n    \"i\": %s,\n    \"b\": %[1]s\n}", scalar))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := checkDecode(t.Context(), string(text)); err != nil {
			t.Error(err)
		}
	})
}

var (
	blockValues = []string{
		"a", "a b", "true", "False", "no", "null", "~", "012", "-1", "1e3", ".inf", "0x1F", "2026-01-05", "2026-01-05T08:00:00Z", "--flag=a:b",
		"/a#b", "$(A)", "<<", `""`, `"a: b"`, `"a\nb"`, `'a\b'`, "'it''s'", "{}", "[]", "[a, {b: c}]", "é", "!!str 1", "? ~",
		"a\n            b", "'a\n\n            b'", "|\n            a\n             # b", "|+\n            a\n", ">-\n            a\n        " +
			"    b",
	}
	blockDamage = []string{
		"", " ", "  ", "\n", "\n\n", "\t", "\r", ":", ": " +
			"", "- ", "-", "? ", " #", "\n# c\n", "&x ", "*x", `"`, "'", "[", "|", "\n---\n", "\n...", "\u2028", "\xff",
	}
)

func readSeeds() []string {
	seeds := append(slices.Sorted(maps.Values(forms)), resourceListText, aliasChain(3))
	for _, c := range refusals {
		seeds = append(seeds, c.text)
	}
	for _, field := range yamlFields {
		seeds = append(seeds, "items:\n- metadata: &x {name: a}\n  pad: "+padMark+
			"\n- metadata: {name: b}\n  "+field+"\nkind: NodeList\napiVersion: v1\n")
	}
	for _, value := range blockValues {
		seeds = append(seeds, configMapYAML+"a: &a # c\n  b: "+value+"\nc:\n- *a\n- "+value+"\n- {<<: *a, d: e} # f\n")
	}
	return seeds
}

// checkRead checks that the text makes no reader panic or hang, and that what
// is accepted means the same once it has been written back.
func checkRead(ctx context.Context, text string) error {
	text = withPadding(text)
	_, _ = manifest.ParseYAML([]byte(text))
	if list, err := ReadResourceList(ctx, strings.NewReader(text)); err == nil {
		if err := checkWrittenList(ctx, list); err != nil {
			return err
		}
	}
	if all, _, err := Manifests(ctx, streamOf("in", text)); err == nil {
		return checkWrittenManifests(ctx, all)
	}
	return nil
}

func checkWrittenList(ctx context.Context, list *ResourceList) error {
	var written bytes.Buffer
	if err := manifest.WriteResourceList(&written, list.APIVersion, originalsOf(list), nil, list.Results); err != nil {
		return err
	}
	again, err := ReadResourceList(ctx, &written)
	if err == nil && !slices.EqualFunc(list.Items, again.Items, func(a, b Item) bool { return sameContent(a.Object, b.Object) }) {
		return errors.New("the items changed when they were written")
	}
	return err
}

func checkWrittenManifests(ctx context.Context, all []*manifest.Object) error {
	written, err := manifest.Marshal(all)
	if err != nil {
		return err
	}
	again, _, err := Manifests(ctx, streamOf("in.yaml", string(written)))
	if err != nil || !slices.EqualFunc(all, again, sameContent) {
		return errors.Join(fmt.Errorf("the objects changed when they were written as %.500q", written), err)
	}
	return nil
}

func sameContent(a, b *manifest.Object) bool {
	return nodeDigest(a.Node.YNode(), false) == nodeDigest(b.Node.YNode(), false)
}

func FuzzRead(f *testing.F) {
	for _, text := range readSeeds() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := checkRead(t.Context(), text); err != nil {
			t.Error(err)
		}
	})
}

func TestDamagedInputIsRefusedOrSurvivesWriting(t *testing.T) {
	seeds, damages := readSeeds(), slices.Concat(blockDamage, jsonDamage)
	testutil.Property(t, func(t *rapid.T) {
		for range 5 {
			text := damage(t, rapid.SampledFrom(seeds).Draw(t, "seed"), damages)
			if err := checkRead(t.Context(), text); err != nil {
				t.Fatalf("%q: %v", text, err)
			}
		}
	})
}
