package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/drift"
	"github.com/krm-harness/krm-harness/internal/check/expression"
	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

// claims is a StatusModel with its active modes folded in.
type claims struct {
	namespace, clusterUID, status string
	modes                         []string
	selector                      map[string]string
	complete                      bool
	// namespaceClaimed is set when the model, and not only a flag, names a namespace.
	namespaceClaimed bool
	objects          []*manifest.Object
	absent           []target
	anyOf            [][]target
	secrets          []secretClaim
	env              []envClaim
	forbid           []string
	maxRestarts      *int32
	assertions       []assertion
	rules            finding.Overrides
	summary          v1alpha1.SummarySpec
}

// target is a Kind or Kind/name in a model.
type target struct {
	kind  snapshot.Kind
	name  string
	field *manifest.Field
	// except names objects of the kind that a later mode requires.
	except []string
}

func parseTarget(field *manifest.Field) target {
	kind, name, _ := strings.Cut(field.String(), "/")
	return target{kind: snapshot.ParseKind(kind), name: name, field: field}
}

func (t target) String() string { return t.field.String() }

func (t target) covers(kind snapshot.Kind, name string) bool {
	return t.kind.Matches(kind) && (t.name == "" || t.name == name) && !slices.Contains(t.except, name)
}

type secretClaim struct {
	v1alpha1.SecretClaim
	field *manifest.Field
}

type envClaim struct {
	v1alpha1.EnvClaim
	field *manifest.Field
}

// layer is the model's own claims or a mode's, and where they are written.
type layer struct {
	v1alpha1.StatusClaims
	field *manifest.Field
}

// readModel validates a model, its inactive modes too, and folds in the active ones.
func readModel(object *manifest.Object, modes []string, namespace string) (claims, []finding.Finding) {
	var model v1alpha1.StatusModel
	findings := config.Decode(object, v1alpha1.KindStatusModel, &model)
	spec := object.Get("spec")
	base := layer{model.Spec.StatusClaims, spec}
	mode := func(name string) layer { return layer{model.Spec.Modes[name].StatusClaims, spec.Get("modes", name)} }
	known := slices.Sorted(maps.Keys(model.Spec.Modes))
	findings = append(findings, base.validate()...)
	for _, name := range known {
		findings = append(findings, mode(name).validate()...)
	}
	for _, name := range modes {
		if !slices.Contains(known, name) {
			findings = append(findings, finding.ConfigInvalid.At(spec.Get("modes").Place(),
				fmt.Sprintf("there is no mode %q%s", name, text.Suggest(name, known)),
				"pass a mode that the model has: "+cmp.Or(text.List(known), "it has none")))
		}
	}
	if len(modes) == 0 && model.Spec.Mode != "" {
		modes = []string{model.Spec.Mode}
	}
	c := claims{modes: modes, selector: map[string]string{}, rules: finding.Overrides{}, summary: model.Spec.Summary}
	if finding.HasError(findings) {
		return c, findings
	}
	c.add(base, namespace)
	for _, name := range modes {
		c.add(mode(name), namespace)
		c.status = cmp.Or(model.Spec.Modes[name].Status, c.status)
	}
	return c, findings
}

// validate finds what the model's own Validate cannot.
func (l layer) validate() []finding.Finding {
	model := l.field.Object()
	findings := config.Findings(model, finding.Overrides(l.Rules).Problems(l.field.Get("rules").Path()))
	for _, o := range l.objects() {
		findings = append(findings, o.Normalize(nil)...)
		// No comparison would look at a claim that was indented into the metadata.
		findings = append(findings, slices.DeleteFunc(o.UnknownFields(finding.ConfigUnknownField), func(f finding.Finding) bool {
			return !strings.HasPrefix(f.Field, "metadata.")
		})...)
	}
	for _, t := range slices.Concat(l.targets("absent"), l.targets("anyOf")) {
		findings = append(findings, t.validate()...)
	}
	for i, a := range l.Assertions {
		findings = append(findings, parseTarget(l.field.Get("assertions").Index(i).Get("kind")).validate()...)
		if _, err := expression.Compile(a.Expression); err != nil && a.Expression != "" {
			findings = append(findings, finding.ConfigInvalid.At(l.field.Get("assertions").Index(i).Get("expression").Place(),
				fmt.Sprintf("assertion %s: %v", a.Name, err), "write a CEL expression over object that gives true or false"))
		}
	}
	return findings
}

