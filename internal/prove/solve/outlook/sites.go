package outlook

import (
	"fmt"
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// mostSites bounds the combinations of volumes that are looked at one by one.
const mostSites = 20_000

// Sites returns each set of nodes to which a pod of the task may find itself held by its volumes, or
// anywhere if they hold it nowhere. With neither, nothing can be said.
func (o *Outlook) Sites(t *Task, nodes []int32) (sites [][]int32, anywhere bool) {
	seen, anywhere := map[string]bool{}, true
	for ordinal := range max(1, len(t.PodClaims)) {
		claims, key := t.Target.ClaimsOf(int32(ordinal)), ""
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
func (t *Task) stands(ordinal int) bool {
	return t.Numbered && slices.ContainsFunc(t.Standing, func(r *model.Revision) bool {
		return slices.ContainsFunc(r.Running, func(pod model.Pod) bool { return int(pod.Ordinal) == ordinal })
	})
}

func (o *Outlook) sitesOf(t *Task, claims []*model.Claim, nodes []int32) (sites [][]int32, anywhere bool) {
	// A pod that has run, or that chose its volumes itself, has a node that they all reach.
	together := !slices.ContainsFunc(claims, func(c *model.Claim) bool {
		return o.Start == nil && (c.Volume != nil || c.Supply.Immediate || len(o.UsersOf(c)) > 1)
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
				narrower = append(narrower, model.Intersect(site, v.Nodes))
			}
		}
		if sites, anywhere = narrower, false; together {
			sites = model.NonEmpty(sites)
		}
	}
	return sites, anywhere
}

// Chooses reports whether a claim is still unbound whenever a pod of the task waits with it.
func (o *Outlook) Chooses(t *Task, claim *model.Claim) bool {
	alone := len(claim.Users) == 0 || len(o.UsersOf(claim)) == 1 && t.Total == 1
	return o.Start == nil && claim.Volume == nil && !claim.Supply.Immediate && alone
}

func (o *Outlook) choosesStatic(t *Task, claims []*model.Claim) bool {
	return slices.ContainsFunc(claims, func(c *model.Claim) bool { return o.Chooses(t, c) && len(c.Supply.Static) > 0 })
}

// volumesOf returns volumes of which a pod of the task has, or can get, at least one. It is free if the pod can get one on any node.
func (o *Outlook) volumesOf(t *Task, claim *model.Claim, nodes []int32) (volumes []*model.Volume, free bool) {
	if claim.Volume != nil {
		return claim.Choices(), false
	}
	supply := claim.Supply
	everywhere := !slices.ContainsFunc(nodes, func(n int32) bool { return supply.MadeFor[n] == nil })
	if o.Chooses(t, claim) && everywhere {
		return nil, true
	}
	if volumes = claim.Choices(); o.Start != nil || everywhere || supply.Immediate && len(supply.Made) > 0 {
		return volumes, false
	}
	// Other claims may take static volumes first, so there must be enough for them all.
	usable := 0
	for _, v := range supply.Static {
		if len(model.Intersect(nodes, v.Nodes)) > 0 {
			usable++
		}
	}
	if usable < o.Rivals(claim) {
		return nil, false
	}
	return volumes, false
}

// Rivals returns the number of claims that may take a static volume of a claim's class, itself included.
func (o *Outlook) Rivals(claim *model.Claim) (rivals int) {
	for _, other := range o.Claims {
		if other.Volume == nil && other.Class == claim.Class {
			rivals++
		}
	}
	return rivals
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

// UsersOf returns the tasks that mount a claim.
func (o *Outlook) UsersOf(claim *model.Claim) []*Task {
	var users []*Task
	for _, r := range claim.Users {
		if t := o.TaskOf[r.Workload]; t != nil && !slices.Contains(users, t) {
			users = append(users, t)
		}
	}
	return users
}
