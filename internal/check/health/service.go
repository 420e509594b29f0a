package health

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// ServiceNameLabel ties an EndpointSlice to its Service.
const ServiceNameLabel = "kubernetes.io/service-name"

func (t *trial) service() {
	spec := t.object.Get("spec")
	if selector := labels.Set(spec.Get("selector").StringMap()); len(selector) > 0 && spec.Get("type").String() != "ExternalName" {
		t.endpoints(labels.SelectorFromValidatedSet(selector))
	}
	if spec.Get("type").String() == "LoadBalancer" {
		t.address()
	}
}

func (t *trial) address() {
	if len(t.object.Get("status", "loadBalancer", "ingress").Items()) == 0 {
		t.progressing("its load balancer has no address yet")
	}
}

// endpoints judges a Service by what it leads to. One with no endpoints is to
// blame only if its pods are neither on their way nor meant to be away.
func (t *trial) endpoints(selector labels.Selector) {
	if served := t.servedPorts(); len(served) > 0 {
		t.unservedPorts(served)
		return
	}
	namespace := t.object.Namespace()
	pods := slices.DeleteFunc(t.PodsMatching(namespace, selector), (*graph.Pod).Finished)
	sliced, ready := t.Listed(snapshot.EndpointSlice, namespace), slices.ContainsFunc(pods, (*graph.Pod).Ready)
	if ready && !sliced {
		return
	}
	var busy, idle, running *graph.Workload
	for _, w := range t.WorkloadsMatching(namespace, selector) {
		if w.Parent != nil {
			continue
		}
		switch desired, _ := w.Replicas(); {
		case w.Batch() || desired == 0:
			idle = w
		case t.Of(w.Object).Health != v1alpha1.HealthHealthy:
			busy = w
		default:
			running = w
		}
	}
	switch {
	case busy != nil:
		t.progressing("it has no ready endpoint until %s/%s has a ready pod", busy.Kind(), busy.Name())
		t.last().Workload = busy.Ref().String()
	case ready || running != nil && sliced:
		t.fail(finding.ServiceNoEndpoints, "the pods that match %s are ready, but its EndpointSlices have no ready endpoint with a port",
			selector)
	case running != nil:
	case idle != nil:
		t.note("it has no endpoint while %s/%s runs no pod", idle.Kind(), idle.Name())
	case len(pods) > 0:
		t.progressing("it has no ready endpoint: %s", awaited(pods[0]))
	case t.Listed(snapshot.Pod, namespace) || sliced:
		t.fail(finding.ServiceNoEndpoints, "it has no ready endpoint: no pod or template matches %s", selector)
	default:
		t.need(snapshot.Pod, "the pods behind it")
	}
}

// servedPorts returns the names of the ports that have a ready endpoint. A Service
// with no ports, or with one, may have the empty name.
func (t *trial) servedPorts() []string {
	var served []string
	for _, slice := range t.endpointSlices[[2]string{t.object.Namespace(), t.object.Name()}] {
		if !slices.ContainsFunc(slice.Get("endpoints").Items(), isReadyEndpoint) {
			continue
		}
		if len(t.object.Get("spec", "ports").Items()) == 0 {
			return []string{""}
		}
		// A named target port that no pod has leaves the addresses and drops the port.
		for _, port := range slice.Get("ports").Items() {
			served = append(served, port.Get("name").String())
		}
	}
	return served
}

func isReadyEndpoint(endpoint *manifest.Field) bool {
	ready := endpoint.Get("conditions", "ready")
	return !ready.Exists() || ready.Bool()
}

func (t *trial) unservedPorts(served []string) {
	for _, port := range t.object.Get("spec", "ports").Items() {
		if name, isName := port.Get("targetPort").Scalar().(string); isName && !slices.Contains(served, port.Get("name").String()) {
			t.report(finding.ServicePortUnserved, fmt.Sprintf("port %s leads nowhere: no ready pod has a port named %s", port.Get("port"), name), "")
		}
	}
}
