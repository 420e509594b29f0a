package certificate

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/solve/outlook"
)

type task = outlook.Task

// certifier holds what the argument has learnt of one scenario.
type certifier struct {
	*outlook.Outlook
	// settled marks the tasks that are done in every stuck state.
	settled   map[*task]bool
	densities map[*task]density
	// standing is, by node, what the standing pods request, leaving out those of DaemonSets.
	standing map[int32][]int64
	overlaps map[[2]*filter.NodeSet]bool
	// everyone and roomy serve plainlyRoomy.
	everyone *Packer
	roomy    map[string]bool
	// steps is what is left for packing.
	steps *int
	// gathering is what is left for gathering the pods of packers, which each task of a large and full cluster needs anew.
	gathering int
	tried     func(*Packing) bool
	refuted   bool
	// anyMoment widens the argument from stuck states to all states, with their surge, terminating and Jobs' pods.
	anyMoment bool
}

// leastGathering lets a quick proof of a few dozen workloads gather all that it needs.
const leastGathering = 200_000

func newCertifier(o *outlook.Outlook, steps *int, tried func(*Packing) bool) *certifier {
	return &certifier{
		Outlook: o, settled: map[*task]bool{}, overlaps: map[[2]*filter.NodeSet]bool{}, steps: steps, tried: tried,
		gathering: max(*steps, leastGathering) / 4, roomy: map[string]bool{},
		standing: o.StandingLoad(func(t *task) bool { return !t.IsDaemon() }),
	}
}

// Unproven returns the workloads that the certificate cannot clear, and those that it was told are unsure. Each of the others is
// stuck in no order, whatever becomes of these. It takes the scenario's start as reached but for the unsure ones, and counts the
// steps down. Each packing that stands in its way goes to tried, which ends the work by returning true.
func Unproven(o *outlook.Outlook, unsure []*model.Workload, steps *int, tried func(*Packing) bool) (unproven []*model.Workload) {
	z, given := newCertifier(o, steps, tried), map[*task]bool{}
	for _, w := range unsure {
		given[o.TaskOf[w]] = true
	}
	var open []*task
	for _, t := range o.Tasks {
		if t.IsDaemon() && z.excess(t) > 0 {
			return workloadsOf(o.Tasks)
		}
		if z.settled[t] = !t.Binds && !given[t] && z.excess(t) == 0; t.Binds && !given[t] {
			open = append(open, t)
		}
	}
	// With the quota out of the way, a task that can always bind is settled, which may help to clear others.
	atPeak := z.overQuota(z.peak, false)
	z.measureDensities(len(atPeak) == 0)
	// A settled DaemonSet is known to take its room, so those go first. Then come the largest pods, which are blocked most easily.
	sizes := z.relativeSizes()
	slices.SortStableFunc(open, func(a, b *task) int {
		return cmp.Or(len(a.After)-len(b.After), len(b.Targets)-len(a.Targets), cmp.Compare(sizes[b], sizes[a]))
	})
	for learnt := true; learnt && !z.refuted; {
		learnt = false
		open = slices.DeleteFunc(open, func(t *task) bool {
			binds := !z.refuted && z.alwaysStarts(t) && z.alwaysEvicts(t) && z.alwaysBinds(t)
			z.settled[t] = binds && !atPeak[t] && z.neverHeld(t)
			learnt = learnt || z.settled[t]
			return binds
		})
	}
	if len(open)+len(unsure) == 0 {
		// No pod waits for a node, so only the bound ones hold quota.
		atPeak = z.overQuota(z.mostWhenStuck, true)
	}
	for _, t := range open {
		given[t] = true
	}
	return workloadsOf(slices.DeleteFunc(slices.Clone(o.Tasks), func(t *task) bool { return !given[t] && !atPeak[t] }))
}

func workloadsOf(tasks []*task) (workloads []*model.Workload) {
	for _, t := range tasks {
		workloads = append(workloads, t.Workload)
	}
	return workloads
}

// neverHeld reports whether the earlier stages are done in every stuck state.
func (z *certifier) neverHeld(t *task) bool {
	return !z.Event.Staged || !slices.ContainsFunc(t.After, func(w *model.Workload) bool {
		return z.TaskOf[w] != nil &&
			!z.settled[z.TaskOf[w]]
	})
}

// excess returns the pods beyond its size that a task may still have in a stuck state, since its stage has not begun.
func (z *certifier) excess(t *task) (surplus int) {
	if !z.Event.Staged || len(t.After) == 0 {
		return 0
	}
	for _, r := range t.Revisions {
		if r.Generation == model.Surplus {
			surplus += len(r.Running)
		}
	}
	return max(surplus, t.RunningPods()-t.Size)
}

