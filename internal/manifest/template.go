package manifest

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Template returns the field that holds the metadata and spec of the object's
// pods: the object itself for a Pod, and nil unless one template tells all.
func (o *Object) Template() *Field {
	info := o.Info()
	if info.Template == nil {
		return nil
	}
	if template := o.Get(info.Template...); info.Builtin || template.Exists() {
		return template
	}
	return nil
}

// PodGroup is one group of alike pods that a custom resource declares.
type PodGroup struct {
	v1alpha1.KindPods
	// At is where the paths start.
	At *Field
}

// PodGroups returns the groups of pods that the table of kinds finds in a custom resource.
func (o *Object) PodGroups() []PodGroup {
	var groups []PodGroup
	for _, paths := range o.Info().PodGroups() {
		for _, at := range o.Get().Select(paths.Each) {
			if at.Exists() && at.HasAll(paths.If) {
				groups = append(groups, PodGroup{paths, at})
			}
		}
	}
	return groups
}

// Field returns the first field at one of the group's paths, which need not exist. It is nil if the kind has no such path.
func (g PodGroup) Field(path string) *Field {
	if fields := g.At.Select(path); path != "" && len(fields) > 0 {
		return fields[0]
	}
	return nil
}

// Containers returns a template's init, ordinary and ephemeral containers.
func Containers(template *Field) []*Field {
	spec := template.Get("spec")
	return slices.Concat(spec.Get("initContainers").Items(), spec.Get("containers").Items(), spec.Get("ephemeralContainers").Items())
}

// Image is a place where a template names an image.
type Image struct {
	// Owner is the name of the container or of the image volume.
	Owner string
	Field *Field
}

// Images returns the images of a template's containers and image volumes.
func Images(template *Field) []Image {
	var images []Image
	for _, container := range Containers(template) {
		images = append(images, Image{container.Get("name").String(), container.Get("image")})
	}
	for _, volume := range template.Get("spec", "volumes").Items() {
		if volume.Get("image").Exists() {
			images = append(images, Image{volume.Get("name").String(), volume.Get("image", "reference")})
		}
	}
	return images
}

// Input is a template's reference to a Secret or a ConfigMap.
type Input struct {
	// Kind is Secret or ConfigMap.
	Kind, Name string
	// Keys are the keys that the reference names. Without any, it takes what there is.
	Keys     []string
	Optional bool
	// Pull marks an image pull Secret, without which a pod may still start.
	Pull bool
	// Field holds the name.
	Field *Field
}

// Inputs returns the Secrets and ConfigMaps that a template refers to.
func Inputs(template *Field) []Input {
	var inputs []Input
	add := func(kind string, ref *Field) {
		name := ref.Get("name")
		if ref.Get("secretName").Exists() {
			name = ref.Get("secretName")
		}
		if name.String() == "" {
			return
		}
		input := Input{Kind: kind, Name: name.String(), Optional: ref.Get("optional").Bool(), Field: name}
		input.Pull = ref.parent.key == "imagePullSecrets"
		for _, holder := range append(ref.Get("items").Items(), ref) {
			if key := holder.Get("key").String(); key != "" {
				input.Keys = append(input.Keys, key)
			}
		}
		inputs = append(inputs, input)
	}
	for _, container := range Containers(template) {
		for _, env := range container.Get("env").Items() {
			add("ConfigMap", env.Get("valueFrom", "configMapKeyRef"))
			add("Secret", env.Get("valueFrom", "secretKeyRef"))
		}
		for _, source := range container.Get("envFrom").Items() {
			add("ConfigMap", source.Get("configMapRef"))
			add("Secret", source.Get("secretRef"))
		}
	}
	for _, volume := range template.Get("spec", "volumes").Items() {
		for _, source := range append(volume.Get("projected", "sources").Items(), volume) {
			add("ConfigMap", source.Get("configMap"))
			add("Secret", source.Get("secret"))
		}
		// Storage drivers name their credentials in one of three ways.
		for _, driver := range volume.Entries() {
			add("Secret", driver.Get("secretRef"))
			add("Secret", driver.Get("nodePublishSecretRef"))
		}
		add("Secret", volume.Get("azureFile"))
	}
	for _, ref := range template.Get("spec", "imagePullSecrets").Items() {
		add("Secret", ref)
	}
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return inputs
}
