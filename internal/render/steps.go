package render

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/reach"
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
// and Begin takes those back. Only this table sees the State: it hands each step what it needs, and keeps what the step returns.
var Steps = []Step{
	{"classify", plain(classify), true, plain(holdRoles)},
	{"inherit", func(s *State) { inheritNamespace(s.cfg, s.b, s.inv) }, true, nil},
	{"acceptance", func(s *State) { pickAcceptance(s.spec.Acceptance, s.at("acceptance"), s.b, s.out) }, true, nil},
	{"borrow", func(s *State) { s.replaced = borrowServices(s.cfg, s.in.Cluster, s.b, s.out) }, true, nil},
	{"secrets", func(s *State) { s.secrets = chooseSecrets(s.spec.Secrets, s.at("secrets"), s.b, s.out) }, true, nil},
	{"merged quotas", func(s *State) { leaveOutWidenedQuotas(s.b, s.out) }, true, nil},
	{"hosts", func(s *State) { renameHosts(s.spec.Hosts, s.at("hosts"), s.b.moved, s.out) }, true, nil},
	{"guard", func(s *State) { guard(s.b.items, s.b.named("ClusterRole"), s.out) }, true, nil},
	{"source namespace", plain(refuseSourceNamespace), false, nil},
	{"volumes", func(s *State) { refuseExistingVolumes(s.spec.Namespace, s.b.moved, s.inv, s.out) }, false, nil},
	{"selectors", func(s *State) { warnOfWidenedSelectors(s.b, s.out) }, false, nil},
	{"references", func(s *State) { warnOfWidenedReferences(s.b, s.out) }, false, nil},
	{"server fields", func(s *State) { dropServerFields(s.b.owned, s.out) }, false, nil},
	{"owners", plain(leaveOwners), false, plain(verifyOwners)},
	{"host names", func(s *State) { moveTexts(s.spec.Namespace, s.b, s.out) }, false, nil},
	{"move", plain(moveNamespace), true, nil},
	{"dependencies", func(s *State) { moveDependencies(s.spec.Namespace, s.b) }, false, nil},
	{"settings", func(s *State) { applySettings(s.spec.Settings, s.at("settings"), s.b.named("ConfigMap"), s.out) }, true, nil},
	{"env", func(s *State) {
		s.unread = replaceEnv(s.spec.Env, s.at("env"), copiedKeys(s.cfg, s.secrets, s.in.Cluster), s.b, s.out)
	}, true, nil},
	{"rehash", func(s *State) { rehashConfigMaps(s.b.owned) }, false, nil},
	{"contain", func(s *State) { contain(s.run(), s.b.items, s.out) }, true, nil},
	{"addresses", func(s *State) { noteAddresses(s.cfg, s.run(), s.texts(), s.out) }, true, nil},
	{"leftovers", func(s *State) { findLeftovers(s.cfg, s.b, s.run(), s.texts(), s.out) }, true, nil},
	{"old hosts", func(s *State) { warnOfOldHosts(s.spec.Hosts, s.texts(), s.out) }, true, nil},
	{"labels", plain(labelRun), true, nil},
	{"cluster roles", plain(renameClusterRoles), false, plain(holdClusterRoles)},
	{"collisions", func(s *State) { refuseCollisions(s.b.owned, s.out) }, false, nil},
	{"borrowed services", func(s *State) { replaceBorrowed(s.cfg, s.replaced, s.b) }, true, nil},
	{"services", func(s *State) { makeServicesInternal(s.b.ownedOf("Service"), s.out) }, true, nil},
	{"clients", func(s *State) {
		admitClients(s.spec.Clients, s.at("clients"), s.b.named("RoleBinding"), s.b.named("NetworkPolicy"), s.out)
	}, true, nil},
	{"egress", func(s *State) { replaceEgress(s.spec.Egress, s.at("egress"), s.b.named("NetworkPolicy"), s.out) }, true, nil},
	{"images", func(s *State) { s.uses = pinImages(s.cfg, s.in.PreferredImages, s.b, s.in.Resolve, s.out) }, true, nil},
	{"tags", func(s *State) { warnOfTags(s.texts(), s.uses, s.out) }, false, nil},
	{"resources", func(s *State) { setResources(s.spec.Resources, s.at("resources"), s.b.index(s.b.workloads), s.out) }, true, nil},
	{"replicas", func(s *State) { setReplicas(s.spec.Replicas, s.at("replicas"), s.b, s.out) }, true, nil},
	{"priority", func(s *State) { lowerPriority(s.b.className(s.cfg), s.b.workloads) }, true, nil},
	{"operators", plain(placeOperators), true, nil},
	{"jobs", func(s *State) { replaceChangedJobs(s.b.ownedOf("Job")) }, false, nil},
	{"checksums", func(s *State) { annotateChecksums(s.spec.KeyPrefix, s.b.workloads, s.b.named("ConfigMap", "Secret")) }, false,
		plain(holdChecksums)},
	{"rules", func(s *State) { checkRules(s.at("network"), s.spec.Namespace, s.inv, s.out) }, false, nil},
	{"fence", func(s *State) { s.network = fenceRun(s.cfg, s.in.Cluster, s.b, s.out) }, true, plain(holdFence)},
	{"keep nodes", func(s *State) { keepNodes(s.spec.Nodes, s.b) }, true, nil},
	{"pods", (*State).readPods, false, (*State).readPods},
	{"nodes", func(s *State) { s.nodes = chooseNodes(s.cfg, s.in.Pick, s.b, s.inv, s.pods, s.out) }, false,
		func(s *State) { holdChoice(s.cfg, s.b.earlier, s.out) }},
	{"pins", func(s *State) { placePods(s.cfg, s.in.Pick, s.b, s.inv, s.pods, s.nodes) }, false,
		func(s *State) { holdPins(s.spec.Nodes, s.b.earlier.Nodes, s.pods, s.out) }},
	{"spread", func(s *State) { spreadReplicas(s.spec.Nodes, s.pods, s.out) }, false,
		func(s *State) { holdSpread(s.spec.Nodes, s.pods, s.out) }},
	{"budgets", func(s *State) { relaxBudgets(s.b, s.pods, s.out) }, false, nil},
	{"names", func(s *State) { refuseTakenNames(s.cfg, s.inv, s.out) }, false, nil},
	{"admission", (*State).admit, false, nil},
	{"own quotas", func(s *State) { widenOwnQuotas(s.b, s.pods) }, false, nil},
	{"quota", func(s *State) { s.hard = ceiling(s.cfg, s.b, s.inv, s.defaults, s.pods, s.out) }, false,
		func(s *State) { holdQuota(s.cfg, s.b, s.defaults, s.pods, s.out) }},
	{"generate", (*State).generate, false, plain(holdGenerated)},
	{"records", func(s *State) { saveRecords(s.b.items, s.out) }, false, nil},
}

