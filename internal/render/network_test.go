package render_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

const (
	fenced     = "network: {}\n"
	notWitness = "{matchExpressions: [{key: krm-harness.dev/fence, operator: NotIn, values: [witness]}]}"
	theFence   = "NetworkPolicy/qualification-fence-egress "
	// firstOpening follows the rules for the run itself, the witness and DNS.
	firstOpening = theFence + "spec.egress[4]"
	allButDenied = "[{port: 1, endPort: 65534}, {protocol: UDP}, {protocol: SCTP}]"
)

func policy(spec string) string {
	return object(networking, "NetworkPolicy", "shop/p", "spec: {"+spec+"}")
}

func service(name, spec string) string {
	return object("v1", "Service", "shop/"+name, "spec: {selector: {app: "+name+"}, "+spec+"}")
}

func in(key, value string) string {
	return "{matchExpressions: [{key: " + key + ", operator: In, values: [" + value + "]}]}"
}

func TestTheFence(t *testing.T) {
	const restricted = "securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, " +
		"seccompProfile: {type: RuntimeDefault}}"
	account := object("v1", "ServiceAccount", "shop/app", "") + reader +
		binding("RoleBinding", "shop/b", "reader", "{kind: ServiceAccount, name: app}")
	runCases(t, []renderCase{
		{name: "by default a run reaches only itself and DNS, and the witness has room", spec: fenced, base: web, want: map[string]string{
			theFence + "spec.podSelector": "{}", theFence + "spec.policyTypes": "[Egress]",
			"NetworkPolicy/qualification-fence-ingress spec": "{podSelector: {}, policyTypes: [Ingress], ingress: [{from: [{podSelector: {}}]}]}",
			theFence + "spec.egress[0]":                      "{to: [{podSelector: " + notWitness + "}]}", firstOpening: "null",
			"Deployment/web POD.initContainers[0].name": "qualification-gate", hardLimit + "requests.memory": "160Mi",
			"Deployment/qualification-witness POD.priorityClassName": "run",
		}},
		{name: "the gate comes first, with a container's amounts but not its devices", spec: fenced,
			inventory: node("n1", "", "", "cpu: 9, example.com/gpu: 9") + node("n2", "", "", "cpu: 9"),
			base: deployment("web", "", "initContainers: [{name: own, image: app@A, SIZED}]",
				"resources: {limits: {cpu: 1, memory: 1Gi, example.com/gpu: 1}}"),
			want: map[string]string{
				"Deployment/web POD.initContainers[0].resources": "{limits: {cpu: 1, memory: 1Gi}}", "Deployment/web POD.initContainers[1].name": "own",
			}},
		{name: "all of it passes restricted", spec: fenced + "podSecurity: restricted", base: deployment("web", "", "", restricted)},
		{name: "the witness passes a LimitRange", spec: fenced, base: web + object("v1", "LimitRange", "shop/l",
			"spec: {limits: [{type: Container, min: {memory: 64Mi}, max: {cpu: 200m}, maxLimitRequestRatio: {cpu: 1}}]}"),
			want: map[string]string{"Deployment/qualification-witness POD.containers[0].resources.requests": "{cpu: 200m, memory: 64Mi}"}},
		{name: "a base with no pods has no witness", spec: fenced, base: object("v1", "ConfigMap", "shop/c", ""),
			want: map[string]string{"Deployment/qualification-witness kind": "null", theFence + "kind": "NetworkPolicy"}},
		{name: "open has no fence, and one warning", spec: unfenced, base: web, findings: []string{"network-open spec.network.open"},
			want: map[string]string{theFence + "kind": "null", "Deployment/web POD.initContainers": "null"}},
		{name: "a wide block does not open the denied port", spec: "network: {allowTo: [{to: [{ipBlock: {cidr: 10.0.0.0/8}}]}]}", base: web,
			want: map[string]string{firstOpening: "{to: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: " + allButDenied + "}"}},
		{name: "nor do all namespaces", spec: "network: {allowTo: [{to: [{namespaceSelector: {}}]}]}", base: web,
			want: map[string]string{firstOpening: "{to: [{namespaceSelector: {}, podSelector: " + notWitness + "}]}"}},
		{name: "one address stays as written", spec: "network: {allowTo: [{to: [{ipBlock: {cidr: 10.0.0.7/32}}]}]}", base: web,
			want: map[string]string{firstOpening: "{to: [{ipBlock: {cidr: 10.0.0.7/32}}]}"}},
		{name: "mistaken rules", spec: "network: {allowTo: [{}, {to: [{podSelector: {}}, {ipBlock: {cidr: db.example}}]}]}", base: web,
			findings: []string{
				"config-invalid spec.network.allowTo[0]", "config-invalid spec.network.allowTo[1].to[0]",
				"config-invalid spec.network.allowTo[1].to[1].ipBlock.cidr",
			}},
		{name: "an unset selector", spec: "network: {allowTo: [{to: [{namespaceSelector: {matchLabels: null}}]}]}", base: web,
			findings: []string{"config-invalid spec.network.allowTo[0].to[0].namespaceSelector.matchLabels"}},
		{name: "a mistyped namespace", base: web, inventory: threeNodes + object("v1", "Namespace", "data", ""), says: []string{`"data"?`},
			spec:     "network: {allowTo: [{to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: date}}}]}]}",
			findings: []string{"peer-unknown spec.network.allowTo[0].to[0].namespaceSelector.matchLabels.kubernetes.io/metadata.name"}},
		{name: "a bound account may call the API server", spec: "network: {apiServerAddresses: ['10.0.0.1:6443']}", base: web + account,
			want: map[string]string{firstOpening: "{to: [{ipBlock: {cidr: 10.0.0.1/32}}], ports: [{port: 6443}]}"}},
		{name: "unless it is told not to", spec: "network: {apiServer: false, apiServerAddresses: ['10.0.0.1:6443']}", base: web + account,
			want: map[string]string{firstOpening: "null"}},
		{name: "with no address it stays shut", spec: fenced, base: web + account, findings: []string{"api-server-blocked RoleBinding/b"},
			want: map[string]string{firstOpening: "null"}},
		{name: "which is an error if it was asked for", spec: "network: {apiServer: true}", base: web,
			findings: []string{"api-server-unknown spec.network.apiServer"}},
		{name: "Windows cannot be gated", spec: fenced, base: deployment("web", "", "os: {name: windows}", ""),
			findings: []string{"pod-unfenced Deployment/web"}},
		{name: "a kept one has no gate", spec: fenced + "keep: [Deployment/web]",
			base: deployment("web", "", "os: {name: windows}", ""), want: map[string]string{"Deployment/web POD.initContainers": "null"}},
	})
}