// relativeSizes returns the sum of the shares that each task's pod has of the largest request for each resource.
func (z *certifier) relativeSizes() map[*task]float64 {
	sizes := map[*task]float64{}
	for r, most := range z.largestRequests() {
		for _, t := range z.Tasks {
			sizes[t] += float64(t.Target.Request[r]) / float64(max(1, most))
		}
	}
	return sizes
}

func (z *certifier) largestRequests() []int64 {
	largest := make([]int64, len(z.Resources))
	for _, t := range z.Tasks {
		for r, amount := range t.Target.Request {
			largest[r] = max(largest[r], amount)
		}
	}
	return largest
}

// peak returns the most pods that a task has at once, but for those that are terminating.
func (z *certifier) peak(t *task) int {
	if t.Rolls {
		return t.Size + t.Surge + z.excess(t)
	}
	return t.Size + z.excess(t)
}

// mostWhenStuck returns the most pods that the task has in a stuck state.
func (z *certifier) mostWhenStuck(t *task) int { return t.Lasting() + max(0, t.Lead()-1) + z.excess(t) }

// overQuota returns the tasks that use a limit which so many pods of each would
// pass, with oneMore for a task whose next pod is not among those.
func (z *certifier) overQuota(pods func(*task) int, oneMore bool) map[*task]bool {
	over := map[*task]bool{}
	for l, limit := range z.Limits {
		var demand int64
		for _, t := range z.Tasks {
			demand = inventory.Add(demand, inventory.Times(t.MostUsage(l), pods(t)))
		}
		for _, t := range z.Tasks {
			need := demand
			if oneMore && (t.Finishes() || t.Lead() > 0) {
				need += t.Target.Usage[l]
			}
			if t.Binds && t.Target.Usage[l] > 0 && need > limit.Room() {
				over[t] = true
			}
		}
	}
	return over
}

// alwaysEvicts reports whether, once every workload is whole, a drain can evict a pod of the task for good.
func (z *certifier) alwaysEvicts(t *task) bool {
	return !z.Event.Evicts(t.Workload) || !t.IsBare() && !t.Rules.Selection.ToleratesCordon &&
		!slices.ContainsFunc(t.Present(), (*model.Revision).NeverEvicted)
}

// alwaysStarts reports whether a pod of the task never waits for a volume that is attached to another node.
func (z *certifier) alwaysStarts(t *task) bool {
	return !slices.ContainsFunc(t.Target.Claims, func(claim *model.Claim) bool {
		if !slices.ContainsFunc(claim.Choices(), claim.AttachesOnce) {
			return false
		}
		pods, nodes := len(claim.HeldOn), slices.Clone(claim.HeldOn)
		for _, user := range z.UsersOf(claim) {
			pods, nodes = pods+user.Size+user.Lead(), append(nodes, z.nodesOf(user.Present())...)
		}
		return pods > 1 && len(nodes) > 0 && slices.Min(nodes) != slices.Max(nodes)
	})
}

// nodesOf returns the nodes on which there can be pods of some revisions, some more than once.
func (z *certifier) nodesOf(revisions []*model.Revision) []int32 {
	var nodes []int32
	for _, r := range revisions {
		nodes = append(nodes, z.Rules.Of(r).Nodes.List...)
		for _, pod := range r.Running {
			nodes = append(nodes, pod.Node)
		}
	}
	return nodes
}

// alwaysBinds reports whether a pod of the task has a node in every state that could be stuck.
func (z *certifier) alwaysBinds(t *task) bool {
	var found []*Packing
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
		return atAnyMoment(t, waiting)
	}
	pods := t.Loose + max(0, t.Lead()-1) + z.excess(t)
	if t == waiting && t.Lead() == 0 {
		return max(0, pods-1)
	}
	return pods
}

// among returns the most pods of some revisions, standing or not, while a pod of the task waits in a stuck state.
func (z *certifier) among(waiting *task, revisions []*model.Revision) (sum int64) {
	byTask := map[*task]int{}
	for _, r := range revisions {
		switch t := z.TaskOf[r.Workload]; {
		case r == waiting.Target:
			byTask[t] += t.Size - 1
		case t != nil && (slices.Contains(t.Present(), r) || z.excess(t) > 0):
			byTask[t] += t.Size + z.excess(t)
		}
	}
	for t, pods := range byTask {
		most := z.mostWhenStuck(t)
		if z.anyMoment {
			most = atAnyMoment(t, waiting)
		} else if t == waiting && t.Lead() == 0 && most > 0 {
			most--
		}
		sum += int64(min(pods, most))
	}
	return sum
}

// mayMeet reports whether a revision's pods can be on any of the task's nodes.
func (z *certifier) mayMeet(t *task, r *model.Revision) bool {
	key := [2]*filter.NodeSet{t.Rules.Nodes, z.Rules.Of(r).Nodes}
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
