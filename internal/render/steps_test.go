package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	configs "github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// stepCase runs one step on a classified base, and looks at one thing before and after it.
type stepCase struct {
	name, spec, base, cluster string
	// after are the earlier steps whose results it takes.
	after []string
	look  func(*State) any
	want  string
}

// field looks at a field of an item or of a generated object, as "Kind/name path".
func field(at string) func(*State) any {
	key, path, _ := strings.Cut(at, " ")
	return func(s *State) any {
		for _, o := range slices.Concat(s.in.Items, s.b.fresh, s.generated) {
			if o.Kind()+"/"+o.Name() == key {
				return o.Get().Lookup(path).Compact()
			}
		}
		return "no " + key
	}
}

func rules(s *State) any {
	var ids []string
	for _, f := range s.Findings() {
		ids = append(ids, f.Rule)
	}
	return strings.Join(ids, " ")
}

func doc(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, rest)
}

func deploy(namespace, name, container string) string {
	return doc("apps/v1", "Deployment", "name: "+name+", namespace: "+namespace, "spec: {replicas: 2, selector: {matchLabels: {app: web}}, "+
		"template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'r.example/app:1', "+container+"}]}}}")
}

func withVariable(value string) string {
	return deploy("shop", "web", "env: [{name: URL, value: '"+value+"'}]")
}

const (
	inWeb   = "Deployment/web spec.template."
	pinned  = "nodes: {names: [n1, n2]}"
	rbacV1  = "rbac.authorization.k8s.io/v1"
	theRun  = "krm-harness.dev/qualification-run"
	oneHash = "r.example/app@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
)

var (
	shop    = deploy("shop", "web", "")
	db      = doc("v1", "Service", "name: db, namespace: shop", "spec: {type: NodePort, selector: {app: db}, ports: [{port: 80}]}")
	job     = doc("batch/v1", "Job", "name: smoke, namespace: shop", "spec: {template: {spec: {containers: [{name: a, image: a}]}}}")
	ingress = doc("networking.k8s.io/v1", "Ingress", "name: web, namespace: shop", "spec: {rules: [{host: shop.example.com}]}")
	values  = doc("v1", "ConfigMap", "name: values, namespace: shop", "data: {url: 'http://db.data.svc:80'}")
	reader  = deploy("shop", "web", "envFrom: [{configMapRef: {name: values}}]")
	renames = "hosts: [{from: shop.example.com, to: trial.example.com}]"
)

