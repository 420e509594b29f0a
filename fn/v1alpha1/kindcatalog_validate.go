package v1alpha1

import (
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

// catalogPath and catalogGroup are compiled on use, since most commands see no catalog.
const (
	catalogPath  = `^\.?[\w*/-]+(\[[^\[\]]*\])*(\.[\w*/-]+(\[[^\[\]]*\])*)*$`
	catalogGroup = `^\*?[a-z0-9.-]*$`
)

type catalogProblems struct {
	all         []Problem
	path, group *regexp.Regexp
}

// Validate returns everything that is wrong with the catalog, except in its CEL.
func (c *KindCatalog) Validate() []Problem {
	p := catalogProblems{path: regexp.MustCompile(catalogPath), group: regexp.MustCompile(catalogGroup)}
	p.unless(len(c.Spec.Kinds) > 0, "spec.kinds", "the catalog has no entry", "list entries such as {group: example.com, kind: Widget}")
	for i := range c.Spec.Kinds {
		p.entry(fmt.Sprintf("spec.kinds[%d]", i), &c.Spec.Kinds[i])
	}
	return p.all
}

func (p *catalogProblems) unless(ok bool, field, message, fix string) {
	if !ok {
		p.all = append(p.all, Problem{Field: field, Message: message, Fix: fix})
	}
}

func (p *catalogProblems) entry(at string, e *KindEntry) {
	p.unless(p.group.MatchString(e.Group), at+".group", fmt.Sprintf("%q is not an API group", e.Group),
		"write the apiVersion's part before the slash, such as cert-manager.io")
	p.unless(e.Group != "" && e.Group != "*" || len(e.Effects)+len(e.HarmlessAnnotations) > 0, at+".group",
		"the entry names no custom group",
		"write the apiVersion's part before the slash; an entry for the core group or for all may only have effects and harmlessAnnotations")
	for _, kind := range append([]string{e.Kind}, e.Kinds...) {
		p.unless(kind == "" || kind == "*" || !strings.ContainsAny(kind, " .,/*"), at+".kind",
			fmt.Sprintf("%q is not a kind", kind), "write it as objects do, such as Certificate")
	}
	p.unless(e.Scope == "" || strings.EqualFold(e.Scope, ScopeCluster) || strings.EqualFold(e.Scope, ScopeNamespaced), at+".scope",
		fmt.Sprintf("%q is not a scope", e.Scope), "write cluster or namespaced")
	p.unless(!e.Complete || e.Pods != nil && e.Pods.Template != "" && e.Pods.Each == "" && e.Pods.If == nil && e.OtherPods == nil &&
		!strings.ContainsAny(e.Pods.Template, "[*") && e.Pods.Template[0] != '.', at+".complete",
		"only a kind with one whole pod template can be complete", "give pods.template as plain keys, with no each, if or otherPods")
	if e.Pods != nil {
		p.pods(at+".pods", e.Pods)
	}
	for i := range e.OtherPods {
		p.pods(fmt.Sprintf("%s.otherPods[%d]", at, i), &e.OtherPods[i])
	}
	if s := e.Scales; s != nil {
		p.unless(s.Target != "", at+".scales.target", "it is missing", "give the path of the reference to the workload")
		p.paths(at+".scales", s.Target, s.Min, s.Max)
	}
	if e.RouteIf != nil {
		p.matches(at+".routeIf", *e.RouteIf)
	}
	if u := e.Unless; u != nil {
		p.unless(u.At != "" && u.Names != "", at+".unless", "it needs at and names", "give the path of a name, and the kind that it names")
		p.paths(at+".unless", u.At)
	}
	p.paths(at+".follows", e.Follows...)
	p.paths(at+".hosts", e.Hosts...)
	p.paths(at+".tlsHosts", e.TLSHosts...)
	for i, effect := range e.Effects {
		p.effect(fmt.Sprintf("%s.effects[%d]", at, i), effect)
	}
	p.unless(e.Health == nil || e.Health.Current != "", at+".health.current", "it is missing", "give the CEL that is true of a healthy object")
}

func (p *catalogProblems) pods(at string, g *KindPods) {
	p.paths(at, g.Each, g.Replicas, g.Times, g.MaxReplicas, g.Template, g.PodSpec, g.Affinity, g.NodeAffinity, g.NodeSelector,
		g.Tolerations, g.PriorityClassName, g.Labels)
	p.paths(at+".resources", g.Resources...)
	p.paths(at+".images", g.Images...)
	p.matches(at+".if", g.If...)
	p.unless(g.DefaultReplicas == nil || *g.DefaultReplicas >= 0, at+".defaultReplicas", "it is negative", "write 0 or more")
	for _, s := range g.Storage {
		p.paths(at+".storage", s.Claim, s.Size, s.Class)
		p.unless((s.Claim == "") != (s.Size == ""), at+".storage", "a claim needs either claim or size", "give one of them")
	}
}

func (p *catalogProblems) effect(at string, e KindEffect) {
	matches := append([]FieldMatch{e.FieldMatch}, e.If...)
	for i := range matches {
		if matches[i].At == SettingsPath {
			matches[i].At = "data" // any valid path, so that the expressions are checked
		}
	}
	p.matches(at, matches[0])
	p.matches(at+".if", matches[1:]...)
	p.unless(e.At != SettingsPath || e.Matches != "" && !e.Missing && e.Removes+e.Confines == "", at,
		"settings can only be matched, and not edited", "give matches, and reaches or warns")
	outcomes := 0
	for _, why := range []string{e.Reaches, e.Warns, e.Removes, e.Confines} {
		outcomes += min(len(why), 1)
	}
	p.unless(outcomes == 1, at, "an effect needs exactly one outcome", "give one of reaches, warns, removes and confines")
	p.unless((e.Confines == "") == (e.Set == nil), at+".set", "confines and set go together", "give both or neither")
	p.unless(e.Outside == "" || e.Outside == "namespace" || e.Outside == "host" || e.Outside == "*" ||
		e.Outside[0] >= 'A' && e.Outside[0] <= 'Z',
		at+".outside", fmt.Sprintf("%q is nothing that a value can name", e.Outside), "write namespace, host, or a kind such as Kafka")
	if e.Set != nil {
		var value any
		p.paths(at+".set.at", e.Set.At)
		p.unless(yaml.Unmarshal([]byte(e.Set.To), &value) == nil && value != nil, at+".set.to", "it is not a YAML value",
			`write it as text, such as '["."]'`)
	}
}

func (p *catalogProblems) matches(at string, matches ...FieldMatch) {
	for _, m := range matches {
		p.unless(m.At != "", at, "it has no at", "give the path of a field")
		p.paths(at, m.At)
		for _, expression := range []string{m.Matches, m.Except} {
			_, err := regexp.Compile(expression)
			p.unless(err == nil, at, fmt.Sprint(err), "write a regular expression in RE2's syntax")
		}
	}
}

func (p *catalogProblems) paths(at string, paths ...string) {
	for _, path := range paths {
		p.unless(path == "" || p.path.MatchString(path) && !strings.Contains(path, "[*]") && !hasIndex(path), at,
			fmt.Sprintf("%q is not a path", path), "write keys with dots between, and [] for the items of a list, as in spec.pools[].size")
	}
}

func hasIndex(path string) bool {
	for _, part := range strings.Split(path, "[")[1:] {
		if inside, _, _ := strings.Cut(part, "]"); inside != "" && strings.Trim(inside, "0123456789") == "" {
			return true
		}
	}
	return false
}
