// Package render renders a base into an isolated run, by one table of Steps.
package render

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/image"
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
	// NoConfig says that the user has written none, so that a fix gives --set.
	NoConfig bool
	// PreferredImages are the names of image entries that win over all others.
	PreferredImages []string
	// Items are edited in place, also when the render fails.
	Items     []*manifest.Object
	Inventory *inventory.Inventory
	// Resolve, if set, gives digests to the images that entries leave without one.
	Resolve image.Resolver
	// Cluster answers what the inventory cannot.
	Cluster Cluster
	// Admit, if set, returns the inventory with what the server would make of some objects.
	Admit func([]*manifest.Object) *inventory.Inventory
	// Pick chooses counted nodes, and those of a DaemonSet. Without it the first eligible ones are taken.
	Pick Picker
}

// Cluster reads from a live cluster. Each function may be nil.
type Cluster struct {
	// Service returns nil if there is none.
	Service func(namespace, name string) (*corev1.Service, error)
	// SecretKeys returns the keys of a Secret that is to be copied.
	SecretKeys func(namespace, name string) ([]string, error)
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
	// Dropped holds the items that an earlier render generated, and that this one has no use for.
	Dropped map[*manifest.Object]bool
	// Owned are the objects that carry the run label, and that a clean-up deletes.
	Owned []*manifest.Object
	// Untouched holds the items that are exactly as they came.
	Untouched map[*manifest.Object]bool
	Nodes     []string
	Images    []v1alpha1.PinnedImage
	// Omitted and Kept name objects as the base has them.
	Omitted, Kept []v1alpha1.ResourceRef
	// Unlisted are the applied kinds of which nothing is known, as Kind.group.
	Unlisted []string
	Network  *v1alpha1.NetworkReport
	// Secrets are those to copy, each with its namespace.
	Secrets  []v1alpha1.SecretEntry
	Findings []finding.Finding
	// Inventory is the one to prove the run against.
	Inventory *inventory.Inventory

	state *State
}

// Render runs every step, so that all findings are reported together.
func Render(in Input) *Result {
	s := Begin(in)
	for _, step := range Steps {
		step.Apply(s)
	}
	s.texts = nil // the result outlives them
	r := handOver(s.generated, s.b.items)
	// Pods that are still terminating must stay fenced, so the policies go only with the Namespace.
	r.Owned = filter(r.Owned, func(o *manifest.Object) bool { return o.Role() != v1alpha1.RoleFence })
	r.Added, r.Nodes, r.Images, r.Network = s.added, s.b.memory.Nodes, pinnedImages(s.uses, s.b.witness), s.network
	r.Secrets, r.Findings, r.Inventory, r.state = s.secrets, *s.out, s.inv, s
	return r
}

// Trial returns the run for proofs of changes to it.
func (r *Result) Trial() *Trial { return newTrial(r.state.cfg, r.state.b, r.Inventory, r.state.pods) }

// config is the Qualification of a run.
type config struct {
	*v1alpha1.Qualification
	// object is where it came from.
	object             *manifest.Object
	invalid, unwritten bool
	id                 string
	// inherited are the labels that the run's namespace takes over from the source namespaces.
	inherited map[string]string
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

// each applies an edit that concerns no other item to each of some, on all cores.
func (out *findings) each(items []*item, edit func(*item, *findings)) {
	found := make([]findings, len(items))
	manifest.Each(len(items), func(i int) { edit(items[i], &found[i]) })
	*out = append(*out, slices.Concat(found...)...)
}

// setting returns how the user gives a value to a field of the spec.
func (cfg config) setting(path, value string) string {
	if cfg.unwritten {
		return "--set 'spec." + path + "=" + value + "'"
	} else if outer, key, nested := strings.Cut(path, "."); nested {
		return fmt.Sprintf("`%s: {%s: %s}`", outer, key, value)
	}
	return "`" + path + ": " + value + "`"
}

// borrowing returns how the user adds some entries to spec.borrow.
func (cfg config) borrowing(entries ...string) string {
	return cfg.setting("borrow", "["+strings.Join(slices.Concat(cfg.Spec.Borrow, entries), ", ")+"]")
}