var stepCases = map[string]stepCase{
	"classify": {
		name: "finds the namespaces of the workloads", base: shop, look: func(s *State) any { return s.b.memory.Sources }, want: "[shop]",
	},
	"inherit": {
		name: "takes over the restricted level", look: func(s *State) any { return namespaceLabels(s.cfg)[enforceLabel] }, want: "restricted",
		base: shop + doc("v1", "Namespace", "name: shop, labels: {"+enforceLabel+": restricted}", ""),
	},
	"borrow": {
		name: "leaves out what only served the Service", spec: "borrow: [web]", look: func(s *State) any { return len(s.b.workloads) }, want: "0",
		base: shop + doc("v1", "Service", "name: web, namespace: shop", "spec: {selector: {app: web}}"),
	},
	"secrets": {
		name: "gives an entry its namespace", spec: "secrets: [{name: token}]", base: shop,
		look: func(s *State) any { return s.secrets }, want: fmt.Sprint([]v1alpha1.SecretEntry{{Name: "token", Namespace: "shop"}}),
	},
	"acceptance": {name: "withholds a named Job", spec: "acceptance: [smoke]", base: job, look: rules, want: "acceptance-withheld"},
	"hosts": {
		name: "renames a route's host", spec: renames, base: ingress, look: field("Ingress/web spec.rules[0].host"), want: "trial.example.com",
	},
	"guard": {name: "refuses a route", base: ingress, look: rules, want: "route-exposed"},
	"source namespace": {
		name: "refuses a base in the run's namespace", base: deploy("qual", "web", ""), look: rules, want: "namespace-unmoved",
	},
	"volumes": {
		name: "refuses a claim of a named volume", look: rules, want: "volume-named",
		base: doc("v1", "PersistentVolumeClaim", "name: data", "spec: {volumeName: production}"),
	},
	"selectors": {
		name: "warns of one that gains another namespace's pods", look: rules, want: "selector-widened",
		base: shop + deploy("blog", "blog", "") + doc("v1", "Service", "name: web, namespace: shop", "spec: {selector: {app: web}}"),
	},
	"references": {
		name: "warns of one that only another namespace meets", look: rules, want: "reference-widened",
		base: deploy("shop", "web", "envFrom: [{secretRef: {name: a}}]") + deploy("blog", "blog", "envFrom: [{secretRef: {name: a}}]") +
			doc("v1", "Secret", "name: a, namespace: blog", ""),
	},
	"server fields": {name: "drops a uid", base: doc("v1", "Secret", "name: a, uid: u", ""), look: field("Secret/a metadata.uid")},
	"owners": {
		name: "drops Helm's release", look: field("Secret/a metadata.annotations"),
		base: doc("v1", "Secret", "name: a, annotations: {meta.helm.sh/release-name: shop}", ""),
	},
	"host names": {
		name: "follows a moved Service", base: db + withVariable("http://db.shop.svc"),
		look: field(inWeb + "spec.containers[0].env[0].value"), want: "http://db.qual.svc",
	},
	"move": {name: "sets the namespace", base: shop, look: field("Deployment/web metadata.namespace"), want: "qual"},
	"dependencies": {
		name: "follows the move", look: field("Secret/a metadata.annotations." + dependsOn), want: "/namespaces/qual/Service/db",
		base: db + doc("v1", "Secret", "name: a, namespace: shop, annotations: {"+dependsOn+": /namespaces/shop/Service/db}", ""),
	},
	"settings": {
		name: "sets a key", spec: "settings: [{configMap: values, key: url, value: x}]", base: values,
		look: field("ConfigMap/values data.url"), want: "x",
	},
	"env": {
		name: "overrides a variable from envFrom", spec: "env: [{name: url, value: x}]", base: values + reader,
		look: field(inWeb + "spec.containers[0].env"), want: `[{"name":"url","value":"x"}]`,
	},
	"rehash": {
		name: "renames a generated ConfigMap that a setting changed", after: []string{"host names", "settings"},
		spec: "settings: [{configMap: values, key: one, value: x}]", base: doc("v1", "ConfigMap", "name: values-9g67k2htb6", "data: {one: ''}"),
		look: func(s *State) any { return s.b.items[0].Name() == generatedName(s.b.items[0]) }, want: "true",
	},
	"contain": {
		name: "removes an annotation that would copy the object", look: field("Secret/a metadata.annotations.synator/sync"),
		base: doc("v1", "Secret", "name: a, annotations: {synator/sync: 'yes'}", ""),
	},
	"addresses": {name: "lists one that the fence blocks", base: values, look: rules, want: "address-outside"},
	"leftovers": {name: "warns of the source namespace", base: withVariable("--namespace=shop"), look: rules, want: "leftover-reference"},
	"old hosts": {
		name: "warns of a renamed one", spec: renames, base: withVariable("https://shop.example.com"), look: rules, want: "touches-outside",
	},
	"labels": {name: "marks the pods", base: shop, look: field(inWeb + "metadata.labels." + theRun), want: "run"},
	"cluster roles": {
		name: "adds the run id", base: doc(rbacV1, "ClusterRole", "name: view", ""), look: field("ClusterRole/view-run kind"),
		want: "ClusterRole",
	},
	"collisions": {
		name: "refuses two objects that become one", base: shop + deploy("blog", "web", ""), after: []string{"move"}, look: rules,
		want: "collision",
	},
	"borrowed services": {
		name: "leads to production", spec: "borrow: [db]", base: shop + db, after: []string{"borrow"},
		look: field("Service/db spec.externalName"), want: "db.shop.svc.cluster.local",
	},
	"services": {name: "takes a node port away", base: db, look: field("Service/db spec.type"), want: "ClusterIP"},
	"clients": {
		name: "binds the client's account", spec: "clients: [{namespace: ci, serviceAccount: bot, roleBinding: use}]",
		base: doc(rbacV1, "RoleBinding", "name: use", ""), look: field("RoleBinding/use subjects[0].namespace"), want: "ci",
	},
	"egress": {
		name: "swaps a port", spec: "egress: [{networkPolicy: out, replacePort: 443, ports: [8443]}]",
		base: doc("networking.k8s.io/v1", "NetworkPolicy", "name: out", "spec: {egress: [{ports: [{port: 443}]}]}"),
		look: field("NetworkPolicy/out spec.egress[0].ports"), want: `[{"port":8443}]`,
	},
	"images": {
		name: "pins a repository", spec: "images: [{name: r.example/app, image: '" + oneHash + "'}]", base: shop,
		look: field(inWeb + "spec.containers[0].image"), want: oneHash,
	},
	"tags": {
		name: "warns of a variable that names a pinned repository", spec: "images: [{name: r.example/app, image: '" + oneHash + "'}]",
		base: withVariable("r.example/app:2"), after: []string{"images"}, look: rules, want: "image-by-tag",
	},
	"resources": {
		name: "fills what is unset", spec: "resources: [{cpu: 2}]", base: shop,
		look: field(inWeb + "spec.containers[0].resources.limits.cpu"), want: "2",
	},
	"replicas": {
		name: "sets a count", spec: "replicas: [{workload: web, count: 5}]", base: shop, look: field("Deployment/web spec.replicas"), want: "5",
	},
	"priority": {name: "sets the run's class", base: shop, look: field(inWeb + "spec.priorityClassName"), want: "run"},
	"operators": {
		name: "lowers their pods' priority", look: field("Cluster/db spec.priorityClassName"), want: "run",
		base: doc("postgresql.cnpg.io/v1", "Cluster", "name: db, namespace: shop", "spec: {instances: 1}"),
	},
	"jobs": {
		name: "lets Flux replace one", base: job, look: field("Job/smoke metadata.annotations.kustomize.toolkit.fluxcd.io/force"),
		want: "enabled",
	},
	"checksums": {
		name: "marks a reader of a ConfigMap", base: values + reader,
		look: func(s *State) any { return s.b.workloads[0].Template().Get("metadata", "annotations").Keys() },
		want: "[krm-harness.dev/settings-checksum]",
	},
	"rules": {
		name: "refuses an empty list", spec: "network: {allowTo: [{to: [], ports: [{port: 80}]}]}", base: shop, look: rules,
		want: "config-invalid",
	},
	"fence": {name: "gates the pods", base: shop, look: field(inWeb + "spec.initContainers[0].name"), want: v1alpha1.GateName},
	"keep nodes": {
		name: "holds a pinned run's", spec: pinned, base: shop, look: field(inWeb + "metadata.annotations.karpenter.sh/do-not-disrupt"),
		want: "true",
	},
	"pods": {
		name: "refuses a privileged one", base: deploy("shop", "web", "securityContext: {privileged: true}"), look: rules,
		want: "pod-security",
	},
	"nodes": {
		name: "picks as many as are counted", spec: "nodes: {count: 1}", base: shop,
		look: func(s *State) any { return nodeNames(s.nodes) }, want: "[n1]",
	},
	"pins": {
		name: "holds the pods to the nodes", spec: pinned, base: shop, after: []string{"pods", "nodes"}, want: `["n2"]`,
		look: field(inWeb + "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution." +
			"nodeSelectorTerms[1].matchFields[0].values"),
	},
	"spread": {
		name: "keeps replicas apart", spec: pinned, base: shop, after: []string{"pods", "nodes", "pins"},
		look: field(inWeb + "spec.topologySpreadConstraints[0].minDomains"), want: "2",
	},
	"budgets": {
		name: "leaves out one that would block a drain", after: []string{"pods"}, look: rules, want: "budget-blocks-drain",
		base: shop + doc("policy/v1", "PodDisruptionBudget", "name: web, namespace: shop", "spec: {minAvailable: 2, selector: {}}"),
	},
	"names": {
		name: "refuses another's namespace", base: shop, cluster: doc("v1", "Namespace", "name: qual", ""), look: rules, want: "namespace-taken",
	},
	"admission": {
		name: "goes on with the server's answers", base: shop, after: []string{"pods"},
		look: func(s *State) any { return len(s.inv.DryRuns) }, want: "3",
	},
	"merged quotas": {
		name: "are left out", look: rules, want: "object-replaced",
		base: shop + deploy("blog", "blog", "") + doc("v1", "ResourceQuota", "name: q, namespace: blog", "spec: {hard: {pods: 2}}"),
	},
	"own quotas": {
		name: "get room for the witness", after: []string{"fence", "pods"}, look: field("ResourceQuota/q spec.hard"),
		base: shop + doc("v1", "ResourceQuota", "name: q", "spec: {hard: {pods: 2, cpu: 1, secrets: 0}}"),
		want: `{"cpu":"1010m","pods":"3","secrets":0}`,
	},
	"quota": {
		name: "has room for the surge and for terminating pods", base: shop, after: []string{"pods"},
		look: func(s *State) any { return s.hard["pods"] }, want: "4",
	},
	"generate": {name: "makes the run's class", base: shop, look: field("PriorityClass/run preemptionPolicy"), want: "Never"},
	"records": {
		name: "notes what an edit replaced", base: db, after: []string{"services"}, want: "true",
		look: func(s *State) any {
			return strings.Contains(s.b.items[0].Annotation("krm-harness.dev/undo"), `"was":"NodePort"`)
		},
	},
}

