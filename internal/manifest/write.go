package manifest

import (
	"bytes"
	"cmp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Marshal returns the objects as a stream of YAML documents.
func Marshal(objects []*Object) ([]byte, error) {
	nodes := make([]*yaml.Node, len(objects))
	for i, o := range objects {
		nodes[i] = o.Node.YNode()
	}
	documents, err := encodeAll(nodes)()
	return bytes.Join(documents, []byte("---\n")), err
}

// encodeAll returns a function that encodes each node. Others may read the nodes while that runs.
func encodeAll(nodes []*yaml.Node) func() ([][]byte, error) {
	Each(len(nodes), func(i int) { KeepWritable(nodes[i]) })
	return func() ([][]byte, error) {
		texts, errs := make([][]byte, len(nodes)), make([]error, len(nodes))
		Each(len(nodes), func(i int) { texts[i], errs[i] = yaml.Marshal(nodes[i]) })
		return texts, cmp.Or(errs...)
	}
}

// AppendYAML writes one node as YAML.
func AppendYAML(out *bytes.Buffer, node *yaml.Node) error {
	texts, err := encodeAll([]*yaml.Node{node})()
	out.Write(texts[0])
	return err
}

// KeepWritable changes the style of the few nodes that the encoder would
// otherwise write back with another meaning.
func KeepWritable(node *yaml.Node) { keepWritable(node, false) }

func keepWritable(node *yaml.Node, inFlow bool) {
	for _, child := range node.Content {
		keepWritable(child, inFlow || node.Style&yaml.FlowStyle != 0)
	}
	s, tagged := node.Value, node.Style&yaml.TaggedStyle
	isBlock := node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(s, "\n")
	switch {
	case node.Kind != yaml.ScalarNode:
	case node.Tag == yaml.MergeTag && node.Style == 0:
		node.Tag = "" // or it is written as "!!merge <<"
	case inFlow && node.Tag == yaml.NodeTagNull && s == "":
		node.Value = "null" // or it is written as ''
	case isBlock && strings.TrimLeft(s, " \t\n") != s || strings.Contains(s, "\u2028") || strings.Contains(s, "\u2029"):
		node.Style = tagged | yaml.DoubleQuotedStyle // or its indentation is misjudged
	case node.Style&yaml.FoldedStyle != 0 && strings.Contains(strings.TrimSuffix(s, "\n"), "\n"):
		node.Style = tagged | yaml.LiteralStyle // folding it again would add lines
	}
}
