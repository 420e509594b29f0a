package render_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestWhatTheMoveChangesIsSaid(t *testing.T) {
	elsewhere := func(document string) string {
		return strings.Replace(document, "namespace: shop", "namespace: other", 1)
	}
	twin := elsewhere(strings.Replace(web, "name: web", "name: twin", 1))
	runCases(t, []renderCase{
		{
			name: "a base that is in the run's namespace", base: strings.Replace(web, "shop", "qual", 1),
			findings: []string{"namespace-unmoved spec.namespace"}, says: []string{"Deployment/qual/web"},
		},
		{name: "unless keep names it", spec: "keep: [Namespace/qual]", base: strings.Replace(web, "shop", "qual", 1)},
		{
			name: "a base that defines it", base: web + object("v1", "Namespace", "qual", ""),
			findings: []string{"namespace-unmoved spec.namespace"},
		},
		{
			name: "a claim of a named volume", base: web + object("v1", "PersistentVolumeClaim", "shop/data", "spec: {volumeName: pv-1}") +
				object("v1", "PersistentVolumeClaim", "shop/new", "spec: {}"),
			findings: []string{"volume-named PersistentVolumeClaim/data", "volumes-unseen PersistentVolumeClaim/new"},
		},
		{
			name: "an exported object becomes a new one",
			base: web + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, uid: u, resourceVersion: '7', managedFields: [{manager: " +
				"m}], ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: v}]}}",
			findings: []string{"owner-removed ConfigMap/c"},
			want:     map[string]string{"ConfigMap/c metadata": "{name: c, namespace: qual, labels: {krm-harness.dev/qualification-run: run}}"},
		},
		{
			name: "selectors that a namespace kept apart", base: web + twin + webService +
				object(networking, "NetworkPolicy", "other/deny", "spec: {podSelector: {}}"),
			findings: []string{"selector-widened Service/web", "selector-widened NetworkPolicy/deny"}, says: []string{"Deployment/other/twin"},
		},
		{name: "selectors that labels keep apart", base: web + elsewhere(deployment("api", "", "", "")) + webService},
	})
}

func TestARunTakesNothingThatIsNotItsOwn(t *testing.T) {
	read := func(name string) string {
		return "---\n" + testutil.Read(t, filepath.Join("testdata", "ownership", name))
	}
	stateful, free := read("free-volume.yaml"), threeNodes+read("free-volume.cluster.yaml")
	const pooler = "PostgresCluster/pg spec."
	runCases(t, []renderCase{
		{name: "a free volume", base: stateful, inventory: free, findings: []string{"volume-existing StatefulSet/db"},
			says: []string{"orders-restored (100Gi)"}},
		{name: "unless the claim is kept", spec: "keep: [StatefulSet/db]", base: stateful, inventory: free},
		{name: "one that is too small", base: stateful, inventory: strings.Replace(free, "100Gi", "1Mi", 1)},
		{name: "one of another class", base: stateful, inventory: strings.Replace(free, "storageClassName: gp", "storageClassName: io", 1)},
		{name: "one that is reserved", base: stateful,
			inventory: strings.Replace(free, "  csi:", "  claimRef: {namespace: a, name: b}\n  csi:", 1)},
		{name: "a budget whose pods have one node", spec: "nodes: {names: [dr], tolerate: [dr]}", base: read("budget-blocks-a-drain.yaml"),
			inventory: node("dr", "pool: dr", "", "cpu: 8"), withNotes: true, findings: []string{"budget-blocks-drain PodDisruptionBudget/web"},
			want: map[string]string{"PodDisruptionBudget/web kind": "null"}},
		{name: "with two, it stays and lets crashing pods go", spec: "nodes: {names: [a, b]}", base: read("budget-blocks-a-drain.yaml"),
			inventory: node("a", "pool: dr", "", "cpu: 8") + node("b", "pool: dr", "", "cpu: 8"),
			want:      map[string]string{"PodDisruptionBudget/web spec.unhealthyPodEvictionPolicy": "AlwaysAllow"}},
		{name: "an operator's every priority", spec: "keep: [PostgresCluster]", base: read("pooler-keeps-its-priority.yaml"),
			findings: []string{"quota-unbounded PostgresCluster/pg"}, want: map[string]string{
				pooler + "proxy.pgBouncer.priorityClassName": "run", pooler + "backups.pgbackrest.repoHost.priorityClassName": "run",
			}},
	})
}
