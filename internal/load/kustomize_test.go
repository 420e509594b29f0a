package load

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

const podYAML = `# The pod.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - name: app
    args: [on]
    envFrom:
    - configMapRef:
        name: settings
`

func originsOf(all []*manifest.Object) []string {
	var origins []string
	for _, o := range all {
		origins = append(origins, fmt.Sprint(o, " ", o.FormerNames, " ", filepath.ToSlash(o.Get("kind").Place().Position())))
	}
	return origins
}

func TestAKustomizationIsBuiltInFileOrder(t *testing.T) {
	dirOf(t,
		"base/kustomization.yaml", "namePrefix: a-\nresources: [pod.yaml, ns.yaml]\nconfigMapGenerator:\n- {name: settings, files: [ns.yaml]}",
		"base/pod.yaml", podYAML,
		"base/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: q}}",
		"base/unused.yaml", "{",
		"top/prod/kustomization.yml", "nameSuffix: -z\nresources: [../../base]\ncomponents: [../part]\ntransformers: [labels.yaml]",
		"top/prod/labels.yaml", "apiVersion: builtin\nkind: LabelTransformer\nmetadata: {name: l}\nlabels: {a: b}\nfieldSpecs: [{path: "+
			"metadata/labels, create: true}]",
		"top/part/kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches:\n"+
			"- target: {kind: Pod}\n  patch: '- {op: add, path: /metadata/annotations, value: {c: d}}'",
		"top/zone.yaml", nodeYAML("a"),
	)
	all := mustRead(t, []Source{{Path: "top"}})
	settings := all[2].Name()
	equal(t, []string{
		"Pod/a-web-z [web] base/pod.yaml",
		"Namespace/q [] top/prod", // its file is also data, and so cannot be marked
		"ConfigMap/" + settings + " [settings] base/kustomization.yaml",
		"Node/a [] top/zone.yaml:2",
	}, originsOf(all))
	equal(t, settings, all[0].Get().Lookup("spec.containers[0].envFrom[0].configMapRef.name").String())
	equal(t, any("on"), all[0].Get().Lookup("spec.containers[0].args[0]").Scalar())
	equal(t, any(map[string]any{"name": "a-web-z", "labels": map[string]any{"a": "b"}, "annotations": map[string]any{"c": "d"}}),
		all[0].Get("metadata").Value())
	equal(t, "{apiVersion: v1, kind: Namespace, metadata: {name: q}}", all[2].Get("data", "ns.yaml").String())
	equal(t, false, strings.Contains(mustMarshal(t, all), "internal.config"))
	equal(t, originsOf(all[:3]), originsOf(mustRead(t, []Source{{Path: "top/prod/kustomization.yml"}})))
}

func TestAKustomizationMayListNothing(t *testing.T) {
	equal(t, 0, len(mustRead(t, dirOf(t, "kustomization.yaml", "resources: []"))))
}

func TestAKustomizationsResourcesMayTakeEveryForm(t *testing.T) {
	for form, text := range forms {
		t.Run(form, func(t *testing.T) {
			all := mustRead(t, dirOf(t, "kustomization.yaml", byteOrderMark+"resources:\r\n- nodes\r\n", "nodes", text))
			equal(t, []string{"Node/a [] nodes", "Node/b [] nodes"}, originsOf(all))
		})
	}
}

