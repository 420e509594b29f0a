package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// WriteResourceList writes a function's output at once.
func WriteResourceList(w io.Writer, apiVersion string, items []*yaml.Node, config *yaml.Node, results []*yaml.Node) error {
	return EncodeResourceList(apiVersion, items, config)(w, results)
}

// EncodeResourceList begins to encode a function's output, whose items may be read meanwhile. The function that it
// returns adds the results, and writes nothing unless it could encode everything.
func EncodeResourceList(apiVersion string, items []*yaml.Node, config *yaml.Node) func(w io.Writer, results []*yaml.Node) error {
	// An encoder holds all its events until it is closed, so each item gets its own.
	parts := append([]*yaml.Node{entry("apiVersion", StringNode(cmp.Or(apiVersion, kio.ResourceListAPIVersion))),
		entry("kind", StringNode(kio.ResourceListKind))}, listed("items", items)...)
	if config != nil {
		parts = append(parts, entry("functionConfig", config))
	}
	encoded := sync.OnceValues(encodeAll(parts))
	go encoded() //nolint:errcheck // The writer asks again.
	return func(w io.Writer, results []*yaml.Node) error {
		texts, err := encoded()
		if len(results) > 0 && err == nil {
			var more [][]byte
			more, err = encodeAll(listed("results", results))()
			texts = append(texts, more...)
		}
		if err == nil {
			_, err = w.Write(bytes.Join(texts, nil))
		}
		if err != nil {
			return fmt.Errorf("writing the ResourceList: %w", err)
		}
		return nil
	}
}

func entry(key string, value *yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{StringNode(key), value}}
}

// listed returns parts whose texts add up to that of a key with a list.
func listed(key string, elements []*yaml.Node) []*yaml.Node {
	parts := []*yaml.Node{entry(key, &yaml.Node{Kind: yaml.SequenceNode, Content: elements[:min(1, len(elements))]})}
	for i := 1; i < len(elements); i++ {
		parts = append(parts, &yaml.Node{Kind: yaml.SequenceNode, Content: elements[i : i+1]})
	}
	return parts
}
