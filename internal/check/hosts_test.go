package check

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func discovery(body string) change {
	return file("discovery.json", `{"apiVersion":"krm-harness.dev/v1alpha1","kind":"Discovery","metadata":{"name":"server"},`+body+`}`)
}

func expectOwn(typ, metadata, body string) change {
	apiVersion, kind, _ := strings.Cut(typ, " ")
	return expectAlso("{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {namespace: qual-42, " + metadata + "}, " + body + "}")
}

func TestWhatHostsAndServersChangeIsNoDrift(t *testing.T) {
	hook := func(annotations string) change {
		return all(complete, expectOwn("batch/v1 Job", "name: migrate, annotations: {"+annotations+"}", ""))
	}
	applied := func(metadata string) change {
		return add("configmaps", "v1 ConfigMap", "name: m-x, "+ofRun+", "+metadata, "")
	}
	kept := func(value string) change {
		return all(add("configmaps", "v1 ConfigMap", "name: k, annotations: {a: "+value+"}", ""), expectOwn("v1 ConfigMap",
			`name: k, annotations: {a: b, kustomize.toolkit.fluxcd.io/prune: disabled,
			  krm-harness.dev/undo: '[{"at":"/metadata/annotations/kustomize.toolkit.fluxcd.io~1prune","sum":"f693b9de"}]'}`, ""))
	}
	labelled := func(got string) change {
		return all(expectOwn("v1 ConfigMap", "name: c, labels: {app.kubernetes.io/instance: web}", ""),
			add("configmaps", "v1 ConfigMap", "name: c, labels: {"+got+"}", ""))
	}
	sops := func(data string) change {
		return all(add("secrets", "v1 Secret", "name: s", "type: Opaque, data: {"+data+"}"), expectOwn("v1 Secret", "name: s",
			`type: "ENC[AES256_GCM,data:x]", data: {key: "ENC[AES256_GCM,data:y]"}, sops: {mac: "ENC[AES256_GCM,data:z]", version: 3.9.0}`))
	}
	userNamespace := expectInstead("      containers:\n", "      hostUsers: false\n      containers:\n")
	runScenarios(t, []scenario{
		{"a hook that Helm deleted", hook("helm.sh/hook: pre-install, helm.sh/hook-delete-policy: 'before-hook-creation, hook-succeeded'"),
			"pass", "delete policy"},
		{"a hook that Argo CD deleted", hook("argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/hook-delete-policy: HookSucceeded"), "pass",
			""},
		{"a hook that is deleted only when it fails", hook("helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed"),
			"fail object-missing", ""},
		{"a test that nobody ran", hook("helm.sh/hook: test"), "pass", "an install does not run"},
		{"a hook that Argo CD named", applied("generateName: m-, annotations: {argocd.argoproj.io/hook: Sync}"), "pass", ""},
		{"and that the pool has under another name", all(complete, expectOwn("v1 ConfigMap",
			"name: m-1, generateName: m-, annotations: {argocd.argoproj.io/hook: Sync}", "")), "pass", "names anew"},
		{"a PostSync hook", applied("annotations: {argocd.argoproj.io/hook: PostSync}"), "pass", ""},
		{"the ConfigMap of a verdict", applied("annotations: {krm-harness.dev/proof: at-risk}"), "pass", ""},
		{"an early hook that the run no longer has", applied("annotations: {argocd.argoproj.io/hook: Sync}"), "fail stray-object", ""},
		{"a generated name alone", applied("generateName: m-"), "fail stray-object", ""},
		{"a kept object that its own owner has applied", kept("b"), "pass", ""},
		{"and has changed", kept("c"), "fail drift", "annotations.a"},
		{"Argo CD's tracking label", labelled("app.kubernetes.io/instance: shop-prod"), "pass", ""},
		{"that label, removed", labelled(""), "fail drift", ""},
		{"a decrypted Secret", sops("key: dmFsdWU="), "pass", ""},
		{"one that lacks a key", sops("other: dmFsdWU="), "fail drift", "key key is expected"},
		{"one that was never decrypted", sops("key: RU5DW0FFUzI1Nl9HQ00sZGF0YTp5XQ=="), "fail drift", "still encrypted"},
		{"a field that an old server drops", all(userNamespace, discovery(`"serverVersion":"v1.31.2-eks-1"`)), "pass field-dropped", "hostUsers"},
		{"or a server of unknown version may", userNamespace, "pass field-dropped", ""},
		{"and that a new one keeps", all(userNamespace, discovery(`"serverVersion":"v1.34.3"`)), "fail drift", "hostUsers"},
		{"an added variable's value is not shown", push(app+".env", "{name: EXTRA, value: x}"), "pass field-added",
			"containers[app].env[EXTRA] is in the template, and not in the manifest\n"},
		{"a variable that admission gave a pod", push(podApp+".env", "{name: EXTRA, value: x}"), "pass", ""},
	})
}

