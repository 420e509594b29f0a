package manifest

import (
	"bytes"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Marshal returns the objects as a stream of YAML documents.
func Marshal(objects []*Object) ([]byte, error) {
	var out bytes.Buffer
	for i, o := range objects {
		if i > 0 {
			out.WriteString("---\n")
		}
		if err := AppendYAML(&out, o.Node.YNode()); err != nil {
			return nil, fmt.Errorf("writing %s: %w", o, err)
		}
	}
	return out.Bytes(), nil
}

// AppendYAML writes one node as YAML.
func AppendYAML(out *bytes.Buffer, node *yaml.Node) error {
	protectText(node)
	// An encoder holds every event until it is closed, so each node gets its own.
	encoder := yaml.NewEncoder(out)
	if err := encoder.Encode(node); err != nil {
		return err
	}
	return encoder.Close()
}

// protectText changes the style of text that the encoder would write so that it
// reads back differently: it misjudges the indentation of a block that starts
// with white space, and adds lines to a folded one.
func protectText(node *yaml.Node) {
	for _, element := range node.Content {
		protectText(element)
	}
	s := node.Value
	if node.Kind != yaml.ScalarNode || node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 && !hasLineBreak(s) {
		return
	}
	switch tagged := node.Style & yaml.TaggedStyle; {
	case strings.TrimLeft(s, " \t\n") != s || strings.ContainsAny(s, "\u2028\u2029"):
		node.Style = tagged | yaml.DoubleQuotedStyle
	case node.Style&yaml.FoldedStyle != 0 && strings.Contains(strings.TrimSuffix(s, "\n"), "\n"):
		node.Style = tagged | yaml.LiteralStyle
	}
}

func hasLineBreak(s string) bool {
	return strings.Contains(s, "\n") || strings.Contains(s, "\u2028") || strings.Contains(s, "\u2029")
}

// KeepWritable changes the style of the few nodes that the encoder would
// otherwise write back with another meaning.
func KeepWritable(node *yaml.Node) { keepWritable(node, false) }

func keepWritable(node *yaml.Node, inFlow bool) {
	switch {
	case node.Kind != yaml.ScalarNode:
		for _, child := range node.Content {
			keepWritable(child, inFlow || node.Style&yaml.FlowStyle != 0)
		}
	case node.Tag == yaml.MergeTag && node.Style == 0:
		node.Tag = "" // or it is written as "!!merge <<"
	case inFlow && node.Tag == yaml.NodeTagNull && node.Value == "":
		node.Value = "null" // or it is written as ''
	case node.Tag == yaml.NodeTagString && strings.Contains(node.Value, "\n"):
		if StringNode(node.Value).Style == yaml.DoubleQuotedStyle {
			node.Style = yaml.DoubleQuotedStyle
		} else if node.Style&yaml.FoldedStyle != 0 && strings.Contains(strings.TrimSuffix(node.Value, "\n"), "\n") {
			node.Style = yaml.LiteralStyle // folding it again would add lines
		}
	}
}
