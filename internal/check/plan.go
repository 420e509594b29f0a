// Package check checks the exported state of a cluster: its health, how it
// differs from the expected manifests, and the claims of a StatusModel.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// Request says what to check.
type Request struct {
	// Namespace overrides the model's.
	Namespace string
	// DefaultNamespace is for objects that name none, when nothing else gives one.
	DefaultNamespace string
	// Modes override the model's own choice of mode.
	Modes    []string
	Complete bool
	// Rules win over the model's.
	Rules finding.Overrides
	// Secrets, if set, has further values to hide, such as an earlier push's. Each check adds those that it sees.
	Secrets *redact.Secrets
}

// Plan is a Request that has been understood. It can check any number of states.
type Plan struct {
	claims
	manifests []*manifest.Object
	known     *kinds.Table
	// claimed has the kinds that the model's targets name, each once.
	claimed []snapshot.Kind
	// scope is the namespaces whose objects are judged. Nil means all.
	scope []string
	// elsewhere is the other namespaces that hold an expected object.
	elsewhere []string
	// home is the namespace of what names none. If empty, the state decides.
	home string
	// runs holds the values of the run label in the expected manifests.
	runs []string
	// named holds the kind and name of each expected object.
	named map[identity]bool
	// notes are findings about the request that do not prevent a check.
	notes []finding.Finding
	// secret has the values that each check so far has seen, and with earlierKnown those of the request.
	secret       *redact.Secrets
	earlierKnown bool
}

type identity struct {
	kind            snapshot.Kind
	namespace, name string
}

func identityOf(o *manifest.Object) identity {
	return identity{snapshot.KindOf(o), o.Namespace(), o.Name()}
}

// NewPlan understands a request. If the expectations are invalid it returns the report that says so, and no plan.
func NewPlan(expected snapshot.Expected, request Request) (*Plan, *v1alpha1.Report, error) {
	var errs []error
	// A render that failed leaves an empty file, against which anything would pass.
	if expected.Path != "" && !slices.ContainsFunc(expected.Objects, func(o *manifest.Object) bool { return !isHostItem(o) }) {
		errs = append(errs, fmt.Errorf("%s: holds no object to expect: name the rendered manifests", expected.Path))
	}
	if len(request.Modes) > 0 && expected.Model == nil {
		errs = append(errs, errors.New("a mode is part of a StatusModel: name the model too"))
	}
	if request.Namespace != "" && len(validation.IsDNS1123Label(request.Namespace)) > 0 {
		errs = append(errs, fmt.Errorf("%q is not a namespace's name: use lower-case letters, digits and hyphens", request.Namespace))
	}
	for _, problem := range request.Rules.Problems("") {
		errs = append(errs, fmt.Errorf("%s: %s", problem.Message, problem.Fix))
	}
	if len(errs) > 0 {
		return nil, nil, errors.Join(errs...)
	}
	plan, invalid := newPlan(expected, request)
	return plan, invalid, nil
}

func newPlan(expected snapshot.Expected, request Request) (*Plan, *v1alpha1.Report) {
	p := &Plan{claims: claims{rules: finding.Overrides{}}, named: map[identity]bool{}, known: expected.Kinds}
	p.secret, p.earlierKnown = cmp.Or(request.Secrets, &redact.Secrets{}), request.Secrets != nil
	if expected.Model != nil {
		p.claims, p.notes = readModel(expected.Model, request.Modes, request.Namespace)
	}
	for _, o := range expected.Objects {
		if !isHostItem(o) {
			o = asApplied(o)
			p.manifests = append(p.manifests, o)
			p.notes = append(p.notes, o.Copy().Normalize(nil)...)
			p.runs = append(p.runs, runsOf(o.Get("metadata", "labels").StringMap())...)
		}
	}
	if p.notes = append(p.notes, expected.Notes...); finding.HasError(p.notes) {
		return nil, NewReport(p.notes, nil)
	}
	p.runs = sortedSet(p.runs)
	p.namespace, p.complete = cmp.Or(request.Namespace, p.namespace), p.complete || request.Complete
	maps.Copy(p.rules, request.Rules)
	for _, o := range p.objects {
		o.Kinds = p.known
	}
	for _, t := range p.targets() {
		if !slices.Contains(p.claimed, t.kind) {
			p.claimed = append(p.claimed, t.kind)
		}
	}
	p.chooseScope(request.DefaultNamespace)
	for _, o := range p.expectedObjects() {
		p.named[identity{kind: snapshot.KindOf(o), name: o.Name()}] = true
	}
	p.elsewhere = slices.Sorted(maps.Keys(p.Needs().Elsewhere))
	return p, nil
}

// isHostItem reports whether an object belongs to the tools around a package,
// and is never part of a cluster.
func isHostItem(o *manifest.Object) bool {
	return o.Kind() == "" || o.Name() == "" || o.IsLocalConfig() || o.IsHostFile() || o.Group() == v1alpha1.Group
}

