package certificate

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// Packing is a plan to leave a workload no node. It heeds little but room, and proves nothing until it has been played by the real rules.
type Packing struct {
	Victim *model.Workload
	// Full are the nodes to fill, and Spared those that something else must close.
	Full, Spared []int32
	// Pods has each workload's pods by node.
	Pods map[*model.Workload]map[int32]int
	// Site is set if the victim is to be held to these nodes by a volume.
	Site bool
}

// assign shares out the pods in the bins among the owners of each stock, to those first that have most left.
func (p *Packing) assign(k *Packer, bins []*bin) {
	p.Pods = map[*model.Workload]map[int32]int{}
	for _, b := range bins {
		if !slices.ContainsFunc(b.pods, func(pods int) bool { return pods > 0 }) {
			p.Spared = append(p.Spared, b.node)
			continue
		}
		p.Full = append(p.Full, b.node)
		for i, pods := range b.pods {
			for range min(pods, model.MostPods) {
				p.give(k.stocks[k.lots[i].stock].owners, b.node)
			}
		}
	}
}

func (p *Packing) give(owners []owner, n int32) {
	var best *owner
	for i, o := range owners {
		if o.pods > 0 && p.Pods[o.workload][n] < o.perNode && (best == nil || o.pods > best.pods) {
			best = &owners[i]
		}
	}
	if best == nil {
		return
	}
	if best.pods--; p.Pods[best.workload] == nil {
		p.Pods[best.workload] = map[int32]int{}
	}
	p.Pods[best.workload][n]++
}
