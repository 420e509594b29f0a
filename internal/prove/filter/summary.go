package filter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/text"
)

// explanation is what is wrong with a node, in the scheduler's words, and what would mend it if that is sure.
type explanation struct {
	words []string
	fix   string
}

func because(words, fix string) explanation { return explanation{[]string{words}, fix} }

func (v *View) explain(n int32, reason Reason) explanation {
	switch reason {
	case None:
		return explanation{}
	case PortTaken:
		return explainPorts()
	case NoRoom:
		return v.explainRoom(n)
	case ClaimInUse, NoVolume:
		return v.explainVolumes(n, reason)
	case NoTopologyLabel, Skewed:
		return v.explainSpread(reason)
	case NoAffinity:
		return explainAffinity()
	case AntiAffinity:
		return v.explainAntiAffinity()
	}
	return v.explainNode(n, reason)
}

// Crowded reports whether nothing keeps the pod off a node but the room that the run's own pods take.
func (v *View) Crowded(n int32) bool {
	return v.rules.Nodes.Has(n) && v.Refuses(n) == NoRoom && v.misplaced(n) == None
}

// Summary counts the nodes by what is wrong with them, as the scheduler does, and gives the numbers
// of the one that lacks least room. If none lacks only room, it gives the fix of the last filter that any reached.
func (v *View) Summary(nodes []int32) (summary, fix string) {
	counts, nearest, furthest := map[string]int{}, int32(model.Anywhere), None
	// What a spread says is the same for each node, and takes a look at them all.
	skew := v.explainSpread(Skewed)
	for _, n := range nodes {
		reason, e := v.Refuses(n), skew
		if reason != Skewed {
			e = v.explain(n, reason)
		}
		for _, words := range e.words {
			counts[words]++
		}
		if reason > furthest {
			furthest, fix = reason, e.fix
		}
		roomOnly := reason == NoRoom && (!v.rules.Nodes.Has(n) && (len(v.claims) == 0 || v.Volumes(n) != nil) || v.Crowded(n))
		if roomOnly && (nearest == model.Anywhere || v.deficit(n) < v.deficit(nearest)) {
			nearest = n
		}
	}
	var parts []string
	for _, words := range slices.SortedFunc(maps.Keys(counts),
		func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[words], words))
	}
	summary = fmt.Sprintf("0/%d nodes are available: %s", len(nodes), text.List(parts))
	if nearest == model.Anywhere {
		return summary, fix
	}
	return fmt.Sprintf("%s; on %s %s", summary, v.set.model.NodeName(nearest), v.numbers(nearest)), ""
}
