package certificate

import (
	"math"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// opening is what one of a pod's constraints is sure to leave it: at least so many of
// some groups of nodes. The pod can only be stuck if other things block all of those nodes.
type opening struct {
	groups [][]int32
	least  int
	// constraint is the spread or conflict that the opening accounts for, if any.
	constraint any
	// ownPerNode and ownInAll bound the pods of the same workload in the groups that are open.
	ownPerNode, ownInAll int
	// cordonAside is set if the groups that are open do not include a cordoned node.
	cordonAside bool
	// site is set if the groups are where the pod's volumes may be.
	site bool
}

func anyOf(least int, groups ...[]int32) opening {
	return opening{groups: groups, least: least, ownPerNode: math.MaxInt, ownInAll: math.MaxInt}
}

func singles(nodes []int32) [][]int32 { return slices.Collect(slices.Chunk(nodes, 1)) }

// openings returns several ways to look at a task. It is enough that one of them cannot be blocked.
func (z *certifier) openings(t *task) []opening {
	nodes := t.Rules.Nodes.List
	sites, anywhere := z.Sites(t, nodes)
	if a := t.Rules.Affinity; a != nil {
		nodes = model.Keep(nodes, a.ByResidents)
		for i := range sites {
			sites[i] = model.Keep(sites[i], a.ByResidents)
		}
	}
	narrow := func(site []int32) bool { return len(site) < len(nodes) }
	switch {
	case t.IsDaemon():
		return daemonOpenings(t, nodes, anywhere || len(sites) > 0 && !slices.ContainsFunc(sites, narrow))
	case !anywhere && len(sites) == 0:
		return nil
	case !anywhere:
		open := anyOf(1, sites...)
		// One of the volumes that reach a node is the waiting pod's own.
		open.site, open.ownPerNode = true, max(0, t.PerNodeByVolumes-1)
		return append(z.localOpenings(t, nodes), open)
	}
	openings := z.affinityOpenings(t)
	for _, sp := range t.Rules.Spreads {
		openings = append(openings, z.spreadOpenings(t, sp, nodes)...)
	}
	for _, k := range t.Rules.Conflicts {
		if groups := model.NonEmpty(k.Topology.Group(nodes)); !k.Topology.Fine {
			// Each pod in conflict closes one domain.
			open := anyOf(len(groups)-int(min(z.among(t, k.Revisions), int64(len(groups)))), groups...)
			open.constraint = k
			openings = append(openings, open)
		}
	}
	return append(openings, anyOf(1, nodes))
}

func daemonOpenings(t *task, nodes []int32, volumesReach bool) []opening {
	served := map[int32]bool{}
	for _, r := range t.Standing {
		for _, pod := range r.Running {
			served[pod.Node] = true
		}
	}
	owed := model.Keep(t.Targets, func(n int32) bool { return !served[n] })
	if !volumesReach || slices.ContainsFunc(owed, func(n int32) bool { _, open := slices.BinarySearch(nodes, n); return !open }) {
		return nil
	}
	return []opening{anyOf(1, singles(owed)...)}
}

// spreadOpenings rests on this: a spread never closes its emptiest domain, unless the domains are too
// few, and closing any other takes matching pods. The emptiest also have few of the workload's own pods.
func (z *certifier) spreadOpenings(t *task, sp *filter.Spread, nodes []int32) []opening {
	byDomain := sp.Topology.Group(nodes)
	var groups [][]int32
	var costs []int64
	blocker := z.spreadBlocker(t, sp)
	for _, d := range sp.Domains {
		if len(byDomain[d]) > 0 {
			groups, costs = append(groups, byDomain[d]), append(costs, blocker.cost(d))
		}
	}
	open, domains, useless := anyOf(len(groups)-affordable(costs, blocker.pods), groups...), len(sp.Domains), len(sp.Domains)-len(groups)
	open.constraint = sp
	if z.Event.Drains && sp.DropsCordoned {
		if domains--; sp.Topology.Fine {
			open.cordonAside, open.least = true, open.least-1
		}
	}
	if domains < sp.MinDomains {
		return []opening{open}
	}
	open.least = max(open.least, 1-useless)
	emptiest, counted, uncounted := open, t.Size-1, 0
	switch {
	case z.anyMoment:
		return []opening{open}
	case sp.CountsOnly(t.Revisions...):
		counted = int(z.among(t, t.Revisions))
	case sp.CountsOnly(t.Target) && t.RunningPods() == 0:
		if t.Rolls {
			uncounted = z.perNode(t.Current)
		}
	default:
		return []opening{open}
	}
	emptiest.least, emptiest.ownPerNode = max(1, domains-counted)-useless, counted/domains+uncounted
	if z.Event.Drains && sp.DropsCordoned && !sp.Topology.Fine {
		// The cordoned node may have been a domain by itself.
		emptiest.least = min(emptiest.least, open.least)
	}
	if uncounted == 0 {
		emptiest.ownInAll = emptiest.ownPerNode * max(0, emptiest.least)
	}
	return []opening{emptiest, open}
}

// affinityOpenings rests on this: a pod that has one to follow, or may lead, is let into whichever domain that one is in.
func (z *certifier) affinityOpenings(t *task) []opening {
	a := t.Rules.Affinity
	if a == nil || len(a.Topologies) > 1 {
		return nil
	}
	topology := a.Topologies[0]
	var openings []opening
	follow := func(leaders []int32) {
		var groups [][]int32
		byDomain := topology.Group(t.Rules.Nodes.List)
		for d, marked := range topology.DomainsOf(leaders) {
			if marked {
				groups = append(groups, byDomain[d])
			}
		}
		openings = append(openings, anyOf(1, groups...))
	}
	for _, r := range a.Revisions {
		leader, nodes := z.TaskOf[r.Workload], z.nodesOf([]*model.Revision{r})
		sure := leader != nil && z.settled[leader] && leader.Lasting() > 0 && r == leader.Target && len(leader.Present()) == len(leader.Made)
		if sure && !slices.ContainsFunc(nodes, func(n int32) bool { return topology.Domain[n] == model.NoDomain }) {
			follow(nodes)
		}
	}
	if a.MayLead {
		follow(z.nodesOf(a.Revisions))
	}
	return openings
}

// localOpenings is for a task whose pods each choose one local volume. Each other claim closes at most one of the nodes that have one.
func (z *certifier) localOpenings(t *task, nodes []int32) []opening {
	first := t.Target.ClaimsOf(0)
	for ordinal := range max(1, len(t.PodClaims)) {
		if claims := t.Target.ClaimsOf(int32(ordinal)); len(claims) != 1 || !z.Chooses(t, claims[0]) || claims[0].Supply != first[0].Supply {
			return nil
		}
	}
	supply := first[0].Supply
	if slices.ContainsFunc(supply.Static, func(v *model.Volume) bool { return len(v.Nodes) > 1 }) {
		return nil
	}
	nodes = model.Keep(nodes, func(n int32) bool { return len(supply.StaticOn[n]) > 0 })
	return []opening{anyOf(len(nodes)-z.Rivals(first[0])+1, singles(nodes)...)}
}
