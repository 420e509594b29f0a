package render_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/internal/undo"
)

func verify(t tester, config, manifests string) *v1alpha1.Report {
	t.Helper()
	report, err := fn.Verify(t.Context(), fn.VerifyOptions{Config: source("config.yaml", config),
		Manifests: []fn.Source{source("final.yaml", manifests)}})
	if err != nil {
		t.Fatalf("%v\n%s", err, manifests)
	}
	return report
}

func TestWhateverRendersVerifies(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		config := drawConfig(t, drawSettings(t))
		output := mustRender(t, config, drawBase(t))
		if report := verify(t, config, output); len(report.Findings) > 0 {
			t.Fatalf("%+v\n%s", report.Findings, output)
		}
	})
}

func TestVerifyBlamesThePipelineForALostObject(t *testing.T) {
	settings := config("run", "qual", "settings: [{configMap: s, key: k, value: new}]")
	output := string(render(t, settings, deployment("web", "", "", "")+object("v1", "ConfigMap", "shop/s", "data: {k: old}"),
		threeNodes).Manifests)
	documents := slices.DeleteFunc(strings.Split(output, "---\n"), func(d string) bool { return strings.Contains(d, "kind: ConfigMap") })
	findings := verify(t, settings, strings.Join(documents, "---\n")).Findings
	if len(findings) != 1 || !strings.Contains(findings[0].Message, "the manifests have nothing") ||
		!strings.Contains(findings[0].Fix, "after the render") {
		t.Errorf("got %+v", findings)
	}
}