func runsOf(objectLabels map[string]string) []string {
	var runs []string
	for key, value := range objectLabels {
		if strings.HasSuffix(key, v1alpha1.RunLabelSuffix) {
			runs = append(runs, value)
		}
	}
	return sortedSet(runs)
}

func sortedSet(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

func (p *Plan) expectedObjects() []*manifest.Object { return slices.Concat(p.manifests, p.objects) }

// chooseScope takes the namespaces in which the manifests run something. An
// object that they keep elsewhere, in kube-system say, is checked alone.
func (p *Plan) chooseScope(fallback string) {
	if p.namespace != "" {
		p.scope, p.home = []string{p.namespace}, p.namespace
		return
	}
	var running, mentioned []string
	homeless := len(p.secrets) > 0
	for _, o := range p.expectedObjects() {
		switch {
		case o.Is("Namespace"):
			mentioned = append(mentioned, o.Name())
		case o.Info().ClusterScoped() && (o.Info().Scope != "" || o.Namespace() == ""):
		case o.Namespace() == "":
			homeless = true
		case o.Template() != nil:
			running = append(running, o.Namespace())
		default:
			mentioned = append(mentioned, o.Namespace())
		}
	}
	if p.scope = sortedSet(running); p.scope == nil {
		p.scope = sortedSet(mentioned)
	}
	if len(p.scope) == 1 {
		p.home = p.scope[0]
	} else if homeless && (fallback != "" || p.scope != nil) {
		p.home = cmp.Or(fallback, metav1.NamespaceDefault)
		p.scope = sortedSet(append(p.scope, p.home))
	}
}

func (p *Plan) inScope(namespace string) bool {
	return p.scope == nil || inSorted(p.scope, namespace)
}

func inSorted(values []string, value string) bool {
	_, found := slices.BinarySearch(values, value)
	return found
}

func (p *Plan) claimsKind(kind snapshot.Kind) bool {
	return slices.ContainsFunc(p.claimed, kind.Matches)
}

// Unread returns what this check reads of no object.
func (p *Plan) Unread() snapshot.Unread {
	expected := p.expectedObjects()
	names := func(kind string) bool {
		return slices.ContainsFunc(p.claimed, func(k snapshot.Kind) bool { return k.Name == kind }) ||
			slices.ContainsFunc(expected, func(o *manifest.Object) bool { return o.Is(kind) })
	}
	specs := len(p.forbid)+len(p.summary.PodFields) > 0 || slices.ContainsFunc(expected, func(o *manifest.Object) bool {
		return o.Template() != nil
	})
	return snapshot.Unread{
		PodSpecs: !specs && !names("Pod"), PodStatuses: !names("Pod"), NodeStatuses: !names("Node"), Events: !names("Event"),
	}
}

// Wants reports whether a check reads an object. It is safe for concurrent use.
func (p *Plan) Wants(kind snapshot.Kind, namespace, name string) bool {
	if namespace != "" {
		return p.inScope(namespace) || inSorted(p.elsewhere, namespace)
	}
	return p.scope == nil || kind == definition || p.named[identity{kind: kind, name: name}] || p.claimsKind(kind) ||
		kind == snapshot.Namespace || kind == snapshot.StorageClass
}

// definition is the kind of a CRD, which says whether its objects get a status.
var definition = snapshot.Kind{Group: "apiextensions.k8s.io", Name: "CustomResourceDefinition"}

// SeeksStrays reports whether objects out of scope matter if they are OfRun.
func (p *Plan) SeeksStrays() bool { return len(p.runs) > 0 }

// OfRun reports whether labels mark an object as part of the expected run.
func (p *Plan) OfRun(objectLabels map[string]string) bool {
	return slices.ContainsFunc(runsOf(objectLabels), func(run string) bool { return inSorted(p.runs, run) })
}

// Needs returns what must be exported for this check, beyond the usual kinds.
func (p *Plan) Needs() snapshot.Needs {
	needs := snapshot.Needs{Namespaces: p.scope, Elsewhere: map[string][]snapshot.Kind{}, Versions: map[snapshot.Kind]string{}}
	needs.Kinds = slices.Clone(p.claimed)
	for _, o := range p.expectedObjects() {
		kind := snapshot.KindOf(o)
		needs.Versions[kind] = o.APIVersion()
		if namespace := o.Namespace(); namespace == "" || o.Info().Scope == v1alpha1.ScopeCluster || p.inScope(namespace) {
			needs.Kinds = append(needs.Kinds, kind)
		} else if o.Template() == nil {
			needs.Elsewhere[namespace] = append(needs.Elsewhere[namespace], kind)
		} else {
			needs.Elsewhere[namespace] = append(needs.Elsewhere[namespace], kind, snapshot.Pod, snapshot.ConfigMap, snapshot.Secret)
		}
	}
	return needs
}

// Kinds returns what the check knows of kinds before it sees a state.
func (p *Plan) Kinds() *kinds.Table { return p.known }
