package render

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Step is one thing that a render does, and how a pipeline's output is held to it.
type Step struct {
	Name  string
	Apply func(*State)
	// Repeats is set if the step needs no inventory. Verify then applies it again, and expects the output to have its edits.
	Repeats bool
	// Holds, if set, judges the output as it is.
	Holds func(*State)
}

// Steps are in order. Those that move names simply run again on rendered input. The others record their edits with track,
// and Begin takes those back.
var Steps = []Step{
	{"classify", plain(classify), true, plain(holdRoles)},
	{"inherit", func(s *State) { inheritNamespace(s.cfg, s.b, s.inv) }, true, nil},
	{"borrow", plain(borrowServices), true, nil},
	{"secrets", plain(chooseSecrets), true, nil},
	{"acceptance", plain(pickAcceptance), true, nil},
	{"hosts", plain(renameHosts), true, nil},
	{"guard", func(s *State) { guard(s.b, s.out) }, true, nil},
	{"source namespace", plain(refuseSourceNamespace), false, nil},
	{"volumes", func(s *State) { refuseExistingVolumes(s.cfg, s.b, s.inv, s.out) }, false, nil},
	{"selectors", func(s *State) { warnOfWidenedSelectors(s.b, s.out) }, false, nil},
	{"server fields", func(s *State) { dropServerFields(s.b, s.out) }, false, nil},
	{"owners", plain(leaveOwners), false, plain(verifyOwners)},

	{"host names", plain(moveTexts), false, nil},
	{"move", plain(moveNamespace), true, nil},
	{"dependencies", func(s *State) { moveDependencies(s.cfg, s.b) }, false, nil},
	{"settings", plain(applySettings), true, nil},
	{"env", plain(replaceEnv), true, nil},
	{"rehash", func(s *State) { rehashConfigMaps(s.b) }, false, nil},
	{"contain", plain(contain), true, nil},
	{"leftovers", plain(findLeftovers), true, nil},
	{"old hosts", plain(warnOfOldHosts), true, nil},

	{"labels", plain(labelRun), true, nil},
	{"cluster roles", plain(renameClusterRoles), false, plain(holdClusterRoles)},
	{"collisions", func(s *State) { refuseCollisions(s.b, s.out) }, false, nil},
	{"borrowed services", func(s *State) { replaceBorrowed(s.cfg, s.b) }, true, nil},
	{"services", func(s *State) { makeServicesInternal(s.b, s.out) }, true, nil},
	{"clients", plain(admitClients), true, nil},
	{"egress", plain(replaceEgress), true, nil},
	{"images", func(s *State) { s.uses = pinImages(s.cfg, s.b, s.cfg.Resolve, s.out) }, true, nil},
	{"tags", func(s *State) { warnOfTags(s.b.moved, s.uses, s.out) }, false, nil},
	{"resources", plain(setResources), true, nil},
	{"replicas", plain(setReplicas), true, nil},
	{"priority", func(s *State) { lowerPriority(s.b.className(s.cfg), s.b.workloads) }, true, nil},
	{"operators", plain(placeOperators), true, nil},
	{"jobs", func(s *State) { replaceChangedJobs(s.b.ownedOf("Job")) }, false, nil},
	{"checksums", func(s *State) { annotateChecksums(s.cfg, s.b) }, false, plain(holdChecksums)},
	{"rules", func(s *State) { checkRules(s.cfg, s.inv, s.out) }, false, nil},
	{"fence", plain(fenceRun), true, plain(holdFence)},
	{"keep nodes", func(s *State) { keepNodes(s.cfg, s.b) }, true, nil},

	{"pods", (*State).readPods, false, (*State).readPods},
	{"nodes", func(s *State) { s.nodes = chooseNodes(s.cfg, s.b, s.inv, s.pods, s.out) }, false, plain(holdChoice)},
	{"pins", func(s *State) { placePods(s.cfg, s.b, s.inv, s.pods, s.nodes) }, false, func(s *State) { holdPins(s.cfg, s.b, s.pods, s.out) }},
	{"spread", func(s *State) { spreadReplicas(s.cfg, s.pods, s.out) }, false, func(s *State) { holdSpread(s.cfg, s.pods, s.out) }},
	{"budgets", func(s *State) { relaxBudgets(s.b, s.pods, s.out) }, false, nil},
	{"names", func(s *State) { refuseTakenNames(s.cfg, s.inv, s.out) }, false, nil},
	{"admission", (*State).admit, false, nil},
	{"quota", func(s *State) { s.hard = ceiling(s.cfg, s.b, s.inv, s.pods, s.out) }, false,
		func(s *State) { holdQuota(s.cfg, s.b, s.pods, s.out) }},
	{"generate", (*State).generate, false, plain(holdGenerated)},
	{"records", func(s *State) { saveRecords(s.b, s.out) }, false, nil},
}

func plain(step func(config, *base, *findings)) func(*State) {
	return func(s *State) { step(s.cfg, s.b, s.out) }
}

// State is a render under way: its input, and what steps hand on to later ones.
type State struct {
	cfg config
	b   *base
	inv *inventory.Inventory
	out *findings

	uses  []*imageUse
	pods  []pod
	nodes []*inventory.Node
	hard  map[string]string
	// generated are the run's own objects, and added those of them that are not among the items.
	generated, added []*manifest.Object
}

// Begin turns the output of an earlier render, if the items are one, back into a base.
func Begin(in Input) *State {
	s := &State{cfg: config{in.Config, &in, in.Config.Metadata.Name, map[string]string{}}, inv: in.Inventory, out: &findings{}}
	s.b = takeBack(in.Items, s.out)
	return s
}

func (s *State) readPods() {
	s.pods = readPods(s.cfg, s.b, s.inv, s.out)
	guardPods(s.cfg, s.b, s.pods, s.out)
}

// admit gives each pod what the cluster's webhooks would add to it, so that the quota has room for that.
func (s *State) admit() {
	if s.cfg.Admit == nil || s.cfg.ConfigInvalid || finding.HasError(*s.out) {
		return
	}
	objects := newTrial(s.cfg, s.b, s.inv, s.pods).Objects
	s.inv = s.cfg.Admit(filter(objects, func(o *manifest.Object) bool { return RoleOf(o) != v1alpha1.RoleQuota }))
	defaults, _ := admission.NewDefaults(objects, s.inv) // readPods has reported the findings
	for i, p := range s.pods {
		s.pods[i].Pod, _ = defaults.Pod(p.workload)
	}
}

func (s *State) generate() {
	fresh := slices.Concat([]*manifest.Object{newNamespace(s.cfg, s.b.memory), newQuota(s.cfg, s.hard), newPriorityClass(s.cfg)}, s.b.fresh)
	precedeEarly(fresh, s.b.items)
	s.generated, s.added = generate(s.b.items, fresh, s.out)
}
