package inventory

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func sources(contents ...string) []load.Source {
	var all []load.Source
	for i, content := range contents {
		all = append(all, load.Source{Path: fmt.Sprintf("in%d.yaml", i), Reader: strings.NewReader(content)})
	}
	return all
}

func read(t *testing.T, contents ...string) *Inventory {
	t.Helper()
	inv, _, err := Load(t.Context(), sources(contents...), nil)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

func written(t *testing.T, inv *Inventory, selector labels.Set) string {
	t.Helper()
	stored, err := inv.Stored(selector.AsSelector())
	if err != nil {
		t.Fatal(err)
	}
	data, err := Marshal(stored)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const ready = `{type: Ready, status: "True"}`

func node(metadata, spec, conditions string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: n1, %s}, spec: {%s}, status: {allocatable: {cpu: 4, memory: "+
		"4Gi}, conditions: [%s]}}\n", metadata, spec, conditions)
}

func pod(name, spec, status string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: a}, spec: {nodeName: n1, %s}, status: {%s}}\n", name,
		spec, status)
}

const oneCPU = "containers: [{name: app, resources: {requests: {cpu: 1}}}]"

// These files are what earlier releases wrote, and must not change. With another digest, a running workload would look changed.
func TestTheInventoriesOfEarlierReleasesOpenWhole(t *testing.T) {
	for _, name := range []string{"", "-storage"} {
		stored := testutil.Read(t, "testdata/inventory"+name+".yaml")
		old, now := read(t, stored), read(t, testutil.Read(t, "testdata/exports"+name+".yaml"))
		if diff := cmp.Diff(stored, written(t, old, nil)); diff != "" || old.Exported(PodConstraints) {
			t.Errorf("inventory%s.yaml (-want +got):\n%s", name, diff)
		}
		for i, w := range old.Workloads {
			if w.Template != now.Workloads[i].Template || !maps.Equal(w.Immutable, now.Workloads[i].Immutable) {
				t.Errorf("%+v has become %+v", w, now.Workloads[i])
			}
		}
	}
}

var exportFiles = []string{"exports", "exports-storage", "exports-upgrade"}

func TestTheStoredFormat(t *testing.T) {
	for _, file := range exportFiles {
		exports, stored := testutil.Read(t, "testdata/"+file+".yaml"), testutil.Read(t, "testdata/"+file+".stored.yaml")
		documents := strings.Split(exports, "---\n")
		slices.Reverse(documents)
		inputs := map[string][]string{
			"the exports":                   {exports},
			"another order":                 {strings.Join(documents, "---\n")},
			"the exports twice":             {exports, exports},
			"the Inventory itself":          {stored},
			"a ConfigMap that carries them": {carrier(exports)},
			"one that carries it gzipped":   {gzippedCarrier(t, stored)},
		}
		if file == "exports" {
			inputs["new heartbeats"] = []string{strings.ReplaceAll(exports, "2026-01-01", "2026-02-02")}
		}
		for name, input := range inputs {
			if diff := cmp.Diff(stored, written(t, read(t, input...), nil)); diff != "" {
				t.Errorf("%s, from %s (-want +got):\n%s", file, name, diff)
			}
		}
		if !strings.Contains(exports, "private") || strings.Contains(stored, "private") {
			t.Errorf("%s must have env values, arguments, annotations and addresses marked private, and the Inventory none", file)
		}
	}
}

func TestNoPrefixOfAnInventoryPassesForIt(t *testing.T) {
	stored := strings.TrimSpace(testutil.Read(t, "testdata/inventory.yaml"))
	for end := 1; end < len(stored); end++ {
		if _, _, err := Load(t.Context(), sources(stored[:end]), nil); err == nil {
			t.Fatalf("no error for\n%s", stored[:end])
		}
	}
}

func TestAPodThatLostItsContainersOrItsNodeIsPointedOut(t *testing.T) {
	unbound := func(status string) string {
		return strings.Replace(pod("p", oneCPU, status), "nodeName", "nodename", 1)
	}
	for input, want := range map[string]int{
		pod("p", "", "") + pod("q", "", ""): 1, unbound("phase: Running"): 1, unbound("phase: Pending"): 0, pod("p", oneCPU, "phase: Running"): 0,
	} {
		if _, findings, err := Load(t.Context(), sources(input), nil); err != nil || len(findings) != want {
			t.Errorf("%s: got %v and %v, want %d findings", input, findings, err, want)
		}
	}
}

func carrier(exports string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {%s: \"true\"}}, data: {cluster.yaml: %q}}\n",
		"krm-harness.dev/inventory", exports)
}

func gzippedCarrier(t *testing.T, content string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(content))
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return strings.Replace(carrier(base64.StdEncoding.EncodeToString(packed.Bytes())), " data: {cluster.yaml:",
		" binaryData: {inventory.yaml.gz:", 1)
}

func TestATerminatingNamespaceIsStored(t *testing.T) {
	exports := "{apiVersion: v1, kind: Namespace, metadata: {name: a}, status: {phase: Terminating}}\n---\n{apiVersion: v1, kind: " +
		"Namespace, metadata: {name: b}}"
	if got := read(t, written(t, read(t, exports), nil)).DeletingNamespaces; !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %v, want only a", got)
	}
}

func TestItemsAreInventoryToo(t *testing.T) {
	objects, _, err := load.Manifests(t.Context(), sources(node("", "", ready)+carrier(pod("p", oneCPU, ""))+pod("base", oneCPU, "")))
	if err != nil {
		t.Fatal(err)
	}
	inv, _, err := Load(t.Context(), nil, slices.DeleteFunc(objects, func(o *manifest.Object) bool { return !IsItem(o) }))
	if err != nil {
		t.Fatal(err)
	}
	if cpu, _ := inv.Free(inv.Node("n1"), ""); cpu != 3000 {
		t.Errorf("got %dm free, want 3000m: the carried pod counts, and the base's does not", cpu)
	}
	if cpu, _ := inv.Free(inv.Node("n1"), "a"); cpu != 4000 {
		t.Errorf("got %dm free without the pod's namespace, want 4000m", cpu)
	}
}

