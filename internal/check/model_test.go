package check

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// probe is what a script saves of `kubectl exec POD -- env`.
func probe(output string) change {
	return all(file("pod-env.out", output+"\n"), file("pod-env.rc", "0\n"), file("pod-name.txt", "pod/web-b5587fffb-6gzzg\n"))
}

func TestModelClaims(t *testing.T) {
	claim := func(spec string, changes ...change) change { return all(noExpect, model(spec), all(changes...)) }
	const partial = "objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, %s}]"
	runScenarios(t, []scenario{
		{"a namespace that is being deleted", claim("", set("namespaces[4].status.phase", "Terminating")), "fail namespace-inactive", ""},
		{"a namespace that was not exported", claim("", drop("namespaces")), "unknown evidence-missing", ""},
		{"the right cluster", claim("clusterUID: ours", set("namespaces[3].metadata.uid", "ours")), "pass", ""},
		{"another cluster", claim("clusterUID: ours"), "fail cluster-mismatch", ""},
		{"an unidentified cluster", claim("clusterUID: ours", remove("namespaces[3]")), "unknown evidence-missing", ""},
		{"a selector leaves out other pods", claim("selector: {app: web}", add("pods", "v1 Pod", "name: p", "status: {phase: Failed}")), "pass",
			""},
		{"a selector finds a workload by its pods", claim("selector: {app: web}", waiting("CrashLoopBackOff")), "fail crash-loop", ""},
		{"a partial object", claim(fmt.Sprintf(partial,
			"spec: {template: {spec: {initContainers: [{name: proxy, ports: [{name: https}]}]}}}, status: {readyReplicas: 2}")), "pass", ""},
		{"a partial object that differs", claim(fmt.Sprintf(partial, "status: {readyReplicas: 3}")), "fail drift", "model.yaml:2"},
		{"a misspelt field in a partial object", claim(fmt.Sprintf(partial, "spec: {replica: 0}")), "fail drift", ""},
		{"a hashed ConfigMap", claim("objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: env}, data: {a: new}}]",
			set(app+".envFrom", "[{configMapRef: {name: env-5b8h2k9t7f}}]"),
			add("configmaps", "v1 ConfigMap", "name: env-2222222222", "data: {a: old}"),
			add("configmaps", "v1 ConfigMap", "name: env-5b8h2k9t7f", "data: {a: new}")), "pass", ""},
		{"a kind that must be absent", claim("absent: [ResourceQuota]"), "fail object-present", "qualification-ceiling"},
		{"another name of that kind", claim("absent: [Service/postgres]"), "pass", ""},
		{"a misspelt kind", claim("absent: [ResourceQouta]", complete), "unknown kind-misspelt", `"ResourceQuota"`},
		{"a misspelt plural that the server does not have", claim("absent: [deploymnets]", set("deploymnets", "[]")), "unknown kind-misspelt",
			`"Deployment"`},
		{"a custom kind like a built-in one", claim("absent: [ServiceEntry, ClusterRule.example.test]", complete), "pass", ""},
		{"such a kind that the export knows",
			claim("absent: [ClusterRule]", file("x.json", `{"apiVersion":"example.test/v1","kind":"ClusterRuleList","items":[]}`)), "pass", ""},
		{"a custom kind's short name", claim("absent: [wg]", widget(""), complete), "unknown kind-misspelt not-judged", "short name"},
		{"a custom kind's plural", claim("absent: [widgets]", widget(""), complete), "fail not-judged object-present", ""},
		{"one of anyOf", claim("anyOf: [StatefulSet/web, Service/web]", drop("statefulsets")), "pass", ""},
		{"none of anyOf", claim("anyOf: [StatefulSet/db, Service/db]"), "fail object-missing", ""},
		{"anyOf without evidence", claim("anyOf: [StatefulSet/db, Service/db]", drop("statefulsets")), "unknown evidence-missing", ""},
		{"a required key", claim("secrets: [{name: web-token, keys: [token]}]"), "pass", ""},
		{"a missing key", claim("secrets: [{name: web-token, keys: [jwt]}]"), "fail secret-missing", "key jwt"},
		{"an empty key", claim("secrets: [{name: web-token, keys: [token]}]", set("secrets[0].data.token", `""`)), "fail secret-missing",
			"is empty"},
		{"a missing Secret", claim("secrets: [{name: other}]"), "fail secret-missing", ""},
		{"nothing forbidden", claim("forbid: [exposure, hostNetwork, hostPort, hostPath, privileged]"), "pass", ""},
		{"a node port", claim("forbid: [exposure]", put("services[0].spec.ports[0]", "{nodePort: 30080}")), "fail forbidden-feature", "30080"},
		{"an external name", claim("forbid: [exposure]", set("services[0].spec.type", "ExternalName")), "fail forbidden-feature", ""},
		{"a route", claim("forbid: [exposure]", add("httproutes", "gateway.networking.k8s.io/v1 HTTPRoute", "name: r", "")),
			"fail forbidden-feature progressing", ""},
		{"requests", claim("forbid: [resources]"), "fail forbidden-feature", "initContainers[proxy].resources.requests"},
		{"the host's network in a template", claim("forbid: [hostNetwork]", set(template+".hostNetwork", "true")), "fail forbidden-feature", ""},
		{"a host port in one pod", claim("forbid: [hostPort]", put(pod+".spec.initContainers[0].ports[0]", "{hostPort: 443}")),
			"fail forbidden-feature", "Pod/"},
		{"a host path in a CronJob", claim("forbid: [hostPath]",
			nightly("jobTemplate: {spec: {template: {spec: {volumes: [{name: v, hostPath: {path: /}}]}}}}")), "fail forbidden-feature", ""},
		{"a host path in a custom workload", claim("forbid: [hostPath]", add("rollouts", "argoproj.io/v1alpha1 Rollout", "name: r",
			"spec: {template: {spec: {containers: [{name: a}], volumes: [{name: v, hostPath: {path: /}}]}}}")), "fail forbidden-feature progressing",
			"Rollout/"},
		{"a privileged debug container", claim("forbid: [privileged]",
			set(pod+".spec.ephemeralContainers", "[{name: d, securityContext: {privileged: true}}]")), "fail forbidden-feature", ""},
		{"restarts at the limit", claim("maxRestarts: 3", set(appState+".restartCount", "3")), "pass", ""},
		{"restarts above it", claim("maxRestarts: 0", set(appState+".restartCount", "1")), "fail too-many-restarts", ""},
		{"a true assertion", claim(`assertions: [{name: a, kind: Service, expression: "size(object.spec.ports) == 1 ` +
			`&& object.spec.ports[0].port > 1024"}]`), "pass", ""},
		{"a false assertion",
			claim(`assertions: [{name: a, kind: Service, expression: "size(object.spec.ports) == 2", message: expected two ports}]`),
			"fail assertion-failed", "expected two ports"},
		{"an assertion on a missing field", claim(`assertions: [{name: a, kind: Service, expression: "object.spec.nope == 1"}]`),
			"fail assertion-failed", "no such key"},
		{"an assertion that gives no boolean", claim(`assertions: [{name: a, kind: Service, expression: "object.kind"}]`),
			"fail assertion-failed", "string"},
		{"an assertion that would run for ever", claim(`assertions: [{name: a, kind: Service, expression: "` +
			strings.Repeat("[0,1,2,3,4,5,6,7,8,9].all(x, ", 12) + "true" + strings.Repeat(")", 12) + `"}]`), "fail assertion-failed", "cost limit"},
		{"an assertion with nothing to test", claim(`assertions: [{name: a, kind: Job, expression: "false"}]`), "pass assertion-unused", ""},
		{"an assertion without evidence", claim(`assertions: [{name: a, kind: Widget, expression: "false"}]`), "unknown evidence-missing", ""},
		{"a malformed required field", claim("summary: {podFields: {p: {annotation: a/p, format: json, required: true}}}",
			put(pod+".metadata.annotations", `{a/p: "[22,"}`), put("pods[1].metadata.annotations", `{a/p: "[22, 80]"}`)), "fail pod-field-invalid",
			"n1    22,80"},
		{"a malformed optional field", claim("summary: {podFields: {p: {annotation: a/p, format: json}}}",
			put(pod+".metadata.annotations", `{a/p: "1 2"}`)), "pass pod-field-invalid", ""},
		{"a missing required field", claim("summary: {podFields: {owner: {label: a/owner, required: true}}}"), "fail pod-field-missing", ""},
	})
}

