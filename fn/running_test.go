package fn_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

const zoneKey = "topology.kubernetes.io/zone"

// zonal returns a node for each name, in the zone of its first letter.
func zonal(cpu, labels string, names ...string) (nodes string) {
	for _, name := range names {
		nodes += provetest.Node(name, cpu, zoneKey+": "+name[:1]+", "+labels, "")
	}
	return nodes
}

// owned returns a pod on each node. One whose node ends in ! is not Ready.
func owned(kind, app, cpu, spec string, nodes ...string) (pods string) {
	for i, node := range nodes {
		owner, labels, status := app, "app: "+app, ""
		if kind == "Deployment" {
			kind = "ReplicaSet"
		}
		if kind == "ReplicaSet" {
			owner, labels = app+"-h", labels+", pod-template-hash: h"
		} else {
			labels += fmt.Sprintf(", statefulset.kubernetes.io/pod-name: %s-%d", app, i)
		}
		node, unready := strings.CutSuffix(node, "!")
		if unready {
			status = `, status: {phase: Running, conditions: [{type: Ready, status: "False"}]}`
		}
		pods += fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, namespace: default, labels: {%s}, ownerReferences: "+
			"[{kind: %s, name: %s, controller: true}]}, spec: %s%s}\n", app, i, labels, kind, owner,
			provetest.PodSpec(cpu, fmt.Sprintf("nodeName: %q, %s", node, spec)), status)
	}
	return pods
}

func deployed(app, cpu, spec string, nodes ...string) string {
	return owned("Deployment", app, cpu, spec, nodes...)
}

func guard(name, app, spec string) string {
	return provetest.Object("policy/v1", "PodDisruptionBudget", name+", namespace: default",
		"spec: {selector: {matchLabels: {app: "+app+"}}, "+spec+"}")
}

func nodePool(name, limits, template string) string {
	return provetest.Object("karpenter.sh/v1", "NodePool", name, "spec: {limits: {"+limits+"}, template: {"+template+"}}")
}

func nodeGroup(name string, size, most int) string {
	return provetest.Object("v1", "ConfigMap", "cluster-autoscaler-status, namespace: kube-system", fmt.Sprintf("data: {status: %q}",
		fmt.Sprintf("autoscalerStatus: Running\nnodeGroups:\n- name: %s\n  health:\n    status: Healthy\n    cloudProviderTarget: %d\n"+
			"    minSize: 0\n    maxSize: %d\n", name, size, most)))
}

func proveCluster(t *testing.T, exports, manifests string, options fn.ProveOptions) *v1alpha1.Report {
	t.Helper()
	options.Inventory = []fn.Source{{Path: "cluster.yaml", Reader: strings.NewReader(exports)}}
	if options.Running = manifests == ""; !options.Running {
		options.Manifests = []fn.Source{{Path: "app.yaml", Reader: strings.NewReader(manifests)}}
	}
	report, err := fn.Prove(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// problemsOf gives each error and warning as its rule and its object's name.
func problemsOf(report *v1alpha1.Report) (problems []string) {
	for _, f := range report.Findings {
		if f.Severity != v1alpha1.SeverityInfo && f.Resource != nil {
			problems = append(problems, f.Rule+" "+f.Resource.Name)
		}
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}

// outageCase is a cluster, perhaps with manifests, and the answer of one scenario.
type outageCase struct {
	name, exports, manifests string
	want                     v1alpha1.Fit
	// problems are the errors and warnings, says is part of a finding or an assumption, and remedy is part of the first remedy.
	problems     []string
	says, remedy string
	nodes        map[string]v1alpha1.Fit
}

func runOutageCases(t *testing.T, scenario string, cases []outageCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			report := proveCluster(t, c.exports, c.manifests, fn.ProveOptions{Scenarios: []string{scenario}})
			for _, s := range report.Scenarios.All() {
				said := fmt.Sprint(report.Findings, report.Assumptions)
				if diff := cmp.Diff(c.problems, problemsOf(report)); diff != "" || s.Verdict != c.want || !strings.Contains(said, c.says) {
					t.Errorf("got %s, want %s that says %q: %s\nproblems (-want +got):\n%s", s.Verdict, c.want, c.says, said, diff)
				}
				if diff := cmp.Diff(c.nodes, s.Nodes); c.nodes != nil && diff != "" {
					t.Errorf("nodes (-want +got):\n%s", diff)
				}
				if c.remedy != "" && (len(s.Remedies) == 0 || !strings.Contains(s.Remedies[0].Summary, c.remedy)) {
					t.Errorf("got the remedies %v, want %q", s.Remedies, c.remedy)
				}
			}
		})
	}
}

