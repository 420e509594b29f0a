package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

const (
	hardLimit = "ResourceQuota/qualification-ceiling spec.hard."
	bothPins  = "[{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}, " +
		"{matchFields: [{key: metadata.name, operator: In, values: [n2]}]}]"
)

func TestOperators(t *testing.T) {
	cluster := func(namespace string) string {
		return object("postgresql.cnpg.io/v1", "Cluster", namespace+"/db",
			"spec: {instances: 3, imageName: 'pg:16', storage: {size: 1Gi}, SIZED}")
	}
	rollout := strings.Replace(deployment("web", "replicas: 4, strategy: {blueGreen: {activeService: web}}", "", ""),
		"apps/v1, kind: Deployment", "argoproj.io/v1alpha1, kind: Rollout", 1)
	runCases(t, []renderCase{
		{
			name: "a base of one database moves, is pinned, and has room", spec: "keep: [Cluster]\nimages: [{name: pg, image: 'pg:16@A'}]",
			base: cluster("shop"), findings: []string{"quota-unbounded Cluster/db"},
			want: map[string]string{
				"Cluster/db metadata.namespace": "qual", "Cluster/db spec.TERMS": bothPins,
				"Cluster/db spec.priorityClassName": "run", "Cluster/db spec.imageName": "pg:16@A",
				hardLimit + "pods": `"7"`, hardLimit + "persistentvolumeclaims": "null", hardLimit + "requests.cpu": "null",
			},
		},
		{
			name: "so does one in a namespace of its own", spec: "keep: [Cluster]", base: web + cluster("data"),
			findings: []string{"quota-unbounded Cluster/db", "image-by-tag Cluster/db"},
			want:     map[string]string{"Cluster/db metadata.namespace": "qual"},
		},
		{name: "and a base that makes no pods", base: object("security.istio.io/v1", "PeerAuthentication", "shop/p", ""),
			want: map[string]string{"PeerAuthentication/p metadata.namespace": "qual"}},
		{
			name: "a Rollout is rendered as a Deployment", spec: "replicas: [{workload: web, count: 3}]", base: rollout,
			want: map[string]string{
				"Rollout/web POD.TERMS": bothPins, "Rollout/web POD.priorityClassName": "run", hardLimit + "pods": `"6"`,
				"Rollout/web POD.topologySpreadConstraints[0].matchLabelKeys": "[rollouts-pod-template-hash]",
			},
		},
		{
			name: "also one that borrows its template", want: map[string]string{hardLimit + "pods": `"4"`},
			base: deployment("web", "replicas: 0", "", "") + object("argoproj.io/v1alpha1", "Rollout", "shop/r",
				"spec: {replicas: 2, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}, strategy: {blueGreen: {activeService: web}}}"),
		},
		{
			name: "KEDA's maximum is budgeted", want: map[string]string{hardLimit + "pods": `"16"`},
			base: web + object("keda.sh/v1alpha1", "ScaledObject", "shop/s", "spec: {scaleTargetRef: {name: web}, maxReplicaCount: 8}"),
		},
		{
			name: "a catalog among the base is remembered", want: map[string]string{"App/web POD.priorityClassName": "run"},
			base: strings.Replace(web, "apps/v1, kind: Deployment", "example.dev/v1, kind: App", 1) +
				object(v1alpha1.APIVersion, "KindCatalog", "own",
					"spec: {kinds: [{group: example.dev, kind: App, scope: namespaced, complete: true, pods: {template: spec.template}}]}"),
		},
	})
}