func TestTheBasesPolicies(t *testing.T) {
	const mark = "Deployment/web spec.template.metadata.labels.krm-harness.dev/fence"
	open := policy("podSelector: {matchLabels: {app: web}}, policyTypes: [Egress], egress: [{}]")
	runCases(t, []renderCase{
		{name: "an open one is confined, and its pods get nothing from ours", spec: fenced, base: web + deployment("api", "", "", "") + open,
			withNotes: true, findings: []string{"policy-confined NetworkPolicy/p"}, says: []string{"calls to any address"},
			want: map[string]string{
				"NetworkPolicy/p spec.egress": "[{to: [{podSelector: " + notWitness + "}]}]", mark: "own-egress",
				strings.Replace(mark, "web", "api", 1): "gated", theFence + "spec.egress[0].ports": "[{port: 65534}]",
				"NetworkPolicy/qualification-fence-egress-within spec.podSelector.matchExpressions[0].values": "[own-egress, own-both]",
			}},
		{name: "only peers within the run stay", spec: fenced, base: web + policy(`podSelector: {}, ingress: [
			 {from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: api}}}, {ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 80}]},
			 {from: [{namespaceSelector: {matchLabels: {team: ops}}}]}]`),
			want: map[string]string{"NetworkPolicy/p spec.ingress": "[{from: [{podSelector: {matchLabels: {app: api}}}], ports: [{port: 80}]}]"}},
		{name: "one that loses its last rule still restricts", spec: fenced,
			base: web + policy("podSelector: {}, egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24}}]}]"),
			want: map[string]string{"NetworkPolicy/p spec": "{podSelector: {}, policyTypes: [Ingress, Egress]}", mark: "own-both"}},
		{name: "one that forgets DNS", spec: fenced, base: web + policy("podSelector: {}, egress: [{ports: [{port: 5432}]}]"),
			findings: []string{"policy-blocks-dns NetworkPolicy/p"}, says: []string{"lets Deployment/web call DNS"}},
		{name: "or allows only pods of its own", spec: fenced, base: web + policy("podSelector: {}, egress: [{to: [{podSelector: {}}]}]"),
			findings: []string{"policy-blocks-dns NetworkPolicy/p"}},
		{name: "unless another has it", spec: fenced, base: web + policy("podSelector: {}, egress: [{ports: [{port: 5432}]}]") +
			object(networking, "NetworkPolicy", "shop/dns", "spec: {podSelector: {}, egress: [{ports: [{port: 53, protocol: UDP}]}]}")},
		{name: "a kept one stays, but for the denied port", spec: fenced + "keep: [NetworkPolicy/p]", base: web + open,
			want: map[string]string{"NetworkPolicy/p spec.egress": "[{ports: " + allButDenied + "}]"}},
		{name: "so does one that egress names", spec: fenced + "egress: [{networkPolicy: p, replacePort: 443, ports: [8443]}]",
			base: web + policy("podSelector: {}, egress: [{ports: [{port: 443}]}]"), findings: []string{"policy-blocks-dns NetworkPolicy/p"},
			want: map[string]string{"NetworkPolicy/p spec.egress": "[{ports: [{port: 8443}]}]"}},
	})
}

