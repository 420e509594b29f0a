package workload

import (
	"cmp"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Fields are the places where one group of pods is described. A field need not exist yet, and is nil where the kind has none.
type Fields struct {
	// Template is set only if it tells all about the pods.
	Template *manifest.Field
	// Images are those that are written. Two groups of one object may share a field.
	Images []manifest.Image
	// Affinity is a pod's whole affinity. A kind may have only NodeAffinity, or only NodeSelector.
	Affinity, NodeAffinity, NodeSelector *manifest.Field
	// Priority holds the name of a PriorityClass.
	Tolerations, Priority, Spread, Labels *manifest.Field
}

// FieldsOf returns the fields of each group of pods that an object describes itself.
func FieldsOf(o *manifest.Object) []Fields {
	if template := o.Template(); template != nil {
		return []Fields{templateFields(template)}
	}
	if isRollout(o) {
		return nil
	}
	var all []Fields
	for _, group := range o.PodGroups() {
		all = append(all, groupFields(group))
	}
	return all
}

func templateFields(template *manifest.Field) Fields {
	fields := specFields(template.Get("spec"))
	fields.Template, fields.Images, fields.Labels = template, manifest.Images(template), template.Get("metadata", "labels")
	return fields
}

func specFields(spec *manifest.Field) Fields {
	return Fields{
		Affinity: spec.Get("affinity"), NodeAffinity: spec.Get("affinity", "nodeAffinity"), NodeSelector: spec.Get("nodeSelector"),
		Tolerations: spec.Get("tolerations"), Priority: spec.Get("priorityClassName"), Spread: spec.Get("topologySpreadConstraints"),
	}
}

// podSpec returns the mapping of a group that is shaped like a pod's spec, or nil.
func podSpec(g manifest.PodGroup) *manifest.Field {
	if template := g.Field(g.Template); template != nil {
		return template.Get("spec")
	}
	return g.Field(g.PodSpec)
}

func groupFields(g manifest.PodGroup) (f Fields) {
	if spec := podSpec(g); spec != nil {
		f = specFields(spec)
		for _, c := range append(spec.Get("initContainers").Items(), spec.Get("containers").Items()...) {
			if c.Get("image").Exists() {
				f.Images = append(f.Images, manifest.Image{Owner: c.Get("name").String(), Field: c.Get("image")})
			}
		}
	}
	if template := g.Field(g.Template); template != nil {
		f.Labels = template.Get("metadata", "labels")
	}
	if affinity := g.Field(g.Affinity); affinity != nil {
		f.Affinity, f.NodeAffinity = affinity, affinity.Get("nodeAffinity")
	}
	f.NodeAffinity, f.NodeSelector = cmp.Or(g.Field(g.NodeAffinity), f.NodeAffinity), cmp.Or(g.Field(g.NodeSelector), f.NodeSelector)
	f.Tolerations, f.Priority = cmp.Or(g.Field(g.Tolerations), f.Tolerations), cmp.Or(g.Field(g.PriorityClassName), f.Priority)
	f.Labels = cmp.Or(g.Field(g.Labels), f.Labels)
	for _, image := range existing(g, g.Images...) {
		if image.IsScalar() {
			f.Images = append(f.Images, manifest.Image{Owner: cmp.Or(g.Name, image.Key()), Field: image})
		}
	}
	return f
}

// existing returns the fields that exist at some of a group's paths.
func existing(g manifest.PodGroup, paths ...string) (fields []*manifest.Field) {
	for _, path := range paths {
		for _, f := range g.At.Select(path) {
			if path != "" && f.Exists() {
				fields = append(fields, f)
			}
		}
	}
	return fields
}
