package load

import (
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// nodeWeight is about how much more memory nodes take than the JSON that batches are sized for.
const nodeWeight = 4

// tree finds the objects in parsed YAML that Bounds has passed.
type tree struct {
	*reader
	// oversized is the line from which the text was too large for any object but a carrier.
	oversized int
}

func (t *tree) document(root *yaml.Node, size int) {
	switch {
	case root.Kind == yaml.ScalarNode && root.Tag == yaml.NodeTagNull:
	case root.Kind == yaml.SequenceNode && t.purpose.needsIdentity():
		t.items(root.Content, nil, size)
	default:
		if root.Kind == yaml.ScalarNode {
			t.claimFile() // plain text is no program's data
		}
		t.value(root, nil, size)
	}
}

func (t *tree) items(items []*yaml.Node, parent *list, size int) {
	for _, item := range items {
		t.value(item, parent, size/len(items))
	}
}

func (t *tree) value(node *yaml.Node, parent *list, size int) {
	if envelope, items := t.unwrap(node); envelope != nil {
		if g := t.glance(envelope, items); t.isList(g, parent) {
			l := t.openList(g, parent, node.Line, nil)
			t.items(items, l, size)
			t.closeList(l, envelope)
			return
		}
	}
	raw := Raw{Line: node.Line, node: t.expanded(node), original: node}
	if t.oversized > 0 && node.Line >= t.oversized {
		if !IsCarrier(objectOf(raw.node)) {
			t.failHere(tooLarge(node.Line))
			return
		}
		t.oversized = 0
	}
	h := headOf(raw.node)
	if !h.hasAPIVersion && !h.hasMetadata && node.Column == 1 && h.isMapping && len(node.Content) > 0 {
		h.firstKey = node.Content[0].Value
	}
	t.object(raw, h, parent, nodeWeight*size)
}

func (t *tree) expanded(node *yaml.Node) *yaml.Node {
	if manifest.NeedsExpansion(node) {
		return manifest.Expand(node)
	}
	return node
}

// unwrap parts a mapping that has the key items into its expanded envelope and
// its items as they are written. For any other node the envelope is nil.
func (t *tree) unwrap(node *yaml.Node) (envelope *yaml.Node, items []*yaml.Node) {
	written := objectOf(manifest.Target(node)).Get("items").Node()
	if written == nil {
		return nil, nil
	}
	rest := *manifest.Target(node)
	if manifest.Target(written).Kind == yaml.SequenceNode {
		items, rest.Content = manifest.Target(written).Content, nil
		for i, content := 0, manifest.Target(node).Content; i < len(content); i += 2 {
			if content[i+1] != written {
				rest.Content = append(rest.Content, content[i], content[i+1])
			}
		}
	}
	return t.expanded(&rest), items
}

func (t *tree) glance(envelope *yaml.Node, items []*yaml.Node) glance {
	g := glance{head: headOf(envelope)}
	if len(items) > 0 {
		first := t.expanded(items[0])
		g.holdsObjects = headOf(first).looksLikeObject() || objectOf(first).Get("items").Node() != nil
	}
	return g
}
