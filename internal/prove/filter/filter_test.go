package filter

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
)

// The brute force shares the filters, so it cannot catch their errors. These tables hold each filter to what the scheduler's
// plugin of that name does. The pod to place is one of Deployment web, and the nodes are n1, n2 and so on.
type row struct {
	name string
	// pod is more fields of web's pod, and others the inventory beside the nodes.
	pod, others string
	// placed has the nodes, from 0, that have a pod of web already.
	placed []int32
	// want has a letter for each node: y if it can take the pod, and n if the filter under test refuses it.
	want string
}

const host = provetest.Hostname

var (
	node     = provetest.Node
	affinity = provetest.Affinity
	// threeNodes has n1 and n2 in zone a, and n3 in zone b.
	threeNodes = node("n1", "4", "zone: a", "") + node("n2", "4", "zone: a", "") + node("n3", "4", "zone: b", "")
)

func other(on, metadata, pod string) string {
	return provetest.Resident(fmt.Sprintf("p%x", crc32.ChecksumIEEE([]byte(on+metadata+pod))), on, "0", metadata, pod)
}

func check(t *testing.T, nodes string, cordoned int32, rows []row, reasons ...Reason) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			objects := provetest.ReadManifests(t, provetest.Source(provetest.Deployment("web", "1", "replicas: 4", r.pod)))
			cluster, findings := model.NewCluster(provetest.ReadInventory(t, provetest.Source(nodes+r.others)), objects, "")
			if cluster == nil {
				t.Fatal(findings)
			}
			m := model.New(cluster, model.Options{})
			set, now, web := NewSet(m), m.NewPlacement(), m.Workloads[0].Current
			for _, n := range r.placed {
				now.Add(web, model.Bound, model.Pod{Node: n})
			}
			now.Cordoned = cordoned
			view, got := set.NewView(now).Look(web, 0), ""
			for n := range m.Free {
				switch reason := view.Refuses(int32(n)); {
				case reason == None:
					got += "y"
				case slices.Contains(reasons, reason):
					got += "n"
				default:
					got += "-"
				}
			}
			if got != r.want {
				t.Errorf("got %s, want %s (- is another filter's refusal)", got, r.want)
			}
		})
	}
}

func TestNodeName(t *testing.T) {
	check(t, threeNodes, model.Anywhere, []row{
		{name: "none", want: "yyy"},
		{name: "one node", pod: "nodeName: n2", want: "nyn"},
		{name: "a node that is not there", pod: "nodeName: n9", want: "nnn"},
	}, OtherName)
}

func TestNodeAffinity(t *testing.T) {
	terms := func(terms string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
	}
	term := func(expressions string) string { return "{matchExpressions: [" + expressions + "]}" }
	const inA, ranked = "{key: zone, operator: In, values: [a]}", "{key: rank, operator: Gt, values: ['9']}"
	nodes := node("n1", "4", "zone: a, rank: '2'", "") + node("n2", "4", "zone: a, rank: '10'", "") + node("n3", "4", "rank: '11'", "")
	check(t, nodes, model.Anywhere, []row{
		{name: "a selector needs all its labels", pod: "nodeSelector: {zone: a, rank: '2'}", want: "ynn"},
		{name: "NotIn matches a node without the label", pod: terms(term("{key: zone, operator: NotIn, values: [a]}")), want: "nny"},
		{name: "Exists", pod: terms(term("{key: zone, operator: Exists}")), want: "yyn"},
		{name: "Gt compares numbers", pod: terms(term(ranked)), want: "nyy"},
		{name: "a term needs all its expressions", pod: terms(term(inA + ", " + ranked)), want: "nyn"},
		{name: "any term will do", pod: terms(term(inA) + ", " + term(ranked)), want: "yyy"},
		{name: "an empty term matches nothing", pod: terms("{}"), want: "nnn"},
		{name: "the selector and the affinity both hold", pod: "nodeSelector: {zone: a}, " + terms(term(ranked)), want: "nyn"},
		{name: "by name", pod: provetest.Pinned("n1", "n3"), want: "yny"},
	}, Unselected)
}

