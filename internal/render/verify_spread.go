package render

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/undo"
)

// verifySpread requires a spread that the render added, or would have had to add
// whatever the nodes' labels are. One that the base brought may be any hard one.
func verifySpread(cfg config, p pod, claims nameIndex, out *findings) {
	if cfg.Spec.Nodes.Spread == v1alpha1.SpreadNone || !cfg.Spec.Nodes.Pinned() || !p.isSpreadable() || p.workload.Replicas < 2 {
		return
	}
	list := p.item.Template().Get("spec", "topologySpreadConstraints")
	_, added := undo.Earlier(list)
	open := len(openNodes(p))
	i := slices.IndexFunc(p.Spec.TopologySpreadConstraints, isHardHostnameSpread)
	if i < 0 && (added || open > 1 && singleNodeClaim(p, claims) == "") {
		out.add(finding.RunAltered, list, "its replicas have no hard spread over hostnames", "")
	}
	if i < 0 || !added {
		return
	}
	spread := list.Index(i)
	out.altered(spread.Get("maxSkew"), "1")
	least := max(2, min(p.workload.Replicas, open))
	if domains, _ := spread.Get("minDomains").Int(); domains < int64(least) {
		out.add(finding.RunAltered, spread.Get("minDomains"), fmt.Sprintf("minDomains should be at least %d", least), "")
	}
	selector := spread.Get("labelSelector")
	if !selector.Exists() || selectorOf(selector).Empty() || !selects(selector, p.item.Template().Get("metadata", "labels").StringMap()) {
		out.add(finding.RunAltered, selector, "the spread does not select the workload's own pods", "")
	}
	if keys := spread.Get("matchLabelKeys"); p.revisionLabel() != "" &&
		!slices.Contains(keys.Strings(), p.revisionLabel()) {
		out.add(finding.RunAltered, keys, "the spread does not count one revision at a time", "")
	}
}

// openNodes returns the pinned nodes that the pod can use whatever their labels are.
func openNodes(p pod) []string {
	if len(p.Spec.NodeSelector) > 0 || p.Spec.RuntimeClassName != nil {
		return nil
	}
	var open []string
	for _, term := range nodeTerms(p.item.Template()).Items() {
		if !term.Get("matchExpressions").Exists() && len(term.Get("matchFields").Items()) == 1 {
			open = append(open, pinOf(term))
		}
	}
	slices.Sort(open)
	return slices.Compact(open)
}
