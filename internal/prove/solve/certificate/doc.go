// Package certificate shows, without trying any order, that no order gets stuck.
//
// # The argument
//
// An order is stuck when work is left and no step is possible. Then no pod is terminating, no Job's pod is running, and no
// controller has an old pod that it may delete, since each of those would be a step. So in a stuck state every workload has at
// most its replicas on the nodes, whatever its surge. Take one workload, and suppose that a pod of it is the one that waits:
//
//  1. Its own constraints leave it some nodes for sure. A spread, for one, never closes its emptiest domain (opening.go).
//  2. Anti-affinity, ports and other spreads can close only so many of those, since each takes a pod (blocking.go).
//  3. The other pods must then fill all the rest, each so far that this pod no longer fits (packing.go).
//
// If they cannot, that pod never waits for good. The workload is then known to finish, which says more of where its pods are,
// and may help to clear the next one. When all are cleared, and the quotas hold what is left, the scenario fits. One that is
// cleared fits whatever becomes of the others.
//
// Step 3 is bin packing, so it is bounded and not solved. Give each sort of pod a price. Every node has a cheapest way to be
// filled (filling.go). If these add up to more than all the pods cost together, no way to fill them all exists. That holds
// for any prices, so the only art is to find good ones, and a poor choice costs a certificate but never gives a wrong one.
// Package outage puts the same question to the same Packer.
//
// # An example
//
// Three nodes have 4 CPUs each. Deployment big has one pod of 2 CPUs, and Deployment small has eight of 1 CPU. Can the small
// pods keep the big one out? A node is closed to it once more than 2 CPUs are taken, which takes three small pods. At a price
// of 1 each, a node costs 3 and all three cost 9. There are only eight, so big always has a node.
//
// With nine small pods, 9 is not more than 9, and there is no certificate. The cheapest fillings, three pods on each node, are
// then a Packing. The solver plays it by the real rules, finds big left waiting, and says at-risk, although 11 CPUs fit in 12.
package certificate
