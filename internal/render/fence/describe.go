package fence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Describe puts openings into words. Those with one peer and one source become one.
func Describe(openings []Opening) *v1alpha1.NetworkReport {
	report := &v1alpha1.NetworkReport{Fenced: true}
	for _, o := range openings {
		list := &report.To
		if o.Inbound {
			list = &report.From
		}
		said := v1alpha1.Opening{Peer: cmp.Or(o.Peer, describePeers(o.Peers)), Source: o.Source}
		if n := len(*list); n > 0 && (*list)[n-1].Peer == said.Peer && (*list)[n-1].Source == said.Source &&
			len(o.Ports) > 0 && len((*list)[n-1].Ports) > 0 {
			said, *list = (*list)[n-1], (*list)[:n-1]
		}
		for _, p := range o.Ports {
			if !slices.Contains(said.Ports, describePort(p)) {
				said.Ports = append(said.Ports, describePort(p))
			}
		}
		*list = append(*list, said)
	}
	return report
}

func describePeers(peers []peer) string {
	var parts []string
	for _, p := range peers {
		switch {
		case p.IPBlock == nil:
			parts = append(parts, describePods(p))
		case len(p.IPBlock.Except) > 0:
			parts = append(parts, p.IPBlock.CIDR+" less "+strings.Join(p.IPBlock.Except, " and "))
		default:
			parts = append(parts, p.IPBlock.CIDR)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "any address")
}

func describePods(p peer) string {
	written := func(selector *metav1.LabelSelector) string {
		return strings.TrimPrefix(metav1.FormatLabelSelector(selector), "<none>")
	}
	pods, namespaces := "any pod", written(p.NamespaceSelector)
	if selector := written(p.PodSelector); selector != "" {
		pods = "pods with " + selector
	}
	switch name, named := strings.CutPrefix(namespaces, corev1.LabelMetadataName+"="); {
	case p.NamespaceSelector == nil:
		return pods + " in the run"
	case namespaces == "":
		return pods + " in any namespace"
	case named && !strings.Contains(name, ","):
		return pods + " in " + name
	}
	return pods + " in namespaces with " + namespaces
}

func describePort(p port) string {
	if p.Port == nil {
		return string(protocolOf(p))
	}
	said := p.Port.String()
	if p.EndPort != nil {
		said += fmt.Sprint("-", *p.EndPort)
	}
	return strings.TrimSuffix(said+"/"+string(protocolOf(p)), "/TCP")
}
