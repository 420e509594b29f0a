// Package forecast says what most orders do: it plays a scenario many times, with the
// default scheduler's scores choosing the nodes and chance ordering the controllers' steps.
package forecast

import (
	"math/rand/v2"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/workload"
)

const (
	// runs lets one stuck run count as half a percent.
	runs = 200
	// budget ends the forecast of a very large case early. A run that it cuts short is not counted.
	budget = 30_000_000
	// FewestRuns is the least that a forecast must have played to let a scenario pass. Only a very large case gets fewer.
	FewestRuns = 100
)

// bursts are the chances that a controller which has just acted also takes the next step. Manifests
// may be applied at once or one after another, so the runs range from a fine shuffle to whole turns.
var bursts = []float64{0, 0.5, 0.9, 1}

// Run returns the forecast of a scenario, or nil if not even one run fits into the budget. The same input gives the same result.
func Run(world *sim.World, scenario sim.Scenario) *v1alpha1.Forecast {
	p := &player{State: sim.NewState(world), random: rand.New(rand.NewPCG(1, 1)), scorer: newScorer(world)}
	forecast := &v1alpha1.Forecast{}
	points := make([]v1alpha1.StickingPoint, len(world.Workloads))
	// A case that cannot get enough runs to pass gets only a hint, for a fraction of the budget.
	for forecast.Runs < runs && (p.Steps < budget/5 || p.Steps*FewestRuns <= budget*forecast.Runs) {
		p.Rewind(0)
		p.burst = bursts[forecast.Runs%len(bursts)]
		finished := p.finishes(scenario.Start) && p.finishes(scenario.Event)
		if p.Steps > budget {
			break
		}
		if forecast.Runs++; finished {
			forecast.Finished++
		} else {
			p.blame(points)
		}
	}
	if forecast.Runs == 0 {
		return nil
	}
	if forecast.Finished < forecast.Runs {
		forecast.SticksMost = new(slices.MaxFunc(points, func(a, b v1alpha1.StickingPoint) int { return a.Runs - b.Runs }))
	}
	return forecast
}

// player plays one order after another.
type player struct {
	*sim.State
	random *rand.Rand
	scorer *scorer
	moves  []sim.Move
	burst  float64
	// volumes is the claims' volumes when the event began.
	volumes []*model.Volume
}

// blame counts the workloads that are left waiting.
func (p *player) blame(points []v1alpha1.StickingPoint) {
	for _, w := range p.Workloads {
		if !p.Waiting(w) {
			continue
		}
		point := &points[w.ID]
		if point.Runs++; point.Runs == 1 {
			point.Workload, point.Reason = w.String(), redact.URLs(p.Stuck([]*model.Workload{w})[0].Message)
		}
	}
}

// finishes plays each variant of an event, if there is one, and stops in the state where the last ends or one sticks.
func (p *player) finishes(event *sim.Event) bool {
	if event == nil {
		return true
	}
	start := len(p.Trail)
	p.volumes = append(p.volumes[:0], p.Volumes...)
	for _, node := range p.Variants(event, p.Workloads) {
		p.Rewind(start)
		p.Begin(event, p.Workloads, node)
		if p.play(); !p.AllDone(p.Workloads) {
			return false
		}
	}
	return true
}

// play takes steps until there is none. Each workload has two actors: one adds its pods, and one removes them.
func (p *player) play() {
	actors := make([]int, 2*len(p.Workloads))
	for i := range actors {
		actors[i] = i
	}
	// Those from untried on have had no move since the last step. If that was just now, last is who took it.
	for untried, last := len(actors), -1; untried > 0 && p.Steps <= budget; p.Steps++ {
		i := p.random.IntN(untried)
		if last >= 0 && p.random.Float64() < p.burst {
			i = last
		}
		if p.list(p.Workloads[actors[i]/2], actors[i]%2 == 0); len(p.moves) > 0 {
			p.Apply(p.choose())
			untried, last = len(actors), i
			continue
		}
		untried, last = untried-1, -1
		actors[i], actors[untried] = actors[untried], actors[i]
	}
}

func (p *player) list(w *model.Workload, adds bool) {
	nodes := len(p.Free)
	horizon := sim.Horizon{Most: sample(nodes), First: p.random.IntN(nodes), HoldJobs: true}
	if w.IsDaemon() {
		horizon.Most = 1
	}
	if adds {
		p.moves = p.Additions(p.moves[:0], w, horizon)
	} else {
		p.moves = p.Removals(p.moves[:0], w, horizon)
	}
	p.moves = slices.DeleteFunc(p.moves, func(mv sim.Move) bool { return mv.Optional })
}

// sample is how many feasible nodes the scheduler looks for before it scores them.
func sample(nodes int) int { return max(100, nodes*max(5, 50-nodes/125)/100) }

// choose picks a step at random, and then its node as the scheduler or the controller would.
func (p *player) choose() sim.Move {
	step := p.moves[p.random.IntN(len(p.moves))]
	w := step.Revision.Workload
	ranked := step.From == model.Bound && w.Kind != workload.StatefulSet
	if w.IsDaemon() || !step.Binds() && !ranked {
		return step
	}
	rivals := slices.DeleteFunc(p.moves, func(mv sim.Move) bool {
		return mv.Revision != step.Revision || mv.From != step.From || mv.Ordinal != step.Ordinal || mv.Binds() != step.Binds()
	})
	nodes := make([]int32, len(rivals))
	for i, mv := range rivals {
		if len(mv.Revision.Claims) > 0 && p.followsVolume(mv) {
			return mv
		}
		nodes[i] = mv.Node
	}
	if p.Steps += len(nodes); step.Binds() {
		return rivals[p.best(p.scorer.score(p.Placement, step.Revision, nodes))]
	}
	return rivals[p.best(p.crowding(w, nodes))]
}

// followsVolume reports whether a replica joins another whose volume is still being made. Until it exists the
// scheduler allows only the node that it is for. In a run without bursts, the driver is quicker than the next pod.
func (p *player) followsVolume(mv sim.Move) bool {
	r := mv.Revision
	beingMade := func(c *model.Claim) bool { return p.volumes[c.ID] == nil && !c.Supply.Immediate }
	together := p.burst > 0 && !r.Workload.Ordered
	return together && mv.Binds() && slices.ContainsFunc(r.Claims, beingMade) && slices.Contains(p.Hosted[mv.Node], r)
}

// crowding counts a workload's pods on each node. A ReplicaSet takes pods from the most crowded first.
func (p *player) crowding(w *model.Workload, nodes []int32) []int64 {
	counts := make([]int64, len(nodes))
	for i, n := range nodes {
		for _, r := range p.Hosted[n] {
			if r.Workload == w {
				counts[i]++
			}
		}
	}
	return counts
}

// best returns the index of the highest score, and breaks ties at random.
func (p *player) best(scores []int64) (index int) {
	highest, ties := slices.Max(scores), 0
	for i, score := range scores {
		if score != highest {
			continue
		}
		if ties++; p.random.IntN(ties) == 0 {
			index = i
		}
	}
	return index
}
