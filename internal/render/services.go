package render

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
)

// The server refuses these fields on a ClusterIP Service.
var exposedOnlyFields = []string{
	"allocateLoadBalancerNodePorts", "externalIPs", "externalTrafficPolicy", "healthCheckNodePort",
	"loadBalancerClass", "loadBalancerIP", "loadBalancerSourceRanges",
}

// makeServicesInternal takes from Services what there is only one of in a cluster.
func makeServicesInternal(services []*item, out *findings) {
	for _, it := range filter(services, func(it *item) bool { return !it.allowed }) {
		spec := it.Get("spec")
		var changes []string
		if kind := spec.Get("type").String(); kind == "LoadBalancer" || kind == "NodePort" {
			changes = append(changes, "the "+kind+" Service is now a ClusterIP Service")
			it.track(spec.Get("type")).SetString("ClusterIP")
			it.track(it.Get("metadata", "annotations", corev1.AnnotationLoadBalancerSourceRangesKey)).Delete()
			for _, port := range spec.Get("ports").Items() {
				it.track(port.Get("nodePort")).Delete()
			}
		}
		if len(spec.Get("externalIPs").Items()) > 0 {
			changes = append(changes, "its external IPs are removed")
		}
		if changes != nil {
			for _, key := range exposedOnlyFields {
				it.track(spec.Get(key)).Delete()
			}
		}
		if ip := spec.Get("clusterIP").String() + spec.Get("clusterIPs").Index(0).String(); ip != "" &&
			!strings.HasPrefix(ip, corev1.ClusterIPNone) {
			changes = append(changes, "its fixed cluster IP is removed")
			it.track(spec.Get("clusterIP")).Delete()
			it.track(spec.Get("clusterIPs")).Delete()
		}
		if changes != nil {
			out.add(finding.ServiceMadeInternal, spec.Get("type"), strings.Join(changes, ", and "),
				"nothing, or add "+entryFor("Service", "", it.Name())+" to spec.keep to leave it as it is")
		}
	}
}