func TestTheTableOfKindsDecidesACheck(t *testing.T) {
	const traefik = `"kinds":[{"group":"traefik.io","kind":"IngressRoute","namespaced":true}]`
	private := all(model("forbid: [exposure]"), complete)
	runScenarios(t, []scenario{
		{"a Traefik route is exposure", all(private, add("routes", "traefik.io/v1alpha1 IngressRoute", "name: r", "")), "fail forbidden-feature",
			""},
		{"and so may be those that were refused", all(private, discovery(traefik), refused("ingressroutes.traefik.io")),
			"unknown evidence-missing", "that nothing is exposed"},
		{"which matter to no other check", refused("ingressroutes.traefik.io"), "pass", ""},
		{"refused events change nothing", refused("events"), "pass", ""},
		{"nor do they doubt the user's word", all(private, refused("events")), "pass", ""},
		{"discovery promises a status", all(widget(""), discovery(`"kinds":[{"group":"example.test","kind":"Widget","namespaced":true,`+
			`"status":true}]`)), "progressing progressing", "has not reported"},
		{"so does a CRD", all(widget(""), push("crds", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
			metadata: {name: widgets.example.test}, spec: {group: example.test, scope: Namespaced, names: {kind: Widget},
			versions: [{name: v1, subresources: {status: {}}}]}}`)), "progressing progressing", "has not reported"},
		{"a catalog among the manifests gives health", all(widget("code: 7"), expectAlso(`{apiVersion: krm-harness.dev/v1alpha1,
			kind: KindCatalog, metadata: {name: k}, spec: {kinds: [{group: example.test, kind: Widget,
			health: {current: "status.code == 0", failed: "status.code > 5"}}]}}`)), "fail condition-failed", "status.code > 5"},
		{"what is not judged cannot pass alone", all(noExpect, func(f *fixture) { clear(f.lists) }, widget("")),
			"unknown not-judged nothing-checked", ""},
		{"what is not judged can be an error", all(widget(""), model("rules: {not-judged: error}")), "fail not-judged", ""},
	})
}

func TestCasesFromPublicReports(t *testing.T) {
	warnings := map[string]string{"ready-beside-failing-condition": "ContinuousArchiving", "env-added-by-hand": "DATABASE_HOST"}
	root := testutil.Root("testdata", "health")
	for _, line := range strings.Split(strings.TrimSpace(testutil.Read(t, filepath.Join(root, "expected.tsv"))), "\n")[1:] {
		columns := strings.Split(line, "\t")
		options := inputs{Request: Request{Complete: true}}
		options.Manifests = []load.Source{{Path: filepath.Join(root, columns[0], "expect.yaml")}}
		r := mustCheck(t, options, load.Source{Path: filepath.Join(root, columns[0], "state.yaml")})
		printed, warning := printReport(t, r, "text"), warnings[columns[0]]
		if strconv.Itoa(r.ExitCode()) != columns[1] || strings.Contains(printed, "warning [") != (warning != "") ||
			!strings.Contains(printed, warning) {
			t.Errorf("%s: want exit %s, since %s:\n%s", columns[0], columns[1], columns[2], printed)
		}
	}
}