func TestTaintToleration(t *testing.T) {
	tainted := func(name, effect string) string {
		return node(name, "4", "", "taints: [{key: k, value: v, effect: "+effect+"}]")
	}
	check(t, tainted("n1", "NoSchedule")+tainted("n2", "NoExecute")+tainted("n3", "PreferNoSchedule"), model.Anywhere, []row{
		{name: "PreferNoSchedule does not filter", want: "nny"},
		{name: "no effect stands for all", pod: "tolerations: [{key: k, value: v}]", want: "yyy"},
		{name: "one effect", pod: "tolerations: [{key: k, operator: Exists, effect: NoExecute}]", want: "nyy"},
		{name: "another value", pod: "tolerations: [{key: k, value: w}]", want: "nny"},
		{name: "no value is not any value", pod: "tolerations: [{key: k}]", want: "nny"},
		{name: "no key stands for all", pod: "tolerations: [{operator: Exists}]", want: "yyy"},
		{name: "a named node heeds only NoExecute", pod: "nodeName: n1", want: "y--"},
	}, Tainted)
}

func TestNodeUnschedulable(t *testing.T) {
	check(t, node("n1", "4", "", "unschedulable: true")+node("n2", "4", "", "")+node("n3", "4", "", ""), 1, []row{
		{name: "cordoned before, or by the drain", want: "nny"},
		{name: "tolerated", pod: "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]", want: "yyy"},
	}, Tainted, Cordoned)
}

func TestNodePorts(t *testing.T) {
	init := func(restart, port string) string {
		return "initContainers: [{name: s, image: s, " + restart + "ports: [{containerPort: 80, " + port + "}]}]"
	}
	port := func(more string) string { return init("restartPolicy: Always, ", "hostPort: 80, "+more) }
	const one, another = "hostIP: 192.0.2.1", "hostIP: 192.0.2.2"
	check(t, threeNodes, model.Anywhere, []row{
		{name: "its own pod", pod: port(""), placed: []int32{0}, want: "nyy"},
		{name: "TCP is the default", pod: port(""), others: other("n1", "", port("protocol: TCP")) + other("n2", "", port("protocol: UDP")),
			want: "nyy"},
		{name: "addresses clash if they are equal or one is any", pod: port(one),
			others: other("n1", "", port(one)) + other("n2", "", port(another)) + other("n3", "", port("hostIP: 0.0.0.0")), want: "nyn"},
		{name: "a container's port alone takes nothing", pod: port(""), others: other("n1", "", init("restartPolicy: Always, ", "")),
			want: "yyy"},
		{name: "but does under hostNetwork", pod: "hostNetwork: true, " + init("restartPolicy: Always, ", ""), others: other("n1", "", port("")),
			want: "nyy"},
		{name: "an init container that ends holds none", pod: port(""), others: other("n1", "", init("", "hostPort: 80")), want: "yyy"},
	}, PortTaken)
}

func TestNodeResourcesFit(t *testing.T) {
	init := func(restart, requests string) string {
		return "{name: i" + strings.ToLower(restart) + ", image: i, restartPolicy: " + cmp.Or(restart, "null") + ", resources: " + requests + "}"
	}
	const two = "{requests: {cpu: 2}}"
	check(t, node("n1", "1", "", "")+node("n2", "3", "", "")+node("n3", "4", "", ""), model.Anywhere, []row{
		{name: "an exact fit", want: "yyy"},
		{name: "one millicore short", others: provetest.Resident("r", "n1", "1m", "", ""), want: "nyy"},
		{name: "its own pods count", placed: []int32{1, 1, 1, 2}, want: "yny"},
		{name: "an init container counts alone", pod: "initContainers: [" + init("", "{requests: {cpu: 3}}") + "]", want: "nyy"},
		{name: "a sidecar adds", pod: "initContainers: [" + init("Always", two) + "]", want: "nyy"},
		{name: "also to a later init container", pod: "initContainers: [" + init("Always", two) + ", " + init("", two) + "]", want: "nny"},
		{name: "but not to an earlier one", pod: "initContainers: [" + init("", two) + ", " + init("Always", two) + "]", want: "nyy"},
		{name: "a limit stands for a request", pod: "initContainers: [" + init("", "{limits: {cpu: 4}}") + "]", want: "nny"},
		{name: "the pod's own request wins", pod: "resources: {requests: {cpu: 4}}", want: "nny"},
		{name: "a device that no node has", pod: "initContainers: [" + init("", "{limits: {example.com/gpu: 1}}") + "]", want: "nnn"},
		{name: "what it does not request may be overcommitted",
			others: other("n1", "", "initContainers: ["+init("", "{requests: {memory: 1Ti}}")+"]"),
			want:   "yyy"},
	}, NoRoom)
}

