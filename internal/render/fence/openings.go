package fence

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// notPublic are the private, shared, link-local and reserved blocks, and two that look public:
// GKE's Services, and Azure's host agent.
var notPublic = []string{
	"0.0.0.0/8", "10.0.0.0/8", "34.118.224.0/20", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16/32", "169.254.0.0/16",
	"172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3",
}

// Configured returns the openings that the config spells out.
func Configured(n v1alpha1.Network) (openings []Opening) {
	for i, rule := range n.AllowTo {
		openings = append(openings, Opening{Peers: rule.To, Ports: rule.Ports, Source: fmt.Sprintf("spec.network.allowTo[%d]", i)})
	}
	for i, rule := range n.AllowFrom {
		openings = append(openings,
			Opening{Inbound: true, Peers: rule.From, Ports: rule.Ports, Source: fmt.Sprintf("spec.network.allowFrom[%d]", i)})
	}
	if n.Internet {
		// Pods often have public IPv6 addresses, so that no block of those can leave production out.
		public := peer{IPBlock: &networkingv1.IPBlock{CIDR: "0.0.0.0/0", Except: notPublic}}
		openings = append(openings, Opening{Peers: []peer{public}, Peer: "the internet", Source: "spec.network.internet"})
	}
	return openings
}

// APIServer returns an opening for each of the API server's addresses.
func APIServer(addresses []string, source string) (openings []Opening) {
	for _, written := range addresses {
		if address, err := netip.ParseAddrPort(written); err == nil {
			block := netip.PrefixFrom(address.Addr(), address.Addr().BitLen())
			openings = append(openings,
				Opening{Peers: blocks(block.String()), Ports: tcp(int32(address.Port())), Peer: "the API server", Source: source})
		}
	}
	return openings
}

// The openings of meshes, where they are installed by default. In Istio's ambient mode the kubelet's probes come from a fixed address.
var (
	Istio         = Opening{Peers: []peer{inNamespace("istio-system")}, Ports: tcp(15012), Peer: "istiod", Source: "sidecar injection"}
	AmbientProbes = Opening{Inbound: true, Peers: blocks("169.254.7.127/32"), Peer: "the kubelet's probes", Source: "ambient mode"}
	Linkerd       = Opening{
		Peers: []peer{inNamespace("linkerd")}, Ports: tcp(8080, 8086, 8090), Peer: "Linkerd's control plane", Source: "sidecar injection",
	}
)

// Service is the pods and ports behind a Service.
type Service struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Selector  map[string]string `json:"selector"`
	Ports     []port            `json:"ports,omitempty"`
}

// ServiceOf reads a Service's spec. A policy sees the port of the pod, not that of the Service.
func ServiceOf(namespace, name string, spec corev1.ServiceSpec) Service {
	s := Service{Namespace: namespace, Name: name, Selector: spec.Selector}
	for _, p := range spec.Ports {
		target := port{Port: new(p.TargetPort)}
		if p.TargetPort.IntVal == 0 && p.TargetPort.StrVal == "" {
			target.Port = new(intstr.FromInt32(p.Port))
		}
		if cmp.Or(p.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP {
			target.Protocol = new(p.Protocol)
		}
		s.Ports = append(s.Ports, target)
	}
	return s
}

// Borrowed lets the run call one of production's Services.
func Borrowed(s Service, source string) Opening {
	pods := inNamespace(s.Namespace)
	pods.PodSelector = new(selecting(s.Selector))
	return Opening{Peers: []peer{pods}, Ports: s.Ports, Peer: "the Service " + s.Namespace + "/" + s.Name, Source: source}
}

// Exposed lets anyone call one of the run's Services. Nothing tells where a route's proxy runs, or whom a load balancer passes on.
func Exposed(s Service, source string) Opening {
	return Opening{
		Group: "service-" + s.Name, Pods: selecting(s.Selector), Inbound: true, Ports: s.Ports,
		Peer: "anyone, at the pods of the Service " + s.Name, Source: source,
	}
}

// Solvers lets anyone call the pods by which cert-manager proves a public name.
func Solvers(source string) Opening {
	return Opening{
		Group: "acme", Pods: requiring("acme.cert-manager.io/http01-solver", true, "true"), Inbound: true, Ports: tcp(8089),
		Peer: "anyone, at cert-manager's solvers", Source: source,
	}
}

// Operated lets operators call the pods that they make, from anywhere but the source namespaces, and gives those pods more openings.
func Operated(sources []string, source string, more []Opening) []Opening {
	from := Opening{Inbound: true, Peers: []peer{{NamespaceSelector: &metav1.LabelSelector{}}}, Peer: "any pod", Source: source}
	if len(sources) > 0 {
		from.Peers[0].NamespaceSelector = new(requiring(corev1.LabelMetadataName, false, sources...))
		from.Peer = "any pod outside " + strings.Join(sources, " and ")
	}
	openings := append([]Opening{from}, more...)
	for i := range openings {
		o := &openings[i]
		o.Group, o.Peer = "operators", o.Peer+", for operators' pods"
		o.Pods.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: Label, Operator: metav1.LabelSelectorOpDoesNotExist}}
	}
	return openings
}
