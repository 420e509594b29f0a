package solve

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
)

// contended returns, by node and resource, whether the run's pods could ever ask for more than is free.
func contended(world *sim.World) [][]bool {
	count := len(world.Resources)
	load := make([]int64, len(world.Free)*count)
	loadOf := func(n int32) []int64 { return load[int(n)*count:][:count] }
	bySet := map[*filter.NodeSet][]int64{}
	for _, r := range world.Revisions {
		w, set := r.Workload, world.Rules.Of(r).Nodes
		for _, pod := range r.Running {
			model.AddTimes(loadOf(pod.Node), r.Request, 1)
		}
		pods := w.Most()
		switch {
		case r == w.Next && set == world.Rules.Of(w.Current).Nodes:
			continue
		case r != w.Current && r != w.Next:
			pods = r.Spare
		case w.IsDaemon():
			pods = min(pods, 2)
		}
		if bySet[set] == nil {
			bySet[set] = make([]int64, count)
		}
		model.AddTimes(bySet[set], r.Request, pods)
	}
	for set, demand := range bySet {
		for _, n := range set.List {
			model.AddTimes(loadOf(n), demand, 1)
		}
	}
	scarce := make([][]bool, len(world.Free))
	for n, free := range world.Free {
		scarce[n] = make([]bool, count)
		for r, demand := range loadOf(int32(n)) {
			scarce[n][r] = demand > 0 && demand > free[r]
		}
	}
	return scarce
}

// partition is a union-find structure over workloads.
type partition struct {
	parent []int
	// users has the first workload that was found to use each thing.
	users map[any]int
}

func (p partition) root(i int) int {
	for p.parent[i] != i {
		p.parent[i] = p.parent[p.parent[i]]
		i = p.parent[i]
	}
	return i
}

func (p partition) join(i, j int) { p.parent[p.root(i)] = p.root(j) }

// use joins a workload with the others that use something.
func (p partition) use(w *model.Workload, thing any) {
	if first, used := p.users[thing]; used {
		p.join(w.ID, first)
	} else {
		p.users[thing] = w.ID
	}
}

// components divides the workloads that have pods into groups that cannot affect each other: they
// share no constraint, claim, budget, scarce quota or static volume, and no node that could fill.
func components(world *sim.World, scarce [][]bool) [][]*model.Workload {
	p := partition{users: map[any]int{}}
	for i := range world.Workloads {
		p.parent = append(p.parent, i)
	}
	// A set's nodes are joined once, and its other users join the first.
	fills := map[*filter.NodeSet]bool{}
	for _, r := range world.Revisions {
		w, rules := r.Workload, world.Rules.Of(r)
		if !w.HasPods() {
			continue
		}
		for _, other := range rules.Related() {
			p.join(w.ID, other.Workload.ID)
		}
		p.useShared(r)
		useNode := func(n int32) bool {
			if slices.Contains(scarce[n], true) {
				p.use(w, n)
			}
			return slices.Contains(scarce[n], true)
		}
		for _, pod := range r.Running {
			useNode(pod.Node)
		}
		if _, seen := fills[rules.Nodes]; !seen {
			fills[rules.Nodes] = len(model.Keep(rules.Nodes.List, useNode)) > 0
		}
		if fills[rules.Nodes] {
			p.use(w, rules.Nodes)
		}
	}
	return p.groups(world.Workloads)
}

func (p partition) useShared(r *model.Revision) {
	type limit int
	w := r.Workload
	for l, amount := range r.Usage {
		if amount > 0 && w.Tracked {
			p.use(w, limit(l))
		}
	}
	for _, budget := range r.Budgets {
		p.use(w, budget)
	}
	for _, claim := range slices.Concat(r.Claims, slices.Concat(w.PodClaims...)) {
		if p.use(w, claim); claim.Volume == nil && len(claim.Supply.Static) > 0 {
			p.use(w, claim.Class)
		}
	}
}

func (p partition) groups(workloads []*model.Workload) [][]*model.Workload {
	var groups [][]*model.Workload
	index := map[int]int{}
	for _, w := range workloads {
		if !w.HasPods() {
			continue
		}
		i, seen := index[p.root(w.ID)]
		if !seen {
			i, index[p.root(w.ID)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], w)
	}
	return groups
}