func TestWhatMayCallTheRun(t *testing.T) {
	const exposed = "NetworkPolicy/qualification-fence-ingress-service-web "
	ports := "ports: [{name: http, port: 80, targetPort: 8080}, {name: admin, port: 81}]"
	runCases(t, []renderCase{
		{name: "a renamed route reaches the port that it names", spec: fenced + "hosts: [{from: shop.example.com, to: try.example.com}]",
			base: web + service("web", ports) + service("db", ports) + object(networking, "Ingress", "shop/i", `spec: {tls: [{secretName: db}],
			 rules: [{host: shop.example.com, http: {paths: [{backend: {service: {name: web, port: {name: http}}}}]}}]}`),
			want: map[string]string{
				exposed + "spec.podSelector": in("app", "web"), exposed + "spec.ingress": "[{ports: [{port: 8080}]}]",
				"NetworkPolicy/qualification-fence-ingress-service-db kind": "null",
			}},
		{name: "a kept load balancer reaches all of its own", spec: fenced + "keep: [Service/web]",
			base: web + service("web", "type: LoadBalancer, "+ports),
			want: map[string]string{exposed + "spec.ingress": "[{ports: [{port: 8080}, {port: 81}]}]"}},
		{name: "one that was made internal reaches none", spec: fenced, base: web + service("web", "type: LoadBalancer, "+ports),
			findings: []string{"service-made-internal Service/web"}, want: map[string]string{exposed + "kind": "null"}},
	})
}