func (c stepCase) begin(t *testing.T) *State {
	t.Helper()
	read := func(text string) []*manifest.Object {
		objects, _, err := load.Manifests(t.Context(), []load.Source{{Path: "case.yaml", Reader: strings.NewReader(text)}})
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	spec := "spec: {namespace: qual, sourceSha: " + strings.Repeat("c", 40) + ", " + c.spec + "}"
	in := Input{Config: &v1alpha1.Qualification{}, Items: read(c.base)}
	in.ConfigObject = read(doc(v1alpha1.APIVersion, "Qualification", "name: run", spec))[0]
	if problems := configs.Decode(in.ConfigObject, v1alpha1.KindQualification, in.Config); len(problems) > 0 {
		t.Fatal(problems)
	}
	in.Config.Default()
	for _, name := range []string{"n1", "n2"} {
		c.cluster += doc("v1", "Node", "name: "+name+", labels: {kubernetes.io/hostname: "+name+"}",
			"status: {allocatable: {cpu: 4, memory: 8Gi, pods: 99}, conditions: [{type: Ready, status: 'True'}]}")
	}
	inv, _, err := snapshot.Inventory(t.Context(), []load.Source{{Path: "cluster", Reader: strings.NewReader(c.cluster)}}, nil)
	if in.Inventory = inv; err != nil {
		t.Fatal(err)
	}
	in.Admit = func(objects []*manifest.Object) *inventory.Inventory {
		return &inventory.Inventory{DryRuns: make([]v1alpha1.DryRun, len(objects))}
	}
	s := Begin(in)
	s.hard = map[string]string{}
	return s
}

func TestEachStepAlone(t *testing.T) {
	if len(stepCases) != len(Steps) {
		t.Errorf("there are %d cases for %d steps", len(stepCases), len(Steps))
	}
	for i, step := range Steps {
		c, has := stepCases[step.Name]
		t.Run(step.Name+" "+c.name, func(t *testing.T) {
			if !has {
				t.Fatal("the step has no case")
			}
			s := c.begin(t)
			for _, earlier := range Steps[:i] {
				if earlier.Name == "classify" || slices.Contains(c.after, earlier.Name) {
					earlier.Apply(s)
				}
			}
			if fmt.Sprint(c.look(s)) == c.want {
				t.Fatalf("got %q before the step, so the case shows nothing", c.want)
			}
			step.Apply(s)
			if got := fmt.Sprint(c.look(s)); got != c.want {
				t.Errorf("got %q, want %q, with %+v", got, c.want, s.Findings())
			}
		})
	}
}
