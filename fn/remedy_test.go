package fn_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func inMemory(name, content string) []fn.Source {
	return []fn.Source{{Path: name, Reader: strings.NewReader(content)}}
}

func proveText(t testing.TB, inventory, manifests string, options fn.ProveOptions) *v1alpha1.Report {
	t.Helper()
	options.Inventory, options.Manifests = inMemory("inventory.yaml", inventory), inMemory("manifests.yaml", manifests)
	return got(fn.Prove(t.Context(), options))(t)
}

// got returns a function that returns the value, or fails a test with the error.
func got[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// documents and the functions below apply a remedy as a user would, with none of the product's code.
func documents(t testing.TB, text string) (objects []*unstructured.Unstructured) {
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		if object.IsList() {
			for _, item := range got(object.ToList())(t).Items {
				objects = append(objects, &item)
			}
		} else if object.Object != nil {
			objects = append(objects, object)
		}
	}
}

func patched(t testing.TB, manifests string, patches []v1alpha1.Patch) string {
	var out bytes.Buffer
	applied := 0
	for _, o := range documents(t, manifests) {
		data := got(o.MarshalJSON())(t)
		for _, p := range patches {
			if p.Resource == (v1alpha1.ResourceRef{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace(),
				Name: o.GetName()}) {
				data = got(jsonpatch.MergePatch(data, got(json.Marshal(p.Merge))(t)))(t)
				applied++
			}
		}
		fmt.Fprintf(&out, "%s\n", data)
	}
	if applied != len(patches) {
		t.Fatalf("%d of the patches %v name an object", applied, patches)
	}
	return out.String()
}

func grown(t testing.TB, inventory string, added []v1alpha1.AddedNodes) string {
	var out bytes.Buffer
	for _, o := range documents(t, inventory) {
		out.Write(got(o.MarshalJSON())(t))
		host, _, _ := unstructured.NestedString(o.Object, "spec", "nodeName")
		owners := o.GetOwnerReferences()
		for _, a := range added {
			isNode := o.GetName() == a.Like && (o.GetKind() == "Node" || o.GetKind() == "CSINode")
			if !isNode && (host != a.Like || len(owners) == 0 || owners[0].Kind != "DaemonSet") {
				continue
			}
			for i := range a.Count {
				twin := o.DeepCopy()
				if !isNode {
					twin.SetName(fmt.Sprintf("%s-new-%d", o.GetName(), i))
				}
				twin.SetUID("")
				out.Write(bytes.ReplaceAll(got(twin.MarshalJSON())(t), fmt.Appendf(nil, "%q", a.Like), fmt.Appendf(nil, `"new-%d-%s"`, i, a.Like)))
			}
		}
	}
	return out.String()
}

// holdRemedies applies each remedy of a case, and returns how many scenarios wanted one and how many got one.
func holdRemedies(t *testing.T, name, inventory, manifests string, scenarios ...string) (wanted, cured int) {
	options := fn.ProveOptions{Scenarios: scenarios}
	after := map[string]*v1alpha1.Report{}
	for scenario, s := range proveText(t, inventory, manifests, options).Scenarios.All() {
		if curable := s.Verdict == v1alpha1.AtRisk || s.Verdict == v1alpha1.DoesNotFit; curable != (s.Remedies != nil) {
			t.Errorf("%s: %s is %s, and its remedies are %v", name, scenario, s.Verdict, s.Remedies)
		} else if curable {
			wanted, cured = wanted+1, cured+min(1, len(s.Remedies))
		}
		for _, r := range s.Remedies {
			if after[r.Summary] == nil {
				after[r.Summary] = proveText(t, grown(t, inventory, r.AddNodes), patched(t, manifests, r.Patches), options)
			}
			if now := maps.Collect(after[r.Summary].Scenarios.All())[scenario]; now == nil || now.Verdict != v1alpha1.Fits {
				t.Errorf("%s: after %q, %s is %+v %v", name, r.Summary, scenario, now, after[r.Summary].Findings)
			}
		}
	}
	return wanted, cured
}