func TestAssertionsOnASecretsValue(t *testing.T) {
	claim := func(expression string, changes ...change) change {
		return all(model(`assertions: [{name: a, kind: Secret, expression: "`+expression+`"}]`), all(changes...))
	}
	const notDefault = "object.data.token != 'Y2hhbmdlbWU='"
	marker := base64.StdEncoding.EncodeToString([]byte(redact.Marker))
	redacted := set("secrets[0].data", "{token: "+marker+", other: "+marker+"}")
	runScenarios(t, []scenario{
		{"a value that is allowed", claim(notDefault), "pass", ""},
		{"a value that is not", claim(notDefault, set("secrets[0].data.token", "Y2hhbmdlbWU=")), "fail assertion-failed", ""},
		{"a value that the export hid", claim(notDefault, redacted), "unknown evidence-missing", "--live"},
		{"its length", claim("size(object.data.token) > 12", redacted), "unknown evidence-missing", ""},
		{"its likeness to another", claim("object.data.token == object.data.other", redacted), "unknown evidence-missing", ""},
		{"whether it is empty", claim("object.type == 'Opaque' && object.data.token != ''", redacted), "pass", ""},
		{"an error that only the value causes", claim("size(object.data.token) < 20 || object.data[object.data.token] == ''"),
			"fail assertion-failed", ""},
	})
}