func TestBorrow(t *testing.T) {
	cart := deployment("cart", "", "", "") + service("cart", "ports: [{port: 80, targetPort: http}]") +
		object("autoscaling/v2", "HorizontalPodAutoscaler", "shop/cart", "spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: cart}}")
	nowhere := strings.NewReplacer(", namespace: shop", "").Replace
	runCases(t, []renderCase{
		{name: "the base's Service is replaced, and what served it is left out",
			spec: fenced + "borrow: [cart]\nreplicas: [{workload: cart, count: 1}]",
			base: web + cart,
			want: map[string]string{
				"Service/cart spec":    "{type: ExternalName, externalName: cart.shop.svc.cluster.local}",
				"Deployment/cart kind": "null", "HorizontalPodAutoscaler/cart kind": "null",
				firstOpening: "{ports: [{port: http}], to: [{namespaceSelector: " + in("kubernetes.io/metadata.name", "shop") +
					", podSelector: " + in("app", "cart") + "}]}",
			}},
		{name: "a workload that another Service selects stays", spec: fenced + "borrow: [cart]",
			base:     web + cart + object("v1", "Service", "shop/metrics", "spec: {selector: {app: cart}, ports: [{port: 9}]}"),
			findings: []string{"borrow-partial Deployment/cart"}, want: map[string]string{"Deployment/cart kind": "Deployment"}},
		{name: "a copy in the base serves for another namespace, and its links are supplied", spec: fenced + "borrow: [billing/ledger]",
			base: web + strings.Replace(service("ledger", "ports: [{port: 80}]"), "shop", "billing", 1), want: map[string]string{
				"Service/ledger spec.externalName":     "ledger.billing.svc.cluster.local",
				"Deployment/web POD.containers[0].env": `[{name: LEDGER_SERVICE_HOST, value: ledger}, {name: LEDGER_SERVICE_PORT, value: "80"}]`,
			}},
		{name: "a test with the Service's labels stays", spec: fenced + "borrow: [cart]\nacceptance: [smoke]", withNotes: true,
			base: web + service("cart", "ports: [{port: 80}]") + object("batch/v1", "Job", "shop/smoke", `spec: {template: {
			 metadata: {labels: {app: cart}}, spec: {restartPolicy: Never, containers: [{name: app, image: app@A, SIZED}]}}}`),
			findings: []string{"acceptance-withheld Job/smoke"}},
		{name: "the name of another Service is not taken over", spec: fenced + "borrow: [billing/cart]", base: web + cart,
			findings: []string{"borrow-unresolved spec.borrow[0]"}, says: []string{"another Service named cart"}},
		{name: "nor that of one with no namespace", spec: fenced + "borrow: [billing/cart]", base: web + nowhere(cart),
			findings: []string{"borrow-unresolved spec.borrow[0]"}, says: []string{"another Service named cart"}},
		{name: "a base with no namespace is in one only", spec: fenced + "borrow: [shop/cart, billing/db]",
			base:     nowhere(web + cart + service("db", "ports: [{port: 80}]")),
			findings: []string{"borrow-unresolved spec.borrow[1]"}, says: []string{"another Service named db"}},
		{name: "any other needs the cluster", spec: fenced + "borrow: [billing/ledger]", base: web,
			findings: []string{"borrow-unresolved spec.borrow[0]"}, says: []string{"add a copy of the Service billing/ledger"}},
	})
}

func TestTheClusterIsAskedOnlyForWhatTheRunMayReach(t *testing.T) {
	settings := config("run", "qual", "borrow: [billing/ledger]\nnetwork: {apiServer: true, internet: true}")
	options := func(settings string) fn.RenderOptions {
		return fn.RenderOptions{
			Config: source("config", settings), Base: []fn.Source{source("base", web)}, Inventory: []fn.Source{source("nodes", threeNodes)},
			APIServer: func(context.Context) ([]string, error) { return []string{"10.0.0.1:6443", "10.96.0.1:443"}, nil },
			Service: func(_ context.Context, namespace, name string) (*corev1.Service, error) {
				if namespace+"/"+name != "billing/ledger" {
					return nil, errors.New("forbidden")
				}
				return &corev1.Service{Spec: corev1.ServiceSpec{
					Selector: map[string]string{"app": name}, Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(8080)}},
				}}, nil
			},
		}
	}
	result, err := fn.Render(t.Context(), options(settings))
	if err != nil || !result.Report.OK {
		t.Fatalf("got %+v, %v", result, err)
	}
	const want = "fenced; the run may reach itself; DNS; the internet; the Service billing/ledger on 8080; the API server on 6443, 443"
	if got := result.Report.Network.String(); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	mustLast(t, settings, result.Manifests, threeNodes)
	if result, err = fn.Render(t.Context(), options(config("run", "qual", "borrow: [cart]"))); err != nil || result.Report.OK {
		t.Errorf("a Service that cannot be read gave %+v, %v", result, err)
	}
}