func plain(step func(config, *base, *findings)) func(*State) {
	return func(s *State) { step(s.cfg, s.b, s.out) }
}

// State is a render under way: its input, and what steps hand on to later ones.
type State struct {
	in   Input
	cfg  config
	spec *v1alpha1.QualificationSpec
	b    *base
	inv  *inventory.Inventory
	out  *findings
	// run and texts describe the base once it has moved, and are worked out when a step first asks.
	run   func() *reach.Run
	texts func() []written

	replaced map[*item]loan
	secrets  []v1alpha1.SecretEntry
	unread   sets.Set[*yaml.Node]
	uses     []*imageUse
	network  *v1alpha1.NetworkReport
	pods     []pod
	defaults *admission.Defaults
	nodes    []*inventory.Node
	hard     map[string]string
	// generated are the run's own objects, and added those of them that are not among the items.
	generated, added []*manifest.Object
}

// Begin turns the output of an earlier render, if the items are one, back into a base.
func Begin(in Input) *State {
	if in.Pick == nil {
		in.Pick = func(c Choice) ([]*inventory.Node, []string) {
			return c.Eligible[:max(0, min(c.Count, len(c.Eligible)))], nil
		}
	}
	s := &State{in: in, spec: &in.Config.Spec, inv: in.Inventory, out: &findings{}}
	s.cfg = config{in.Config, in.ConfigObject, in.ConfigInvalid, in.NoConfig, in.Config.Metadata.Name, map[string]string{}}
	s.b = takeBack(in.Items, s.out)
	s.run = sync.OnceValue(func() *reach.Run { return describeRun(s.cfg, s.b) })
	s.texts = sync.OnceValue(func() []written {
		return textsOf(filter(s.b.items, (*item).isApplied), func(t written) bool { return !s.unread.Has(t.Field.Node()) })
	})
	return s
}

// at returns a field of the config's spec.
func (s *State) at(key string) *manifest.Field { return s.in.ConfigObject.Get("spec", key) }

func (s *State) readPods() {
	s.pods, s.defaults = readPods(s.cfg, s.b, s.inv, s.out)
	guardPods(s.cfg, s.b, s.pods, s.out)
}

// admit gives each pod what the cluster's webhooks would add to it, so that the quota has room for that.
func (s *State) admit() {
	if s.in.Admit == nil || s.cfg.invalid || finding.HasError(*s.out) {
		return
	}
	objects := newTrial(s.cfg, s.b, s.inv, s.pods).Objects
	s.inv = s.in.Admit(filter(objects, func(o *manifest.Object) bool { return o.Role() != v1alpha1.RoleQuota }))
	s.defaults, _ = admission.NewDefaults(objects, s.inv) // readPods has reported the findings
	for i, p := range s.pods {
		s.pods[i].Pod, _ = s.defaults.Pod(p.workload)
	}
}

func (s *State) generate() {
	fresh := s.b.generated(s.cfg, s.b.memory, s.hard)
	precedeEarly(fresh, s.b.items)
	s.generated, s.added = generate(s.b.items, fresh, s.out)
}