func TestSharedClaims(t *testing.T) {
	base := func(mode string) string {
		return deployment("web", "replicas: 2", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", "") +
			object("v1", "PersistentVolumeClaim", "shop/data", "spec: {accessModes: ["+mode+"], resources: {requests: {storage: 2Gi}}}")
	}
	const skew = "Deployment/web POD.topologySpreadConstraints[0].maxSkew"
	runCases(t, []renderCase{
		{name: "on one node get no spread", base: base("ReadWriteOnce"), withNotes: true, findings: []string{"spread-skipped Deployment/web"},
			says: []string{"ReadWriteOnce claim data"}, want: map[string]string{skew: "null", hardLimit + "requests.storage": "2Gi"}},
		{name: "on many do", base: base("ReadWriteMany"), want: map[string]string{skew: "1"}},
	})
}

func TestBudgetsThatWouldBlockADrain(t *testing.T) {
	budget := func(name, limit string) string {
		return object("policy/v1", "PodDisruptionBudget", "shop/"+name, "spec: {"+limit+", selector: {matchLabels: {app: web}}}")
	}
	two, blocks := deployment("web", "replicas: 2", "", ""), []string{"budget-blocks-drain PodDisruptionBudget/b"}
	runCases(t, []renderCase{
		{name: "one replica on each node may go", base: two + budget("b", "maxUnavailable: 1")},
		{name: "a percentage rounds up", base: two + budget("b", "minAvailable: 51%"), withNotes: true, findings: blocks},
		{name: "no eviction at all", base: web + budget("b", "minAvailable: 1"), withNotes: true, findings: blocks},
		{name: "no other node", spec: "nodes: {names: [n1]}", base: two + budget("b", "maxUnavailable: 1"), withNotes: true, findings: blocks,
			says: []string{"on n1"}},
		{name: "a spread leaves none", base: deployment("web", "replicas: 4", "", "") + budget("b", "maxUnavailable: 1"), withNotes: true,
			findings: blocks},
		{name: "without it there is one", spec: "nodes: {names: [n1, n2], spread: none}",
			base: deployment("web", "replicas: 4", "", "") + budget("b", "maxUnavailable: 1")},
		{name: "two budgets", base: two + budget("a", "maxUnavailable: 1") + budget("b", "maxUnavailable: 1"), withNotes: true, findings: blocks},
	})
}

func TestTheRunLeavesProductionsOwners(t *testing.T) {
	const dependsOn = "config.kubernetes.io/depends-on"
	runCases(t, []renderCase{
		{
			name: "a tracking id is removed", base: web + annotated(webService, "argocd.argoproj.io/tracking-id: 'live:/Service:shop/web'"),
			withNotes: true, findings: []string{"ownership-removed Service/web"}, want: map[string]string{"Service/web " +
				"metadata.annotations": "null"},
		},
		{
			name: "so are the marks of kapp, Fleet and Config Sync", want: map[string]string{"Service/web metadata.annotations": "null"},
			base: web + annotated(webService, "kapp.k14s.io/identity: a, objectset.rio.cattle.io/id: b, configsync.gke.io/manager: c"),
		},
		{
			name: "an inventory in a ConfigMap becomes the run's", withNotes: true, findings: []string{"ownership-removed ConfigMap/live"},
			base: web + object("v1", "ConfigMap", "shop/live, labels: {cli-utils.sigs.k8s.io/inventory-id: live-1}",
				"data: {shop_web__Service: ''}"),
			want: map[string]string{"ConfigMap/live kind": "null", "ConfigMap/inventory-run data": "null"},
		},
		{
			name: "depends-on follows the move, a rename and an omission", spec: "omit: [Secret]",
			base: web + object("v1", "Secret", "shop/s", "") + object(rbac, "ClusterRole", "r", "") + annotated(webService,
				dependsOn+": 'apps/namespaces/shop/Deployment/web, /namespaces/shop/Secret/s,rbac.authorization.k8s.io/ClusterRole/r'"),
			want: map[string]string{
				"Service/web metadata.annotations." + dependsOn: "apps/namespaces/qual/Deployment/web,rbac.authorization.k8s.io/ClusterRole/r-run",
			},
		},
		{
			name: "a SOPS Secret passes through", want: map[string]string{"Secret/s data.a": "ENC[AES256_GCM,data:x,type:str]"},
			base: web + object("v1", "Secret", "shop/s", "data: {a: 'ENC[AES256_GCM,data:x,type:str]'}, sops: {mac: 'ENC[x]', version: 3.9.0}"),
		},
		{name: "two removed labels keep their order in the record", base: web + strings.Replace(object(rbac, "ClusterRole", "r", ""), "name: r",
			"name: r, labels: {a.dev/aggregate-to-view: 'true', a.dev/aggregate-to-edit: 'true'}", 1)},
	})
}

func TestAFailedReportListsWhatWasOmittedKeptAndUnknown(t *testing.T) {
	base := deployment("web", "", "", "image: app") + webService + object("v1", "Secret", "shop/s", "") +
		object("a.dev/v1", "Plan", "shop/p", "")
	r := render(t, config("run", "qual", "omit: [Secret]\nkeep: [Service]"), base, threeNodes).Report
	if r.OK || fmt.Sprint(r.Omitted, r.Kept) != "[Secret/shop/s] [Service/shop/web]" ||
		!strings.Contains(fmt.Sprint(r.Limitations), "Plan.a.dev") {
		t.Errorf("got %+v", r)
	}
}
