package check

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/report"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// fixture is an export, its expected manifests and a model, held in memory for a test to change.
type fixture struct {
	t *testing.T
	// lists are the files NAME.json, by name. files are any others, and win over them.
	lists   map[string]*manifest.Object
	files   map[string]string
	expect  string
	model   string
	request Request
}

// A change alters a fixture.
type change func(*fixture)

func parse(t *testing.T, document string) *yaml.Node {
	t.Helper()
	node, err := yaml.Parse(document)
	if err != nil {
		t.Fatalf("%s: %v", document, err)
	}
	return node.YNode()
}

// healthy returns kubectl's export of a rolled-out run, with its manifests.
func healthy(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, lists: map[string]*manifest.Object{}, files: map[string]string{},
		expect: testutil.Read(t, testutil.Root("testdata", "state", "expect.yaml"))}
	files, _ := filepath.Glob(testutil.Root("testdata", "state", "healthy", "*.json"))
	for _, file := range files {
		node, err := manifest.ParseJSON([]byte(testutil.Read(t, file)), 0)
		if err != nil {
			t.Fatal(err)
		}
		f.lists[strings.TrimSuffix(filepath.Base(file), ".json")] = &manifest.Object{Node: yaml.NewRNode(node)}
	}
	return f
}

// field finds a path such as pods[0].spec.nodeName.
func (f *fixture) field(at string) *manifest.Field {
	name, rest, _ := strings.Cut(at, "[")
	if f.lists[name] == nil {
		f.lists[name] = &manifest.Object{Node: yaml.NewRNode(parse(f.t, "{apiVersion: v1, kind: List, items: []}"))}
	}
	if rest == "" {
		return f.lists[name].Get("items")
	}
	return f.lists[name].Get("items").Lookup("[" + rest)
}

// set replaces a field by a value in YAML.
func set(at, value string) change {
	return func(f *fixture) { f.field(at).SetNode(parse(f.t, value)) }
}

// put sets the entries of a mapping in YAML, and keeps the field's others.
func put(at, entries string) change {
	return func(f *fixture) {
		content := parse(f.t, entries).Content
		for i := 0; i < len(content); i += 2 {
			f.field(at).Get(content[i].Value).SetNode(content[i+1])
		}
	}
}

// push appends to a list, or to a file's items.
func push(at, value string) change {
	return func(f *fixture) { f.field(at).Append().SetNode(parse(f.t, value)) }
}

// add exports one more object of the run's namespace. metadata and body are the insides of YAML mappings.
func add(list, typ, metadata, body string) change {
	apiVersion, kind, _ := strings.Cut(typ, " ")
	return push(list, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: qual-42, %s}, %s}", apiVersion, kind, metadata, body))
}

// repeatFirst appends a copy of a list's first element.
func repeatFirst(at string) change {
	return func(f *fixture) { f.field(at).Append().SetNode(f.field(at).Index(0).Node()) }
}

// clone exports a copy of the first item of a list under another name.
func clone(list, name string) change {
	return func(f *fixture) {
		repeatFirst(list)(f)
		put(fmt.Sprintf("%s[%d].metadata", list, len(f.field(list).Items())-1), "{name: "+name+", uid: "+name+"}")(f)
	}
}

func remove(at string) change {
	return func(f *fixture) {
		if !f.field(at).Exists() {
			f.t.Fatalf("there is no %s to remove", at)
		}
		f.field(at).Delete()
	}
}

func drop(lists ...string) change {
	return func(f *fixture) {
		for _, name := range lists {
			delete(f.lists, name)
		}
	}
}

func file(name, content string) change { return func(f *fixture) { f.files[name] = content } }

func refused(name string) change {
	return all(file(name+".rc", "1\n"), file(name+".err", "Error from server (Forbidden): "+name+" is forbidden: User \"ci\" cannot list\n"))
}

func model(spec string) change {
	return func(f *fixture) {
		f.model = "---\n{apiVersion: krm-harness.dev/v1alpha1, kind: StatusModel, metadata: {name: m}, spec: {namespace: qual-42, " + spec + "}}"
	}
}

func modes(names ...string) change { return func(f *fixture) { f.request.Modes = names } }