const (
	whole, broken, risky, unsure = v1alpha1.Fits, v1alpha1.DoesNotFit, v1alpha1.AtRisk, v1alpha1.FitUnknown
	onlyA1                       = "nodeSelector: {kubernetes.io/hostname: a1}"
)

func TestDrainOfAWholeCluster(t *testing.T) {
	three, two := zonal("4", "", "a1", "b1", "c1"), zonal("2", "", "a1", "b1")
	apart := provetest.Affinity("podAntiAffinity", provetest.Hostname, "web", "")
	preempts := two + deployed("web", "1", "priority: 9", "a1") + provetest.Resident("low", "b1", "2", "namespace: default", "")
	runOutageCases(t, v1alpha1.ScenarioDrain, []outageCase{
		{name: "a budget lets two pods of a node leave one after the other", want: whole,
			exports: three + deployed("web", "1", "", "a1", "a1") + guard("pdb", "web", "maxUnavailable: 1")},
		{name: "a budget that allows nothing holds only its own nodes", want: broken, problems: []string{"drain-blocked pdb"},
			exports: three + deployed("web", "1", "", "a1", "b1") + guard("pdb", "web", "minAvailable: 100%"),
			nodes:   map[string]v1alpha1.Fit{"a1": broken, "b1": broken, "c1": whole}, remedy: "maxUnavailable: 1"},
		{name: "two budgets on one pod", want: broken, problems: []string{"drain-blocked one"}, says: "two budgets", remedy: "delete",
			exports: three + deployed("web", "1", "", "a1", "b1") + guard("one", "web", "minAvailable: 1") + guard("two", "web", "minAvailable: 1")},
		{name: "a budget that shares a pod may go on refusing its others", want: broken,
			problems: []string{"drain-blocked all", "proof-unknown all", "proof-unknown api"},
			exports: three + deployed("web", "1", "", "a1") + deployed("api", "1", "", "b1") + guard("one", "web", "maxUnavailable: 1") +
				provetest.Object("policy/v1", "PodDisruptionBudget", "all, namespace: default",
					"spec: {selector: {}, maxUnavailable: 1}, status: {observedGeneration: 1, expectedPods: 2, disruptionsAllowed: 0}"),
			nodes: map[string]v1alpha1.Fit{"a1": broken, "b1": unsure, "c1": whole}},
		{name: "a budget waits for an unready pod, which may itself leave", want: broken, problems: []string{"drain-blocked pdb"},
			exports: three + deployed("web", "1", "", "a1", "b1!") + guard("pdb", "web", "maxUnavailable: 1"), says: "not Ready",
			nodes: map[string]v1alpha1.Fit{"a1": broken, "b1": whole, "c1": whole}},
		{name: "a budget waits for a replacement that has no place", want: broken, problems: []string{"drain-blocked pdb"},
			exports: two + deployed("web", "1", "", "a1", "a1", "b1", "b1") + guard("pdb", "web", "maxUnavailable: 1"),
			says:    "that no node can take", remedy: "maxUnavailable: 2"},
		{name: "a budget by scale cannot count a DaemonSet's pods", want: broken, problems: []string{"drain-blocked pdb"}, says: "no scale",
			exports: three + deployed("web", "1", "", "a1", "b1") + guard("pdb", "web", "maxUnavailable: 1") +
				strings.Replace(owned("DaemonSet", "web", "1", "", "c1"), "name: web-0,", "name: agent,", 1)},
		{name: "a pinned workload goes down, though its node is emptied", want: broken, problems: []string{"workload-down web"},
			exports: three + deployed("web", "1", onlyA1, "a1"), nodes: map[string]v1alpha1.Fit{"a1": whole, "b1": whole, "c1": whole}},
		{name: "one replica on each node is only short", want: whole, problems: []string{"workload-short web"},
			exports: three + deployed("web", "1", apart, "a1", "b1", "c1") + guard("pdb", "web", "maxUnavailable: 1")},
		{name: "two pods compete for one place", want: risky, problems: []string{"at-risk api", "at-risk web"}, remedy: "add 1 node like",
			exports: zonal("2", "", "a1") + zonal("1", "", "b1") + deployed("web", "1", "", "a1") + deployed("api", "1", "", "a1")},
		{name: "a cordoned node is still a domain", want: broken, problems: []string{"drain-blocked pdb"},
			exports: three + guard("pdb", "web", "maxUnavailable: 1") +
				deployed("web", "1", provetest.Spreads(provetest.Constraint(provetest.Hostname, "web", "")), "a1", "a1", "b1", "b1", "c1", "c1")},
		{name: "an ordered StatefulSet makes no pod while an earlier one is not Ready", want: whole, problems: []string{"workload-short db"},
			exports: three + owned("StatefulSet", "db", "1", "", "a1!", "b1", "c1"), says: "ordinal 0"},
		{name: "and is unknown if its pods have no ordinals", want: unsure, problems: []string{"proof-unknown db"},
			exports: three + strings.ReplaceAll(owned("StatefulSet", "db", "1", "", "a1!", "b1"), "statefulset.kubernetes.io/pod-name", "x")},
		{name: "the pod of an unknown controller is replaced by one like it", want: whole,
			exports: three + owned("Cluster", "pg", "1", "", "a1", "a1") + guard("pdb", "pg", "minAvailable: 1")},
		{name: "a bare pod and an emptyDir change no verdict", want: whole, problems: []string{"bare-pod tool"}, says: "emptyDir data of 2 pods",
			exports: three + provetest.Resident("tool", "a1", "1", "namespace: default", "") +
				deployed("web", "1", "volumes: [{name: v, emptyDir: {}}]", "a1", "b1")},
		{name: "a pod that would preempt is unknown, and so is its victim", want: unsure,
			problems: []string{"proof-unknown low", "proof-unknown web"},
			exports:  two + zonal("1", "", "c1") + deployed("web", "2", "priority: 9", "a1") + deployed("low", "1", "", "b1")},
		{name: "and so is a pod that fits in what the victim leaves", want: unsure,
			problems: []string{"bare-pod low", "proof-unknown small", "proof-unknown web"}, exports: preempts + deployed("small", "1", "", "a1")},
		{name: "and a budget that waits for such a pod", want: unsure,
			problems: []string{"bare-pod low", "proof-unknown pdb", "proof-unknown web"},
			exports:  preempts + deployed("small", "1", "", "a1", "") + guard("pdb", "small", "minAvailable: 1")},
		{name: "but not a pod that cannot use the victim's node", want: broken,
			problems: []string{"bare-pod low", "proof-unknown web", "workload-down small"},
			exports:  preempts + deployed("small", "1", onlyA1, "a1")},
		{name: "nor a budget that would allow nothing even so", want: broken,
			problems: []string{"bare-pod low", "drain-blocked pdb", "proof-unknown web"},
			exports:  preempts + deployed("small", "1", "", "a1", "") + guard("pdb", "small", "minAvailable: 2")},
		{name: "a pod that requests nothing is no victim", want: whole, problems: []string{"workload-short web"},
			exports: two + deployed("web", "1", "priority: 9", "a1", "a1", "b1") +
				deployed("low", "0", "", "b1")},
		{name: "a node that is not Ready is no place, whatever a pod tolerates", want: broken, problems: []string{"workload-down web"},
			exports: zonal("2", "", "a1") + strings.Replace(zonal("2", "", "b1"), "True", "False", 1) +
				deployed("web", "1", "tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]", "a1")},
		{name: "a replacement may land on a node of another OS", want: unsure, problems: []string{"proof-unknown web"},
			exports: zonal("2", "kubernetes.io/os: linux", "a1", "b1") + zonal("2", "kubernetes.io/os: windows", "c1") +
				deployed("web", "1", "", "a1")},
		{name: "with manifests, another team's budget holds a node", want: broken, problems: []string{"drain-blocked pdb"},
			exports:   three + deployed("api", "1", "", "a1") + guard("pdb", "api", "minAvailable: 1"),
			manifests: provetest.Deployment("web", "1", "", "")},
		{name: "with manifests, a held node that they cannot use is only noted", want: whole, says: "drain-blocked-elsewhere",
			exports: zonal("4", "pool: x", "a1", "b1") + zonal("4", "", "c1") + deployed("api", "1", "", "c1") + guard("pdb", "api",
				"minAvailable: 1"),
			manifests: provetest.Deployment("web", "1", "", "nodeSelector: {pool: x}"),
			nodes:     map[string]v1alpha1.Fit{"a1": whole, "b1": whole, "c1": broken}},
		{name: "with manifests, another team's pod may take the only place", want: risky, problems: []string{"at-risk web"},
			exports:   zonal("2", "", "a1") + zonal("1", "", "b1") + deployed("api", "1", "", "a1"),
			manifests: provetest.Deployment("web", "1", "", "")},
	})
}

