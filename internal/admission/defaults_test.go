package admission

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

func parse(t *testing.T, documents ...string) []*manifest.Object {
	t.Helper()
	objects, _, err := load.Manifests(t.Context(),
		[]load.Source{{Path: "in.yaml", Reader: strings.NewReader("---\n" + strings.Join(documents, "\n---\n"))}})
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

const oneContainer = "containers: [{name: app}]"

func controller(kind, spec, pod string) string {
	group := "apps"
	if kind == workload.Job {
		group = "batch"
	}
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: w}, spec: {selector: {matchLabels: {app: w}}, template: {metadata: "+
		"{labels: {app: w}}, spec: {%s}}, %s}}", group, kind, pod, spec)
}

func TestInvalidValuesAreNamed(t *testing.T) {
	const pod = "spec.template.spec."
	with := func(field string) string { return oneContainer + ", " + field }
	requests := func(list string) string { return "containers: [{name: app, resources: {requests: {" + list + "}}}]" }
	nodeTerm := func(term string) string {
		return with("affinity: {nodeAffinity: {" + required + ": {nodeSelectorTerms: [{" + term + "}]}}}")
	}
	for _, c := range []struct{ spec, pod, field, says string }{
		{"replicas: -1", oneContainer, "spec.replicas", "negative"},
		{"strategy: {type: Rolling}", oneContainer, "spec.strategy.type", `did you mean "RollingUpdate"`},
		{"strategy: {type: Recreate, rollingUpdate: {}}", oneContainer, "spec.strategy.rollingUpdate", "cannot be set"},
		{`strategy: {rollingUpdate: {maxSurge: "1"}}`, oneContainer, "spec.strategy.rollingUpdate.maxSurge", `"1"`},
		{"strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}", oneContainer, "spec.strategy.rollingUpdate.maxUnavailable",
			"cannot be 0"},
		{"", "", pod + "containers", "no containers"},
		{"", requests("cpu: 1 core"), pod + "containers[0].resources.requests.cpu", `"1 core"`},
		{"", requests("cpu: -1"), pod + "containers[0].resources.requests.cpu", "negative"},
		{"", requests("gpu: 1"), pod + "containers[0].resources.requests.gpu", "not a resource"},
		{"", with("tolerations: [{operator: Equal}]"), pod + "tolerations[0].operator", "needs the operator Exists"},
		{"", nodeTerm("matchExpressions: [{key: k, operator: Is, values: [v]}]"), pod + "affinity.nodeAffinity." + required, `"Is"`},
		{"", nodeTerm("matchExpressions: [{key: k, operator: Gt, values: [many]}]"), pod + "affinity.nodeAffinity." + required, "many"},
		{"", nodeTerm("matchFields: [{key: metadata.name, operator: In, values: [a, b]}]"), pod + "affinity.nodeAffinity." + required,
			"one element"},
		{"", with("affinity: {podAntiAffinity: {" + required +
			": [{topologyKey: k, labelSelector: {matchExpressions: [{key: a, operator: Like}]}}]}}"),
			pod + "affinity.podAntiAffinity." + required + "[0].labelSelector", "Like"},
		{"", with("topologySpreadConstraints: [{topologyKey: k, whenUnsatisfiable: DoNotSchedule}]"),
			pod + "topologySpreadConstraints[0].maxSkew", "at least 1"},
	} {
		_, findings := Read(parse(t, controller(workload.Deployment, c.spec, c.pod)), nil)
		if len(findings) != 1 || findings[0].Field != c.field || !strings.Contains(findings[0].Message, c.says) {
			t.Errorf("{%s} {%s}: got %+v, want one finding at %s that says %q", c.spec, c.pod, findings, c.field, c.says)
		}
	}
}

func admit(t *testing.T, pod string, others ...string) (*corev1.Pod, []string) {
	t.Helper()
	objects := parse(t, append(others, controller(workload.Deployment, "", pod))...)
	workloads, findings := Read(objects, nil)
	defaults, more := NewDefaults(objects, nil)
	if len(findings)+len(more) > 0 {
		t.Fatal(findings, more)
	}
	return defaults.Pod(workloads[0])
}

func TestAdmission(t *testing.T) {
	resources := func(r string) string { return "containers: [{name: app, resources: {" + r + "}}]" }
	limits := func(item string) []string {
		return []string{"{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{" + item + "}]}}"}
	}
	vm := []string{"{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, overhead: {podFixed: {cpu: 1}}, scheduling: " +
		"{nodeSelector: {k: vm}}}"}
	for _, c := range []struct {
		name, pod      string
		others         []string
		usage, refusal string
	}{
		{"a limit comes before a default request", resources("limits: {cpu: 2}"), limits("type: Container, defaultRequest: {cpu: 1}"),
			"limits.cpu=2,pods=1,requests.cpu=2", ""},
		{"a maximum is the default of both", oneContainer, limits("type: Container, max: {cpu: 3}"), "limits.cpu=3,pods=1,requests.cpu=3", ""},
		{"a minimum is the default request", oneContainer, limits("type: Container, min: {cpu: 1}"), "pods=1,requests.cpu=1", ""},
		{"below the minimum", resources("requests: {cpu: 1}"), limits("type: Container, min: {cpu: 2}"), "pods=1,requests.cpu=1",
			"below the minimum"},
		{"a pod's maximum needs a limit", oneContainer, limits("type: Pod, max: {cpu: 2}"), "pods=1", "has no cpu limit"},
		{"a ratio", resources("requests: {cpu: 1}, limits: {cpu: 3}"), limits("type: Container, maxLimitRequestRatio: {cpu: 2}"),
			"limits.cpu=3,pods=1,requests.cpu=1", "more than 2 times"},
		{"a pod's limit becomes its request", oneContainer + ", resources: {limits: {cpu: 2}}", nil, "limits.cpu=2,pods=1,requests.cpu=2", ""},
		{"unless its containers request some", resources("requests: {cpu: 1}") + ", resources: {limits: {cpu: 2}}", nil,
			"limits.cpu=2,pods=1,requests.cpu=1", ""},
		{"containers above their pod", resources("requests: {cpu: 2}") + ", resources: {requests: {cpu: 1}}", nil, "pods=1,requests.cpu=1",
			"less than its containers'"},
		{"a device needs a limit", resources("requests: {example.com/gpu: 1}"), nil, "pods=1,requests.example.com/gpu=1", "equal limit"},
		{"overhead counts in both", resources("limits: {cpu: 1}") + ", runtimeClassName: vm", vm, "limits.cpu=2,pods=1,requests.cpu=2", ""},
		{"a selector against the RuntimeClass's", oneContainer + ", runtimeClassName: vm, nodeSelector: {k: metal}", vm, "pods=1,requests.cpu=1",
			"conflicts"},
	} {
		t.Run(c.name, func(t *testing.T) {
			pod, refusals := admit(t, c.pod, c.others...)
			if diff := cmp.Diff(c.usage, inventory.AmountsOf(corev1.ResourceList(PodUsage(pod))).String()); diff != "" {
				t.Errorf("usage (-want +got):\n%s", diff)
			}
			if got := strings.Join(refusals, "; "); (got == "") != (c.refusal == "") || !strings.Contains(got, c.refusal) {
				t.Errorf("got the refusal %q, want %q", got, c.refusal)
			}
		})
	}
}

func TestAQuotaWantsInitContainersSetToo(t *testing.T) {
	pod, _ := admit(t, "initContainers: [{name: setup}], containers: [{name: app, resources: {limits: {cpu: 1}}}]")
	for name, want := range map[corev1.ResourceName][]string{"cpu": {"setup"}, "limits.memory": {"setup", "app"},
		"requests.ephemeral-storage": nil} {
		if diff := cmp.Diff(want, UnsetForQuota(pod, name)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestPodSecurityLevels(t *testing.T) {
	pod, _ := admit(t, oneContainer+", hostPID: true")
	for level, want := range map[string]int{"privileged": 0, "baseline": 1, "restricted": 5} {
		if got := (&Defaults{version: inventory.DefaultVersion}).PodSecurity(level, pod); len(got) != want {
			t.Errorf("%s: got %q, want %d violations", level, got, want)
		}
	}
}
