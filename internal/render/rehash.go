package render

import (
	"sigs.k8s.io/kustomize/api/hasher"

	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// generatedName returns the name that kustomize's generator gives the ConfigMap's content.
func generatedName(configMap *item) string {
	hash, err := (&hasher.Hasher{}).Hash(configMap.Node)
	if err != nil {
		return configMap.Name()
	}
	return configMap.stableName() + "-" + hash
}

// rehashConfigMaps renames generated ConfigMaps whose content has changed.
// Kustomize hashes after a function has run, and a render of an already built
// base must come out the same.
func rehashConfigMaps(owned []*item) {
	renames := map[string]string{}
	for _, it := range filter(owned, func(it *item) bool { return it.hashed }) {
		if name := generatedName(it); name != it.Name() {
			renames[it.Name()] = name
		}
	}
	if len(renames) == 0 {
		return
	}
	// A name with its hash is unique enough to be replaced wherever it stands.
	for _, it := range owned {
		it.Get().Walk(func(f *manifest.Field) {
			if name, ok := renames[f.String()]; ok && !kinds.IsBuildKey(f.Key()) {
				f.SetString(name)
			}
		})
	}
}