func TestLossOfAZone(t *testing.T) {
	four := zonal("4", "", "a1", "a2", "b1", "c1")
	class := provetest.Object("storage.k8s.io/v1", "StorageClass", "zonal",
		"provisioner: disk.example, volumeBindingMode: WaitForFirstConsumer")
	claims := "volumeClaimTemplates: [{metadata: {name: d}, spec: {storageClassName: zonal, accessModes: [ReadWriteOnce], " +
		"resources: {requests: {storage: 1Gi}}}}]"
	other := deployed("other", "1m", "", "a1", "b1")
	runOutageCases(t, v1alpha1.ScenarioZone, []outageCase{
		{name: "replicas in one zone can be replaced, with a warning", want: whole, problems: []string{"replicas-in-one-zone web"},
			exports: four + deployed("web", "1", "", "a1", "a2"), says: "the loss of zone a moves 2 pods, with 2 cpu"},
		{name: "no budget saves a pod or stops its replacement", want: whole,
			exports: four + deployed("web", "1", "", "a1") + guard("pdb", "web", "minAvailable: 1")},
		{name: "a workload that selects its zone goes down", want: broken, problems: []string{"workload-down web"},
			exports: four + deployed("web", "1", "nodeSelector: {"+zoneKey+": a}", "a1")},
		{name: "the other zones are full", want: broken, problems: []string{"workload-down web"}, remedy: "add 1 node like b1 in zone b",
			exports: zonal("2", "", "a1", "b1") + deployed("web", "1", "", "a1") + deployed("api", "1", "", "a1", "b1", "b1")},
		{name: "pods that keep a replica take the room of one that does not", want: risky,
			problems: []string{"at-risk web", "replicas-in-one-zone web"},
			exports:  zonal("3", "", "a1") + zonal("2", "", "b1") + deployed("web", "1", "", "a1", "a1") + deployed("api", "1", "", "a1", "b1")},
		{name: "a spread is the remedy where there is room for it", want: risky, problems: []string{"at-risk web", "replicas-in-one-zone web"},
			remedy: "spread the 2 replicas of Deployment/default/web",
			exports: zonal("4", "", "a1") + zonal("3", "", "b1") + deployed("web", "500m", "", "a1", "a1") + deployed("api", "1", "", "a1", "a1",
				"b1")},
		{name: "a pod on a node that is not Ready is no survivor", want: broken, problems: []string{"workload-down web"},
			exports: zonal("2", "", "a1") + strings.Replace(zonal("2", "", "b1"), "True", "Unknown", 1) + deployed("web", "1", "", "a1", "b1")},
		{name: "without zones it is unknown", want: unsure, exports: provetest.Nodes(3, "4") + deployed("web", "1", "", "n1")},
		{name: "with manifests, one replica with a zonal volume", want: broken, problems: []string{"workload-down db"},
			exports: four + class + other, manifests: provetest.Controller("StatefulSet", "db", "1", claims, "")},
		{name: "with manifests, the volumes may all be made in one zone", want: risky, problems: []string{"at-risk db"}, remedy: "spread",
			exports: four + class + other, manifests: provetest.Controller("StatefulSet", "db", "1", "replicas: 2, "+claims, "")},
		{name: "with manifests, a spread keeps the volumes apart", want: whole, exports: four + class + other,
			manifests: provetest.Controller("StatefulSet", "db", "1", "replicas: 2, "+claims,
				provetest.Spreads(provetest.Constraint(zoneKey, "db", "")))},
		{name: "with manifests, a bare Pod is lost", want: broken, problems: []string{"workload-down tool"}, exports: four + other,
			manifests: provetest.Resident("tool", "", "1", "", "")},
		{name: "with manifests, what does not install outlives no zone", want: broken, problems: []string{"does-not-fit web"},
			exports: four + other, manifests: provetest.Deployment("web", "9", "", "")},
	})
}