func TestVerifyHoldsTheFence(t *testing.T) {
	settings := config("run", "qual", fenced+"env: [{name: DB, value: test}]")
	base := deployment("web", "", "", "env: [{name: DB, value: production}]")
	manifests := string(render(t, settings, base, threeNodes).Manifests)
	if strings.Contains(manifests, "production") {
		t.Errorf("the old value is in the output:\n%s", manifests)
	}
	for name, edited := range map[string]string{
		"a gate that ends at once": strings.Replace(manifests, "ask() {", "exit; ask() {", 1),
		"a wider policy":           strings.Replace(manifests, "port: 53\n", "port: 5432\n", 1),
		"a skipped policy":         strings.Replace(manifests, "role: fence\n", "role: fence\n    argocd.argoproj.io/hook: Skip\n", 1),
		"late objects":             strings.ReplaceAll(manifests, `sync-wave: "-1"`, `sync-wave: "9"`),
		"another witness":          strings.Replace(manifests, "exec httpd -f -p 65535", "exec sleep 99", 1),
		"the old variable":         strings.Replace(manifests, "value: test", "value: production", 1),
		"one more policy":          manifests + strings.Replace(policy("podSelector: {}, egress: [{}]"), "shop", "qual", 1),
		"no fence":                 string(render(t, config("run", "qual", "env: [{name: DB, value: test}]"), base, threeNodes).Manifests),
	} {
		report, err := fn.Verify(t.Context(), fn.VerifyOptions{Config: source("config", settings), Manifests: []fn.Source{source("run", edited)}})
		if err != nil || report.OK {
			t.Errorf("%s: got %+v, %v", name, report, err)
		}
	}
}

func TestEnv(t *testing.T) {
	own := deployment("web", "", "", "env: [{name: DB, valueFrom: {secretKeyRef: {name: s, key: k}}}]")
	taken := deployment("api", "", "", "envFrom: [{configMapRef: {name: c}}], env: [{name: URL, value: $(DB)}]") +
		object("v1", "ConfigMap", "shop/c", "data: {DB: x}")
	runCases(t, []renderCase{
		{name: "each container that has it, and the narrower entry wins", base: own + taken + deployment("other", "", "", ""),
			spec: "env: [{name: DB, value: b, workload: api}, {name: DB, value: 5432}]", want: map[string]string{
				"Deployment/web POD.containers[0].env": `[{name: DB, value: "5432"}]`, "Deployment/other POD.containers[0].env": "null",
				"Deployment/api POD.containers[0].env": "[{name: DB, value: b}, {name: URL, value: $(DB)}]",
			}},
		{name: "its value may refer to the container's own", spec: "env: [{name: DB, value: $(PW)}]",
			base: strings.Replace(taken, "{name: URL, value: $(DB)}", "{name: PW, value: p}", 1),
			want: map[string]string{"Deployment/api POD.containers[0].env": "[{name: PW, value: p}, {name: DB, value: $(PW)}]"}},
		{name: "a typo", base: own + taken, spec: "env: [{name: DBS, value: a}, {name: DB, value: a, container: ap}]",
			findings: []string{"entry-unmatched spec.env[0].name", "entry-unmatched spec.env[1].container"}},
	})
}

func TestNeedsAreWhatNothingInTheBaseSupplies(t *testing.T) {
	from := func(name, key, more string) string {
		return "{name: V" + name + ", valueFrom: {secretKeyRef: {name: " + name + ", key: " + key + more + "}}}, "
	}
	base := deployment("web", "", "imagePullSecrets: [{name: login}]", "env: ["+from("absent", "a", "")+from("held", "b", "")+
		from("whole", "k", "")+from("issued", "c", "")+from("copied", "k", "")+from("maybe", "d", ", optional: true")+"]") +
		object("cert-manager.io/v1", "Certificate", "shop/tls", "spec: {secretName: issued, issuerRef: {name: own}}")
	for _, name := range []string{"held", "whole", "copied"} {
		base += object("v1", "Secret", "shop/"+name, "stringData: {k: v}")
	}
	result := render(t, config("run", "qual", "secrets: [{name: copied}]\nrules: {does-not-fit: ignore}"), base, threeNodes)
	user := v1alpha1.ResourceRef{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "qual", Name: "web"}
	maker := &v1alpha1.ResourceRef{APIVersion: "cert-manager.io/v1", Kind: "Certificate", Namespace: "qual", Name: "tls"}
	want := []v1alpha1.Need{
		{Kind: "Secret", Name: "absent", Keys: []string{"a"}, UsedBy: user},
		{Kind: "Secret", Name: "copied", Keys: []string{"k"}, UsedBy: user},
		{Kind: "Secret", Name: "held", Keys: []string{"b"}, Held: true, UsedBy: user},
		{Kind: "Secret", Name: "issued", Keys: []string{"c"}, UsedBy: user, MadeBy: maker},
		{Kind: "Secret", Name: "login", Pull: true, UsedBy: user},
	}
	if diff := cmp.Diff(want, result.Needs); diff != "" {
		t.Errorf("%+v\nneeds (-want +got):\n%s", result.Report.Findings, diff)
	}
	if diff := cmp.Diff([]v1alpha1.SecretEntry{{Name: "copied", Namespace: "shop"}}, result.Secrets); diff != "" {
		t.Errorf("Secrets (-want +got):\n%s", diff)
	}
}