func TestModelVariables(t *testing.T) {
	claim := func(values string, changes ...change) change {
		return all(noExpect, model("env: [{workload: web, container: app, values: {"+values+"}}]"), all(changes...))
	}
	redacted := set("secrets[0].data.token", base64.StdEncoding.EncodeToString([]byte(redact.Marker)))
	runScenarios(t, []scenario{
		{"from the spec and its ConfigMap", claim("MODE: trial, HTTP_PROXY: null"), "pass env-unprobed", "--env HTTP_PROXY --env MODE"},
		{"another value in the spec", claim("MODE: live"), "fail env-mismatch env-unprobed", `expected "live", found "trial"`},
		{"a variable that must be unset", claim("MODE: null"), "fail env-mismatch env-unprobed", "expected no value"},
		{"a ConfigMap that was not exported", claim("MODE: trial", drop("configmaps")), "unknown env-unprobed evidence-missing",
			"ConfigMap settings"},
		{"a redacted Secret is not empty", claim("TOKEN: null", redacted), "fail env-mismatch env-unprobed", ""},
		{"a redacted Secret cannot be compared", claim("TOKEN: x", redacted), "unknown env-unprobed evidence-missing", ""},
		{"a probe that agrees", claim("MODE: trial, PATH: /bin, HTTP_PROXY: null", probe("MODE=trial\nPATH=/bin\nHTTP_PROXY=")), "pass", ""},
		{"a container that has not seen the ConfigMap change", claim("MODE: trial", probe("MODE=old")), "fail env-mismatch", `found "old"`},
		{"a probe that names no pod", claim("MODE: trial", probe("MODE=old"), file("pod-name.txt", "")), "fail env-mismatch", ""},
		{"a probe of a pod that is gone", claim("MODE: trial", probe("MODE=old"), file("pod-name.txt", "web-gone")), "pass env-unprobed", ""},
		{"a failed probe", claim("MODE: trial", probe("MODE=old"), file("pod-env.rc", "1")), "pass env-unprobed", "its probe failed"},
		{"an empty probe", claim("HTTP_PROXY: null", probe("")), "pass env-unprobed", ""},
		{"a replica that was not probed and differs",
			claim("MODE: trial", probe("MODE=trial"), set("pods[1].spec.containers[0].env", "[{name: MODE, value: x}]")), "fail env-mismatch", ""},
		{"zero replicas", claim("MODE: live", set(web+".spec.replicas", "0"), set(web+".status", "{observedGeneration: 1}"), set("pods", "[]"),
			set("endpointslices", "[]")), "pass", "not checked"},
		{"no pods", claim("MODE: trial", drop("pods")), "unknown evidence-missing", ""},
		{"no such container", model("env: [{workload: web, container: db, values: {A: b}}]"), "fail env-mismatch", "no container db"},
		{"no such workload", model("env: [{workload: api, values: {A: b}}]"), "fail object-missing", ""},
	})
}