func expectAlso(document string) change {
	return func(f *fixture) { f.expect += "---\n" + document + "\n" }
}

func expectInstead(old, replacement string) change {
	return func(f *fixture) {
		if !strings.Contains(f.expect, old) {
			f.t.Fatalf("the manifests do not hold %q", old)
		}
		f.expect = strings.ReplaceAll(f.expect, old, replacement)
	}
}

func noExpect(f *fixture) { f.expect = "" }

func complete(f *fixture) { f.request.Complete = true }

func all(changes ...change) change {
	return func(f *fixture) {
		for _, apply := range changes {
			apply(f)
		}
	}
}

func stream(name, content string) load.Source {
	return load.Source{Path: name, Reader: strings.NewReader(content)}
}

func (f *fixture) contents() map[string]string {
	contents := map[string]string{}
	for name, list := range f.lists {
		data, err := list.Get().JSON()
		if err != nil {
			f.t.Fatal(err)
		}
		contents[name+".json"] = string(data)
	}
	maps.Copy(contents, f.files)
	return contents
}

// try checks the fixture, or the given state in place of its export.
func (f *fixture) try(state ...load.Source) (*v1alpha1.Report, error) {
	options := inputs{Request: f.request}
	if f.expect != "" {
		options.Manifests = []load.Source{stream("expect.yaml", f.expect)}
	}
	if f.model != "" {
		options.Model = new(stream("model.yaml", f.model))
	}
	if state == nil {
		contents := f.contents()
		for _, name := range slices.Sorted(maps.Keys(contents)) {
			state = append(state, stream(name, contents[name]))
		}
	}
	return checkSources(f.t, options, state...)
}

// inputs are those of a check, other than the state.
type inputs struct {
	snapshot.ExpectedFiles
	Request
}

func checkSources(t testing.TB, options inputs, sources ...load.Source) (*v1alpha1.Report, error) {
	expected, err := options.Read(t.Context())
	if err != nil {
		return nil, err
	}
	plan, invalid, err := NewPlan(expected, options.Request)
	if plan == nil {
		return invalid, err
	}
	state, notes, err := snapshot.Read(t.Context(), sources, plan)
	if err != nil {
		return nil, err
	}
	return plan.Check(state, notes), nil
}

// A scenario changes the healthy export, and says what a check must then find.
type scenario struct {
	name   string
	change change
	// want is the verdict, then the rules of all findings that are more than notes, in order.
	want string
	// says is part of the text report.
	says string
}

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			f := healthy(t)
			s.change(f)
			r, err := f.try()
			if err != nil {
				t.Fatal(err)
			}
			requireOutcome(t, r, s.want, s.says)
		})
	}
}

func requireOutcome(t *testing.T, r *v1alpha1.Report, want, says string) {
	t.Helper()
	got := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		if f.Severity != v1alpha1.SeverityInfo {
			got = append(got, f.Rule)
		}
	}
	slices.Sort(got[1:])
	got = append(got[:1], slices.Compact(got[1:])...)
	printed := printReport(t, r, "text")
	if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" || !strings.Contains(printed, says) ||
		(r.ExitCode() == 0) != (r.Verdict == v1alpha1.CheckPass) {
		t.Errorf("got %q and exit %d, want %q and a report that says %q:\n%s%s", got, r.ExitCode(), want, says, printed, diff)
	}
}

func printReport(t *testing.T, r *v1alpha1.Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, format, r, report.Options{Title: "check"}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// Paths and values that many scenarios use.
const (
	web      = "deployments[0]"
	template = web + ".spec.template.spec"
	app      = template + ".containers[0]"
	pod      = "pods[0]"
	podApp   = pod + ".spec.containers[0]"
	appState = pod + ".status.containerStatuses[0]"
	ofRun    = "labels: {krm-harness.dev/qualification-run: run-42}"
	deleting = `deletionTimestamp: "2026-12-25T10:00:00Z"`
	isReady  = `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`
)

// waiting makes the first pod unready, with its container waiting for a reason.
func waiting(reason string) change {
	return all(set(appState+".state", "{waiting: {reason: "+reason+"}}"), set(appState+".ready", "false"),
		set(pod+".status.conditions[3].status", `"False"`))
}