func TestVerifyCatchesLaterChanges(t *testing.T) {
	settings := config("run", "qual", `images: [{name: redis, image: mirror/cache@B}]
resources: [{container: app, cpu: 200m}]
settings: [{configMap: s, key: k, value: new}]
omit: [Ingress]
egress: [{networkPolicy: p, replacePort: 443, ports: [8443]}]`)
	ingress := object(networking, "Ingress", "shop/i", "")
	base := deployment("web", "replicas: 2", "", "image: redis, envFrom: [{configMapRef: {name: s}}]") + webService + reader + ingress +
		object("v1", "ConfigMap", "shop/s", "data: {k: old}") +
		object(networking, "NetworkPolicy", "shop/p", "spec: {podSelector: {}, egress: [{ports: [{port: 443}], to: [{namespaceSelector: "+
			"{matchLabels: {kubernetes.io/metadata.name: shop}}}]}]}") +
		binding("RoleBinding", "shop/b", "reader", "{kind: ServiceAccount, name: a, namespace: shop}")
	output := render(t, settings, base, threeNodes).Manifests
	check := func(name, manifests, rule string) {
		t.Helper()
		report := verify(t, settings, manifests)
		if report.OK || !slices.ContainsFunc(report.Findings, func(f v1alpha1.Finding) bool { return f.Rule == rule }) {
			t.Errorf("%s: want %s, got %+v", name, rule, report.Findings)
		}
	}
	check("the base", base, "not-rendered")
	for addition, rule := range map[string]string{
		node("n1", "", "", "cpu: 1"):                                "inventory-leaked",
		ingress:                                                     "withheld-present",
		object("v1", "Namespace", "shop", ""):                       "withheld-present",
		object("v1", "ConfigMap", "qual/unlabelled", ""):            "run-altered",
		object("v1", "ConfigMap", "kube-system/c", ""):              "foreign-namespace",
		deployment("late", "", "", ""):                              "run-altered",
		binding("ClusterRoleBinding", "b-run", "cluster-admin", ""): "cluster-grant",
		"---\n{apiVersion: v1, kind: Node, metadata: {name: n, annotations: {config.kubernetes.io/local-config: " +
			"'true'}}}": "local-config-present",
	} {
		check(addition, string(output)+addition, rule)
	}
	// An empty value removes the field, and an empty path the object.
	for _, c := range []struct{ kind, path, value, rule string }{
		{"Deployment", "POD.containers[0].image", "mirror/cache:latest", "image-unpinned"},
		{"Deployment", "POD.containers[0].image", "mirror/cache@A", "run-altered"},
		{"Deployment", "POD.containers[0].image", "redis@A", "run-altered"},
		{"Deployment", "POD.containers[0].resources.limits.cpu", "300m", "run-altered"},
		{"Deployment", "POD.priorityClassName", "system-cluster-critical", "run-altered"},
		{"Deployment", "POD.preemptionPolicy", "", "run-altered"},
		{"Deployment", "POD.affinity", "", "run-altered"},
		{"Deployment", "POD.TERMS[1].matchFields[0].values[0]", "n3", "run-altered"},
		{"Deployment", "POD.TERMS[1].matchFields[0].operator", "NotIn", "run-altered"},
		{"Deployment", "POD.topologySpreadConstraints", "", "run-altered"},
		{"Deployment", "POD.TERMS[1]", "", "run-altered"},
		{"Deployment", "POD.topologySpreadConstraints[0].maxSkew", "5", "run-altered"},
		{"Deployment", "POD.topologySpreadConstraints[0].minDomains", "", "run-altered"},
		{"Deployment", "POD.topologySpreadConstraints[0].labelSelector", "{matchLabels: {app: other}}", "run-altered"},
		{"Deployment", "POD.topologySpreadConstraints[0].matchLabelKeys", "", "run-altered"},
		{"Deployment", "spec.template.metadata.annotations.krm-harness.dev/settings-checksum", "", "run-altered"},
		{"RoleBinding", "subjects[0].namespace", "shop", "run-altered"},
		{"RoleBinding", "subjects[0]", "{kind: Group, name: 'system:serviceaccounts:shop'}", "run-altered"},
		{"NetworkPolicy", "spec.egress[0].to[0].namespaceSelector.matchLabels.kubernetes.io/metadata.name", "shop", "run-altered"},
		{"Namespace", "metadata.labels", "{krm-harness.dev/qualification-run: run, pod-security.kubernetes.io/enforce: baseline, " +
			"pod-security.kubernetes.io/enforce-version: v1.0}", "run-altered"},
		{"Deployment", "POD.nodeName", "n1", "node-name-set"},
		{"Deployment", "POD.hostPID", "true", "pod-security"},
		{"Deployment", "spec.replicas", "9", "quota-too-small"},
		{"Deployment", "spec.template.metadata.labels.krm-harness.dev/qualification-run", "other", "run-altered"},
		{"Deployment", "spec.template.metadata.annotations.krm-harness.dev/source-sha", "", "run-altered"},
		{"Deployment", "metadata.namespace", "shop", "run-altered"},
		{"Service", "spec.type", "LoadBalancer", "run-altered"},
		{"ConfigMap", "data.k", "old", "run-altered"},
		{"NetworkPolicy", "spec.egress[0].ports[0].port", "443", "run-altered"},
		{"ClusterRole", "metadata.name", "view", "run-altered"},
		{"ResourceQuota", "spec.hard.pods", "100", "run-altered"},
		{"ResourceQuota", "spec.hard.limits.cpu", "", "run-altered"},
		{"ResourceQuota", "spec.scopes", "[BestEffort]", "run-altered"},
		{"ResourceQuota", "", "", "run-altered"},
		{"PriorityClass", "value", "1000", "run-altered"},
		{"PriorityClass", "", "", "run-altered"},
		{"Namespace", "metadata.labels.pod-security.kubernetes.io/enforce", "privileged", "run-altered"},
		{"Namespace", "", "", "run-altered"},
	} {
		objects := parse(t, output)
		i := slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.Kind() == c.kind })
		switch field := objects[i].Get().Lookup(expand(c.path)); {
		case c.path == "":
			objects = slices.Delete(objects, i, i+1)
		case c.value == "":
			field.Delete()
		default:
			field.SetNode(parse(t, []byte(object("v1", "Holder", "h", "value: "+c.value)))[0].Get("value").Node())
		}
		changed, err := manifest.Marshal(objects)
		if err != nil {
			t.Fatal(err)
		}
		check(c.kind+" "+c.path+"="+c.value, string(changed), c.rule)
	}
	for old, other := range map[string]string{"name: run": "name: run-2", "namespace: qual": "namespace: qual-2", "[n1, n2]": "[n1, n2, n3]",
		"cccc": "dddd"} {
		if verify(t, strings.Replace(settings, old, other, 1), string(output)).OK {
			t.Errorf("the output passes for a config with %s", other)
		}
	}
	stripped := parse(t, output)
	for _, o := range stripped {
		o.Get("metadata", "annotations", undo.Annotation).Delete()
	}
	if manifests, _ := manifest.Marshal(stripped); !verify(t, settings, string(manifests)).OK {
		t.Errorf("correct manifests fail without their undo records: %+v", verify(t, settings, string(manifests)).Findings)
	}
}

func TestVerifyCanRefuseANameThatLeadsBack(t *testing.T) {
	settings := config("run", "qual", "rules: {leftover-reference: error}")
	output := string(render(t, settings, webService+deployment("web", "", "", "args: [web.shop.svc]"), threeNodes).Manifests)
	if report := verify(t, settings, output); !report.OK {
		t.Fatalf("the render's own output fails: %+v", report.Findings)
	}
	report := verify(t, settings, strings.Replace(output, "web.qual.svc", "web.shop.svc", 1))
	if report.OK || report.Findings[0].Rule != "leftover-reference" {
		t.Errorf("want leftover-reference, got %+v", report.Findings)
	}
}

func TestVerifyDoesNotQuoteAnImageWithCredentials(t *testing.T) {
	for _, match := range []string{"container", "name"} {
		settings := config("run", "qual", "images: [{"+match+": app, image: app@B}]")
		output := string(render(t, settings, web, threeNodes).Manifests)
		report := verify(t, settings, strings.Replace(output, "app"+digestB, "u:hunter2@registry.example/app"+digestB, 1))
		if said := fmt.Sprint(report.Findings); report.OK || strings.Contains(said, "hunter2") {
			t.Errorf("by %s: %s", match, said)
		}
	}
}