func TestAKeptPolicyOfAnotherKindIsReported(t *testing.T) {
	cilium := object("cilium.io/v2", "CiliumNetworkPolicy", "shop/all", "spec: {endpointSelector: {}, egress: [{toEntities: [all]}]}")
	report := render(t, config("run", "qual", fenced+"keep: [CiliumNetworkPolicy]"), web+cilium, threeNodes).Report
	if !report.OK || !strings.Contains(report.Network.String(), "DNS; whatever CiliumNetworkPolicy/all allows") {
		t.Errorf("got %+v", report)
	}
}

func TestAVariableOfACopiedSecretMustExist(t *testing.T) {
	for name, ok := range map[string]bool{"DB_HOST": true, "DB_HSOT": false} {
		result, err := fn.Render(t.Context(), fn.RenderOptions{
			Config:     source("config", config("run", "qual", "secrets: [{name: db}]\nenv: [{name: "+name+", value: x}]")),
			Base:       []fn.Source{source("base", deployment("web", "", "", "envFrom: [{secretRef: {name: db}}]"))},
			Inventory:  []fn.Source{source("nodes", threeNodes)},
			SecretKeys: func(context.Context, string, string) ([]string, error) { return []string{"DB_HOST"}, nil },
		})
		if err != nil || result.Report.OK != ok {
			t.Errorf("%s: got %+v, %v", name, result, err)
		}
	}
}

func TestWhatMayMakeASecretIsNamed(t *testing.T) {
	reading := deployment("web", "", "", "env: [{name: A, valueFrom: {secretKeyRef: {name: db-app, key: k}}}]")
	writer := object(rbac, "Role", "shop/w", "rules: [{apiGroups: [''], resources: [secrets], verbs: [create]}]") +
		object(rbac, "RoleBinding", "shop/b", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: w}")
	for base, want := range map[string]string{
		webService: "",
		writer:     "RoleBinding",
		strings.Replace(writer, "secrets", "configmaps", 1):                                                     "",
		annotated(webService, "service.beta.openshift.io/serving-cert-secret-name: db-app"):                     "Service",
		object("postgresql.cnpg.io/v1", "Cluster", "shop/db", "spec: {instances: 1}"):                           "Cluster",
		object("example.com/v1", "Vault", "shop/db", ""):                                                        "Vault",
		object("example.com/v1", "Vault", "shop/app", ""):                                                       "",
		annotated(object("v1", "Secret", "shop/db-app", ""), "secret-generator.v1.mittwald.de/autogenerate: k"): "Secret",
	} {
		spec, got := "", ""
		for _, kind := range []string{"Cluster", "Vault"} {
			if strings.Contains(base, "kind: "+kind+",") {
				spec = "keep: [" + kind + "]"
			}
		}
		result := render(t, config("run", "qual", spec), reading+base, threeNodes)
		if len(result.Needs) != 1 {
			t.Fatalf("got %+v, with %+v, for %s", result.Needs, result.Report.Findings, base)
		} else if maker := result.Needs[0].MadeBy; maker != nil {
			got = maker.Kind
		}
		if got != want {
			t.Errorf("got %q, want %q, for %s", got, want, base)
		}
	}
}
