package outage

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
)

// endings has, for each harm that an event could do, whether some order ends with it and whether some ends without.
type endings map[string]*[2]bool

// bruteForce takes every move in every order, with no bound and no merging of like pods. It reports false if there are too many states.
func bruteForce(e *event) (endings, bool) {
	const mostStates = 30_000
	var questions []*question
	for _, m := range e.movers {
		if len(m.budgets) > 0 && !e.forced && !m.unguarded() {
			questions = append(questions, &question{harm: held, budget: m.budgets[0], movers: []*mover{m}})
		}
	}
	for _, s := range e.services {
		movers := slices.DeleteFunc(slices.Clone(e.movers), func(m *mover) bool { return m.service != s })
		if !s.Bare() && slices.ContainsFunc(movers, e.reaches) {
			questions = append(questions, &question{harm: down, service: s})
			if s.Own != nil && !e.forced {
				questions = append(questions, &question{harm: short, service: s, movers: movers})
			}
		}
	}
	found, seen := endings{}, map[string]bool{}
	var visit func()
	visit = func() {
		var key []byte
		for _, m := range e.movers {
			key = append(key, byte(m.phase), byte(m.pod.Node))
		}
		for _, volume := range e.now.Volumes {
			key = append(key, byte(cmp.Or(volume, &model.Volume{}).ID))
		}
		if seen[string(key)] || len(seen) > mostStates {
			return
		}
		seen[string(key)] = true
		length, moved := len(e.trail), false
		installing := slices.ContainsFunc(e.movers, func(m *mover) bool { return m.phase == unborn })
		then := func(move func()) {
			move()
			visit()
			e.rewind(length)
			moved = true
		}
		for _, m := range e.movers {
			if !installing && e.mayEvict(m) {
				then(func() { e.evict(m) })
			}
			for n := range int32(len(e.out)) {
				if e.look(m); (m.phase == unborn || !installing && m.phase == pending) && e.ripe(m) && e.takes(m, n) {
					then(func() { e.bind(m, n) })
				}
			}
		}
		if moved || installing {
			return
		}
		done := map[string]bool{}
		for _, q := range questions {
			done[q.key()] = done[q.key()] || q.failing()
		}
		for key, harmed := range done {
			if found[key] = cmp.Or(found[key], &[2]bool{}); harmed {
				found[key][0] = true
			} else {
				found[key][1] = true
			}
		}
	}
	visit()
	return found, len(seen) <= mostStates
}

// tally holds the verdicts of each event of a cluster to the brute force.
func tally(t *testing.T, name string, c *model.Cluster, counts map[v1alpha1.Fit]int) {
	j := &judge{world: newWorld(c, model.WholeOptions{}), Options: Options{Running: true}}
	var sites []site
	for _, node := range c.Inventory.Nodes {
		sites = append(sites, site{name: node.Name})
	}
	for _, zone := range Zones(c.Inventory) {
		sites = append(sites, site{zone, true})
	}
	for _, at := range sites {
		e := j.newEvent(j.nodesOf(at), at.zone)
		truth, complete := bruteForce(e)
		if e.close(); !complete {
			continue
		}
		verdicts, doubted := map[string]v1alpha1.Fit{}, map[string]bool{}
		for _, q := range j.judge(j.world, at).questions {
			if !q.advice {
				verdicts[q.key()], doubted[q.key()] = q.verdict().Worse(verdicts[q.key()]), q.doubt != nil
			}
		}
		for key, ends := range truth {
			verdict := cmp.Or(verdicts[key], v1alpha1.Fits)
			if verdict == v1alpha1.Fits && ends[0] || verdict == v1alpha1.DoesNotFit && ends[1] || verdict == v1alpha1.AtRisk && !ends[0] {
				t.Errorf("%s, %s: %s is %s, but some order fails: %t, and some passes: %t", name, at.name, key, verdict, ends[0], ends[1])
			}
			if !doubted[key] {
				counts[verdict]++
			}
		}
	}
}

func TestVerdictsAgreeWithBruteForce(t *testing.T) {
	cases, err := strconv.Atoi(cmp.Or(os.Getenv("KRM_HARNESS_CASES"), "60"))
	if err != nil {
		t.Fatal(err)
	}
	for _, withManifests := range []bool{false, true} {
		counts := map[v1alpha1.Fit]int{}
		for seed := range uint64(cases) {
			options, manifests := casegen.Options{Nodes: 5, Workloads: 6, Replicas: 4, Volumes: seed%3 == 0}, ""
			if withManifests {
				options.Nodes, options.Workloads, options.Replicas = 4, 4, 3
			}
			shared := casegen.Teams(seed, options)
			exports := shared.Cluster + shared.Workloads + shared.Running
			if withManifests {
				exports, manifests = takeOut(exports, "a")
			}
			inv := provetest.ReadInventory(t, provetest.Source(withoutUnplacedPods(exports)))
			c, findings := model.NewCluster(inv, provetest.ReadManifests(t, provetest.Source(manifests)), "")
			if c == nil {
				t.Fatal(findings)
			}
			tally(t, fmt.Sprint("seed ", seed), c, counts)
		}
		t.Logf("with manifests %t: %v", withManifests, counts)
		if all := counts[v1alpha1.Fits] + counts[v1alpha1.AtRisk] + counts[v1alpha1.DoesNotFit]; counts[v1alpha1.FitUnknown]*100 > all ||
			counts[v1alpha1.AtRisk] == 0 || counts[v1alpha1.DoesNotFit] == 0 {
			t.Errorf("the cases should give every verdict, and unknown for at most 1%% where there is no doubt: %v", counts)
		}
	}
}

// withoutUnplacedPods drops the bare Pods as they were written, since the running ones have their names.
func withoutUnplacedPods(exports string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(exports)), func(line string) bool {
		return strings.HasPrefix(line, `{"kind":"Pod",`) && !strings.Contains(line, `"phase"`)
	}), "")
}

// takeOut moves one application from the cluster to the manifests.
func takeOut(exports, app string) (rest, manifests string) {
	for line := range strings.Lines(exports) {
		switch {
		case !strings.Contains(line, `"name":"`+app+`"`) && !strings.Contains(line, `"name":"`+app+`-`) &&
			!strings.Contains(line, `data-`+app+`-`):
			rest += line
		case !strings.HasPrefix(line, `{"kind":"Pod",`) && !strings.HasPrefix(line, `{"kind":"Persistent`):
			manifests += line
		}
	}
	return rest, manifests
}
