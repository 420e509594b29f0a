package prove

import (
	"fmt"
	"testing"
)

func class(name, more string) string {
	return object("storage.k8s.io/v1", "StorageClass", name+`, annotations: {storageclass.kubernetes.io/is-default-class: "true"}`, more)
}

// zonalClass has a driver with a limit on each of so many nodes.
func zonalClass(nodes, limit int, more string) string {
	all := class("disk", "provisioner: disk.example, "+more)
	for n := range nodes {
		all += object("storage.k8s.io/v1", "CSINode", fmt.Sprint("n", n+1),
			fmt.Sprintf("spec: {drivers: [{name: disk.example, topologyKeys: [zone], allocatable: {count: %d}}]}", limit))
	}
	return all
}

func claimSpec(mode, more string) string {
	return "spec: {accessModes: [" + mode + "], resources: {requests: {storage: 1Gi}}, " + more + "}"
}

func claim(name, mode, more string) string {
	return object("v1", "PersistentVolumeClaim", name+", namespace: default", claimSpec(mode, more))
}

func localVolume(name, node, more string) string {
	return object("v1", "PersistentVolume", name,
		"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /d}, nodeAffinity: "+
			"{required: {nodeSelectorTerms: [{matchExpressions: [{key: "+hostname+", operator: In, values: ["+node+"]}]}]}}, "+more+"}")
}

func database(cpu, spec, pod string) string {
	return controller("StatefulSet", "db", cpu, "volumeClaimTemplates: [{metadata: {name: data}, "+claimSpec("ReadWriteOnce", "")+"}], "+spec,
		pod)
}

const (
	waits  = "volumeBindingMode: WaitForFirstConsumer, "
	mounts = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
)

func TestSharedClaims(t *testing.T) {
	cluster, once := nodes(6, "4")+zonalClass(6, 9, waits), claim("data", "ReadWriteOnce", "")
	web := deployment("web", "1", "", mounts)
	runVerdictCases(t, []verdictCase{
		{"a surge pod may land beside the disk", cluster, web + once, "fits at-risk",
			"(Multi-Attach): claim data is ReadWriteOnce, and its volume is attached to n1 | set strategy.type: Recreate"},
		{"unless the old pod may go first", cluster, deployment("web", "1", "strategy: {rollingUpdate: {maxUnavailable: 1}}", mounts) + once,
			bothFit, ""},
		{"or there is one node in a zone", nodes(3, "4") + zonalClass(3, 9, waits), web + once, bothFit, ""},
		{"or the driver attaches nothing", cluster + object("storage.k8s.io/v1", "CSIDriver", "disk.example", "spec: {attachRequired: false}"),
			web + once, bothFit, ""},
		{"ReadWriteOncePod never lets a surge pod in", cluster, web + claim("data", "ReadWriteOncePod", ""), onlyInstall,
			"ReadWriteOncePod claim data"},
		{"another pod holds the disk", cluster + once + resident("r", "n1", "4", "", mounts), web, neitherFits, "Multi-Attach"},
		{"pods on one node share an attachment", nodes(1, "4") + zonalClass(1, 1, waits), deployment("web", "1", "replicas: 2", mounts) + once,
			bothFit, ""},
		{"another team's volume takes the last attachment", nodes(1, "4") + zonalClass(1, 1, waits) + claim("theirs", "ReadWriteOnce", "") +
			resident("r", "n1", "0", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: theirs}}]"), web +
			once, neitherFits, "max volume count"},
		{"a class with no driver beside it", nodes(2, "4") + class("disk", "provisioner: x, "+waits), web + once, "fits at-risk",
			"zonal and attached"},
		{"a node without the driver", nodes(3, "4") + zonalClass(2, 9, waits), web + once, bothUnknown, "n3, which does not run disk.example"},
		{"no class was exported", nodes(1, "4"), web + once, bothUnknown, "kubectl get storageclasses"},
		{"a class that does not exist", cluster, web + claim("data", "ReadWriteOnce", "storageClassName: fast"), neitherFits,
			"no StorageClass fast"},
		{"a claim that does not exist", cluster + "---\n{apiVersion: v1, kind: PersistentVolumeClaimList, items: []}\n", web, neitherFits,
			"no claim data"},
		{"a volume by name on a full node", cluster + localVolume("pv", "n2", "") + resident("r", "n2", "4", "", ""),
			web + claim("data", "ReadWriteOnce", `storageClassName: "", volumeName: pv`), neitherFits, "volume node affinity conflict"},
	})
}

func TestClaimsOfEachPod(t *testing.T) {
	only := "allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [z1]}]}]"
	ephemeral := "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {" + claimSpec("ReadWriteOnce", "") + "}}}]"
	runVerdictCases(t, []verdictCase{
		{"a pod returns to its zone, where another may have moved in", nodes(3, "1") + zonalClass(3, 9, waits),
			database("1", "", "") + deployment("web", "1", "", ""), "fits at-risk", "volume node affinity conflict"},
		{"an ephemeral volume holds no pod to a zone", nodes(3, "1") + zonalClass(3, 9, waits),
			controller("StatefulSet", "db", "1", "", ephemeral) + deployment("web", "1", "", ""), bothFit, ""},
		{"but counts against the limit", nodes(1, "4") + zonalClass(1, 1, waits), deployment("web", "1", "", ephemeral), onlyInstall, "volume"},
		{"allowedTopologies", nodes(3, "1") + zonalClass(3, 9, waits+only), database("1", "replicas: 2", ""), neitherFits, "can take only 1"},
		{"an Immediate volume may be made in the wrong zone", nodes(3, "4") + zonalClass(3, 9, ""), database("1", "", "nodeSelector: {zone: z1}"),
			bothAtRisk, "WaitForFirstConsumer"},
		{"unless its class allows only the right one", nodes(3, "4") + zonalClass(3, 9, only), database("1", "", "nodeSelector: {zone: z1}"),
			bothFit, ""},
		{"a claim that outlived its pod", nodes(2, "1") + zonalClass(2, 9, waits) + localVolume("pv", "n2", "") +
			resident("r", "n2", "1", "", "") +
			object("v1", "PersistentVolumeClaim", "data-db-0", claimSpec("ReadWriteOnce", "volumeName: pv")+", status: {phase: Bound}"),
			database("1", "", ""), neitherFits, "claim data-db-0"},
		{"a storage quota", nodes(3, "4") + zonalClass(3, 9, waits), database("1", "replicas: 3", "") + quota("hard: {requests.storage: 2Gi}"),
			neitherFits, "requests.storage"},
		{"local volumes keep its pods apart", nodes(40, "2") + class("l", "provisioner: kubernetes.io/no-provisioner, "+waits) +
			repeat(40, func(name string) string { return localVolume(name, "n"+name[1:], "storageClassName: l") }),
			database("1", "replicas: 20", ""), bothFit, ""},
		{"a large cluster needs no search", nodes(300, "4") + zonalClass(300, 9, waits),
			database("1", "replicas: 9", spreads(constraint("zone", "db", ""))) + deployment("web", "1", "replicas: 50", ""), bothFit, ""},
	})
}