// cases is the number of generated cases, which KRM_HARNESS_CASES raises.
func cases(t testing.TB, usual int) uint64 {
	return uint64(got(strconv.Atoi(cmp.Or(os.Getenv("KRM_HARNESS_CASES"), strconv.Itoa(usual))))(t))
}

func TestEveryRemedyGivesFits(t *testing.T) {
	var wanted, cured int
	hold := func(name, inventory, manifests string, scenarios ...string) {
		w, c := holdRemedies(t, name, inventory, manifests, scenarios...)
		wanted, cured = wanted+w, cured+c
	}
	if dir := os.Getenv("KRM_HARNESS_CASE_DIR"); dir != "" {
		for _, folder := range got(filepath.Glob(filepath.Join(dir, "*")))(t) {
			hold(folder, testutil.Read(t, filepath.Join(folder, "inventory.yaml")), testutil.Read(t, filepath.Join(folder, "manifests.yaml")))
		}
	} else {
		for seed := range cases(t, 10) {
			c := casegen.Realistic(seed, casegen.Small)
			hold(fmt.Sprint("realistic ", seed), c.Inventory, c.Manifests())
			c = casegen.New(seed, casegen.Options{Nodes: 4, Workloads: 3, Replicas: 4, Volumes: seed%2 == 0, Drain: true})
			hold(c.Name, c.Inventory, c.Manifests(), "install", "rollout", "drain")
		}
	}
	if t.Logf("%d of %d scenarios got a remedy", cured, wanted); wanted == 0 || 3*cured < wanted {
		t.Error("want a remedy for at least a third, though many small cases are beyond any")
	}
}

func twoNodes(cpu string) (inventory string) {
	for _, name := range []string{"n1", "n2"} {
		inventory += fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %[1]s, labels: {kubernetes.io/hostname: %[1]s}},
 status: {allocatable: {cpu: %[2]q, memory: 8Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, spec: {nodeName: %[1]s, containers: [{name: app, image: agent}]},
 metadata: {name: agent-%[1]s, namespace: other, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, controller: true}]}}
`, name, cpu)
	}
	return inventory
}

// deploymentOf takes more fields of the container and of the pod, in flow style.
func deploymentOf(name string, replicas int, cpu, container, pod string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: shop}, spec: {
 replicas: %[2]d, selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {
 containers: [{name: app, image: app, resources: {requests: {cpu: %[3]q}}, %[4]s}], %[5]s}}}}
`, name, replicas, cpu, container, pod)
}