func TestPoolsGrow(t *testing.T) {
	karpenter := zonal("2", "karpenter.sh/nodepool: general", "a1", "b1")
	group := zonal("2", "eks.amazonaws.com/nodegroup: general", "a1", "b1")
	full, web := deployed("api", "2", "", "a1", "b1"), provetest.Deployment("web", "1", "", "")
	priority := func(value int) string {
		return provetest.Object("scheduling.k8s.io/v1", "PriorityClass", "low", fmt.Sprint("value: ", value)) +
			provetest.Deployment("web", "1", "", "priorityClassName: low")
	}
	refused, batch := []string{"does-not-fit web"}, testutil.Read(t, testutil.Root("testdata", "whole-cluster", "empty-node-pool.yaml"))
	runOutageCases(t, v1alpha1.ScenarioRollout, []outageCase{
		{name: "a NodePool grows", exports: karpenter + full + nodePool("general", "cpu: 100", ""), manifests: web, want: whole,
			says: "the autoscaler adds 1 node like a1 in zone a"},
		{name: "by as many nodes as it takes", exports: karpenter + full + nodePool("general", "", ""), want: whole,
			manifests: provetest.Deployment("web", "2", "replicas: 2", "nodeSelector: {"+zoneKey+": b}"), says: "3 nodes like b1 in zone b"},
		{name: "but not past its limits", exports: karpenter + full + nodePool("general", "cpu: 4", ""), manifests: web, want: broken,
			problems: refused},
		{name: "nor to too few nodes", exports: karpenter + full + nodePool("general", "cpu: 6", ""), want: broken, problems: refused,
			manifests: provetest.Deployment("web", "2", "replicas: 2", "")},
		{name: "a pod that needs a larger node than it has is unknown", exports: karpenter + full + nodePool("general", "cpu: 100", ""),
			manifests: provetest.Deployment("web", "8", "", ""), want: unsure, problems: []string{"proof-unknown web"}},
		{name: "no node has a label that the pool does not give", exports: karpenter + full + nodePool("general", "cpu: 100", ""),
			manifests: provetest.Deployment("web", "1", "", "nodeSelector: {disk: ssd}"), want: broken, problems: refused},
		{name: "an empty pool that could serve the pod", exports: karpenter + full + "---\n" + batch, want: unsure, says: "NodePool batch",
			manifests: provetest.Deployment("web", "1", "", "nodeSelector: {pool: batch}"), problems: []string{"proof-unknown web"}},
		{name: "an empty pool whose taint the pod does not tolerate", manifests: web, want: broken, problems: refused,
			exports: karpenter + full + nodePool("gpu", "", "spec: {taints: [{key: gpu, effect: NoSchedule}]}")},
		{name: "a node group grows", exports: group + full + nodeGroup("eks-general-12c3", 2, 5), manifests: web, want: whole},
		{name: "up to its maximum", exports: group + full + nodeGroup("eks-general-12c3", 2, 2), manifests: web, want: broken, problems: refused},
		{name: "for priority -10", exports: group + full + nodeGroup("eks-general-12c3", 2, 5), manifests: priority(-10), want: whole},
		{name: "and not below", exports: group + full + nodeGroup("eks-general-12c3", 2, 5), manifests: priority(-11), want: broken,
			problems: refused},
		{name: "where Karpenter does", exports: karpenter + full + nodePool("general", "", ""), manifests: priority(-11), want: whole},
	})
	lone := karpenter + deployed("api", "2", "", "a1") + deployed("web", "2", "", "b1")
	runOutageCases(t, v1alpha1.ScenarioDrain, []outageCase{
		{name: "a drain gets a node", exports: lone + nodePool("general", "cpu: 6", ""), want: whole, says: "adds up to 1 node like",
			nodes: map[string]v1alpha1.Fit{"a1": whole, "b1": whole}},
		{name: "but none with a label that was set by hand", want: broken, problems: []string{"workload-down web"},
			exports: zonal("2", "karpenter.sh/nodepool: general, disk: ssd", "a1") + nodePool("general", "", "") +
				deployed("web", "1", "nodeSelector: {disk: ssd}", "a1")},
		{name: "unless the NodePool gives it", want: whole,
			exports: zonal("2", "karpenter.sh/nodepool: general, disk: ssd", "a1") + nodePool("general", "", "metadata: {labels: {disk: ssd}}") +
				deployed("web", "1", "nodeSelector: {disk: ssd}", "a1")},
		{name: "a label that only some of a group's nodes have is unknown", want: unsure, problems: []string{"proof-unknown web"},
			exports: zonal("2", "eks.amazonaws.com/nodegroup: general, disk: ssd", "a1") + zonal("2", "eks.amazonaws.com/nodegroup: general", "a2") +
				nodeGroup("eks-general-12c3", 2, 5) + deployed("web", "1", "nodeSelector: {disk: ssd}", "a1")},
		{name: "so is the zone of a group that has several", want: unsure, problems: []string{"proof-unknown web"},
			exports: group + nodeGroup("eks-general-12c3", 2, 5) + deployed("web", "1", "nodeSelector: {"+zoneKey+": a}", "a1")},
		{name: "an empty group has none of another's nodes", want: unsure, problems: []string{"bare-pod full", "proof-unknown api"},
			exports: group + deployed("api", "2", "", "a1") + provetest.Resident("full", "b1", "1", "namespace: default", "") +
				nodeGroup("eks-general-gpu-12c3", 0, 5), says: "eks-general-gpu"},
		{name: "a pool at its limit is named", exports: lone + nodePool("general", "cpu: 4", ""), want: broken,
			problems: []string{"workload-down api", "workload-down web"}, says: "NodePool general adds no further node"},
		{name: "with manifests too", exports: lone + nodePool("general", "", ""), manifests: provetest.Deployment("new", "1", "", ""),
			want: whole},
	})
	runOutageCases(t, v1alpha1.ScenarioZone, []outageCase{
		{name: "a lost zone's pods get a node in another", exports: lone + nodePool("general", "", ""), want: whole,
			says: "if zone a is lost, the autoscaler adds 1 node like b1 in zone b"},
	})
}

