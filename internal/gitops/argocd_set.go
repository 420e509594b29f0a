package gitops

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// parameters are what a generator gives one Application. Their shape is the user's.
type parameters = map[string]any

// followApplicationSet declares an Application for each set of parameters, also if some generator cannot be followed.
func (a *application) followApplicationSet(context.Context) (failed error) {
	spec := a.declaration.Get("spec")
	if spec.Get("templatePatch").Exists() {
		return because("", "it has a templatePatch, which krm-harness does not apply")
	}
	for _, generator := range spec.Get("generators").Items() {
		sets, err := a.generate(generator)
		failed = cmp.Or(failed, err)
		for _, set := range sets {
			o := manifest.New(a.declaration.APIVersion(), "Application", a.declaration.Namespace(), "")
			o.Get("metadata", "name").SetString(spec.Get("template", "metadata", "name").String())
			if !spec.Get("template", "spec").IsMap() {
				return because("give it spec.template.spec", "it has no template")
			}
			o.Get("spec").SetNode(kyaml.CopyYNode(spec.Get("template", "spec").Node()))
			o.File, o.Node.YNode().Line = a.declaration.File, spec.Get("template").Place().Line
			manifest.Walk(o.Node.YNode(), func(node *kyaml.Node) {
				if err == nil && strings.Contains(node.Value, "{{") {
					node.Value, err = a.fill(node.Value, set)
				}
			})
			if err != nil {
				return err
			}
			a.objects = append(a.objects, o)
		}
	}
	return failed
}

func (a *application) generate(generator *manifest.Field) (sets []parameters, err error) {
	for _, f := range generator.Entries() {
		switch kind := f.Key(); {
		case kind == "selector" || f.Get("template", "spec").Exists() || f.Get("elementsYaml").Exists() || f.Get("files").Exists():
			return nil, because("", "a generator has a selector, a template, elementsYaml or files, which krm-harness does not support")
		case kind == "list":
			for _, element := range f.Get("elements").Items() {
				set, _ := element.Value().(parameters)
				sets = append(sets, set)
			}
		case kind == "git":
			sets, err = a.directories(f)
		case kind == "matrix":
			sets, err = a.matrix(f.Get("generators").Items())
		default:
			return nil, because("", "its %s generator is not supported: only list, matrix and git with directories are", kind)
		}
	}
	return sets, err
}

func (a *application) matrix(generators []*manifest.Field) ([]parameters, error) {
	product := []parameters{{}}
	for _, generator := range generators {
		if strings.Contains(generator.Get("git", "directories").Compact()+generator.Get("list").Compact(), "{{") {
			return nil, because("", "one generator of its matrix uses the other's parameters, which krm-harness does not support")
		}
		sets, err := a.generate(generator)
		if err != nil || len(product)*len(sets) > maxApplications {
			return nil, cmp.Or(err, because("", "its matrix gives more than %d applications", maxApplications))
		}
		var next []parameters
		for _, earlier := range product {
			for _, set := range sets {
				both := parameters{}
				maps.Copy(both, set)
				maps.Copy(both, earlier)
				next = append(next, both)
			}
		}
		product = next
	}
	return product, nil
}

func (a *application) directories(git *manifest.Field) (sets []parameters, err error) {
	if err := a.checkout.requireRemote(git.Get("repoURL").String()); err != nil {
		return nil, err
	}
	rules, deepest := git.Get("directories").Items(), 0
	for _, rule := range rules {
		deepest = max(deepest, strings.Count(rule.Get("path").String(), "/"))
	}
	err = walkFiles(a.checkout.dir, func(name string, entry fs.DirEntry) error {
		matches := func(exclude bool) bool {
			return slices.ContainsFunc(rules, func(rule *manifest.Field) bool {
				matched, _ := path.Match(rule.Get("path").String(), name) // Argo CD skips an invalid pattern too
				return matched && rule.Get("exclude").Bool() == exclude
			})
		}
		switch {
		case !entry.IsDir():
		case strings.HasPrefix(entry.Name(), ".") || strings.Count(name, "/") > deepest:
			return fs.SkipDir
		case matches(false) && !matches(true):
			set, values := parameters{}, parameters{}
			at := parameters{"path": name, "basename": entry.Name(), "basenameNormalized": normalize(entry.Name()),
				"segments": strings.Split(name, "/")}
			if set["path"] = at; git.Get("pathParamPrefix").Exists() {
				set = parameters{git.Get("pathParamPrefix").String(): set}
			}
			for key, value := range git.Get("values").StringMap() {
				filled, err := a.fill(value, set)
				if values[key] = filled; err != nil {
					return err
				}
			}
			set["values"], sets = values, append(sets, set)
		}
		return nil
	})
	return sets, err
}

var (
	notInName = text.Pattern(`[^-a-z0-9.]`)
	tag       = text.Pattern(`\{\{.*?\}\}`)
)

func normalize(name string) string {
	return strings.Trim(notInName().ReplaceAllString(strings.ToLower(name), "-"), "-.")
}

// functions are the common ones of Argo CD's Go templates. A template with any other is not followed.
var functions = template.FuncMap{
	"normalize": normalize, "lower": strings.ToLower, "upper": strings.ToUpper,
	"replace":    func(old, with, s string) string { return strings.ReplaceAll(s, old, with) },
	"trimPrefix": func(prefix, s string) string { return strings.TrimPrefix(s, prefix) },
	"trimSuffix": func(suffix, s string) string { return strings.TrimSuffix(s, suffix) },
	"default": func(fallback, value any) any {
		if truth, _ := template.IsTrue(value); truth {
			return value
		}
		return fallback
	},
}

// fill puts parameters into one string of the template.
func (a *application) fill(s string, set parameters) (string, error) {
	spec := a.declaration.Get("spec")
	if !spec.Get("goTemplate").Bool() {
		flat := map[string]string{}
		flatten("", set, flat)
		return tag().ReplaceAllStringFunc(s, func(written string) string {
			if value, ok := flat[strings.Trim(written, "{} ")]; ok {
				return value
			}
			return written
		}), nil
	}
	t := template.New("").Funcs(functions)
	if slices.Contains(spec.Get("goTemplateOptions").Strings(), "missingkey=error") {
		t.Option("missingkey=error")
	}
	var out strings.Builder
	_, err := t.Parse(s)
	if err == nil {
		err = t.Execute(&out, set)
	}
	if err != nil {
		return "", because("", "its template cannot be filled in: %.200s", err)
	}
	return out.String(), nil
}

// flatten names parameters as Argo CD's older templates do: values.key, path, path.basename and path[0].
func flatten(name string, value any, flat map[string]string) {
	switch value := value.(type) {
	case parameters:
		for key, below := range value {
			if _, isPath := value["segments"].([]string); isPath && (key == "path" || key == "segments") {
				flatten(name, below, flat)
			} else {
				flatten(strings.TrimPrefix(name+"."+key, "."), below, flat)
			}
		}
	case []string:
		for i, segment := range value {
			flat[fmt.Sprintf("%s[%d]", name, i)] = segment
		}
	default:
		flat[name] = fmt.Sprint(value)
	}
}