func TestInterPodAffinity(t *testing.T) {
	const db, elsewhere = "labels: {app: db}", "labels: {app: db}, namespace: data"
	near := func(key, app, more string) string { return affinity("podAffinity", key, app, more) }
	both := strings.Replace(near("zone", "db", ""), "[{", "[{topologyKey: zone, labelSelector: {matchLabels: {tier: x}}}, {", 1)
	check(t, threeNodes+node("n4", "4", "", ""), model.Anywhere, []row{
		{name: "the whole domain", pod: near("zone", "db", ""), others: other("n1", db, ""), want: "yynn"},
		{name: "nobody to follow", pod: near("zone", "db", ""), want: "nnnn"},
		{name: "the first of its own may lead, on a node with the label", pod: near("zone", "web", ""), want: "yyyn"},
		{name: "the second follows", pod: near("zone", "web", ""), placed: []int32{2}, want: "nnyn"},
		{name: "only its own namespace", pod: near(host, "db", ""), others: other("n1", elsewhere, "") + other("n2", db, ""), want: "nynn"},
		{name: "named namespaces replace it", pod: near(host, "db", "namespaces: [data]"),
			others: other("n1", elsewhere, "") + other("n2", db, ""), want: "ynnn"},
		{name: "an empty selector is all namespaces", pod: near(host, "db", "namespaceSelector: {}"),
			others: other("n1", elsewhere, "") + other("n2", db, ""), want: "yynn"},
		{name: "one pod must match all the terms", pod: both,
			others: other("n1", db, "") + other("n2", "labels: {tier: x}", "") + other("n3", "labels: {app: db, tier: x}", ""), want: "nnyn"},
	}, NoAffinity)
}

func TestInterPodAntiAffinity(t *testing.T) {
	apart := func(key, app, more string) string { return affinity("podAntiAffinity", key, app, more) }
	const old = "labels: {app: web, pod-template-hash: old}"
	check(t, threeNodes+node("n4", "4", "", ""), model.Anywhere, []row{
		{name: "the whole domain", pod: apart("zone", "web", ""), placed: []int32{0}, want: "nnyy"},
		{name: "a node without the label is in none", pod: apart("zone", "web", ""), placed: []int32{3}, want: "yyyy"},
		{name: "another pod's term binds too", others: other("n3", "", apart(host, "web", "")), want: "yyny"},
		{name: "within that pod's namespace", others: other("n3", "namespace: data", apart(host, "web", "")), want: "yyyy"},
		{name: "matchLabelKeys narrows it", pod: apart(host, "web", provetest.PerRevision), others: other("n1", old, ""), placed: []int32{1},
			want: "ynyy"},
		{name: "mismatchLabelKeys does the opposite", pod: apart(host, "web", "mismatchLabelKeys: [pod-template-hash]"),
			others: other("n1", old, ""), placed: []int32{1}, want: "nyyy"},
	}, AntiAffinity)
}

func spread(key, app, more string) string {
	return provetest.Spreads(provetest.Constraint(key, app, more))
}

func TestPodTopologySpread(t *testing.T) {
	const web, inA = "labels: {app: web}", ", nodeSelector: {zone: a}"
	check(t, threeNodes+node("n4", "4", "", ""), model.Anywhere, []row{
		{name: "a node needs the label", pod: spread("zone", "web", ""), want: "yyyn"},
		{name: "the pod itself counts", pod: spread("zone", "web", ""), placed: []int32{0}, want: "nnyn"},
		{name: "unless the selector misses it", pod: spread("zone", "db", ""), others: other("n1", "labels: {app: db}", ""), want: "yyyn"},
		{name: "maxSkew", pod: strings.Replace(spread("zone", "web", ""), "Skew: 1", "Skew: 2", 1), placed: []int32{0}, want: "yyyn"},
		{name: "too few domains count from zero", pod: spread("zone", "web", "minDomains: 3"), placed: []int32{0, 2}, want: "nnnn"},
		{name: "another namespace does not count", pod: spread("zone", "web", ""), others: other("n1", web+", namespace: data", ""),
			want: "yyyn"},
		{name: "nor a terminating pod", pod: spread("zone", "web", ""),
			others: other("n1", web+", deletionTimestamp: '2026-01-01T00:00:00Z'", ""),
			want:   "yyyn"},
		{name: "nor another revision", pod: spread("zone", "web", provetest.PerRevision), others: other("n1", web, ""), want: "yyyn"},
		{name: "unselected nodes are no domains", pod: spread(host, "web", "") + inA, placed: []int32{0, 1}, want: "yy--"},
		{name: "unless the policy says so", pod: spread(host, "web", "nodeAffinityPolicy: Ignore") + inA, placed: []int32{0, 1}, want: "nn--"},
		{name: "a node that lacks one constraint's label is in none", placed: []int32{0, 1, 2},
			pod: provetest.Spreads(provetest.Constraint(host, "web", ""), provetest.Constraint("zone", "web", "")), want: "nnyn"},
		{name: "ScheduleAnyway does not filter", pod: strings.Replace(spread("zone", "web", ""), "DoNotSchedule", "ScheduleAnyway", 1),
			placed: []int32{0}, want: "yyyy"},
	}, Skewed, NoTopologyLabel)
	check(t, threeNodes, 2, []row{
		{name: "a cordoned node stays a domain", pod: spread(host, "web", ""), placed: []int32{0, 1}, want: "nn-"},
		{name: "unless taints are honoured", pod: spread(host, "web", "nodeTaintsPolicy: Honor"), placed: []int32{0, 1}, want: "yy-"},
	}, Skewed)
}