func TestRunningKeepsToANamespace(t *testing.T) {
	exports := zonal("4", "", "a1", "b1", "c1") + deployed("web", "1", "", "a1", "b1") +
		strings.ReplaceAll(deployed("db", "1", "", "c1")+guard("pdb", "db", "minAvailable: 1"), "default", "data")
	for namespace, want := range map[string]int{"": v1alpha1.ExitFailed, "default": v1alpha1.ExitOK, "data": v1alpha1.ExitFailed} {
		if report := proveCluster(t, exports, "", fn.ProveOptions{Namespace: namespace}); report.ExitCode() != want ||
			report.Scenarios.Drain.Nodes["c1"] != broken {
			t.Errorf("namespace %q: got the exit code %d and %v, want %d and c1 held", namespace, report.ExitCode(), report.Findings, want)
		}
	}
}

func TestRunningRefuses(t *testing.T) {
	for says, options := range map[string]fn.ProveOptions{
		`no pod in "nowhere"`:     {Namespace: "nowhere"},
		"install needs manifests": {Scenarios: []string{"install"}},
		"leave out manifests":     {Manifests: []fn.Source{{Path: "app.yaml"}}},
	} {
		options.Running = true
		options.Inventory = []fn.Source{{Path: "cluster.yaml", Reader: strings.NewReader(zonal("4", "", "a1") + deployed("web", "1", "", "a1"))}}
		if _, err := fn.Prove(t.Context(), options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error that says %q", err, says)
		}
	}
}

