package manifest

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// What is here follows aliases, so it is only for nodes that Bounds has passed.

// Target returns the node that an alias stands for, and any other node itself.
func Target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isMergeKey(key *yaml.Node) bool {
	return key.Value == "<<" && (key.Style == 0 || key.Tag == yaml.MergeTag)
}

// mergeSources returns the values that a merge key names, the strongest first.
func mergeSources(value *yaml.Node) []*yaml.Node {
	if Target(value).Kind == yaml.SequenceNode {
		return Target(value).Content
	}
	return []*yaml.Node{value}
}

func isMergeable(value *yaml.Node) bool {
	return !slices.ContainsFunc(mergeSources(value), func(source *yaml.Node) bool { return Target(source).Kind != yaml.MappingNode })
}

// NeedsExpansion reports whether Expand would change anything.
func NeedsExpansion(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || node.Anchor != "" || isMergeKey(node) || slices.ContainsFunc(node.Content, NeedsExpansion)
}

// Expand returns a copy with no anchor, alias or merge key, in which no node is
// shared, so that an edit stays where it is made. A comment stays only where it was written.
func Expand(node *yaml.Node) *yaml.Node { return expand(node, true) }

func expand(node *yaml.Node, withComments bool) *yaml.Node {
	source := Target(node)
	out := &yaml.Node{Kind: source.Kind, Style: source.Style, Tag: source.Tag, Value: source.Value, Line: node.Line, Column: node.Column}
	if withComments {
		out.HeadComment, out.LineComment, out.FootComment = node.HeadComment, node.LineComment, node.FootComment
	}
	withComments = withComments && source == node
	if source.Kind == yaml.MappingNode {
		out.Content = expandEntries(source, withComments)
		return out
	}
	for _, element := range source.Content {
		element = expand(element, withComments)
		if isBlock(element) {
			element.HeadComment, element.LineComment = joinComments(element.HeadComment, element.LineComment), ""
		}
		out.Content = append(out.Content, element)
	}
	return out
}

// isBlock reports whether the node is written on lines of its own, and so has none for a comment.
func isBlock(node *yaml.Node) bool { return len(node.Content) > 0 && node.Style&yaml.FlowStyle == 0 }

// expandEntries puts merged entries where the merge key stood. The mapping's own entries win.
func expandEntries(mapping *yaml.Node, withComments bool) []*yaml.Node {
	var content []*yaml.Node
	// orphaned has the comments of a merge key, until there is a key to bear them.
	var orphaned string
	add := func(key, value *yaml.Node) {
		if isBlock(value) && key.LineComment == "" {
			key.LineComment, value.LineComment = value.LineComment, ""
		}
		key.HeadComment, orphaned = joinComments(orphaned, key.HeadComment), ""
		content = append(content, key, value)
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if !isMergeKey(Target(key)) {
			add(expand(key, withComments), expand(value, withComments))
			continue
		}
		if withComments {
			orphaned = joinComments(key.HeadComment, key.LineComment, value.LineComment, key.FootComment, value.FootComment)
		}
		taken := map[string]bool{}
		for j := 0; j < len(mapping.Content); j += 2 {
			taken[Target(mapping.Content[j]).Value] = j != i
		}
		for _, source := range mergeSources(value) {
			merged := expandEntries(Target(source), withComments && value.Kind != yaml.AliasNode && source.Kind != yaml.AliasNode)
			for j := 0; j < len(merged); j += 2 {
				if !taken[merged[j].Value] {
					taken[merged[j].Value] = true
					add(merged[j], merged[j+1])
				}
			}
		}
	}
	if last := len(content) - 2; last >= 0 {
		content[last].FootComment = joinComments(content[last].FootComment, orphaned)
	}
	return content
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}

// Walk visits a node and all below it, without following aliases.
func Walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		Walk(child, visit)
	}
}
