package solve

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// certifier shows that no order gets stuck.
//
// In a stuck state no step is possible, so no pod is terminating, no Job's pod
// is running, and no controller has an old pod that it may delete. Each workload
// therefore has at most its size in bound pods, whatever its surge. If so few
// pods cannot block every node to a revision, that one never waits in a stuck state.
type certifier struct {
	*outlook
	// settled marks the tasks that are done in every stuck state.
	settled   map[*task]bool
	densities map[*task]density
	// standing is, by node, what the standing pods request, leaving out those of DaemonSets.
	standing map[int32][]int64
	overlaps map[[2]*filter.NodeSet]bool
	alike    map[*model.Revision]int
	// steps is what is left for packing. Each packing that blocks a task goes to tried, which ends the work by returning true.
	steps   *int
	tried   func(*packing) bool
	refuted bool
	// anyMoment widens the argument from stuck states to all states, with their surge, terminating and Jobs' pods.
	anyMoment bool
}

// unproven returns the workloads that the certificate cannot clear. It takes the scenario's start as reached.
func (o *outlook) unproven(steps *int, tried func(*packing) bool) []*model.Workload {
	z := &certifier{
		outlook: o, settled: map[*task]bool{}, overlaps: map[[2]*filter.NodeSet]bool{}, steps: steps, tried: tried,
		standing: o.standingLoad(func(t *task) bool { return !t.IsDaemon() }),
	}
	var open []*task
	for _, t := range o.tasks {
		if z.settled[t] = !t.binds; t.binds {
			open = append(open, t)
		}
	}
	// With the quota out of the way, a task that can always bind is settled, which may help to clear others.
	atPeak := z.overQuota((*task).peak, false)
	z.numberAlike()
	z.measureDensities(len(atPeak) == 0)
	// A settled DaemonSet is known to take its room, so those go first. Then come the largest pods, which are blocked most easily.
	sizes := z.relativeSizes()
	slices.SortStableFunc(open, func(a, b *task) int { return cmp.Or(len(b.Targets)-len(a.Targets), cmp.Compare(sizes[b], sizes[a])) })
	for learnt := true; learnt && !z.refuted; {
		learnt = false
		open = slices.DeleteFunc(open, func(t *task) bool {
			binds := !z.refuted && z.alwaysStarts(t) && z.alwaysEvicts(t) && z.alwaysBinds(t)
			z.settled[t] = binds && !slices.Contains(atPeak, t)
			learnt = learnt || z.settled[t]
			return binds
		})
	}
	if len(open) == 0 {
		// No pod waits for a node, so only the bound ones hold quota.
		open = z.overQuota((*task).mostWhenStuck, true)
	}
	var unproven []*model.Workload
	for _, t := range open {
		unproven = append(unproven, t.Workload)
	}
	return unproven
}

// relativeSizes returns the sum of the shares that each task's pod has of the largest request for each resource.
func (z *certifier) relativeSizes() map[*task]float64 {
	sizes := map[*task]float64{}
	for r, most := range z.largestRequests() {
		for _, t := range z.tasks {
			sizes[t] += float64(t.target.Request[r]) / float64(max(1, most))
		}
	}
	return sizes
}

func (z *certifier) largestRequests() []int64 {
	largest := make([]int64, len(z.Resources))
	for _, t := range z.tasks {
		for r, amount := range t.target.Request {
			largest[r] = max(largest[r], amount)
		}
	}
	return largest
}

func (t *task) peak() int {
	if t.rolls {
		return t.Size + t.Surge
	}
	return t.Size
}

// mostWhenStuck returns the most pods that the task has in a stuck state.
func (t *task) mostWhenStuck() int { return t.Lasting() + max(0, t.surge()-1) }

// overQuota returns the tasks that use a limit which so many pods of each would
// pass, with oneMore for a task whose next pod is not among those.
func (z *certifier) overQuota(pods func(*task) int, oneMore bool) []*task {
	var over []*task
	for l, limit := range z.Limits {
		var demand int64
		for _, t := range z.tasks {
			demand = inventory.Add(demand, inventory.Times(t.MostUsage(l), pods(t)))
		}
		for _, t := range z.tasks {
			need := demand
			if oneMore && (t.Finishes() || t.surge() > 0) {
				need += t.target.Usage[l]
			}
			if t.binds && t.target.Usage[l] > 0 && need > limit.Room() {
				over = append(over, t)
			}
		}
	}
	return over
}

