package drift

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func object(typ, body string) *manifest.Object {
	apiVersion, kind, _ := strings.Cut(typ, " ")
	return &manifest.Object{Node: yaml.MustParse(fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", apiVersion, kind, body))}
}

func paths(differences []Difference) string {
	var found []string
	for _, d := range differences {
		found = append(found, d.Want.Path())
	}
	return strings.Join(found, " ")
}

func TestCompare(t *testing.T) {
	const (
		binding = "rbac.authorization.k8s.io/v1 RoleBinding"
		custom  = "example.test/v1 Widget"
		policy  = "networking.k8s.io/v1 NetworkPolicy"
	)
	container := func(fields string) string { return "spec: {containers: [{name: a, " + fields + "}]}" }
	for _, test := range []struct{ name, typ, want, got, differs string }{
		{"a short image name", "v1 Pod", container("image: redis"), container(`image: "docker.io/library/redis:latest"`), ""},
		{"another registry", "v1 Pod", container("image: redis"), container("image: other.example/redis"), "spec.containers[0].image"},
		{"a digest in place of a tag", "v1 Pod", container(`image: "redis:7"`), container(`image: "redis@sha256:ab"`),
			"spec.containers[0].image"},
		{"zero values that the server omits", "v1 Pod", container(`stdin: false, args: [], resources: {}, env: [{name: A, value: ""}]`),
			container("env: [{name: A}]"), ""},
		{"an empty value that is not", "v1 Pod", container(`env: [{name: A, value: ""}]`), container("env: [{name: A, value: x}]"),
			"spec.containers[0].env[0].value"},
		{"a zero that asks for a default", "v1 Service", `spec: {clusterIP: "", ports: [{port: 80, targetPort: 0}]}`,
			"spec: {clusterIP: 127.2.0.1, ports: [{port: 80, targetPort: 80}]}", ""},
		{"an empty value that became a reference", "v1 Pod", container(`env: [{name: A, value: ""}]`),
			container("env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]"), "spec.containers[0].env[0].valueFrom"},
		{"a variable and a port that are only named", "v1 Pod", container("env: [{name: A}], ports: [{containerPort: 53}]"),
			container("env: [{name: A, value: x}], ports: [{containerPort: 53, protocol: UDP}]"), ""},
		{"an empty path and version", "v1 Pod",
			container(`readinessProbe: {httpGet: {path: ""}}, env: [{name: A, valueFrom: {fieldRef: {apiVersion: ""}}}]`),
			container("readinessProbe: {httpGet: {path: /}}, env: [{name: A, valueFrom: {fieldRef: {apiVersion: v1}}}]"), ""},
		{"empty lists that ask for a default", "v1 Service", "spec: {clusterIPs: [], ipFamilies: []}",
			"spec: {clusterIPs: [127.2.0.1], ipFamilies: [IPv4]}", ""},
		{"an empty label that is missing", "v1 Pod", `metadata: {labels: {a: ""}}`, "metadata: {}", "metadata.labels.a"},
		{"arguments in another order", "v1 Pod", container("args: [a, b]"), container("args: [b, a]"),
			"spec.containers[0].args[0] spec.containers[0].args[1]"},
		{"a variable that is set twice", "v1 Pod", container("env: [{name: A, value: a}, {name: A, value: b}]"),
			container("env: [{name: A, value: b}]"), ""},
		{"a quantity that the server rounds", "v1 Pod", container("resources: {limits: {cpu: 0.0001}}"),
			container("resources: {limits: {cpu: 1m}}"), ""},
		{"one port in two protocols", "v1 Service", "spec: {ports: [{port: 53, name: t}, {port: 53, protocol: UDP, name: u}]}",
			"spec: {ports: [{port: 53, protocol: UDP, name: u}, {port: 53, protocol: TCP, name: t}]}", ""},
		{"a password that the export hid", "v1 ConfigMap", `data: {u: "db://a:b@c"}`, `data: {u: "db://a:***@c"}`, ""},
		{"another password", "v1 ConfigMap", `data: {u: "db://a:b@c"}`, `data: {u: "db://a:x@c"}`, "data.u"},
		{"a setting named like a field", "v1 ConfigMap", "data: {image: redis, cpu: '1'}", "data: {image: 'redis:latest', cpu: 1000m}",
			"data.image data.cpu"},
		{"a defaulted subject", binding, "subjects: [{kind: User, name: a}, {kind: User, name: b}]",
			"subjects: [{kind: User, name: b}, {kind: User, name: a, apiGroup: rbac.authorization.k8s.io}]", ""},
		{"a role that lost its resource names", "rbac.authorization.k8s.io/v1 Role", "rules: [{verbs: [get], resourceNames: [a]}]",
			"rules: [{verbs: [get]}]", "rules[0].resourceNames"},
		{"an aggregated role", "rbac.authorization.k8s.io/v1 ClusterRole", "aggregationRule: {}, rules: []",
			"aggregationRule: {}, rules: [{verbs: [get]}]", ""},
		{"an allow-all rule that has a peer", policy, "spec: {ingress: [{}]}", "spec: {ingress: [{from: [{podSelector: {}}]}]}",
			"spec.ingress[0].from"},
		{"an empty peer selector that is missing", policy, "spec: {ingress: [{from: [{podSelector: {}, namespaceSelector: {}}]}]}",
			"spec: {ingress: [{from: [{podSelector: {}}]}]}", "spec.ingress[0].from[0].namespaceSelector"},
		{"a defaulted claim template", "apps/v1 StatefulSet", "spec: {volumeClaimTemplates: [{metadata: {name: a}, spec: {}}]}",
			"spec: {volumeClaimTemplates: [{kind: PersistentVolumeClaim, metadata: {name: a}, spec: {volumeMode: " +
				"Filesystem}, status: {phase: Pending}}]}", ""},
		{"a renamed claim template", "apps/v1 StatefulSet", "spec: {volumeClaimTemplates: [{metadata: {name: a}}]}",
			"spec: {volumeClaimTemplates: [{metadata: {name: b}}]}",
			"spec.volumeClaimTemplates[0].metadata.name"},
		{"a defaulted limit range", "v1 LimitRange", "spec: {limits: [{max: {cpu: 1}}]}",
			"spec: {limits: [{max: {cpu: '1'}, default: {cpu: '1'}}]}", ""},
		{"a custom kind's defaults and spellings", custom, "spec: {every: 1h, memory: 1024Mi, n: 2.0, parts: [{a: 1}]}",
			"spec: {every: 1h0m0s, memory: 1Gi, n: 2, parts: [{a: 1, b: 2}]}", ""},
		{"a custom kind's false and selector", custom, "spec: {public: false, podSelector: {}}", "spec: {podSelector: {matchLabels: {a: b}}}",
			"spec.public spec.podSelector.matchLabels"},
		{"a custom kind's size", custom, "spec: {disk: {size: 1024Mi}}", "spec: {disk: {size: 1Gi}}", ""},
		{"a number that became text", custom, "spec: {n: 1}", "spec: {n: '1'}", "spec.n"},
		{"a mapping that became text", custom, "spec: {n: {a: 1}}", "spec: {n: a}", "spec.n"},
	} {
		expectation := Expectation{Object: object(test.typ, test.want), Partial: true}
		if got := paths(expectation.Compare(object(test.typ, test.got))); got != test.differs {
			t.Errorf("%s: differs at %q, want %q", test.name, got, test.differs)
		}
	}
}

func TestWhatAWholeManifestImplies(t *testing.T) {
	ports := func(fields string) string { return "spec: {ports: [{port: 80" + fields + "}]}" }
	inits := func(names ...string) string {
		return "spec: {initContainers: [{name: " + strings.Join(names, "}, {name: ") + "}]}"
	}
	for _, test := range []struct{ name, typ, want, got, differs string }{
		{"the default target", "v1 Service", ports(""), ports(", targetPort: 80"), ""},
		{"another target", "v1 Service", ports(""), ports(", targetPort: 8080"), "spec.ports[0].targetPort"},
		{"a named target in place of zero", "v1 Service", ports(", targetPort: 0"), ports(", targetPort: admin"), "spec.ports[0].targetPort"},
		{"injected init containers", "v1 Pod", inits("a", "b"), inits("mesh", "a", "agent", "b"), ""},
		{"swapped init containers", "v1 Pod", inits("a", "b", "c"), inits("a", "c", "b"), "spec.initContainers[1].name"},
		{"a missing init container", "v1 Pod", inits("a", "b"), inits("b"), "spec.initContainers[0]"},
	} {
		want, live := object(test.typ, test.want), object(test.typ, test.got)
		if test.typ == "v1 Service" {
			live.Get("spec", "type").SetString("ClusterIP")
		}
		if got := paths(Expectation{Object: want}.Compare(live)); got != test.differs {
			t.Errorf("%s: differs at %q, want %q", test.name, got, test.differs)
		}
	}
}

func TestADaemonSetsPodsTolerateNodeConditionsForEver(t *testing.T) {
	expectation := Expectation{Object: object("apps/v1 DaemonSet", `spec: {template: {spec: {tolerations: [
		{key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 10}, {key: own, operator: Exists, tolerationSeconds: 10}]}}}`)}
	pod := object("v1 Pod", "spec: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}, {key: own, operator: Exists}]}")
	if got, want := paths(expectation.ComparePod(pod)), "spec.template.spec.tolerations[1]"; got != want {
		t.Errorf("differs at %q, want %q", got, want)
	}
}

func TestAnAutoscalerIsComparedAcrossVersions(t *testing.T) {
	live := object("autoscaling/v2 HorizontalPodAutoscaler",
		"spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}]}")
	for percent, want := range map[string]int{"80": 0, "50": 1} {
		expectation := Expectation{Object: object("autoscaling/v1 HorizontalPodAutoscaler",
			"spec: {targetCPUUtilizationPercentage: "+percent+"}")}
		if got := expectation.Compare(live); len(got) != want {
			t.Errorf("%s%%: differs at %q", percent, paths(got))
		}
	}
}

// Whatever a real manifest sets is compared: it holds itself, and no longer does once any one value changes.
func TestEveryValueOfAManifestCounts(t *testing.T) {
	objects, _, err := load.Manifests(t.Context(), []load.Source{{Path: testutil.Root("testdata", "state", "expect.yaml")}})
	if err != nil {
		t.Fatal(err)
	}
	identity := []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}
	for _, o := range objects {
		expectation := Expectation{Object: o, Partial: true}
		if got := expectation.Compare(o.Copy()); len(got) > 0 {
			t.Errorf("%s differs from itself at %s", o, paths(got))
		}
		o.Get().Walk(func(f *manifest.Field) {
			changed := o.Copy()
			changed.Get().Lookup(f.Path()).SetString("7")
			if f.IsScalar() && !slices.Contains(identity, f.Path()) && len(expectation.Compare(changed)) == 0 {
				t.Errorf("%s: a change to %s is not seen", o, f.Path())
			}
		})
	}
}

func TestMerge(t *testing.T) {
	base := object("v1 Service", "spec: {type: ClusterIP, clusterIP: None, selector: {a: b}, ports: [{port: 80, name: web}, {port: 81}]}")
	over := object("v1 Service", "spec: {clusterIP: null, selector: {c: d}, ports: [{port: 80, targetPort: 8080}, {port: 82}]}")
	want := object("v1 Service",
		"spec: {type: ClusterIP, selector: {c: d}, ports: [{port: 80, name: web, targetPort: 8080}, {port: 81}, {port: 82}]}")
	if diff := cmp.Diff(want.Get().Value(), Merge(base, over).Get().Value()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
