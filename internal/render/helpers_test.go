package render_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

var (
	digestA = "@sha256:" + strings.Repeat("a", 64)
	digestB = "@sha256:" + strings.Repeat("b", 64)
	// expand writes out the short forms that the cases use.
	expand = strings.NewReplacer("@A", digestA, "@B", digestB,
		"SIZED", "resources: {limits: {cpu: 100m, memory: 64Mi}}",
		"POD.", "spec.template.spec.",
		"TERMS", "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms").Replace
)

func node(name, labels, spec, allocatable string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %[1]s, labels: {kubernetes.io/hostname: host-%[1]s, %[2]s}}, spec: {%[3]s},
 status: {allocatable: {pods: "500", memory: 500Gi, %[4]s}, conditions: [{type: Ready, status: "True"}]}}
`, name, labels, spec, allocatable)
}

var threeNodes = node("n1", "zone: a", "", "cpu: 100") + node("n2", "zone: a", "", "cpu: 100") + node("n3", "zone: b", "", "cpu: 100")

// deployment returns a Deployment in the namespace shop, with more fields in its
// spec, its pod's spec and its container.
func deployment(name, spec, pod, container string) string {
	join := func(fields ...string) string {
		return strings.Join(slices.DeleteFunc(fields, func(s string) bool { return s == "" }), ", ")
	}
	if !strings.Contains(container, "image:") {
		container = join("image: app@A", container)
	}
	if !strings.Contains(expand(container), "resources:") {
		container = join(container, "SIZED")
	}
	return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: shop}, spec: {%[2]s}}\n", name,
		join(spec, fmt.Sprintf("selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%[2]s}}", name,
			join(pod, "containers: [{name: app, "+container+"}]"))))
}

var web = deployment("web", "", "", "")

// object returns a document. The name may be namespace/name.
func object(apiVersion, kind, name, rest string) string {
	metadata := "name: " + name
	if namespace, bare, ok := strings.Cut(name, "/"); ok {
		metadata = fmt.Sprintf("name: %s, namespace: %s", bare, namespace)
	}
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, rest)
}

const (
	rbac       = "rbac.authorization.k8s.io/v1"
	networking = "networking.k8s.io/v1"
)

// unfenced keeps the witness and the gates out of the figures of a test that is about something else.
const unfenced = "network: {open: true}"

// config returns a Qualification with more lines in its spec.
func config(id, namespace, spec string) string {
	if !strings.Contains(spec, "network:") {
		spec += "\n" + unfenced
	}
	if !strings.Contains(spec, "nodes:") {
		spec += "\nnodes: {names: [n1, n2]}"
	}
	return fmt.Sprintf("apiVersion: krm-harness.dev/v1alpha1\nkind: Qualification\nmetadata: {name: %s}\nspec:\n  namespace: "+
		"%s\n  sourceSha: %s\n  %s\n",
		id, namespace, strings.Repeat("c", 40), strings.ReplaceAll(spec, "\n", "\n  "))
}

func source(name, content string) fn.Source {
	return fn.Source{Path: name, Reader: strings.NewReader(expand(content))}
}

func render(t tester, config, base, inventory string) *fn.RenderResult {
	t.Helper()
	result, err := fn.Render(t.Context(), fn.RenderOptions{
		Config: source("config.yaml", config), Base: []fn.Source{source("base.yaml", base)}, Inventory: []fn.Source{source("nodes.yaml",
			inventory)},
	})
	if err != nil {
		t.Fatalf("%v\nconfig:\n%s\nbase:\n%s", err, config, base)
	}
	return result
}

func parse(t tester, manifests []byte) []*manifest.Object {
	t.Helper()
	objects, _, err := load.Manifests(t.Context(), []load.Source{load.Source(source("output", string(manifests)))})
	if err != nil {
		t.Fatalf("%v\n%s", err, manifests)
	}
	return objects
}

// asKubectl reads documents with the YAML 1.1 reader that kubectl uses, by Kind/name.
func asKubectl(t tester, manifests []byte) map[string]any {
	t.Helper()
	objects := map[string]any{}
	for document := range strings.SplitSeq(string(manifests), "\n---\n") {
		var value map[string]any
		if err := yaml.Unmarshal([]byte(document), &value); err != nil {
			t.Fatalf("%v\n%s", err, document)
		}
		objects[fmt.Sprint(value["kind"], "/", value["metadata"].(map[string]any)["name"])] = value
	}
	return objects
}

// renderCase is one base, and what must come of it.
type renderCase struct {
	name, spec, base string
	// inventory is threeNodes when empty.
	inventory string
	// findings are all of the render's own, each as "rule Kind/name". A config's has its field in place of Kind/name.
	findings []string
	// withNotes adds all of the render's notes to the findings, and not only those of the rules that are expected.
	withNotes bool
	// says are parts of the findings' messages and fixes, and hides are in none.
	says, hides []string
	// want maps "Kind/name path" to a value in YAML. An object's absence is a null kind.
	want map[string]string
}

func runCases(t *testing.T, cases []renderCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if c.inventory == "" {
				c.inventory = threeNodes
			}
			if slices.ContainsFunc(c.findings, isOfAddresses) && !strings.Contains(c.spec, "network:") {
				c.spec = fenced + c.spec
			}
			settings := config("run", "qual", c.spec)
			result := render(t, settings, c.base, c.inventory)
			c.checkFindings(t, result.Report.Findings)
			if !result.Report.OK {
				if result.Manifests != nil || c.want != nil {
					t.Fatalf("the render failed with %+v, and wrote %q", result.Report.Findings, result.Manifests)
				}
				return
			}
			c.checkValues(t, result.Manifests)
			mustLast(t, settings, result.Manifests, c.inventory)
			if settings = strings.Replace(settings, unfenced, "", 1); !strings.Contains(c.spec, "network:") {
				if fenced := render(t, settings, c.base, c.inventory); fenced.Report.OK {
					mustLast(t, settings, fenced.Manifests, c.inventory)
				}
			}
		})
	}
}

func isOfAddresses(found string) bool { return strings.HasPrefix(found, finding.AddressOutside.ID) }

// mustLast requires that manifests pass verify, and that a second render leaves them as they are.
func mustLast(t *testing.T, settings string, manifests []byte, inventory string) {
	t.Helper()
	mustVerify(t, settings, manifests)
	again := render(t, settings, string(manifests), inventory)
	if diff := cmp.Diff(string(manifests), string(again.Manifests)); diff != "" {
		t.Errorf("a second render found %+v and changed:\n%s", again.Report.Findings, diff)
	}
}

func (c renderCase) checkFindings(t *testing.T, findings []v1alpha1.Finding) {
	t.Helper()
	var got []string
	var all strings.Builder
	for _, f := range findings {
		if area := areaOf(f.Rule); area != finding.AreaRender && area != finding.AreaInput && f.Severity != v1alpha1.SeverityError {
			continue
		}
		// These follow from the defaults of a case.
		if f.Rule == finding.NetworkOpen.ID && !strings.Contains(c.spec, "network:") ||
			f.Rule == finding.VolumesUnseen.ID && !slices.Contains(c.findings, f.Rule+" "+f.Resource.Kind+"/"+f.Resource.Name) {
			continue
		}
		expected := slices.ContainsFunc(c.findings, func(want string) bool { return strings.HasPrefix(want, f.Rule+" ") })
		if f.Severity == v1alpha1.SeverityInfo && areaOf(f.Rule) == finding.AreaRender && !c.withNotes && !expected {
			continue
		}
		subject := f.Field
		if f.Resource != nil && f.Resource.Kind != v1alpha1.KindQualification {
			subject = f.Resource.Kind + "/" + f.Resource.Name
		}
		got = append(got, f.Rule+" "+subject)
		fmt.Fprintln(&all, f.Message, f.Fix)
		if f.Fix == "" || f.File == "" || f.Line == 0 {
			t.Errorf("%+v lacks a fix, a file or a line", f)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(c.findings)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("findings (-want +got):\n%s\n%s", diff, &all)
	}
	for _, part := range c.says {
		if !strings.Contains(all.String(), part) {
			t.Errorf("no finding says %q:\n%s", part, &all)
		}
	}
	for _, part := range c.hides {
		if strings.Contains(all.String(), part) {
			t.Errorf("a finding says %q:\n%s", part, &all)
		}
	}
}

func areaOf(id string) finding.Area {
	rules := finding.Rules()
	return rules[slices.IndexFunc(rules, func(r *finding.Rule) bool { return r.ID == id })].Area
}

func (c renderCase) checkValues(t *testing.T, manifests []byte) {
	t.Helper()
	objects := asKubectl(t, manifests)
	for key, written := range c.want {
		name, path, _ := strings.Cut(expand(key), " ")
		node, err := manifest.NodeOf(objects[name])
		if err != nil {
			t.Fatal(err)
		}
		if objects[name] == nil && path != "kind" {
			t.Fatalf("there is no %s in:\n%s", name, manifests)
		}
		field, err := (&manifest.Object{Node: kyaml.NewRNode(node)}).Get().Lookup(path).JSON()
		var want, got any
		if err = errors.Join(err, yaml.Unmarshal(field, &got), yaml.Unmarshal([]byte(expand(written)), &want)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", key, diff)
		}
	}
}

func mustVerify(t tester, config string, manifests []byte) {
	t.Helper()
	report, err := fn.Verify(t.Context(), fn.VerifyOptions{
		Config: source("config.yaml", config), Manifests: []fn.Source{source("run.yaml", string(manifests))},
	})
	if err != nil || !report.OK {
		t.Fatalf("verify refuses the output: %+v, %v", report, err)
	}
}
