package render_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

// drawBase returns a base that uses every kind of edit, with a comment on each field.
func drawBase(t *rapid.T) string {
	documents := []string{
		webService, reader, object("v1", "Namespace", "shop", ""),
		object("v1", "Service", "shop/front", oneOf(t, "spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}",
			"spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{name: a, port: 80}]}")),
		object("v1", "ConfigMap", "shop/s", `data: {url: "http://web.shop.svc", app.yaml: "model:\n    name: a # note\n"}`),
		binding("ClusterRoleBinding", "read", "reader",
			"{kind: ServiceAccount, name: a, namespace: shop}, {kind: ServiceAccount, name: a, namespace: other}"),
		binding("RoleBinding", "shop/b", "reader", "{kind: ServiceAccount, name: a, namespace: shop}"),
		object("example.dev/v1", "Tenant", "acme", "spec: {}"),
		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "t", "spec: {group: example.dev, scope: Cluster, names: {kind: Tenant}}"),
		object(networking, "NetworkPolicy", "shop/p", `spec: {podSelector: {matchLabels: {app: w0}}, egress: [{ports: [{port: 443}]}],
		  ingress: [{from: [{podSelector: {}}, {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}]}]}`),
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "workloads") {
		pod := oneOf(t, "", "priority: 5",
			"topologySpreadConstraints: [{maxSkew: 9, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]",
			requiring("{matchExpressions: [{key: zone, operator: Exists}]}"), requiring("{matchExpressions: [{key: zone, operator: Exists}]}, "+
				"{"+pin("n1")+"}"),
			"volumes: [{name: s, configMap: {name: s}}]")
		container := "image: " + oneOf(t, "'app:1'", "app@A", "'docker.io/library/app:2@B'") + ", args: [on, web.shop], " +
			oneOf(t, "SIZED", "resources: {}")
		kind := oneOf(t, "Deployment", "StatefulSet", "ReplicaSet")
		documents = append(documents, strings.Replace(deployment(fmt.Sprint("w", i), oneOf(t, "", "replicas: 2", "replicas: 3"), pod, container),
			"Deployment", kind, 1))
	}
	objects := parse(t, []byte(strings.Join(rapid.Permutation(documents).Draw(t, "order"), "")))
	comments := 0
	for _, o := range objects {
		o.Get().Walk(func(f *manifest.Field) {
			if !f.IsScalar() && len(f.Node().Content) > 0 {
				f.Node().Style = 0
			} else if f.IsScalar() {
				comments++
				f.Node().LineComment = fmt.Sprintf("# c%d %s.", comments, f.Key())
			}
		})
	}
	base, err := manifest.Marshal(objects)
	if err != nil {
		t.Fatal(err)
	}
	return string(base)
}

func drawConfig(t *rapid.T, settings string) string {
	nodes := rapid.Permutation([]string{"n1", "n2", "n3"}).Draw(t, "nodes")[:rapid.IntRange(1, 3).Draw(t, "count")]
	return config(oneOf(t, "run", "run-2", "on", "1e3"), oneOf(t, "qual", "qual-2", "012"), strings.Join([]string{
		"keep: [Tenant" + oneOf(t, "", ", Service/shop/front") + "]\nomit: [CustomResourceDefinition]", settings,
		"nodes: {" + oneOf(t, "", "reservedLabels: {zone: b}, ", "names: ["+strings.Join(nodes, ", ")+"], ") +
			"spread: " + oneOf(t, "required", "none") + "}",
		"images: [{" + oneOf(t, "name", "container") + ": app, image: " + oneOf(t, "app@A", "app@B", "mirror.example/other@A") + "}]",
		oneOf(t, unfenced, "network: {}", "network: {internet: true, allowTo: [{ports: [{protocol: TCP}]}]}"),
		oneOf(t, "", "keyPrefix: example.dev"),
		oneOf(t, "", "resources: [{container: app, cpu: 200m}]", "resources: [{limits: {memory: 1Gi}}]"),
		oneOf(t, "", "replicas: [{workload: w0, count: 4}]"),
		oneOf(t, "", "clients: [{namespace: control, serviceAccount: api, roleBinding: b, networkPolicy: p}]",
			"clients: [{namespace: shop, serviceAccount: x, roleBinding: b, networkPolicy: p}]"),
		oneOf(t, "", "egress: [{networkPolicy: p, replacePort: 443, ports: [443, 8443]}]",
			"egress: [{networkPolicy: p, replacePort: 443, ports: [9443]}]"),
	}, "\n"))
}

