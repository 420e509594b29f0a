//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const dryRunPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-forbidden}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [secrets, pods]}]}
  validations:
  - expression: "!has(object.metadata.labels) || !('forbidden' in object.metadata.labels)"
    messageExpression: "'not with ' + (has(object.data) ? object.data.a : 'that label')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-forbidden}
spec: {policyName: no-forbidden, validationActions: [Deny]}`

func TestDryRunsGiveTheServersAnswerAndStoreNothing(t *testing.T) {
	t.Parallel()
	deployment := func(name, spec, container string) string {
		return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: dry}, spec: {replicas: 0, %s,
			template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a, %s}]}}}}`, name, spec, container)
	}
	const (
		selector = "selector: {matchLabels: {a: b}}"
		repeated = "env: [{name: A, value: a}, {name: A, value: b}]"
		pod      = `{apiVersion: v1, kind: Pod, metadata: {generateName: p-, namespace: dry, labels: {%s}},
			spec: {containers: [{name: a, image: a}]}}`
		job = `{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: dry}, spec: {parallelism: 0, template: {spec: {
			restartPolicy: Never, containers: [{name: a, image: %s, env: [{name: A, value: literal-password}]}]}}}}`
	)
	cluster := harness.Start(t)
	cluster.CreateNamespace("dry")
	cluster.Apply(dryRunPolicy)
	cluster.KubectlProgram().WithStdin("---\n"+deployment("live", selector, "")+"\n---\n"+fmt.Sprintf(job, "a")).MustRun("apply", "-f", "-")
	answers := func(kubeconfig string, documents ...string) (got []string) {
		conn, err := live.Connect(live.Options{Kubeconfig: kubeconfig})
		writes := make([]v1alpha1.DryRun, len(documents))
		for i := 0; i < len(documents) && err == nil; i++ {
			writes[i].Create = strings.Contains(documents[i], "generateName")
			writes[i].Object, err = yaml.YAMLToJSON([]byte(documents[i]))
		}
		if err == nil {
			err = conn.DryRun(t.Context(), writes)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, w := range writes {
			got = append(got, fmt.Sprintf("existed=%t missing=%v refusal=%s; skipped=%s; stored=%s", w.Existed, w.Missing, w.Refusal, w.Skipped,
				w.Stored))
		}
		return got
	}
	harness.Eventually(t, "the policy", func() error {
		if got := answers(cluster.Kubeconfig, fmt.Sprintf(pod, "forbidden: x"))[0]; !strings.Contains(got, "not with that label") {
			return fmt.Errorf("got %s", got)
		}
		return nil
	})
	contents := func() string {
		return cluster.Kubectl("get", "deployments,jobs,pods,secrets", "-n", "dry", "-o",
			"jsonpath={range .items[*]}{.metadata.name} {.metadata.generation} {end}")
	}
	before := contents()
	const accepted = " missing=<nil> refusal=; skipped=; stored={"
	const isNew, isChanged = "existed=false" + accepted, "existed=true" + accepted
	cases := [][2]string{
		{deployment("new", selector, ""), isNew},
		{deployment("new", selector, repeated), isNew},
		{deployment("live", selector, "args: [a]"), isChanged},
		{deployment("live", selector, repeated), isChanged},
		{deployment("live", selector+", strategy: {type: Recreate}", ""), isChanged},
		{deployment("live", "selector: {matchLabels: {c: d}}", ""), `existed=true missing=<nil> refusal=Deployment.apps "live" is invalid`},
		{deployment("new", selector, "imagePullPolicy: Often"), "existed=false missing=<nil> refusal=Deployment.apps"},
		{deployment("new", selector, "imgae: a"), "imgae: field not declared in schema; skipped=;"},
		{fmt.Sprintf(job, "b"), "spec.template: field is immutable; skipped=;"},
		{fmt.Sprintf(pod, ""), "kube-api-access-"},
		{"{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: dry, labels: {forbidden: x}}, stringData: {a: literal-password}}",
			"not with <redacted>; skipped=;"},
		{"{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: absent}}", "missing=Namespace/absent refusal=namespaces"},
		{"{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: b}}", "missing=CustomResourceDefinition/ refusal=the server"},
		{"{apiVersion: v1, kind: Service, metadata: {name: s/proxy, namespace: dry}}", "refusal=; skipped=its name"},
	}
	var documents []string
	for _, c := range cases {
		documents = append(documents, c[0])
	}
	for i, got := range answers(cluster.Kubeconfig, documents...) {
		if !strings.Contains(got, cases[i][1]) || strings.Contains(got, "literal-password") {
			t.Errorf("%s\ngot  %.600s\nwant %s", cases[i][0], got, cases[i][1])
		}
	}
	if after := contents(); after != before {
		t.Errorf("the namespace had %s, and has %s", before, after)
	}
	got := answers(cluster.ServiceAccountKubeconfig("dry", "default"), fmt.Sprintf(pod, ""))[0]
	if !strings.Contains(got, "refusal=; skipped=the right to create pods in namespace dry is missing") {
		t.Errorf("with no rights: %s", got)
	}
}