func TestNothingIsFetchedForAKustomization(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	url := strings.Replace(server.URL, "//", "//user:"+secret+"@", 1) + "/org/repo"
	const builtin = "apiVersion: builtin\nmetadata: {name: p}\nkind: "

	for name, files := range map[string][]string{
		"resources":      {"resources: [URL]"},
		"bases":          {"bases: [URL]"},
		"components":     {"components: [URL]"},
		"crds":           {"crds: [URL]"},
		"configurations": {"configurations: [URL]"},
		"openapi":        {"openapi: {path: URL}"},
		"patches":        {"patches: [{path: URL}]"},
		"merge patches":  {"patchesStrategicMerge: [URL]"},
		"JSON patches":   {"patchesJson6902: [{path: URL, target: {name: a}}]"},
		"replacements":   {"replacements: [{path: URL}]"},
		"files":          {"configMapGenerator: [{name: a, files: [k=URL]}]"},
		"envs":           {"secretGenerator: [{name: a, envs: [URL]}]"},
		"env":            {"configMapGenerator: [{name: a, env: URL}]"},
		"generators":     {"generators: [URL]"},
		"transformers":   {"transformers: [URL]"},
		"validators":     {"validators: [URL]"},
		"another case":   {"Resources: [URL]"},
		"a base":         {"resources: [base]", "base/Kustomization", "resources: [URL]"},
		"a builtin":      {"transformers: [p.yaml]", "p.yaml", builtin + "PatchTransformer\npath: URL"},
		"an inline one":  {`generators: ["{apiVersion: builtin, kind: SecretGenerator, metadata: {name: p}, files: ['URL']}"]`},
		"one in a List": {"transformers: [p.yaml]", "p.yaml",
			"apiVersion: v1\n" + inYAMLList(builtin+"ReplacementTransformer\nreplacements: [{path: URL}]")},
		"a local one, patched in a directory": {
			"transformers: [p]",
			"p/kustomization.yaml", "resources: [p.yaml]\npatches: [{target: {name: p}, patch: '- {op: add, path: /path, value: \"URL\"}'}]",
			"p/p.yaml", "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p, annotations: {config.kubernetes.io/local-config: 'true'}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files = append([]string{"kustomization.yaml"}, files...)
			for i := range files {
				files[i] = strings.ReplaceAll(files[i], "URL", url)
			}
			_, _, err := Manifests(t.Context(), dirOf(t, files...))
			refused(t, err, "has a remote reference")
			equal(t, 0, requests.Swap(0))
		})
	}
}

func TestABadKustomizationIsRefusedWithItsCause(t *testing.T) {
	const function = "apiVersion: x.dev/v1\nkind: Fn\nmetadata:\n  name: f\n  annotations: {config.kubernetes.io/function: 'exec: {path: " +
		"./absent}'}"
	for want, files := range map[string][]string{
		"kustomization.yaml:2: uses a Helm chart": {"namespace: a\nhelmCharts: [{name: a}]"},
		"kustomization.yaml:1: uses a Helm chart": {"generators: [h.yaml]", "h.yaml",
			"apiVersion: builtin\nkind: HelmChartInflationGenerator\nmetadata: {name: h}"},
		"uses the plugin Fn/f":                       {"transformers: [f.yaml]", "f.yaml", function},
		"kustomization.yaml:2: a.yaml: no such file": {"resources:\n- a.yaml"},
		`unknown field "resource"`:                   {"resource: [a.yaml]"},
		"has a value of the wrong type":              {"resources: " + secret},
		"includes itself":                            {"resources: [a]", "a/kustomization.yaml", "resources: [..]"},
		"has 2 kustomization files":                  {"resources: []", "kustomization.yml", "resources: []"},
		`a.yaml:5: duplicate key "kind"`:             {"resources: [a.yaml]", "a.yaml", nodeYAML("a") + "kind: Pod"},
		"p.yaml:8: alias expansion":                  {"patches: [{path: p.yaml}]", "p.yaml", aliasChain(20)},
		"of an inline patch or config: an alias":     {"patches: [{patch: 'a: &a [*a]'}]"},
		"no resource matches strategic merge patch": {"patches: [{patch: '{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: " +
			secret + "}}'}]"},
		"does not build (invalid literal source)": {"secretGenerator: [{name: s, literals: [" + secret + "]}]"},
		"already registered id":                   {"resources: [a.yaml, b.yaml]", "a.yaml", nodeYAML("a"), "b.yaml", nodeYAML("a")},
	} {
		t.Run(want, func(t *testing.T) {
			_, _, err := Manifests(t.Context(), dirOf(t, append([]string{"kustomization.yaml"}, files...)...))
			refused(t, err, want)
		})
	}
}