// drawSettings is drawn once for two configs, since a setting that is dropped keeps its value.
func drawSettings(t *rapid.T) string {
	return oneOf(t, "", "settings: [{configMap: s, key: app.yaml, path: /model/name, value: 'on'}]")
}

func mustRender(t *rapid.T, config, base string) string {
	result := render(t, config, base, threeNodes)
	if !result.Report.OK {
		t.Fatalf("%+v\n%s\n%s", result.Report.Findings, config, base)
	}
	return string(result.Manifests)
}

func TestTheSameInputGivesTheSameBytesAndASecondRenderChangesNothing(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		base, config := drawBase(t), drawConfig(t, drawSettings(t))
		first := mustRender(t, config, base)
		if diff := cmp.Diff(first, mustRender(t, config, base)); diff != "" {
			t.Fatalf("two renders of the base differ:\n%s", diff)
		}
		if diff := cmp.Diff(first, mustRender(t, config, first)); diff != "" {
			t.Fatalf("rendering the output changed it:\n%s", diff)
		}
	})
}

func TestRetargetingEqualsRenderingTheBase(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		base, settings := drawBase(t), drawSettings(t)
		first, second := drawConfig(t, settings), drawConfig(t, settings)
		direct, retargeted := mustRender(t, second, base), mustRender(t, second, mustRender(t, first, base))
		if diff := cmp.Diff(asKubectl(t, []byte(direct)), asKubectl(t, []byte(retargeted))); diff != "" {
			t.Fatalf("-from the base +from a rendered run:\n%s", diff)
		}
	})
}

func TestSelectorsNeverChange(t *testing.T) {
	selectors := func(t *rapid.T, manifests string) map[string]any {
		found := map[string]any{}
		for _, o := range parse(t, []byte(manifests)) {
			for _, key := range []string{"selector", "podSelector"} {
				if selector := o.Get("spec", key); selector.Exists() && !strings.HasPrefix(o.Name(), "qualification-") {
					found[o.Kind()+"/"+o.Name()] = selector.Value()
				}
			}
		}
		return found
	}
	testutil.Property(t, func(t *rapid.T) {
		base := drawBase(t)
		want, got := selectors(t, base), selectors(t, mustRender(t, drawConfig(t, ""), base))
		if diff := cmp.Diff(want, got); diff != "" || len(want) < 3 {
			t.Fatalf("of %d selectors, these changed:\n%s", len(want), diff)
		}
	})
}

func TestCommentsSurviveOnceAndInOrder(t *testing.T) {
	// The comments on kinds, images and selectors stand for the rest, some of whose fields a render removes.
	lasting := regexp.MustCompile(`# c\d+ (image|app|apiVersion|port)\.`)
	testutil.Property(t, func(t *rapid.T) {
		base := drawBase(t)
		output := mustRender(t, drawConfig(t, ""), mustRender(t, drawConfig(t, ""), base))
		applied := slices.DeleteFunc(strings.Split(base, "\n---\n"), func(d string) bool {
			return strings.Contains(d, "kind: Namespace") || strings.Contains(d, "kind: CustomResourceDefinition")
		})
		if diff := cmp.Diff(lasting.FindAllString(strings.Join(applied, "\n"), -1), lasting.FindAllString(output, -1)); diff != "" {
			t.Fatalf("comments (-base +output):\n%s", diff)
		}
		all := regexp.MustCompile(`# c\d+ `).FindAllString(output, -1)
		if len(slices.Compact(slices.Sorted(slices.Values(all)))) != len(all) {
			t.Fatalf("a comment is repeated:\n%s", output)
		}
	})
}

func TestAnEditAfterARenderBecomesPartOfTheBase(t *testing.T) {
	first := string(render(t, config("run", "qual", "images: [{name: app, image: app@B}]"), web, threeNodes).Manifests)
	edited := strings.Replace(first, "app"+digestB, "edited"+digestB, 1)
	second := string(render(t, config("run", "qual", "nodes: {names: [n3]}"), edited, threeNodes).Manifests)
	if !strings.Contains(second, "edited"+digestB) || strings.Contains(second, "n1") {
		t.Errorf("want the edited image, and only the new node:\n%s", second)
	}
}

func TestADamagedRecordIsRefused(t *testing.T) {
	runCases(t, []renderCase{{
		name: "undo", base: strings.Replace(web, "namespace: shop", "namespace: shop, annotations: {krm-harness.dev/undo: '[{'}", 1),
		findings: []string{"record-invalid Deployment/web"},
	}})
}
