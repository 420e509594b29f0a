package solve

import (
	"fmt"
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// mostSites bounds the combinations of volumes that are looked at one by one.
const mostSites = 20_000

// sites returns each set of nodes to which a pod of the task may find itself held by its volumes, or
// anywhere if they hold it nowhere. With neither, nothing can be said.
func (o *outlook) sites(t *task, nodes []int32) (sites [][]int32, anywhere bool) {
	seen, anywhere := map[string]bool{}, true
	for ordinal := range max(1, len(t.PodClaims)) {
		claims, key := t.target.ClaimsOf(int32(ordinal)), ""
		for _, claim := range claims {
			key += fmt.Sprintf("%p%p", claim.Volume, claim.Supply)
		}
		if seen[key] || !o.Event.Drains && t.stands(ordinal) {
			continue
		}
		seen[key] = true
		own, free := o.sitesOf(t, claims, nodes)
		if !free && len(own) == 0 {
			return nil, false
		}
		sites, anywhere = append(sites, own...), anywhere && free
	}
	return sites, anywhere
}

// stands reports whether the pod of an ordinal is running, and stays.
func (t *task) stands(ordinal int) bool {
	return t.Numbered && slices.ContainsFunc(t.standing, func(r *model.Revision) bool {
		return slices.ContainsFunc(r.Running, func(pod model.Pod) bool { return int(pod.Ordinal) == ordinal })
	})
}

func (o *outlook) sitesOf(t *task, claims []*model.Claim, nodes []int32) (sites [][]int32, anywhere bool) {
	// A pod that has run, or that chose its volumes itself, has a node that they all reach.
	together := !slices.ContainsFunc(claims, func(c *model.Claim) bool {
		return o.Start == nil && (c.Volume != nil || c.Supply.Immediate || len(o.usersOf(c)) > 1)
	})
	sites, anywhere = [][]int32{nodes}, true
	for _, claim := range claims {
		volumes, free := o.volumesOf(t, claim, nodes)
		if free {
			continue
		}
		if len(sites)*len(volumes) > mostSites || !anywhere && o.choosesStatic(t, claims) {
			return nil, false
		}
		var narrower [][]int32
		for _, site := range sites {
			for _, v := range volumes {
				narrower = append(narrower, intersect(site, v.Nodes))
			}
		}
		if sites, anywhere = narrower, false; together {
			sites = nonEmpty(sites)
		}
	}
	return sites, anywhere
}

func intersect(a, b []int32) []int32 {
	if len(a) > len(b) {
		a, b = b, a
	}
	return keep(a, func(n int32) bool { _, found := slices.BinarySearch(b, n); return found })
}

// chooses reports whether a claim is still unbound whenever a pod of the task waits with it.
func (o *outlook) chooses(t *task, claim *model.Claim) bool {
	alone := len(claim.Users) == 0 || len(o.usersOf(claim)) == 1 && t.Total == 1
	return o.Start == nil && claim.Volume == nil && !claim.Supply.Immediate && alone
}

func (o *outlook) choosesStatic(t *task, claims []*model.Claim) bool {
	return slices.ContainsFunc(claims, func(c *model.Claim) bool { return o.chooses(t, c) && len(c.Supply.Static) > 0 })
}

// volumesOf returns volumes of which a pod of the task has, or can get, at least one. It is free if the pod can get one on any node.
func (o *outlook) volumesOf(t *task, claim *model.Claim, nodes []int32) (volumes []*model.Volume, free bool) {
	if claim.Volume != nil {
		return claim.Choices(), false
	}
	supply := claim.Supply
	everywhere := !slices.ContainsFunc(nodes, func(n int32) bool { return supply.MadeFor[n] == nil })
	if o.chooses(t, claim) && everywhere {
		return nil, true
	}
	if volumes = claim.Choices(); o.Start != nil || everywhere || supply.Immediate && len(supply.Made) > 0 {
		return volumes, false
	}
	// Other claims may take static volumes first, so there must be enough for them all.
	usable := 0
	for _, v := range supply.Static {
		if len(intersect(nodes, v.Nodes)) > 0 {
			usable++
		}
	}
	if usable < o.rivals(claim) {
		return nil, false
	}
	return volumes, false
}

// rivals returns the number of claims that may take a static volume of a claim's class, itself included.
func (o *outlook) rivals(claim *model.Claim) (rivals int) {
	for _, other := range o.Claims {
		if other.Volume == nil && other.Class == claim.Class {
			rivals++
		}
	}
	return rivals
}

// localOpenings is for a task whose pods each choose one local volume. Each other claim closes at most one of the nodes that have one.
func (o *outlook) localOpenings(t *task, nodes []int32) []opening {
	first := t.target.ClaimsOf(0)
	for ordinal := range max(1, len(t.PodClaims)) {
		if claims := t.target.ClaimsOf(int32(ordinal)); len(claims) != 1 || !o.chooses(t, claims[0]) || claims[0].Supply != first[0].Supply {
			return nil
		}
	}
	supply := first[0].Supply
	if slices.ContainsFunc(supply.Static, func(v *model.Volume) bool { return len(v.Nodes) > 1 }) {
		return nil
	}
	nodes = keep(nodes, func(n int32) bool { return len(supply.StaticOn[n]) > 0 })
	return []opening{anyOf(len(nodes)-o.rivals(first[0])+1, singles(nodes)...)}
}

// staticPerNode returns the most pods that a workload can have on one node, given that each needs a volume of its own that exists.
func staticPerNode(w *model.Workload) (most int) {
	if len(w.PodClaims) == 0 {
		return math.MaxInt
	}
	seen, byNode := map[*model.Supply]bool{}, map[int32]int{}
	for _, claims := range w.PodClaims {
		claim := claims[0]
		if claim.Volume == nil && seen[claim.Supply] {
			continue
		}
		seen[claim.Supply] = seen[claim.Supply] || claim.Volume == nil
		for _, v := range claim.Choices() {
			if !v.Static {
				return math.MaxInt
			}
			for _, n := range v.Nodes {
				byNode[n]++
				most = max(most, byNode[n])
			}
		}
	}
	return most
}
