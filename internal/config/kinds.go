package config

import (
	"context"
	"fmt"
	"os"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// ReadKinds reads the files of --kinds, for manifest.LearnKinds: KindCatalogs, bare lists of their entries, CRDs,
// or an export's discovery.json.
func ReadKinds(ctx context.Context, sources []load.Source) ([]*manifest.Object, error) {
	var all []*manifest.Object
	for _, source := range sources {
		objects, _, err := load.Manifests(ctx, []load.Source{source})
		if err != nil {
			catalog := listAsCatalog(source)
			if catalog == nil {
				return nil, err
			}
			objects = []*manifest.Object{catalog}
		}
		objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool {
			return !o.IsKindCatalog() && !o.Is("CustomResourceDefinition") && o.Kind() != v1alpha1.KindDiscovery
		})
		if len(objects) == 0 {
			return nil, fmt.Errorf("%s: holds no KindCatalog: start one with apiVersion: %s and kind: %s, and list its entries in spec.kinds",
				source.Path, v1alpha1.APIVersion, v1alpha1.KindKindCatalog)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// listAsCatalog returns nil unless the file is one list of entries, as the built-in table's files are.
func listAsCatalog(source load.Source) *manifest.Object {
	const largest = 1 << 20
	if stat, err := os.Stat(source.Path); source.Reader != nil || err != nil || !stat.Mode().IsRegular() || stat.Size() > largest {
		return nil
	}
	content, _ := os.ReadFile(source.Path) // the caller reports why it could not be read
	documents, _ := manifest.ParseYAML(content)
	if len(documents) != 1 || documents[0].Content[0].Kind != yaml.SequenceNode {
		return nil
	}
	catalog := manifest.New(v1alpha1.APIVersion, v1alpha1.KindKindCatalog, "", "kinds")
	catalog.File = source.Path
	catalog.Get("spec", "kinds").SetNode(manifest.Expand(documents[0].Content[0]))
	return catalog
}
