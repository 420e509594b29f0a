package manifest

import (
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
)

// extent is what a node amounts to once its aliases are expanded.
type extent struct{ bytes, depth int }

// Bounds checks one YAML document, perhaps in parts, before anything follows its aliases.
type Bounds struct {
	// anchored has a depth of -1 for a node that is still being measured.
	anchored map[*yaml.Node]extent
	// written is the size of the text, and added what aliases add to it.
	written, added int
	// budget is the most that added may come to in this part.
	budget     int
	depthLimit int
}

// Check measures a part that has the given size as text.
func (b *Bounds) Check(root *yaml.Node, size, depthLimit int) *finding.Problem {
	b.written += size
	b.budget, b.depthLimit = min((maxAliasGrowth-1)*b.written, b.added+MaxObjectBytes), depthLimit
	_, p := b.measure(root, 0, false)
	return p
}

func (b *Bounds) measure(node *yaml.Node, above int, inSecret bool) (extent, *finding.Problem) {
	if node.Kind == yaml.AliasNode {
		return b.measureAlias(node, above)
	}
	if node.Anchor != "" {
		if b.anchored == nil {
			b.anchored = map[*yaml.Node]extent{}
		}
		b.anchored[node] = extent{depth: -1}
	}
	const punctuation = len(", ")
	e := extent{bytes: len(node.Value) + punctuation}
	if node.Kind != yaml.ScalarNode {
		if e.depth = 1; above >= b.depthLimit {
			return e, TooDeep(node.Line)
		}
	}
	kind := ""
	if node.Kind == yaml.MappingNode {
		kind = scalarText(child(node, "kind"))
	}
	for i, element := range node.Content {
		below, p := b.measure(element, above+1, inSecret || node.Kind == yaml.MappingNode && MaySecret(kind, node.Content[i&^1].Value))
		if p != nil {
			return e, p
		}
		e.bytes, e.depth = e.bytes+below.bytes, max(e.depth, below.depth+1)
	}
	if node.Anchor != "" {
		b.anchored[node] = e
	}
	if node.Kind == yaml.MappingNode {
		return e, CheckKeys(node, inSecret || MaySecret(kind, ""))
	}
	return e, nil
}

func (b *Bounds) measureAlias(alias *yaml.Node, above int) (extent, *finding.Problem) {
	e, known := b.anchored[alias.Alias]
	b.added += e.bytes
	switch {
	case !known:
		return e, finding.ProblemAt(alias.Line, "invalid YAML: an alias names an anchor of another document",
			"define the anchor in this document")
	case e.depth < 0:
		return e, finding.LimitPassed(alias.Line, "an alias is inside its own anchor, so its expansion passes every limit", "write the value out")
	case above+e.depth > b.depthLimit:
		return e, TooDeep(alias.Line)
	case b.added > b.budget:
		return e, finding.LimitPassed(alias.Line,
			fmt.Sprintf("alias expansion passes the limit of %d times the document's size, or of %d MiB", maxAliasGrowth, MaxObjectBytes>>20),
			"use fewer aliases of aliases")
	}
	return e, nil
}

// CheckKeys refuses a mapping's duplicate and malformed keys.
func CheckKeys(mapping *yaml.Node, inSecret bool) *finding.Problem {
	lines := map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, line := Target(mapping.Content[i]), mapping.Content[i].Line
		if key.Kind != yaml.ScalarNode {
			return finding.ProblemAt(line, "a key is a mapping or a list, as in a {{ template }} placeholder", fixTemplate)
		}
		if isMergeKey(key) && !isMergeable(mapping.Content[i+1]) {
			return finding.ProblemAt(line, "a merge key (<<) has a value that is no mapping",
				"give it a mapping, an alias of one, or a list of those")
		}
		if first, ok := lines[key.Value]; ok {
			return DuplicateKey(line, key.Value, inSecret, first)
		}
		lines[key.Value] = line
	}
	return nil
}
