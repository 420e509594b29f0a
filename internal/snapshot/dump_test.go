package snapshot

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func dumpOf(t *testing.T, files map[string]string) []load.Source {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		testutil.Write(t, dir, name, content)
	}
	return []load.Source{{Path: dir}}
}

func capturedPod(uid string, version int, cpu string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":"a","uid":%q,"resourceVersion":"%d"},`+
		`"spec":{"nodeName":"n.example.internal","containers":[{"name":"c","resources":{"requests":{"cpu":%q}}}]}}`, uid, version, cpu)
}

func capturedNode(version int, cpu string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"n.example.internal","uid":"n","resourceVersion":"%d"},`+
		`"status":{"allocatable":{"cpu":%q}}}`, version, cpu)
}

func TestDumpsAreReadAsTheyAre(t *testing.T) {
	const emptyList = `{"apiVersion":"v1","kind":"ServiceList","items":[]}`
	untyped := strings.NewReplacer(`"apiVersion":"v1","kind":"Pod",`, "", `"apiVersion":"v1","kind":"Node",`, "").Replace
	for name, test := range map[string]struct {
		files map[string]string
		notes []string
	}{
		"a must-gather": {map[string]string{
			"timestamp": "today", "image/etcd_info/health.json": "[1]", "image/web_hooks/cut.yaml": "{",
			"image/cluster-scoped-resources/core/nodes/n.example.internal.yaml": capturedNode(1, "4"),
			"image/namespaces/a/core/pods.yaml":                                 capturedPod("earlier", 9, "1"),
			"image/namespaces/a/pods/p/p.yaml":                                  capturedPod("later", 10, "2"),
			"image/namespaces/a/pods/p/c/logs/current.log":                      "{",
			"image/namespaces/b/core/services.yaml":                             emptyList,
		}, []string{"file-skipped", "inventory-incomplete"}},
		"a support bundle": {map[string]string{
			"version.yaml":                       "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\n",
			"cluster-resources/resources.json":   `[{"kind":"APIResourceList","apiVersion":"v1"}]`,
			"cluster-resources/nodes.json":       `{"metadata":{},"items":[` + untyped(capturedNode(1, "4")) + `]}`,
			"cluster-resources/pods/a.json":      "[" + untyped(capturedPod("p", 1, "2")) + "]",
			"cluster-resources/pods-errors.json": `{"c":"forbidden"}`,
			"cluster-resources/services/b.json":  emptyList,
			"cluster-resources/custom-resources/widgets.example.test/a.yaml": "- apiVersion: example.test/v1\n  kind: Widget\n" +
				"  metadata: {name: w}\n  spec:\n    tcp://***HIDDEN***:1: ***HIDDEN***\n    tcp://***HIDDEN***:1: b\n",
		}, []string{"inventory-incomplete", "file-skipped"}},
		"captures at two times": {map[string]string{
			"1.json": capturedPod("p", 1, "1") + capturedNode(1, "3"), "2.json": capturedPod("p", 3, "2") + capturedNode(2, "4"),
			"3.json": capturedPod("p", 2, "3"), "n.example.internal.json": capturedNode(1, "3"), "gone-1.example.internal.json": "",
			"b/services.json": emptyList, "b/scope.txt": "b",
		}, []string{"file-skipped", "inventory-incomplete"}},
	} {
		sources := dumpOf(t, test.files)
		inv, notes, err := Inventory(t.Context(), sources, nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var rules []string
		for _, note := range notes {
			rules = append(rules, note.Rule)
		}
		if free, _ := inv.Free(inv.Nodes[0], ""); free != 2000 || len(inv.Pods) != 1 || !cmp.Equal(rules, test.notes) {
			t.Errorf("%s: %dm are free, with %d groups of pods and the notes %v", name, free, len(inv.Pods), notes)
		}
		state, _, err := Read(t.Context(), sources, everything{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		pods := state.Of(Pod, "a")
		if len(pods) != 1 || state.TypedPod(pods[0]).Spec.Containers[0].Resources.Requests.Cpu().Value() != 2 || len(state.Failures) > 0 ||
			!state.Listed(Service, "b") || state.Listed(Service, "a") {
			t.Errorf("%s: got the pods %v, the failures %v and the lists %v", name, pods, state.Failures, state.Listings)
		}
	}
}

func TestTwoObjectsOfOneNameAreNoCapturesOfOne(t *testing.T) {
	sources := dumpOf(t, map[string]string{"a.json": capturedPod("one", 1, "1") + capturedPod("another", 2, "2")})
	if _, _, err := Inventory(t.Context(), sources, nil); err == nil || !strings.Contains(err.Error(), "duplicate") {
		t.Errorf("got %v", err)
	}
}