func TestModelModes(t *testing.T) {
	const webWith = "objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {%s}}]"
	spec := model(fmt.Sprintf(webWith, "replicas: 5, revisionHistoryLimit: 10") + `, mode: two, modes: {
		two: {status: active, ` + fmt.Sprintf(webWith, "replicas: 2") + `},
		short: {` + fmt.Sprintf(webWith, "revisionHistoryLimit: 1") + `},
		lenient: {status: pending, secrets: [{name: later}], rules: {secret-missing: warning}}}`)
	runScenarios(t, []scenario{
		{"the model's own mode wins over its base", spec, "pass", "mode: two; status: active"},
		{"a flag replaces that mode", all(spec, modes("short")), "fail drift", "expected 5"},
		{"modes add up", all(spec, modes("two", "short")), "fail drift", "revisionHistoryLimit: expected 1"},
		{"a mode lowers a rule", all(spec, modes("two", "lenient")), "pass secret-missing", "status: pending"},
		{"a flag raises it again", all(spec, modes("two", "lenient"),
			func(f *fixture) { f.request.Rules = finding.Overrides{"secret-missing": "error"} }), "fail secret-missing", ""},
		{"an unknown mode", all(spec, modes("tow")), "fail config-invalid", `did you mean "two"`},
		{"a mode withdraws an object",
			model("objects: [{apiVersion: v1, kind: Service, metadata: {name: db}}], mode: m, modes: {m: {absent: [Service/db]}}"), "pass", ""},
		{"a mode allows one object of an absent kind", model("absent: [Service], mode: m, modes: {m: {anyOf: [Service/web]}}"), "pass", ""},
		{"and no other", all(model("absent: [Service], mode: m, modes: {m: {anyOf: [Service/web]}}"),
			add("services", "v1 Service", "name: db", "")), "fail object-present", ""},
		{"a mode's variable wins",
			model("env: [{workload: web, values: {MODE: x}}], mode: m, modes: {m: {env: [{workload: web, values: {MODE: trial}}]}}"),
			"pass env-unprobed", ""},
	})
}

func TestInvalidModels(t *testing.T) {
	var scenarios []scenario
	for spec, says := range map[string]string{
		"forbid: [hostIPC]":                     "spec.forbid[0]",
		"absent: [Service/ns/name]":             "spec.absent[0]",
		"absent: [Service/db-*]":                "no wildcard",
		"absent: [Service/Postgres]":            "lower case",
		"absent: [Service/web#old]":             "can be named",
		"env: [{workload: web, values: {A=b}}]": "inside its key",
		"objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas:0}}]": "space after the colon",
		"absent: [all]":                 "list each kind",
		"anyOf: []":                     "spec.anyOf",
		"maxRestarts: -1":               "spec.maxRestarts",
		"mode: none":                    "spec.mode",
		"objects: [{kind: Service}]":    "spec.objects[0]",
		"env: [{workload: web}]":        "spec.env[0].values",
		"rules: {drfit: ignore}":        `did you mean "drift"`,
		"summary: {podFields: {a: {}}}": "spec.summary.podFields.a",
		"modes: {idle: {assertions: [{name: a, kind: Pod, expression: 'object.('}]}}": "spec.modes.idle.assertions[0].expression",
		"assertions: [{name: a, kind: Pod, expression: '1 + 1'}]":                     "gives a int",
	} {
		scenarios = append(scenarios, scenario{spec, model(spec), "fail config-invalid", says})
	}
	scenarios = append(scenarios, scenario{
		"a claim inside the metadata", model("objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, spec: {replicas: 7}}}]"),
		"fail config-unknown-field", `"spec"`,
	})
	runScenarios(t, append(scenarios, scenario{"an unknown field", model("abzent: [Ingress]"), "fail config-unknown-field", `"absent"`}))
}

func TestItemsAreLoneObjectsAndStayUnchanged(t *testing.T) {
	items, _, err := load.Manifests(t.Context(), []load.Source{{Path: testutil.Root("testdata", "state", "healthy")}})
	if err != nil {
		t.Fatal(err)
	}
	for _, document := range []string{"{resources: [a.yaml]}", "{apiVersion: kpt.dev/v1, kind: Kptfile, metadata: {name: p}}",
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i, namespace: qual-42, annotations: ` +
			`{config.kubernetes.io/local-config: "true"}}}`} {
		items = append(items, &manifest.Object{Node: yaml.NewRNode(parse(t, document))})
	}
	before, _ := manifest.Marshal(items)
	for spec, want := range map[string]string{
		`assertions: [{name: a, kind: Secret/web-token, expression: "has(object.data.token)"}]`: "pass",
		"absent: [Ingress]":                 "unknown evidence-missing",
		"absent: [Ingress], complete: true": "pass",
	} {
		f := &fixture{}
		model(spec)(f)
		requireOutcome(t, Items(&manifest.Object{Node: yaml.NewRNode(parse(t, f.model))}, items), want, "")
	}
	if after, _ := manifest.Marshal(items); !bytes.Equal(before, after) {
		t.Error("the items were changed")
	}
}