func TestASelectorKeepsOnlyATraceOfOtherNodesPods(t *testing.T) {
	text := written(t, read(t, testutil.Read(t, "testdata/exports.yaml")), labels.Set{"pool": "general"})
	inv := read(t, text)
	if inv.Selector != "pool=general" || len(inv.Nodes) != 1 || strings.Contains(text, "worker-2") {
		t.Errorf("want worker-1 alone, and the selector recorded:\n%s", text)
	}
	if diff := cmp.Diff("krm-harness.dev/qualification-run=run-1", inv.PodsIn("trial")[0].Labels); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEffectiveRequests(t *testing.T) {
	for _, c := range []struct{ name, spec, status, want string }{
		{"a limit stands for a request", "containers: [{name: app, resources: {limits: {cpu: 2}}}]", "", "cpu=2"},
		{"an init container runs beside earlier sidecars", oneCPU + ", initContainers: [{name: s, restartPolicy: Always, resources: " +
			"{requests: {cpu: 1}}}, {name: i, resources: {requests: {cpu: 2}}}]", "", "cpu=3"},
		{"overhead", oneCPU + ", overhead: {cpu: 250m}", "", "cpu=1250m"},
		{"pod-level resources", oneCPU + ", resources: {requests: {cpu: 3}}", "", "cpu=3"},
		{"a pod that is being made smaller", oneCPU,
			"containerStatuses: [{name: app, resources: {requests: {cpu: 2}}, allocatedResources: {cpu: 2}}]", "cpu=2"},
		{"more than a sum can hold", "containers: [{name: app, resources: {requests: {memory: 1e30}}}]", "", "memory=1Ei"},
	} {
		if got := read(t, pod("p", c.spec, c.status)).Pods[0].Requests; got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestEligibility(t *testing.T) {
	for _, c := range []struct{ node, want string }{
		{node("labels: {pool: general}", "taints: [{key: k, effect: PreferNoSchedule}]", ready+`, {type: DiskPressure, status: "False"}`), ""},
		{node(`deletionTimestamp: "2026-01-01T00:00:00Z"`, "", ready), "is being deleted"},
		{node("", "unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]", ready), "is cordoned"},
		{node("", "", ""), "is not Ready"},
		{node("", "", ready+`, {type: PIDPressure, status: "True"}`), "has PIDPressure"},
		{node(`labels: {node-role.kubernetes.io/master: ""}`, "", ready), "has the role label node-role.kubernetes.io/master"},
		{node("labels: {pool: system}", "", ready), "has the reserved label pool=system"},
		{node(`labels: {alibabacloud.com/system-nodepool: "true"}`, "", ready), "has the reserved label alibabacloud.com/system-nodepool=true"},
		{node("", "taints: [{key: CriticalAddonsOnly, effect: PreferNoSchedule}]", ready), "has the taint CriticalAddonsOnly:PreferNoSchedule"},
	} {
		if got := strings.Join(read(t, c.node).Nodes[0].Ineligible(map[string]string{"pool": "system"}), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.node, got, c.want)
		}
	}
}

func TestWhatCannotBeTrustedIsAnError(t *testing.T) {
	stored := func(spec string) string {
		return "---\n{apiVersion: krm-harness.dev/v1alpha1, kind: Inventory, metadata: {name: inventory}, spec: {whole: true, " + spec + "}}\n"
	}
	repels := "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchExpressions: [{key: k, " +
		"operator: Like}]}}]}}"
	for _, c := range []struct{ input, want string }{
		{pod("p", "containers: [{name: app, resources: {requests: {cpu: lots}}}]", ""),
			`in0.yaml:2: Pod/a/p: spec.containers[0].resources.requests.cpu: "lots" is not a quantity`},
		{pod("p", "containers: [{name: app, resources: {requests: {cpu: -1}}}]", ""), "is negative"},
		{pod("p", repels, ""), `"Like"`},
		{pod("p", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "+
			"[{matchExpressions: [{key: k, operator: IN}]}]}}}", ""), `"IN" is not an operator`},
		{strings.Replace(pod("p", oneCPU, ""), "n1", "N1.", 1), `"N1.", which is not the name of a node`},
		{strings.Replace(node("", "", ready), "n1", "n 1", 1), `"n 1" is not the name of a node`},
		{node("", "taints: [{key: k, effect: NoShedule}]", ready), `"NoShedule" is not an effect`},
		{node(`labels: {a: "b,c=d"}`, "", ready), `the label "a" is not valid`},
		{node("", "", ready) + carrier(node("", "", "")), "appears twice"},
		{carrier(carrier(carrier(""))), "cannot carry another"},
		{stored("nodes: [{name: n, repels: all}]"), `unknown field "repels"`},
		{stored("nodes: [{name: n, conditions: [Haunted]}]"), "Haunted"},
		{stored("pods: [{namespace: a, nodes: n1*x}]"), "NAME*COUNT"},
		{stored("pods: [{namespace: a, nodes: n1*1000001}]"), "limit of 1000000 pods"},
		{stored("pods: [{namespace: a, nodes: n1}]") + pod("p", oneCPU, ""), "cannot be told from"},
		{strings.Replace(stored(""), "v1alpha1", "v9", 1), "this release reads"},
	} {
		if _, _, err := Load(t.Context(), sources(c.input), nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.input, err, c.want)
		}
	}
}
