package kustomize

import (
	"encoding/json"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// builtinConfig has every field through which one of kustomize's own generators
// and transformers loads a file.
type builtinConfig struct {
	types.KvPairSources
	Path           string   `json:"path"`
	Paths          []string `json:"paths"`
	TargetFilePath string   `json:"targetFilePath"`
	Patch          string   `json:"patch"`
	Patches        string   `json:"patches"`
	Replacements   []struct {
		Path string `json:"path"`
	} `json:"replacements"`
}

// inspectPlugins allows an entry of generators, transformers or validators only
// if it configures what is built into kustomize, with local files.
func (r *referrer) inspectPlugins(entry string) {
	for _, config := range r.pluginConfigs(entry) {
		switch {
		case config.GetApiVersion() != konfig.BuiltinPluginApiVersion:
			r.refuse(entry, "uses the plugin "+config.GetKind()+"/"+config.GetName()+", which krm-harness never runs",
				"pass the directory of its base, or "+fixBuildYourself)
		case config.GetKind() == "HelmChartInflationGenerator":
			r.refuse(entry, "uses a Helm chart, which cannot be built in this way", fixBuildYourself)
		default:
			r.inspectBuiltin(entry, config)
		}
	}
}

// pluginConfigs reads the configs as kustomize will, so that it cannot see one that we did not.
func (r *referrer) pluginConfigs(entry string) []*resource.Resource {
	text, ok := []byte(entry), false
	if isInline(entry) {
		ok = r.inspectInline(entry)
	} else if path, isDir, exists := r.resolve(entry); isDir {
		return r.buildPluginConfigs(path)
	} else if exists {
		text, ok = r.readYAML(path)
		text = r.prepare(path, text)
	}
	if !ok {
		return nil
	}
	configs, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(text)
	if err != nil {
		r.refuse(entry, "has a generator or transformer that is not a valid object", "give it apiVersion, kind and metadata.name")
	}
	return configs
}

// buildPluginConfigs builds a directory of configs. kustomize uses those marked
// as local too, which a build leaves out, so a last transformer takes off that mark.
func (r *referrer) buildPluginConfigs(dir string) []*resource.Resource {
	k := r.inspect(dir)
	if k == nil {
		return nil
	}
	unmarked := *k.Kustomization
	unmarked.Transformers = append(slices.Clone(k.Transformers), unmarkLocal)
	r.prepareKustomization(k.file, &unmarked)
	defer r.prepareKustomization(k.file, k.Kustomization)
	return r.run(dir)
}

const unmarkLocal = `apiVersion: builtin
kind: AnnotationsTransformer
metadata: {name: krm-harness-unmark-local}
annotations: {` + manifest.LocalConfig + `: "false"}
fieldSpecs: [{path: metadata/annotations, create: true}]
`

func (r *referrer) inspectBuiltin(entry string, config *resource.Resource) {
	var c builtinConfig
	// Like kustomize, encoding/json matches keys in any case.
	data, err := config.MarshalJSON()
	if err != nil || json.Unmarshal(data, &c) != nil {
		r.refuse(entry, "the config of "+config.GetKind()+"/"+config.GetName()+" has a value of the wrong type", "correct it")
		return
	}
	r.inspectData(c.KvPairSources)
	r.inspectYAMLFile(c.Path)
	r.inspectYAMLFile(c.TargetFilePath)
	r.inspectInline(c.Patch)
	r.inspectInline(c.Patches)
	for _, patch := range c.Paths {
		r.inspectPatch(patch)
	}
	for _, replacement := range c.Replacements {
		r.inspectYAMLFile(replacement.Path)
	}
}
