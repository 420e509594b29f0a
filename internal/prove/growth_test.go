package prove

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkGrowth shows what ten times the workloads cost each scenario, on a cluster that grows with them and on one that does not.
func BenchmarkGrowth(b *testing.B) {
	for _, grows := range []bool{false, true} {
		for _, scenario := range []string{"install", "rollout", "upgrade", "drain", "zone"} {
			for _, count := range []int{100, 1000} {
				size := 200
				if grows {
					size = count / 5
				}
				exports, manifests := growingCase(count, size, scenario == "upgrade")
				b.Run(fmt.Sprintf("%s/%d workloads on %d nodes", scenario, count, size), func(b *testing.B) {
					inv, objects := readInventory(b, source(exports)), readManifests(b, source(manifests))
					b.ReportAllocs()
					for b.Loop() {
						if proof, findings := Prove(inv, objects, Options{Scenarios: []string{scenario}}); !Passes(proof) {
							b.Fatal(findings[0])
						}
					}
				})
			}
		}
	}
}

func growingCase(count, size int, running bool) (string, string) {
	var exports, manifests strings.Builder
	exports.WriteString(strings.ReplaceAll(nodes(size, "16"), "zone:", "topology.kubernetes.io/zone:") + resident("r", "n1", "1", "", ""))
	for i := range count {
		name := fmt.Sprint("w", i)
		rule := []string{"", spreads(constraint(hostname, name, perRevision)), affinity("podAntiAffinity", hostname, name, "")}[i%3]
		manifests.WriteString(sized(name, 3, 100+i%37*5, i%2, rule))
		manifests.WriteString(object("policy/v1", "PodDisruptionBudget", name, "spec: {maxUnavailable: 1, selector: {matchLabels: {app: "+
			name+"}}}"))
		for j := 0; running && j < 3; j++ {
			metadata := fmt.Sprintf("labels: {app: %s}, ownerReferences: [{kind: ReplicaSet, name: %[1]s-old, controller: true}]", name)
			exports.WriteString(resident(fmt.Sprint(name, "-", j), fmt.Sprint("n", 1+(3*i+j)%size), "100m", metadata, ""))
		}
	}
	return exports.String(), manifests.String()
}