func TestRemediesComeLeastInvasiveFirst(t *testing.T) {
	const apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
  [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}`
	const budget = `---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop},
 spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}}`
	example := func(name string) string { return testutil.Read(t, "../examples/overlays/upgrade/"+name) }
	for _, c := range []struct {
		name, scenario, inventory, manifests string
		want                                 []string
	}{
		{"a surge with no spare node", "rollout", twoNodes("4"), deploymentOf("web", 2, "1", "", apart) + deploymentOf("idle", 1, "10m", "", ""),
			[]string{"give Deployment/web maxUnavailable: 1", "add 1 node like n1"}},
		{"too little room", "install", twoNodes("4"), deploymentOf("web", 3, "2500m", "", ""), []string{
			"lower the replicas of Deployment/web from 3 to 2", "lower the requests of Deployment/web to 1875m cpu", "add 1 node like n1"}},
		{"a patch would repeat a password", "install", twoNodes("4"), deploymentOf("web", 3, "2500m", "env: [{name: LICENSE, value: x}]", ""),
			[]string{"lower the replicas of Deployment/web from 3 to 2", "add 1 node like n1"}},
		{"or one in a probe", "install", twoNodes("4"), deploymentOf("web", 3, "2500m", "readinessProbe: {exec: {command: [x]}}", ""),
			[]string{"lower the replicas of Deployment/web from 3 to 2", "add 1 node like n1"}},
		{"no change helps", "install", twoNodes("4"), deploymentOf("web", 1, "1", "", "nodeSelector: {pool: none}"), nil},
		{"a budget allows no eviction", "drain", twoNodes("4"), deploymentOf("web", 2, "1", "", "") + budget,
			[]string{"give PodDisruptionBudget/web maxUnavailable: 1"}},
		{"the old pods leave no room", "upgrade", example("cluster.yaml"), example("web.yaml"),
			[]string{"give Deployment/web maxUnavailable: 1", "add 1 node like worker-1"}},
	} {
		var summaries []string
		for _, s := range proveText(t, c.inventory, c.manifests, fn.ProveOptions{Scenarios: []string{c.scenario}}).Scenarios.All() {
			for _, r := range s.Remedies {
				summaries = append(summaries, r.Summary)
			}
		}
		if !slices.Equal(summaries, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, summaries, c.want)
		}
		holdRemedies(t, c.name, c.inventory, c.manifests, c.scenario)
	}
}

func TestARemedyOfARenderChangesItsQualification(t *testing.T) {
	const image = "registry.example/app@sha256:abababababababababababababababababababababababababababababababab"
	base := strings.Replace(deploymentOf("web", 2, "1500m", "", ""), "image: app", "image: "+image, 1)
	render := func(config string) *v1alpha1.RenderReport {
		return got(fn.Render(t.Context(), fn.RenderOptions{
			Config: inMemory("config.yaml", config)[0], Base: inMemory("base.yaml", base), Inventory: inMemory("inventory.yaml", twoNodes("4")),
		}))(t).Report
	}
	for nodes, want := range map[string]string{"{count: 1}": "raise spec.nodes.count to 2", "{names: [n1]}": "add n2 to spec.nodes.names"} {
		config := fmt.Sprintf(`---
{apiVersion: %s, kind: Qualification, metadata: {name: trial},
 spec: {namespace: trial, sourceSha: %s, nodes: %s, resources: [{memory: 1Gi}]}}`, v1alpha1.APIVersion, strings.Repeat("ab", 20), nodes)
		report := render(config)
		if report.Proof == nil {
			t.Fatal(report.Findings)
		}
		remedies := report.Scenarios.Rollout.Remedies
		if len(remedies) != 3 || remedies[2].Summary != want {
			t.Fatalf("%s: got %+v, want fewer replicas, a smaller request, and %q", nodes, remedies, want)
		}
		for _, r := range remedies {
			if after := render(patched(t, config, r.Patches)); !after.OK || after.Scenarios.Rollout.Verdict != v1alpha1.Fits {
				t.Errorf("%s: after %q: %v", nodes, r.Summary, after.Findings)
			}
		}
	}
}

func TestAProofIsTheSameOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	forecasts := 0
	for seed := range cases(t, 4) {
		c := casegen.Realistic(seed, casegen.Small)
		var reports []string
		for _, cores := range []int{1, 8} {
			runtime.GOMAXPROCS(cores)
			reports = append(reports, string(got(json.Marshal(proveText(t, c.Inventory, c.Manifests(), fn.ProveOptions{})))(t)))
		}
		if forecasts += strings.Count(reports[0], `"forecast"`); reports[0] != reports[1] {
			t.Errorf("seed %d: got\n%s\nand\n%s", seed, reports[0], reports[1])
		}
	}
	if forecasts == 0 {
		t.Error("no case had a forecast")
	}
}

// BenchmarkRealistic reports the proofs that fit apart from the others, which have a forecast or remedies. Run it with -cpu 1.
func BenchmarkRealistic(b *testing.B) {
	for i, size := range []casegen.Size{casegen.Small, casegen.Medium, casegen.Large} {
		b.Run([]string{"small", "medium", "large"}[i], func(b *testing.B) {
			times := map[bool][]float64{}
			for b.Loop() {
				for seed := range cases(b, 60) {
					c := casegen.Realistic(seed, size)
					start := time.Now()
					fits := proveText(b, c.Inventory, c.Manifests(), fn.ProveOptions{}).OK
					times[fits] = append(times[fits], time.Since(start).Seconds()*1000)
				}
			}
			b.ReportMetric(0, "ns/op")
			for fits, name := range map[bool]string{true: "fits", false: "other"} {
				if ms := slices.Sorted(slices.Values(times[fits])); len(ms) > 0 {
					b.ReportMetric(ms[len(ms)/2], name+"-p50-ms")
					b.ReportMetric(ms[len(ms)*95/100], name+"-p95-ms")
				}
			}
		})
	}
}