func TestRunningPassesNothingThatItCannotSee(t *testing.T) {
	stored := func(exports string) string {
		data, _, err := fn.Inventory(t.Context(), fn.InventoryOptions{Exports: []fn.Source{{Path: "a.yaml", Reader: strings.NewReader(exports)}}})
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	nodes := zonal("4", "", "a1", "b1")
	for name, exports := range map[string]string{
		"no pods":                            nodes,
		"an Inventory of an earlier release": strings.ReplaceAll(stored(nodes+deployed("web", "1", "", "a1")), "PodConstraints", "Pod"),
		"a claim that was not exported": nodes + deployed("web", "1", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]",
			"a1"),
	} {
		if report := proveCluster(t, exports, "", fn.ProveOptions{}); report.ExitCode() != v1alpha1.ExitCannotTell {
			t.Errorf("%s: got the exit code %d and %v", name, report.ExitCode(), report.Findings)
		}
	}
}

func TestNodeLossHeedsOtherTeamsBudgets(t *testing.T) {
	exports := zonal("4", "", "a1", "b1") + deployed("api", "1", "", "a1", "b1") + guard("pdb", "api", "minAvailable: 2")
	report := proveCluster(t, exports, provetest.Deployment("web", "1", "", ""), fn.ProveOptions{})
	if loss := report.NodeLoss[0]; loss.DrainAllowed || !loss.CanMove || !strings.Contains(loss.Reasons[0], "default/pdb") {
		t.Errorf("got %+v, want pods that can move and a drain that default/pdb refuses", loss)
	}
}

// The example is three-zones with five-problems.yaml applied on a real control plane.
func TestRunningFindsOnlyThePlantedProblems(t *testing.T) {
	report := proveCluster(t, testutil.Read(t, testutil.Root("examples", "node-upgrade", "cluster.yaml")), "", fn.ProveOptions{})
	want := []string{
		"bare-pod bare", "drain-blocked pdb-zero", "drain-blocked singleton", "replicas-in-one-zone one-zone",
		"workload-down one-zone", "workload-down pinned",
	}
	if diff := cmp.Diff(want, problemsOf(report)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
