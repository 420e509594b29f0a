package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	kubectl "sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

func parse(document string) *Object { return &Object{Node: yaml.MustParse(document), File: "f.yaml"} }

func marshal(t interface{ Fatal(...any) }, o *Object) string {
	data, err := Marshal([]*Object{o})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var awkward = rapid.OneOf(
	rapid.SampledFrom([]string{"", "on", "y", "No", "~", "null", "012", "1e3", "0x1F", "0b1", "0o7", "1_000", "1:30", ".5", "-.inf",
		"2001-01-01", "<<", "=", "1e999"}),
	rapid.StringMatching(`[-+.0-9eExo_:]{1,6}`),
	rapid.StringMatching("[ \t\n\r#:a'\"\u0085\u2028-]{1,6}"),
	rapid.StringMatching("[a \n]{1,8}"),
	rapid.String(),
)

func TestAStringThatIsSetReadsBackTheSameInBothYAMLVersions(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		for _, s := range rapid.SliceOfN(awkward, 20, 20).Draw(t, "strings") {
			o := parse("plain: a\nquoted: 'a'\nnumber: 1\nblock: |\n  a\nfolded: >\n  a\nlist:\n- k: |\n    a\nflow: {k: a}\n")
			for path := range strings.FieldsSeq("plain quoted number block folded list[0].k flow.k new") {
				o.Get().Lookup(path).SetString(s)
			}
			written := marshal(t, o)
			var got map[string]any
			want := map[string]any{"plain": s, "quoted": s, "number": s, "block": s, "folded": s, "list": []any{map[string]any{"k": s}},
				"flow": map[string]any{"k": s}, "new": s}
			if err := kubectl.Unmarshal([]byte(written), &got); err != nil || !cmp.Equal(want, got) ||
				!cmp.Equal(any(want), parse(written).Get().Value()) {
				t.Fatalf("%q was written as:\n%s%v", s, written, err)
			}
		}
	})
}

func TestPlainScalarsAreReadAsKubectlReadsThem(t *testing.T) {
	for written := range strings.FieldsSeq("yes on Off y N true ~ null 0440 0o17 0x1F 0b11 -0b11 1_000 +5 1e3 .5 1. 089 1:30 2001-01-01 " +
		"1.2.3 0x 99999999999999999999") {
		document := "k: " + written
		want, err := kubectl.YAMLToJSON([]byte(document))
		got, _ := parse(document).Get().JSON()
		if err != nil || string(got) != string(want) {
			t.Errorf("%s: got %s, kubectl reads %s, %v", written, got, want, err)
		}
	}
}

func TestEditsKeepCommentsAndCreateWhatIsMissing(t *testing.T) {
	o := parse("# head\na: old # why\nempty: {}\nnothing:\ngone:\n  only: 1\n")
	o.Get("a").SetString("new")
	o.Get("empty", "n").SetInt(1)
	o.Get("nothing", "list").Append().Get("k").SetBool(true)
	o.Get("gone", "only").Prune(1)
	o.Get("absent", "key").Delete()
	if diff := cmp.Diff("# head\na: new # why\nempty:\n  \"n\": 1\nnothing:\n  list:\n  - k: true\n", marshal(t, o)); diff != "" {
		t.Error(diff)
	}
}

func TestGraftKeepsWhatAgrees(t *testing.T) {
	o := parse("b: 0440 # mode\na: [x, y]\nlist:\n- one # first\n- two # second\ngone: 1\n")
	o.Get().Graft(parse(`{"a": ["x", true], "b": 288, "list": ["two", "three"], "new": 1}`).Get())
	if diff := cmp.Diff("b: 0440 # mode\na: [x, y]\nlist:\n- two # second\n- \"three\" # first\nnew: 1\n", marshal(t, o)); diff != "" {
		t.Error(diff)
	}
}

func TestPlacesHaveTheLineOfTheNearestFieldThatExists(t *testing.T) {
	o := parse("kind: Pod\nspec:\n  list:\n  - a: 1\n  - a.b/c:\n      d: 2\n")
	for path, line := range map[string]int{"spec.list[1].a.b/c.d": 6, "spec.list[1].missing": 5, "spec.list[7]": 3, "other": 1} {
		if got := o.Get().Lookup(path).Place(); got.Line != line || got.Field != path || got.File != "f.yaml" {
			t.Errorf("%s: got %+v, want line %d", path, got, line)
		}
	}
}

func TestDecodeReportsEveryWrongValueWithoutQuotingIt(t *testing.T) {
	var got []string
	for _, f := range parse(`{hostPID: hunter2, priority: 9999999999, ` +
		`containers: [{args: hunter2, env: [[hunter2]], resources: {limits: {cpu: 1e999999999}}}]}`).Get().Decode(&corev1.PodSpec{}) {
		got = append(got, f.Field+": "+f.Message)
	}
	want := []string{
		"hostPID: expected true or false, found text",
		"priority: expected a whole number that fits 32 bits, found a number",
		"containers[0].args: expected a list, found text",
		"containers[0].env[0]: expected a mapping, found a list",
		`containers[0].resources.limits.cpu: "1e999999999" is not a quantity`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestInputsFindsEveryWayToReadASecretOrConfigMap(t *testing.T) {
	var got []string
	for _, in := range Inputs(parse(`spec:
  imagePullSecrets: [{name: pull}]
  initContainers: [{envFrom: [{configMapRef: {name: all, optional: true}}], env: [{valueFrom: {secretKeyRef: {name: env, key: k}}}]}]
  volumes:
  - {name: a, secret: {secretName: file, items: [{key: x}, {key: z}]}}
  - {name: b, projected: {sources: [{configMap: {name: projected}}]}}
  - {name: c, csi: {nodePublishSecretRef: {name: csi}}}
`).Get()) {
		got = append(got, fmt.Sprint(in.Kind, "/", in.Name, in.Keys, in.Optional, in.Pull))
	}
	want := []string{"ConfigMap/all[] true false", "ConfigMap/projected[] false false", "Secret/csi[] false false",
		"Secret/env[k] false false", "Secret/file[x z] false false", "Secret/pull[] false true"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
