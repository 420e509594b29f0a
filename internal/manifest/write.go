package manifest

import (
	"bytes"
	"cmp"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Marshal returns the objects as a stream of YAML documents.
func Marshal(objects []*Object) ([]byte, error) {
	nodes := make([]*yaml.Node, len(objects))
	for i, o := range objects {
		nodes[i] = o.Node.YNode()
	}
	chunks, err := encodeAll(nodes, "---\n")
	return bytes.TrimPrefix(bytes.Join(chunks, nil), []byte("---\n")), err
}

// encodeAll encodes the nodes on all cores, each after a separator, and returns their text in order.
func encodeAll(nodes []*yaml.Node, separator string) ([][]byte, error) {
	const perChunk = 64
	chunks := make([][]byte, (len(nodes)+perChunk-1)/perChunk)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range chunks {
		group.Go(func() (err error) {
			var text bytes.Buffer
			for _, node := range nodes[i*perChunk : min((i+1)*perChunk, len(nodes))] {
				text.WriteString(separator)
				err = cmp.Or(err, AppendYAML(&text, node))
			}
			chunks[i] = text.Bytes()
			return err
		})
	}
	return chunks, group.Wait()
}

// AppendYAML writes one node as YAML.
func AppendYAML(out *bytes.Buffer, node *yaml.Node) error {
	KeepWritable(node)
	// An encoder holds every event until it is closed, so each node gets its own.
	encoder := yaml.NewEncoder(out)
	if err := encoder.Encode(node); err != nil {
		return err
	}
	return encoder.Close()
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