// alwaysEvicts reports whether, once every workload is whole, a drain can evict a pod of the task for good.
func (z *certifier) alwaysEvicts(t *task) bool {
	return !z.Event.Evicts(t.Workload) || !t.IsBare() && !t.rules.Selection.ToleratesCordon && !slices.ContainsFunc(t.present(), neverEvicted)
}

func neverEvicted(r *model.Revision) bool {
	return len(r.Budgets) > 1 || len(r.Budgets) == 1 && r.Budgets[0].Allows == 0
}

// alwaysStarts reports whether a pod of the task never waits for a volume that is attached to another node.
func (z *certifier) alwaysStarts(t *task) bool {
	return !slices.ContainsFunc(t.target.Claims, func(claim *model.Claim) bool {
		if !slices.ContainsFunc(claim.Choices(), claim.AttachesOnce) {
			return false
		}
		pods, nodes := len(claim.HeldOn), slices.Clone(claim.HeldOn)
		for _, user := range z.usersOf(claim) {
			pods, nodes = pods+user.Size+user.surge(), append(nodes, z.nodesOf(user.present())...)
		}
		return pods > 1 && len(nodes) > 0 && slices.Min(nodes) != slices.Max(nodes)
	})
}

func (o *outlook) usersOf(claim *model.Claim) []*task {
	var users []*task
	for _, r := range claim.Users {
		if t := o.taskOf[r.Workload]; t != nil && !slices.Contains(users, t) {
			users = append(users, t)
		}
	}
	return users
}

// nodesOf returns the nodes on which there can be pods of some revisions, some more than once.
func (o *outlook) nodesOf(revisions []*model.Revision) []int32 {
	var nodes []int32
	for _, r := range revisions {
		nodes = append(nodes, o.Rules.Of(r).Nodes.List...)
		for _, pod := range r.Running {
			nodes = append(nodes, pod.Node)
		}
	}
	return nodes
}

// alwaysBinds reports whether a pod of the task has a node in every state that could be stuck.
func (z *certifier) alwaysBinds(t *task) bool {
	var found []*packing
	for _, open := range z.openings(t) {
		p, blocked := z.canBlock(t, open)
		if !blocked {
			return true
		}
		if p != nil {
			found = append(found, p)
		}
	}
	z.refuted = slices.ContainsFunc(found, z.tried)
	return false
}

// others returns the most pods that a task has, beside the standing ones, while a pod of another, or of itself, waits in a stuck state.
func (z *certifier) others(t, waiting *task) int {
	if z.anyMoment {
		return t.atAnyMoment(waiting)
	}
	pods := t.loose + max(0, t.surge()-1)
	if t == waiting && t.surge() == 0 {
		return max(0, pods-1)
	}
	return pods
}

// among returns the most pods of some revisions, standing or not, while a pod of the task waits in a stuck state.
func (z *certifier) among(waiting *task, revisions []*model.Revision) (sum int64) {
	byTask := map[*task]int{}
	for _, r := range revisions {
		switch t := z.taskOf[r.Workload]; {
		case r == waiting.target:
			byTask[t] += t.Size - 1
		case t != nil && slices.Contains(t.present(), r):
			byTask[t] += t.Size
		}
	}
	for t, pods := range byTask {
		most := t.mostWhenStuck()
		if z.anyMoment {
			most = t.atAnyMoment(waiting)
		} else if t == waiting && t.surge() == 0 && most > 0 {
			most--
		}
		sum += int64(min(pods, most))
	}
	return sum
}

// mayMeet reports whether a revision's pods can be on any of the task's nodes.
func (z *certifier) mayMeet(t *task, r *model.Revision) bool {
	key := [2]*filter.NodeSet{t.rules.Nodes, z.Rules.Of(r).Nodes}
	if _, known := z.overlaps[key]; !known {
		z.overlaps[key] = slices.ContainsFunc(key[0].List, key[1].Has)
	}
	return z.overlaps[key] || len(r.Running) > 0
}

// affordable returns how many of the costs a budget can pay at most. It sorts them.
func affordable(costs []int64, budget int64) int {
	slices.Sort(costs)
	var spent int64
	for i, cost := range costs {
		if spent = inventory.Add(spent, cost); spent > budget {
			return i
		}
	}
	return len(costs)
}
