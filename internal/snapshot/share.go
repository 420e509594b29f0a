package snapshot

import (
	"hash/maphash"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// keptApart is how many objects a state holds as they were read. Later ones share their parts.
const keptApart = 1000

// sharedNodes holds one copy of each distinct node, by its digest, since replicas differ in few.
// A copy has no line, so a finding gets that of the object's metadata, spec or status.
type sharedNodes map[uint64]*yaml.Node

var digestSeed = maphash.MakeSeed()

// shareBelow replaces the children of a node by their copies. Nothing may edit those afterwards.
func (shared sharedNodes) shareBelow(parent *yaml.Node) {
	for i, node := range parent.Content {
		shared.shareBelow(node)
		var digest maphash.Hash
		digest.SetSeed(digestSeed)
		maphash.WriteComparable(&digest, textOf(node))
		for _, child := range node.Content {
			maphash.WriteComparable(&digest, child)
		}
		twin := shared[digest.Sum64()]
		if twin == nil || textOf(twin) != textOf(node) || !slices.Equal(twin.Content, node.Content) {
			twin = &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Content: slices.Clone(node.Content)}
			shared[digest.Sum64()] = twin
		}
		parent.Content[i] = twin
	}
}

// nodeText is what a node means, apart from its children.
type nodeText struct {
	kind       yaml.Kind
	style      yaml.Style
	tag, value string
}

func textOf(node *yaml.Node) nodeText { return nodeText{node.Kind, node.Style, node.Tag, node.Value} }