// TestVolumes covers VolumeBinding, VolumeZone, VolumeRestrictions and NodeVolumeLimits.
func TestVolumes(t *testing.T) {
	const zone, pod = "topology.kubernetes.io/zone", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	class := func(more string) string {
		return provetest.Object("storage.k8s.io/v1", "StorageClass", "disk", "volumeBindingMode: WaitForFirstConsumer, "+more)
	}
	claim := func(mode, more string) string {
		return provetest.Object("v1", "PersistentVolumeClaim", "data",
			"spec: {storageClassName: disk, accessModes: ["+mode+"], resources: {requests: {storage: 2Gi}}, "+more+"}")
	}
	volume := func(metadata, size, more string) string {
		return provetest.Object("v1", "PersistentVolume", metadata, "spec: {storageClassName: disk, "+
			"accessModes: [ReadWriteOnce, ReadWriteOncePod], capacity: {storage: "+size+"}, "+more+"}")
	}
	on := func(name string) string {
		return "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + host + ", operator: In, values: [" + name + "]}]}]}}"
	}
	limit := func(name, count string) string {
		return provetest.Object("storage.k8s.io/v1", "CSINode", name, "spec: {drivers: [{name: x, allocatable: {count: "+count+"}}]}")
	}
	made, static := class("provisioner: x"), class("provisioner: kubernetes.io/no-provisioner")
	once, bound := claim("ReadWriteOnce", ""), claim("ReadWriteOnce", "volumeName: pv")
	check(t, node("n1", "4", zone+": a", "")+node("n2", "4", zone+": b", "")+node("n3", "4", "", ""), model.Anywhere, []row{
		{name: "a volume's node affinity", pod: pod, others: made + bound + volume("pv", "2Gi", on("n2")), want: "nyn"},
		{name: "its zone label, on nodes that have a zone", pod: pod, others: made + bound + volume("pv, labels: {"+zone+": a}", "2Gi", ""),
			want: "yny"},
		{name: "an available volume that is large enough", pod: pod,
			others: static + once + volume("small", "1Gi", on("n1")) + volume("large", "3Gi", on("n2")), want: "nyn"},
		{name: "allowedTopologies", pod: pod, want: "nyn",
			others: once + class("provisioner: x, allowedTopologies: [{matchLabelExpressions: [{key: "+zone+", values: [b]}]}]")},
		{name: "ReadWriteOnce does not filter", pod: pod, others: made + bound + volume("pv", "2Gi", "") + other("n1", "", pod), want: "yyy"},
		{name: "ReadWriteOncePod closes every node", pod: pod, placed: []int32{0},
			others: made + claim("ReadWriteOncePod", "volumeName: pv") + volume("pv", "2Gi", ""), want: "nnn"},
		{name: "the attach limit", pod: pod, others: made + once + limit("n1", "0") + limit("n2", "1") + limit("n3", "1"), want: "nyy"},
		{name: "a volume that is attached counts once", pod: pod, placed: []int32{1},
			others: made + once + limit("n1", "0") + limit("n2", "1") + limit("n3", "1"), want: "nyy"},
	}, NoVolume, ClaimInUse, NoRoom)
}
