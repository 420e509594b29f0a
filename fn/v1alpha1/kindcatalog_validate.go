package v1alpha1

import (
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/internal/text"
)

var (
	catalogPath  = text.Pattern(`^\.?[\w*/-]+(\[[^\[\]]*\])*(\.[\w*/-]+(\[[^\[\]]*\])*)*$`)
	catalogGroup = text.Pattern(`^\*?[a-z0-9.-]*$`)
	listIndex    = text.Pattern(`\[([0-9]+|\*)\]`)
)

// Validate returns everything that is wrong with the catalog, except in its CEL.
func (c *KindCatalog) Validate() []Problem {
	var v problems
	v.unless(len(c.Spec.Kinds) > 0, "spec.kinds", "the catalog has no entry", "list entries such as {group: example.com, kind: Widget}")
	for i := range c.Spec.Kinds {
		v.entry(fmt.Sprintf("spec.kinds[%d]", i), &c.Spec.Kinds[i])
	}
	return v
}

func (v *problems) entry(at string, e *KindEntry) {
	v.unless(catalogGroup().MatchString(e.Group), at+".group", fmt.Sprintf("%q is not an API group", e.Group),
		"write the apiVersion's part before the slash, such as cert-manager.io")
	v.unless(e.Group != "" && e.Group != "*" || len(e.Effects)+len(e.HarmlessAnnotations) > 0, at+".group",
		"the entry names no custom group",
		"write the apiVersion's part before the slash; an entry for the core group or for all may only have effects and harmlessAnnotations")
	for _, kind := range append([]string{e.Kind}, e.Kinds...) {
		v.unless(kind == "" || kind == "*" || !strings.ContainsAny(kind, " .,/*"), at+".kind",
			fmt.Sprintf("%q is not a kind", kind), "write it as objects do, such as Certificate")
	}
	v.unless(e.Scope == "" || strings.EqualFold(e.Scope, ScopeCluster) || strings.EqualFold(e.Scope, ScopeNamespaced), at+".scope",
		fmt.Sprintf("%q is not a scope", e.Scope), "write cluster or namespaced")
	v.unless(!e.Complete || e.Pods != nil && e.Pods.Template != "" && e.Pods.Each == "" && e.Pods.If == nil && e.OtherPods == nil &&
		!strings.ContainsAny(e.Pods.Template, "[*") && e.Pods.Template[0] != '.', at+".complete",
		"only a kind with one whole pod template can be complete", "give pods.template as plain keys, with no each, if or otherPods")
	if e.Pods != nil {
		v.pods(at+".pods", e.Pods)
	}
	for i := range e.OtherPods {
		v.pods(fmt.Sprintf("%s.otherPods[%d]", at, i), &e.OtherPods[i])
	}
	if s := e.Scales; s != nil {
		v.unless(s.Target != "", at+".scales.target", "it is missing", "give the path of the reference to the workload")
		v.paths(at+".scales", s.Target, s.Min, s.Max)
	}
	if e.RouteIf != nil {
		v.matches(at+".routeIf", *e.RouteIf)
	}
	if u := e.Unless; u != nil {
		v.unless(u.At != "" && u.Names != "", at+".unless", "it needs at and names", "give the path of a name, and the kind that it names")
		v.paths(at+".unless", u.At)
	}
	v.paths(at+".follows", e.Follows...)
	v.paths(at+".hosts", e.Hosts...)
	v.paths(at+".tlsHosts", e.TLSHosts...)
	for i, effect := range e.Effects {
		v.effect(fmt.Sprintf("%s.effects[%d]", at, i), effect)
	}
	v.unless(e.Health == nil || e.Health.Current != "", at+".health.current", "it is missing", "give the CEL that is true of a healthy object")
}

func (v *problems) pods(at string, g *KindPods) {
	v.paths(at, g.Each, g.Replicas, g.Times, g.MaxReplicas, g.Template, g.PodSpec, g.Affinity, g.NodeAffinity, g.NodeSelector,
		g.Tolerations, g.PriorityClassName, g.Labels)
	v.paths(at+".resources", g.Resources...)
	v.paths(at+".images", g.Images...)
	v.matches(at+".if", g.If...)
	v.unless(g.DefaultReplicas == nil || *g.DefaultReplicas >= 0, at+".defaultReplicas", "it is negative", "write 0 or more")
	for _, s := range g.Storage {
		v.paths(at+".storage", s.Claim, s.Size, s.Class)
		v.unless((s.Claim == "") != (s.Size == ""), at+".storage", "a claim needs either claim or size", "give one of them")
	}
}

func (v *problems) effect(at string, e KindEffect) {
	matches := append([]FieldMatch{e.FieldMatch}, e.If...)
	for i := range matches {
		if matches[i].At == SettingsPath {
			matches[i].At = "data" // any valid path, so that the expressions are checked
		}
	}
	v.matches(at, matches[0])
	v.matches(at+".if", matches[1:]...)
	v.unless(e.At != SettingsPath || e.Matches != "" && !e.Missing && e.Removes+e.Confines == "", at,
		"settings can only be matched, and not edited", "give matches, and reaches or warns")
	outcomes := 0
	for _, why := range []string{e.Reaches, e.Warns, e.Removes, e.Confines} {
		outcomes += min(len(why), 1)
	}
	v.unless(outcomes == 1, at, "an effect needs exactly one outcome", "give one of reaches, warns, removes and confines")
	v.unless((e.Confines == "") == (e.Set == nil), at+".set", "confines and set go together", "give both or neither")
	v.unless(e.Outside == "" || e.Outside == "namespace" || e.Outside == "host" || e.Outside == "*" ||
		e.Outside[0] >= 'A' && e.Outside[0] <= 'Z',
		at+".outside", fmt.Sprintf("%q is nothing that a value can name", e.Outside), "write namespace, host, or a kind such as Kafka")
	if e.Set != nil {
		var value any
		v.paths(at+".set.at", e.Set.At)
		v.unless(yaml.Unmarshal([]byte(e.Set.To), &value) == nil && value != nil, at+".set.to", "it is not a YAML value",
			`write it as text, such as '["."]'`)
	}
}

func (v *problems) matches(at string, matches ...FieldMatch) {
	for _, m := range matches {
		v.unless(m.At != "", at, "it has no at", "give the path of a field")
		v.paths(at, m.At)
		for _, expression := range []string{m.Matches, m.Except} {
			_, err := regexp.Compile(expression)
			v.unless(err == nil, at, fmt.Sprint(err), "write a regular expression in RE2's syntax")
		}
	}
}

func (v *problems) paths(at string, paths ...string) {
	for _, path := range paths {
		v.unless(path == "" || catalogPath().MatchString(path) && !listIndex().MatchString(path), at,
			fmt.Sprintf("%q is not a path", path), "write keys with dots between, and [] for the items of a list, as in spec.pools[].size")
	}
}
