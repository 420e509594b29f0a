package valid

import (
	"cmp"
	"math"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// From this release a Service's name may start with a digit.
const looseServiceNames inventory.Version = 36

// Object returns what is wrong with an object that is no workload: its metadata, and the spec of the kinds that most applications have.
func Object(o *manifest.Object, release inventory.Version) []string {
	meta, a := start("metadata", release), start("spec", release)
	a.problems = meta.problems
	meta.metadata(o.Get("metadata", "labels").StringMap(), o.Get("metadata", "annotations").StringMap())
	switch name := meta.in("name"); {
	case o.Is("Service") && release < looseServiceNames:
		name.isIfSet(syntax{validation.IsDNS1035Label, dnsLabel.is + ", of which the first is a letter"}, o.Name())
	case o.Is("Service", "Namespace"):
		name.isIfSet(dnsLabel, o.Name())
	case !o.Info().Builtin, o.Is("ConfigMap", "Secret", "ServiceAccount", "Ingress", "NetworkPolicy", "HorizontalPodAutoscaler"):
		name.isIfSet(dnsName, o.Name())
	}
	switch spec := o.Get("spec"); {
	case o.Is("Service"):
		a.service(decoded[corev1.ServiceSpec](spec))
	case o.Is("Ingress") && o.APIVersion() == networkingv1.SchemeGroupVersion.String():
		a.ingress(decoded[networkingv1.IngressSpec](spec), o.Annotation("kubernetes.io/ingress.class"))
	case o.Is("HorizontalPodAutoscaler"):
		s := decoded[autoscalingv2.HorizontalPodAutoscalerSpec](spec)
		within(a.in("maxReplicas"), &s.MaxReplicas, int64(max(1, valueOf(s.MinReplicas))), math.MaxInt32)
		for i, metric := range s.Metrics {
			if metric.Resource != nil && o.APIVersion() == autoscalingv2.SchemeGroupVersion.String() {
				a.item("metrics", i).in("resource", "target", "type").required(string(metric.Resource.Target.Type))
			}
		}
	case o.Is("PodDisruptionBudget"):
		s := decoded[policyv1.PodDisruptionBudgetSpec](spec)
		a.want(s.MinAvailable == nil || s.MaxUnavailable == nil, "sets both minAvailable and maxUnavailable, and may set one")
	case o.Is("ConfigMap", "Secret") && !o.Get("sops").Exists():
		a.path = field.NewPath("data")
		a.data(o)
	}
	// Flux has yet to substitute a variable.
	return slices.DeleteFunc(a.found(), func(problem string) bool { return strings.Contains(problem, "${") })
}

func (a at) service(s *corev1.ServiceSpec) {
	oneOf(a.in("type"), s.Type, "", "ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
	oneOf(a.in("sessionAffinity"), s.SessionAffinity, "", "None", "ClientIP")
	oneOf(a.in("externalTrafficPolicy"), s.ExternalTrafficPolicy, "", "Cluster", "Local")
	a.in("selector").library(metavalidation.ValidateLabels(s.Selector, a.path))
	if s.Type == corev1.ServiceTypeExternalName {
		a.in("externalName").is(dnsName, strings.TrimSuffix(s.ExternalName, "."))
	} else {
		a.in("ports").want(len(s.Ports) > 0 || cmp.Or(append(s.ClusterIPs, s.ClusterIP)...) == corev1.ClusterIPNone, "is missing")
	}
	outside := s.Type == corev1.ServiceTypeLoadBalancer || s.Type == corev1.ServiceTypeNodePort || len(s.ExternalIPs) > 0
	a.in("externalTrafficPolicy").want(s.ExternalTrafficPolicy == "" || outside, "needs the type NodePort or LoadBalancer, or externalIPs")
	for i, source := range s.LoadBalancerSourceRanges {
		a := a.item("loadBalancerSourceRanges", i)
		a.want(s.Type == corev1.ServiceTypeLoadBalancer, "needs the type LoadBalancer")
		a.library(validation.IsValidCIDRForLegacyField(a.path, strings.TrimSpace(source), false, nil))
	}
	for i, port := range s.Ports {
		a := a.item("ports", i)
		a.in("name").isIfSet(dnsLabel, port.Name)
		within(a.in("port"), &port.Port, 1, math.MaxUint16)
		oneOf(a.in("protocol"), port.Protocol, "", "TCP", "UDP", "SCTP")
		if port.TargetPort != intstr.FromInt32(0) && port.TargetPort != intstr.FromString("") {
			a.in("targetPort").port(port.TargetPort)
		}
	}
}

func (a at) ingress(s *networkingv1.IngressSpec, annotatedClass string) {
	a.in("ingressClassName").want(annotatedClass == "" || s.IngressClassName == nil || *s.IngressClassName == annotatedClass,
		"differs from the annotation kubernetes.io/ingress.class")
	for i, tls := range s.TLS {
		for j, host := range tls.Hosts {
			a.item("tls", i).item("hosts", j).is(dnsName, strings.TrimPrefix(host, "*."))
		}
	}
	a.want(len(s.Rules) > 0 || s.DefaultBackend != nil, "needs rules or a defaultBackend")
	for i, rule := range s.Rules {
		a := a.item("rules", i)
		a.in("host").isIfSet(dnsName, strings.TrimPrefix(rule.Host, "*."))
		for j, path := range valueOf(rule.HTTP).Paths {
			a := a.in("http").item("paths", j)
			if kind := valueOf(path.PathType); a.in("pathType").required(string(kind)) {
				oneOf(a.in("pathType"), kind, "Exact", "Prefix", "ImplementationSpecific")
				a.in("path").want(strings.HasPrefix(path.Path, "/") || path.Path == "" && kind == "ImplementationSpecific", "must start with /")
			}
			a.in("backend").exactlyOne(path.Backend)
			if service := path.Backend.Service; service != nil {
				a.in("backend", "service", "port").exactlyOne(service.Port)
			}
		}
	}
}

// data checks the keys and the size of a ConfigMap or a Secret.
func (a at) data(o *manifest.Object) {
	sizes := map[string]int{}
	for _, part := range []string{"data", "binaryData", "stringData"} {
		for _, entry := range o.Get(part).Entries() {
			// A key may be a value that has lost its colon, so it is not quoted.
			a.want(len(dataKey.faults(entry.Key())) == 0, "has a key that is not %s", dataKey.is)
			if sizes[entry.Key()] = len(entry.String()); part == "binaryData" || part == "data" && o.Is("Secret") {
				sizes[entry.Key()] = len(valueOf(decoded[[]byte](entry)))
			}
		}
	}
	total := 0
	for _, size := range sizes {
		total += size
	}
	a.want(total <= corev1.MaxSecretSize, "has %d bytes, and may have %d", total, corev1.MaxSecretSize)
}
