package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

type postBuild struct {
	Substitute         map[string]string `json:"substitute"`
	SubstituteFrom     []dataReference   `json:"substituteFrom"`
	SubstituteStrategy string            `json:"substituteStrategy"`
}

// dataReference names a ConfigMap or a Secret, of variables or of a chart's values.
type dataReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Optional   bool   `json:"optional"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Literal    bool   `json:"literal"`
}

// data returns the object that a reference names, or nil for an optional ConfigMap that is not there.
func (a *application) data(ref dataReference) (*manifest.Object, error) {
	o, err := a.find(identity{"", ref.Kind, a.declaration.Namespace(), ref.Name})
	if o == nil && a.last && ref.Optional && ref.Kind == "ConfigMap" {
		a.notes = append(a.notes, finding.ReferenceSkipped.At(a.declaration.Get("spec").Place(),
			"the optional ConfigMap "+ref.Name+" is not among the manifests, and is assumed not to exist", ""))
		return nil, nil
	}
	return o, err
}

// variables are the layers of a postBuild, of which later ones win.
type variables []layer

// layer is the variables of one place. A Secret's are never read. Without values, it may set any.
type layer struct {
	values map[string]string
	// hidden names the place if its values are not known.
	hidden string
}

func (a *application) variables(p *postBuild) (all variables, err error) {
	if p == nil {
		return nil, nil
	}
	for _, ref := range p.SubstituteFrom {
		switch o, err := a.data(ref); {
		case errors.Is(err, errLater):
			return nil, err
		case err != nil:
			all = append(all, layer{hidden: ref.Kind + " " + ref.Name + ", which is not among the manifests"})
		case o != nil && o.Is("Secret"):
			keys := o.Get("data").StringMap()
			for _, key := range o.Get("stringData").Keys() {
				keys[key] = ""
			}
			all = append(all, layer{keys, "Secret " + ref.Name})
		case o != nil && len(o.Get("data").Keys()) > 0:
			all = append(all, layer{values: o.Get("data").StringMap()})
		}
	}
	// With no variable at all, Flux leaves the text alone.
	if len(p.Substitute) > 0 || p.SubstituteStrategy == "Always" {
		all = append(all, layer{values: p.Substitute})
	}
	return all, nil
}

// substitute replaces the variables in an object's YAML. If that cannot be done, it returns the object as it is, and why.
func (all variables) substitute(ctx context.Context, o *manifest.Object) (*manifest.Object, error) {
	const switchKey = "kustomize.toolkit.fluxcd.io/substitute"
	if len(all) == 0 || o.Label(switchKey) == "disabled" || o.Annotation(switchKey) == "disabled" {
		return o, nil
	}
	// Flux prints the object anew, so the quotes around a variable are gone and its value decides its type.
	written, err := o.Get().JSON()
	if err != nil {
		return o, because("", "%s has no JSON form", o)
	} else if !bytes.Contains(written, []byte("$")) {
		return o, nil
	}
	if written, err = yaml.JSONToYAML(written); err != nil {
		return o, because("", "%s cannot be printed as YAML", o)
	}
	var doubt error
	replaced, err := envsubst.Eval(string(written), func(name string) (string, bool) {
		for _, l := range slices.Backward(all) {
			value, ok := l.values[name]
			if l.hidden != "" && (ok || l.values == nil) {
				doubt = cmp.Or(doubt, because("move the variable to a ConfigMap of the repository, or to postBuild.substitute",
					"%s takes ${%s} from the %s", o, name, l.hidden))
				return "", true
			} else if ok {
				return strings.ReplaceAll(value, "\n", ""), true
			}
		}
		return "", true
	})
	if doubt != nil || err != nil {
		return o, cmp.Or(doubt, because("write $${ for a ${ that is not a variable", "%s has a variable that Flux cannot parse", o))
	}
	asJSON, err := yaml.YAMLToJSON([]byte(replaced))
	objects, _, loadErr := load.Manifests(ctx, []load.Source{{Path: o.File, Reader: bytes.NewReader(asJSON)}})
	if err != nil || loadErr != nil || len(objects) != 1 {
		return o, because("quote the variable, or give it a value", "%s is not a valid object once its variables are replaced", o)
	}
	manifest.Walk(objects[0].Node.YNode(), func(node *kyaml.Node) { node.Line = 0 })
	objects[0].Node.YNode().Line = o.Node.YNode().Line
	return objects[0], nil
}
