package manifest

import (
	"cmp"
	"fmt"
	"io"

	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// WriteResourceList writes a function's output. It writes nothing unless it can encode everything.
func WriteResourceList(w io.Writer, apiVersion string, items []*yaml.Node, config *yaml.Node, results []*yaml.Node) error {
	text := StringNode
	mapping := func(content ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode, Content: content} }
	sequence := func(content []*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: content} }

	// An encoder holds all its events until it is closed, so each item gets its own.
	parts := []*yaml.Node{mapping(
		text("apiVersion"), text(cmp.Or(apiVersion, kio.ResourceListAPIVersion)), text("kind"), text(kio.ResourceListKind),
		text("items"), sequence(items[:min(1, len(items))]),
	)}
	for i := 1; i < len(items); i++ {
		parts = append(parts, sequence(items[i:i+1]))
	}
	if config != nil {
		parts = append(parts, mapping(text("functionConfig"), config))
	}
	if len(results) > 0 {
		parts = append(parts, mapping(text("results"), sequence(results)))
	}
	chunks, err := encodeAll(parts, "")
	for i := 0; err == nil && i < len(chunks); i++ {
		_, err = w.Write(chunks[i])
	}
	if err != nil {
		return fmt.Errorf("writing the ResourceList: %w", err)
	}
	return nil
}
