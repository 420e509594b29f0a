// Package provetest writes small clusters and workloads for the tests of the proof.
package provetest

import (
	"context"
	"fmt"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Failer is what testing.TB and rapid.T share.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Source returns content as the input of a loader.
func Source(content string) []load.Source {
	return []load.Source{{Path: "input.yaml", Reader: strings.NewReader(content)}}
}

// ReadInventory reads exports, or fails the test.
func ReadInventory(t Failer, sources []load.Source) *inventory.Inventory {
	t.Helper()
	inv, _, err := inventory.Load(context.Background(), sources, nil)
	if err != nil {
		t.Fatalf("reading the inventory: %v", err)
	}
	return inv
}

// ReadManifests reads manifests, or fails the test.
func ReadManifests(t Failer, sources []load.Source) []*manifest.Object {
	t.Helper()
	objects, findings, err := load.Manifests(context.Background(), sources)
	if err != nil || finding.HasError(findings) {
		t.Fatalf("reading the manifests: %v %v", err, findings)
	}
	return objects
}

// The builders below write one YAML document each. Their last argument is more fields, in flow style.

// Hostname is the label that each node has to itself.
const Hostname = "kubernetes.io/hostname"

// Node returns a Ready node with 64Gi of memory.
func Node(name, cpu, labels, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Node, metadata: {name: %[1]s, labels: {%[2]s: %[1]s, %[4]s}}, spec: {%[5]s},
 status: {allocatable: {cpu: %[3]q, memory: 64Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}}
`, name, Hostname, cpu, labels, spec)
}

// Nodes returns n1, n2 and so on, in three zones.
func Nodes(count int, cpu string) string {
	var out strings.Builder
	for i := range count {
		out.WriteString(Node(fmt.Sprintf("n%d", i+1), cpu, fmt.Sprintf("zone: z%d", i%3), ""))
	}
	return out.String()
}

// PodSpec returns a pod with one container.
func PodSpec(cpu, more string) string {
	return fmt.Sprintf("{containers: [{name: app, image: app, resources: {requests: {cpu: %q}}}], %s}", cpu, more)
}

// Controller returns a workload of the apps group.
func Controller(kind, name, cpu, spec, pod string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: %s, metadata: {name: %[2]s}, spec: {selector: {matchLabels: {app: %[2]s}},
 template: {metadata: {labels: {app: %[2]s}}, spec: %s}, %s}}
`, kind, name, PodSpec(cpu, pod), spec)
}

// Deployment returns a Deployment.
func Deployment(name, cpu, spec, pod string) string {
	return Controller("Deployment", name, cpu, spec, pod)
}

// Job returns a Job.
func Job(name, cpu, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {template: {spec: %s}, %s}}\n", name,
		PodSpec(cpu, "restartPolicy: Never"), spec)
}

// Resident returns a Pod on a node.
func Resident(name, nodeName, cpu, metadata, pod string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: %s}\n", name, metadata,
		PodSpec(cpu, fmt.Sprintf("nodeName: %q, %s", nodeName, pod)))
}

// Object returns any object.
func Object(apiVersion, kind, name, more string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}\n", apiVersion, kind, name, more)
}

// Quota returns a ResourceQuota.
func Quota(spec string) string { return Object("v1", "ResourceQuota", "q", "spec: {"+spec+"}") }

// Affinity returns a required podAffinity or podAntiAffinity.
func Affinity(kind, key, app, more string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: %s, labelSelector: {matchLabels: "+
		"{app: %s}}, %s}]}}", kind, key, app, more)
}

// Constraint returns a hard spread constraint.
func Constraint(key, app, more string) string {
	return fmt.Sprintf("{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, topologyKey: %s, labelSelector: {matchLabels: {app: %s}}, %s}", key,
		app, more)
}

// Spreads returns the field that holds some constraints.
func Spreads(constraints ...string) string {
	return "topologySpreadConstraints: [" + strings.Join(constraints, ", ") + "]"
}

// Pinned is the affinity that render gives a pod.
func Pinned(names ...string) string {
	var terms []string
	for _, name := range names {
		terms = append(terms, "{matchFields: [{key: metadata.name, operator: In, values: ["+name+"]}]}")
	}
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + strings.Join(terms, ", ") +
		"]}}}"
}

// Repeat joins what is built for the names w0, w1 and so on.
func Repeat(count int, build func(name string) string) string {
	var out strings.Builder
	for i := range count {
		out.WriteString(build(fmt.Sprintf("w%d", i)))
	}
	return out.String()
}

// Fields of a Deployment and of a constraint.
const (
	Recreate    = "strategy: {type: Recreate}"
	NoSurge     = "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"
	PerRevision = "matchLabelKeys: [pod-template-hash]"
)

// Sized returns a Deployment whose pods request millicores and Gi. The nodes here have 64Gi.
func Sized(name string, replicas, cpu, memory int, pod ...string) string {
	plain := Deployment(name, fmt.Sprintf("%dm", cpu), fmt.Sprintf("replicas: %d", replicas), strings.Join(pod, ", "))
	return strings.Replace(plain, "requests: {", fmt.Sprintf("requests: {memory: %dGi, ", memory), 1)
}
