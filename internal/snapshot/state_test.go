package snapshot

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

type everything struct{ unread Unread }

func (e everything) Unread() Unread                { return e.unread }
func (everything) Wants(Kind, string, string) bool { return true }
func (everything) SeeksStrays() bool               { return false }
func (everything) OfRun(map[string]string) bool    { return false }

func readFiles(t *testing.T, unread Unread, files map[string]string) *State {
	t.Helper()
	var sources []load.Source
	for _, name := range slices.Sorted(maps.Keys(files)) {
		sources = append(sources, load.Source{Path: name, Reader: strings.NewReader(files[name])})
	}
	state, _, err := Read(t.Context(), sources, everything{unread})
	if err != nil {
		t.Fatal(err)
	}
	return state
}

func TestWhatAnExportShowsToBeAbsent(t *testing.T) {
	secret := func(namespace string) string {
		return `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"other","namespace":"` + namespace + `"}}`
	}
	list := func(items ...string) string {
		return `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(items, ",") + `]}`
	}
	type files = map[string]string
	for name, test := range map[string]struct {
		files             files
		complete, settled bool
	}{
		"a lone object":               {files{"secrets.json": secret("shop")}, false, false},
		"with the user's word":        {files{"secrets.json": secret("shop")}, true, true},
		"a list of its namespace":     {files{"secrets.json": list(secret("shop"))}, false, true},
		"a list of another":           {files{"secrets.json": list(secret("a"))}, false, false},
		"a list of several":           {files{"secrets.json": list(secret("a"), secret("b"))}, false, true},
		"an empty list in its scope":  {files{"secrets.json": list(), ScopeFile: "shop\n"}, false, true},
		"an empty list in another":    {files{"secrets.json": list(), ScopeFile: "a\n"}, false, false},
		"a failure, despite the word": {files{"secrets.json": list(), "secrets.rc": "1\n", "a.json": secret("shop")}, true, false},
		"NotFound for its name": {files{
			"db.rc": "1\n", "db.err": `Error from server (NotFound): secrets "db" not found`, "a.json": secret("shop"),
		}, false, true},
		"NotFound for another": {files{
			"db.rc": "1\n", "db.err": `Error from server (NotFound): secrets "x" not found`, "a.json": secret("shop"),
		}, false, false},
	} {
		state := readFiles(t, Unread{}, test.files)
		if state.Complete = test.complete; state.Settled(Secret, "shop", "db") != test.settled {
			t.Errorf("%s: settled is not %t", name, test.settled)
		}
	}
}

func TestATrimmedPodKeepsWhatIsReadOfIt(t *testing.T) {
	state := readFiles(t, Unread{PodSpecs: true, PodStatuses: true}, map[string]string{"pods.yaml": `apiVersion: v1
kind: Pod
metadata: {name: p, namespace: n, ownerReferences: [{kind: Job, name: j}]}
spec:
  containers: [{name: c, image: i, args: [a]}]
  volumes: [{name: a, emptyDir: {}}, {name: b, persistentVolumeClaim: {claimName: data}}]
status: {phase: Failed}
`})
	o := state.Find(Pod, "n", "p")
	typed := state.TypedPod(o)
	if typed.Status.Phase != "Failed" || typed.Spec.Containers[0].Args[0] != "a" || typed.Spec.Volumes[1].Name != "b" {
		t.Errorf("the typed pod is %+v", typed.Pod)
	}
	const want = `{"containers":[{"image":"i","name":"c"}]}`
	if got, _ := o.Get("spec").JSON(); string(got) != want || o.Get("status", "phase").Exists() || o.Get("status").Place().Line != 7 {
		t.Errorf("got the spec %s, and the status at %v", got, o.Get("status").Place())
	}
}

func TestDiscoveryAndEventsAreNoObjectsToJudge(t *testing.T) {
	state := readFiles(t, Unread{Events: true}, map[string]string{
		"discovery.json": `{"apiVersion":"krm-harness.dev/v1alpha1","kind":"Discovery","metadata":{"name":"server"}}`,
		"events.json":    `{"apiVersion":"v1","kind":"Event","metadata":{"name":"e","namespace":"n"},"type":"Warning"}`,
	})
	if len(state.All()) != 0 || len(state.Discoveries) != 1 {
		t.Errorf("got %v and %v", state.All(), state.Discoveries)
	}
}

func TestAnEmptyFileOfPodsIsAFailedExport(t *testing.T) {
	for name, fails := range map[string]bool{"pods.json": true, "nodes.yaml": true, "notes.yaml": false} {
		node := load.Source{Path: "a.yaml", Reader: strings.NewReader("{apiVersion: v1, kind: Node, metadata: {name: a}}")}
		_, _, err := Inventory(t.Context(), []load.Source{node, {Path: name, Reader: strings.NewReader("")}}, nil)
		if fails != (err != nil) || fails && !strings.Contains(err.Error(), name+" holds no list") {
			t.Errorf("an empty %s gives %v", name, err)
		}
	}
}

func TestAListThatIsEmptyOrGoneIsAFailedExport(t *testing.T) {
	const node, none = "{apiVersion: v1, kind: Node, metadata: {name: a}}", "{apiVersion: v1, kind: List, items: []}"
	for name, c := range map[string]struct {
		files      map[string]string
		incomplete bool
	}{
		"an empty list": {map[string]string{"poddisruptionbudgets.yaml": none, "poddisruptionbudgets.rc": "0"}, false},
		"an empty file": {map[string]string{"poddisruptionbudgets.yaml": "", "poddisruptionbudgets.rc": "0"}, true},
		"with no code":  {map[string]string{"resourcequotas.json": ""}, true},
		"only a code":   {map[string]string{"poddisruptionbudgets.rc": "0"}, true},
		"another file":  {map[string]string{"notes.yaml": "", "script.rc": "0"}, false},
	} {
		dir := t.TempDir()
		testutil.Write(t, dir, "nodes.yaml", node)
		for file, content := range c.files {
			testutil.Write(t, dir, file, content)
		}
		_, notes, err := Inventory(t.Context(), []load.Source{{Path: dir}}, nil)
		incomplete := slices.ContainsFunc(notes, func(f finding.Finding) bool { return f.Rule == finding.InventoryIncomplete.ID })
		if err != nil || incomplete != c.incomplete {
			t.Errorf("%s: got %v and %v", name, notes, err)
		}
	}
}
