// Package render renders a base into an isolated, pinned run. Each step of
// that is one file.
package render

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Input is what a render works on.
type Input struct {
	// Config has its defaults.
	Config *v1alpha1.Qualification
	// ConfigInvalid says that the steps run only to find what else is wrong.
	ConfigInvalid bool
	// ConfigObject is where Config came from, for the places of findings.
	ConfigObject *manifest.Object
	// PreferredImages are the names of image entries that win over all others.
	PreferredImages []string
	// Items are edited in place, also when the render fails.
	Items     []*manifest.Object
	Inventory *inventory.Inventory
	// Resolve, if set, gives digests to the images that entries leave without one.
	Resolve Resolver
	// Cluster answers what the inventory cannot.
	Cluster Cluster
	// Judge lets spec.nodes.count search for nodes that fit. Without it, those that rank first are taken.
	Judge Judge
}

// Cluster reads from a live cluster. Either function may be nil.
type Cluster struct {
	// Service returns nil if there is none.
	Service func(namespace, name string) (*corev1.Service, error)
	// APIServer returns addresses as IP:PORT.
	APIServer func() ([]string, error)
}

// Result is a rendered run. With an error among its findings, it must not be applied.
type Result struct {
	// Objects are what a host is to apply, generated objects first. Argo CD's hooks are among them, and tests are not.
	Objects []*manifest.Object
	// Pool is the install, and Acceptance what tests it afterwards. Unlike Objects, all of them have names.
	Pool, Acceptance []*manifest.Object
	// Added are the Objects that are not among the items.
	Added []*manifest.Object
	// Dropped are the items that an earlier render generated, and that this one has no use for.
	Dropped []*manifest.Object
	// Owned are the objects that carry the run label, and that a clean-up deletes.
	Owned []*manifest.Object
	// Untouched holds the items that are exactly as they came.
	Untouched map[*manifest.Object]bool
	Nodes     []string
	// Unjudged is set if there was no Judge, and a search would have started with these Nodes.
	Unjudged bool
	Images   []v1alpha1.PinnedImage
	// Omitted and Kept name objects as the base has them.
	Omitted, Kept []v1alpha1.ResourceRef
	// Unlisted are the applied kinds of which nothing is known, as Kind.group.
	Unlisted []string
	Network  *v1alpha1.NetworkReport
	// Secrets are those to copy, each with its namespace.
	Secrets  []v1alpha1.SecretEntry
	Findings []finding.Finding

	// base and pods are for a survey.
	base *base
	pods []pod
}

// Render runs every step, so that all findings are reported together. The steps that move
// names simply run again on rendered input. The others record their edits with track, and takeBack reverts those first.
func Render(in Input) *Result {
	cfg, inv, out := newConfig(in), in.Inventory, &findings{}
	trials, unjudged := newTrials(in), false
	if in.Judge == nil && !in.ConfigInvalid {
		trials = func([]string) []v1alpha1.Fit { unjudged = true; return nil }
	}
	b := takeBack(in.Items, out)
	classify(cfg, b, out)
	inheritNamespace(cfg, b, inv)
	borrowServices(cfg, b, out)
	chooseSecrets(cfg, b, out)
	pickAcceptance(cfg, b, out)
	renameHosts(cfg, b, out)
	guard(b, out)
	refuseSourceNamespace(cfg, b, out)
	refuseExistingVolumes(cfg, b, inv, out)
	warnOfWidenedSelectors(b, out)
	dropServerFields(b, out)
	leaveOwners(cfg, b, out)
	moveNamespace(cfg, b, out)
	moveDependencies(cfg, b)
	applySettings(cfg, b, out)
	replaceEnv(cfg, b, out)
	rehashConfigMaps(b)
	contain(cfg, b, out)
	findLeftovers(cfg, b, out)
	warnOfOldHosts(cfg, b, out)

	labelRun(cfg, b, out)
	renameClusterRoles(cfg, b, out)
	refuseCollisions(b, out)
	replaceBorrowed(cfg, b)
	makeServicesInternal(b, out)
	admitClients(cfg, b, out)
	replaceEgress(cfg, b, out)
	uses := pinImages(cfg, b, in.Resolve, out)
	warnOfTags(b.moved, uses, out)
	setResources(cfg, b, out)
	setReplicas(cfg, b, out)
	lowerPriority(cfg, b)
	replaceChangedJobs(b.ownedOf("Job"))
	annotateChecksums(cfg, b)
	fenceRun(cfg, b, out)

	pods := readPods(cfg, b, inv, out)
	guardPods(cfg, b, pods, out)
	nodes := chooseNodes(cfg, inv, pods, b.earlier.Nodes, trials, out)
	if b.memory.Nodes = cfg.Spec.Nodes.Names; len(b.memory.Nodes) == 0 {
		b.memory.Nodes = nodeNames(nodes)
	}
	placePods(cfg, b, inv, pods, nodes)
	placeOperators(cfg, b, out)
	spreadReplicas(cfg, b, pods, out)
	relaxBudgets(b, pods, out)
	refuseTakenNames(cfg, inv, out)

	need := demandOf(b, inv, pods)
	reserve(b, pods, need)
	reserveSolvers(b, need)
	reserveRunning(cfg, inv.PodsIn(cfg.Spec.Namespace), pods, need)
	hard := ceiling(cfg, b, need, pods, out)
	fresh := append([]*manifest.Object{newNamespace(cfg, b.memory), newQuota(cfg, hard), newPriorityClass(cfg)}, b.fresh...)
	precedeEarly(fresh, b.items)
	objects, added := generate(b.items, fresh, out)
	saveRecords(b, out)

	result := handOver(objects, b.items)
	for _, it := range b.items {
		if it.role == generated && !slices.Contains(objects, it.out()) {
			result.Dropped = append(result.Dropped, it.out())
		}
	}
	// Pods that are still terminating must stay fenced, so the policies go only with the Namespace.
	result.Owned = filter(result.Owned, func(o *manifest.Object) bool { return RoleOf(o) != v1alpha1.RoleFence })
	result.Network, result.Secrets = b.network, b.secrets
	result.Added, result.Nodes, result.Images = added, b.memory.Nodes, pinnedImages(uses, b.witness)
	result.Findings, result.Unjudged, result.base, result.pods = *out, unjudged, b, pods
	return result
}

// config is the Qualification of a run, and where it came from.
type config struct {
	*v1alpha1.Qualification
	id              string
	object          *manifest.Object
	invalid         bool
	preferredImages []string
	cluster         Cluster
	// inherited are the labels that the run's namespace takes over from the source namespaces.
	inherited map[string]string
}

func newConfig(in Input) config {
	return config{in.Config, in.Config.Metadata.Name, in.ConfigObject, in.ConfigInvalid, in.PreferredImages, in.Cluster, map[string]string{}}
}

// field returns a field of the config, by a path made like a message.
func (cfg config) field(format string, args ...any) *manifest.Field {
	return cfg.object.Get().Lookup(fmt.Sprintf(format, args...))
}

// findings collects what the steps report.
type findings []finding.Finding

func (out *findings) add(rule *finding.Rule, at *manifest.Field, message, fix string) {
	*out = append(*out, rule.At(at.Place(), message, fix))
}

func filter[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, element := range all {
		if keep(element) {
			kept = append(kept, element)
		}
	}
	return kept
}