// objects returns copies of the partial manifests, which keep their lines in the model's file.
func (l layer) objects() []*manifest.Object {
	var objects []*manifest.Object
	for _, item := range l.field.Get("objects").Items() {
		if item.IsMap() {
			objects = append(objects, (&manifest.Object{Node: yaml.NewRNode(item.Node()), File: item.Object().File}).Copy())
		}
	}
	return objects
}

func (l layer) targets(key string) []target {
	var targets []target
	for _, item := range l.field.Get(key).Items() {
		targets = append(targets, parseTarget(item))
	}
	return targets
}

// add lays one layer over the earlier ones.
func (c *claims) add(l layer, namespace string) {
	c.namespace, c.clusterUID = cmp.Or(l.Namespace, c.namespace), cmp.Or(l.ClusterUID, c.clusterUID)
	c.complete, c.maxRestarts = c.complete || l.Complete, cmp.Or(l.MaxRestarts, c.maxRestarts)
	c.namespaceClaimed = c.namespace != ""
	c.forbid = sortedSet(append(c.forbid, l.Forbid...))
	maps.Copy(c.selector, l.Selector)
	maps.Copy(c.rules, l.Rules)

	absent, anyOf := l.targets("absent"), l.targets("anyOf")
	for _, t := range absent {
		c.withdraw(t)
	}
	c.addObjects(l.objects(), cmp.Or(namespace, c.namespace))
	for _, t := range anyOf {
		c.allow(t.kind, t.name)
	}
	for i, secret := range l.Secrets {
		c.allow(snapshot.Secret, secret.Name)
		c.secrets = append(c.secrets, secretClaim{secret, l.field.Get("secrets").Index(i)})
	}
	c.absent = append(c.absent, absent...)
	if len(anyOf) > 0 {
		c.anyOf = append(c.anyOf, anyOf)
	}
	for i, env := range l.Env {
		c.addEnv(envClaim{env, l.field.Get("env").Index(i)})
	}
	for i, a := range l.Assertions {
		c.assertions = slices.DeleteFunc(c.assertions, func(earlier assertion) bool { return earlier.Name == a.Name })
		c.assertions = append(c.assertions, assertion{a, parseTarget(l.field.Get("assertions").Index(i).Get("kind"))})
	}
}

// withdraw drops what earlier layers require of objects that this one lists as absent.
func (c *claims) withdraw(absent target) {
	c.objects = slices.DeleteFunc(c.objects, func(o *manifest.Object) bool { return absent.covers(snapshot.KindOf(o), o.Name()) })
	c.secrets = slices.DeleteFunc(c.secrets, func(s secretClaim) bool { return absent.covers(snapshot.Secret, s.Name) })
	c.env = slices.DeleteFunc(c.env, func(e envClaim) bool {
		return absent.name != "" && slices.ContainsFunc(e.kinds(), func(kind snapshot.Kind) bool { return absent.covers(kind, e.name()) })
	})
	c.assertions = slices.DeleteFunc(c.assertions, func(a assertion) bool { return absent.covers(a.target.kind, a.target.name) })
}

// allow lifts what earlier layers say against an object that this one requires.
func (c *claims) allow(kind snapshot.Kind, name string) {
	c.absent = slices.DeleteFunc(c.absent, func(t target) bool { return t.kind.Matches(kind) && t.name == name })
	for i, t := range c.absent {
		if t.covers(kind, name) {
			c.absent[i].except = append(c.absent[i].except, name)
		}
	}
}

func (c *claims) addObjects(objects []*manifest.Object, namespace string) {
	id := func(o *manifest.Object) identity {
		return identity{snapshot.KindOf(o), cmp.Or(o.Namespace(), namespace), o.Name()}
	}
	positions := map[identity]int{}
	for i, o := range c.objects {
		positions[id(o)] = i
	}
	for _, o := range objects {
		c.allow(snapshot.KindOf(o), o.Name())
		if i, earlier := positions[id(o)]; earlier {
			c.objects[i] = drift.Merge(c.objects[i], o)
		} else {
			positions[id(o)], c.objects = len(c.objects), append(c.objects, o)
		}
	}
}

func (c *claims) addEnv(env envClaim) {
	i := slices.IndexFunc(c.env, func(earlier envClaim) bool {
		return earlier.name() == env.name() && (earlier.Container == env.Container || env.Container == "")
	})
	if i < 0 {
		c.env = append(c.env, env)
	} else {
		maps.Copy(c.env[i].Values, env.Values)
	}
}

func (c *claims) targets() []target {
	targets := slices.Concat(c.absent, slices.Concat(c.anyOf...))
	for _, a := range c.assertions {
		targets = append(targets, a.target)
	}
	return targets
}
