package v1alpha1

import (
	"fmt"
	"net/netip"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/image"
)

func (v *problems) network(n Network) {
	for i, rule := range n.AllowTo {
		v.policyRule(fmt.Sprintf("spec.network.allowTo[%d]", i), "to", rule.To, rule.Ports)
	}
	for i, rule := range n.AllowFrom {
		v.policyRule(fmt.Sprintf("spec.network.allowFrom[%d]", i), "from", rule.From, rule.Ports)
	}
	for i, address := range n.APIServerAddresses {
		if parsed, err := netip.ParseAddrPort(address); err != nil || parsed.Port() == 0 {
			v.add(fmt.Sprintf("spec.network.apiServerAddresses[%d]", i), fmt.Sprintf("%q is not IP:PORT", address),
				"write it as 10.0.0.1:6443; `kubectl get endpointslice kubernetes -n default` shows both parts")
		}
	}
	if n.ClusterDomain != "" && validation.IsDNS1123Subdomain(n.ClusterDomain) != nil {
		v.add("spec.network.clusterDomain", fmt.Sprintf("%q is not a DNS name", n.ClusterDomain), "use a name such as cluster.local")
	}
	if n.GateImage != "" && !image.IsValid(n.GateImage) {
		v.add("spec.network.gateImage", "it is not an image reference", "name a busybox, such as registry.example/busybox:1.37")
	}
}

func (v *problems) policyRule(at, key string, peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) {
	if len(peers)+len(ports) == 0 {
		v.add(at, "a rule with no "+key+" and no ports allows everything", "give it "+key+" or ports, or set spec.network.open to true")
	}
	for i, peer := range peers {
		v.policyPeer(fmt.Sprintf("%s.%s[%d]", at, key, i), peer)
	}
	for i, port := range ports {
		at := fmt.Sprintf("%s.ports[%d]", at, i)
		if port.Protocol != nil {
			v.oneOf(at+".protocol", string(*port.Protocol), "TCP", "UDP", "SCTP")
		}
		numbered := port.Port != nil && port.Port.Type == intstr.Int
		if numbered && validation.IsValidPortNum(port.Port.IntValue()) != nil ||
			port.Port != nil && !numbered && validation.IsValidPortName(port.Port.StrVal) != nil {
			v.add(at+".port", fmt.Sprintf("%q is not a port", port.Port), "give a number from 1 to 65535 with no quotes, or a container port's name")
		}
		if end := port.EndPort; end != nil && (!numbered || *end < port.Port.IntVal || validation.IsValidPortNum(int(*end)) != nil) {
			v.add(at+".endPort", "a range goes from a numbered port up to at most 65535", "correct port or endPort")
		}
	}
}

func (v *problems) policyPeer(at string, peer networkingv1.NetworkPolicyPeer) {
	if selects := peer.PodSelector != nil || peer.NamespaceSelector != nil; selects == (peer.IPBlock != nil) {
		v.add(at, "a peer has either an ipBlock or selectors", "give it an ipBlock, or a namespaceSelector and perhaps a podSelector")
	} else if selects && peer.NamespaceSelector == nil {
		v.add(at, "a podSelector alone selects in the run's own namespace",
			"add namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}} to the same peer")
	}
	for _, selector := range []*metav1.LabelSelector{peer.NamespaceSelector, peer.PodSelector} {
		if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
			v.add(at, "a selector is invalid: "+err.Error(), "correct the selector")
		}
	}
	if peer.IPBlock == nil {
		return
	}
	block, err := netip.ParsePrefix(peer.IPBlock.CIDR)
	if err != nil {
		v.add(at+".ipBlock.cidr", fmt.Sprintf("%q is not a block of addresses", peer.IPBlock.CIDR),
			"write it as 192.0.2.0/24, or as 192.0.2.7/32 for one address; a NetworkPolicy cannot name a host")
		return
	}
	for i, written := range peer.IPBlock.Except {
		if except, err := netip.ParsePrefix(written); err != nil || !block.Contains(except.Addr()) || except.Bits() <= block.Bits() {
			v.add(fmt.Sprintf("%s.ipBlock.except[%d]", at, i), fmt.Sprintf("%q is not a part of %s", written, block), "correct or remove it")
		}
	}
}

// supplies checks the entries that give a fenced run what it needs.
func (v *problems) supplies(spec QualificationSpec) {
	distinct(v, "spec.secrets", spec.Secrets, func(at string, e SecretEntry) string {
		if v.required(at+".name", e.Name, "a Secret's name") && validation.IsDNS1123Subdomain(e.Name) != nil {
			v.add(at+".name", fmt.Sprintf("%q is not a Secret's name", e.Name), "give the name alone, and its namespace in namespace")
		}
		if e.Namespace != "" {
			v.dnsLabel(at+".namespace", e.Namespace, "")
		}
		return e.Name
	})
	distinct(v, "spec.env", spec.Env, func(at string, e EnvEntry) string {
		v.required(at+".name", e.Name, "a variable's name")
		if e.Value == nil {
			v.add(at+".value", "a value is required", `set it, to "" if it should be empty`)
		}
		return fmt.Sprintf("%q %q %q", e.Name, e.Workload, e.Container)
	})
	distinct(v, "spec.borrow", spec.Borrow, func(at, entry string) string {
		namespace, name, qualified := strings.Cut(entry, "/")
		if !qualified {
			name = namespace
		}
		if validation.IsDNS1123Label(namespace) != nil || validation.IsDNS1123Label(name) != nil {
			v.add(at, fmt.Sprintf("%q is not NAME or NAMESPACE/NAME", entry), "name a Service, such as cart or billing/ledger")
		} else if qualified && namespace == spec.Namespace {
			v.add(at, namespace+" is the run's own namespace", "name the namespace of production's Service")
		}
		return name
	})
}
