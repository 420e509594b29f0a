package prove

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// failer is what testing.TB and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func source(content string) []load.Source {
	return []load.Source{{Path: "input.yaml", Reader: strings.NewReader(content)}}
}

func readInventory(t failer, sources []load.Source) *inventory.Inventory {
	t.Helper()
	inv, _, err := inventory.Load(context.Background(), sources, nil)
	if err != nil {
		t.Fatalf("reading the inventory: %v", err)
	}
	return inv
}

func readManifests(t failer, sources []load.Source) []*manifest.Object {
	t.Helper()
	objects, findings, err := load.Manifests(context.Background(), sources)
	if err != nil || finding.HasError(findings) {
		t.Fatalf("reading the manifests: %v %v", err, findings)
	}
	return objects
}

func prove(t failer, exports, manifests string) (*v1alpha1.Proof, []finding.Finding) {
	t.Helper()
	return Prove(readInventory(t, source(exports)), readManifests(t, source(manifests)), Options{})
}

// verdicts returns those of the install and of the rollout, with a space between.
func verdicts(p *v1alpha1.Proof) string {
	return string(p.Scenarios.Install.Verdict + " " + p.Scenarios.Rollout.Verdict)
}

// The builders below write one YAML document each. Their last argument is more fields, in flow style.

const hostname = "kubernetes.io/hostname"

func node(name, cpu, labels, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %[1]s, labels: {%[2]s: %[1]s, %[4]s}}, spec: {%[5]s},
 status: {allocatable: {cpu: %[3]q, memory: 64Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}}
`, name, hostname, cpu, labels, spec)
}

// nodes returns n1, n2 and so on, in three zones.
func nodes(count int, cpu string) string {
	var out strings.Builder
	for i := range count {
		out.WriteString(node(fmt.Sprintf("n%d", i+1), cpu, fmt.Sprintf("zone: z%d", i%3), ""))
	}
	return out.String()
}

func podSpec(cpu, more string) string {
	return fmt.Sprintf("{containers: [{name: app, image: app, resources: {requests: {cpu: %q}}}], %s}", cpu, more)
}

func controller(kind, name, cpu, spec, pod string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: %[2]s}, spec: {selector: {matchLabels: {app: %[2]s}},
 template: {metadata: {labels: {app: %[2]s}}, spec: %s}, %s}}
`, kind, name, podSpec(cpu, pod), spec)
}

func deployment(name, cpu, spec, pod string) string {
	return controller("Deployment", name, cpu, spec, pod)
}

func job(name, cpu, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {template: {spec: %s}, %s}}\n", name, podSpec(cpu, "restartPolicy: Never"), spec)
}

func resident(name, nodeName, cpu, metadata, pod string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: %s}\n", name, metadata, podSpec(cpu, fmt.Sprintf("nodeName: %q, %s", nodeName, pod)))
}

func object(apiVersion, kind, name, more string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", apiVersion, kind, name, more)
}

func quota(spec string) string { return object("v1", "ResourceQuota", "q", "spec: {"+spec+"}") }

func affinity(kind, key, app, more string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: {app: %s}}, %s}]}}", kind, key, app, more)
}

func constraint(key, app, more string) string {
	return fmt.Sprintf("{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, topologyKey: %s, labelSelector: {matchLabels: {app: %s}}, %s}", key, app, more)
}

func spreads(constraints ...string) string {
	return "topologySpreadConstraints: [" + strings.Join(constraints, ", ") + "]"
}

// pinned is the affinity that render gives a pod.
func pinned(names ...string) string {
	var terms []string
	for _, name := range names {
		terms = append(terms, "{matchFields: [{key: metadata.name, operator: In, values: ["+name+"]}]}")
	}
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + strings.Join(terms, ", ") + "]}}}"
}

func repeat(count int, build func(name string) string) string {
	var out strings.Builder
	for i := range count {
		out.WriteString(build(fmt.Sprintf("w%d", i)))
	}
	return out.String()
}

const (
	recreate    = "strategy: {type: Recreate}"
	noSurge     = "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"
	perRevision = "matchLabelKeys: [pod-template-hash]"

	bothFit     = "fits fits"
	neitherFits = "does-not-fit does-not-fit"
	onlyInstall = "fits does-not-fit"
	bothAtRisk  = "at-risk at-risk"
	bothUnknown = "unknown unknown"
)

// verdictCase wants two verdicts, and words among the findings' messages and fixes.
type verdictCase struct {
	name, exports, manifests, want, says string
}

func runVerdictCases(t *testing.T, cases []verdictCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			proof, findings := prove(t, c.exports, c.manifests)
			said := strings.Join(proof.Assumptions, "\n")
			for _, f := range findings {
				said += "\n" + f.Message + " | " + f.Fix
			}
			if got := verdicts(proof); got != c.want || !strings.Contains(said, c.says) {
				t.Errorf("got %s, want %s and the words %q in:\n%s", got, c.want, c.says, said)
			}
		})
	}
}
