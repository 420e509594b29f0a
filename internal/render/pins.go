package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

func nodeTerms(template *manifest.Field) *manifest.Field {
	return requiredTerms(template.Get("spec", "affinity", "nodeAffinity"))
}

func requiredTerms(nodeAffinity *manifest.Field) *manifest.Field {
	return nodeAffinity.Get("requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
}

// pinNodes confines every pod to the chosen nodes.
func pinNodes(workloads []*item, nodes []string) {
	if len(nodes) == 0 {
		return
	}
	for _, it := range workloads {
		pinTerms(it.track(nodeTerms(it.Template())), nodes)
	}
}

// pinTerms repeats each of the base's terms for each node, since terms are alternatives and matchFields takes one value.
// The pin is by name, which unlike the hostname label is unique.
func pinTerms(terms *manifest.Field, nodes []string) {
	own := terms.Items()
	if len(own) == 0 {
		for _, node := range nodes {
			addPin(terms.Append(), node)
		}
		return
	}
	// A term that names one node keeps its meaning, and serves only if that node is chosen.
	chosen := sets.New(nodes...)
	isElsewhere := func(term *manifest.Field) bool { return pinOf(term) != "" && !chosen.Has(pinOf(term)) }
	someServe := slices.ContainsFunc(own, func(term *manifest.Field) bool { return !isElsewhere(term) })
	for _, term := range own {
		switch {
		case isElsewhere(term) && someServe:
			term.Delete()
		case isElsewhere(term) || pinOf(term) == "" && !isEmptyTerm(term):
			combine(terms, term, nodes)
		}
	}
}

// combine replaces a term with one for each node.
func combine(terms, term *manifest.Field, nodes []string) {
	copies := make([]*yaml.Node, len(nodes)-1)
	for i := range copies {
		copies[i] = manifest.BareCopy(term.Node())
	}
	list := terms.Node()
	at := slices.Index(list.Content, term.Node())
	list.Content = slices.Insert(list.Content, at+1, copies...)
	for i, node := range nodes {
		addPin(terms.Index(at+i), node)
	}
}

func addPin(term *manifest.Field, node string) {
	pin := term.Get("matchFields").Append()
	pin.Get("key").SetString(metav1.ObjectNameField)
	pin.Get("operator").SetString(string(corev1.NodeSelectorOpIn))
	pin.Get("values").Append().SetString(node)
}

// pinOf returns the one node that a term confines pods to, or "".
func pinOf(term *manifest.Field) string {
	for _, pin := range slices.Backward(term.Get("matchFields").Items()) {
		values := pin.Get("values").Strings()
		if pin.Get("key").String() == metav1.ObjectNameField && pin.Get("operator").String() == string(corev1.NodeSelectorOpIn) &&
			len(values) == 1 {
			return values[0]
		}
	}
	return ""
}

// isEmptyTerm recognises a term that matches no node, which a pin would widen.
func isEmptyTerm(term *manifest.Field) bool {
	return len(term.Get("matchExpressions").Items())+len(term.Get("matchFields").Items()) == 0
}
