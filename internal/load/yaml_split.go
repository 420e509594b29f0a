package load

import (
	"bytes"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// The YAML parser is slow and builds a whole document in memory. So documents
// are told apart by their lines, a long list is cut between its items, and the
// segments are parsed side by side. A cut is only a guess: one that falls inside
// a quoted value leaves a segment that does not parse, and is then undone.

// segment is a YAML document, or a part of one.
type segment struct {
	document *yamlDocument
	text     []byte
	line     int
	// continues is set when it starts among the items, and more when it ends among them.
	continues, more bool
	// dashColumn is the indentation of those items.
	dashColumn int
	// oversized is the line of an object that is larger than only a carrier may be.
	oversized int

	parsed chan struct{}
	// roots has one node, unless the text has line breaks that only the parser knows.
	roots   []*yaml.Node
	problem *problem
}

var (
	itemsLine = text.Pattern(`^["']?items["']?:\s*(\s#.*\s*)?$`)
	aliasName = text.Pattern(`\*[\w-]+`)
)

// splitter cuts one document into segments.
type splitter struct {
	in       *input
	document *yamlDocument
	inItems  bool
	// dashColumn is -1 until the first item.
	dashColumn int
}

// cut returns the next segment. comments are the lines just before it.
func (s *splitter) cut(comments []byte, continues bool) (*segment, *problem) {
	seg := &segment{document: s.document, line: s.in.line - bytes.Count(comments, newline), continues: continues}
	end, p := s.findEnd(seg)
	if p != nil {
		return nil, p
	}
	text := s.in.rest()[:end]
	if seg.oversized > 0 && !mayHoldCarrier(text) {
		return nil, tooLarge(seg.oversized)
	}
	seg.text = slices.Concat(comments, text)
	s.in.skip(end)
	return seg, nil
}

// findEnd returns the segment's length.
func (s *splitter) findEnd(seg *segment) (int, *problem) {
	// A comment before an item stays with it, so a cut is made where such comments start.
	end, cutAt, objectStart, limit := 0, 0, 0, maxObjectBytes
	for {
		line := s.in.lineAt(end, objectStart+limit+glanceBytes)
		if len(line) == 0 || end > 0 && line[0] != ' ' && endsDocument(line) {
			s.document.ended = true
			return end, nil
		}
		indent := indentOf(line)
		isBlank := indent == len(line)
		isComment := !isBlank && line[indent] == '#'
		if !isBlank && !isComment {
			wasInItems := s.inItems
			startsItem, isFirst := s.classify(line, indent)
			if startsItem && !isFirst && cutAt >= glanceBytes {
				seg.more, seg.dashColumn = true, s.dashColumn
				return cutAt, nil
			}
			if startsItem || wasInItems && !s.inItems {
				objectStart = end
			}
		}
		next := end + len(line)
		if next-objectStart > limit || next >= maxCarrierBytes {
			seg.oversized = s.in.line + bytes.Count(s.in.rest()[:objectStart], newline)
			if next >= maxCarrierBytes || !s.in.carrierAhead(objectStart) {
				return 0, tooLarge(seg.oversized)
			}
			// The line may have been cut short at the old limit.
			limit = maxCarrierBytes
			if next = end + len(s.in.lineAt(end, limit)); next >= limit {
				return 0, tooLarge(seg.oversized)
			}
		}
		// A # further in than the dash is text of a block scalar, or a comment inside the item.
		if isBlank && cutAt == end || !isBlank && (!isComment || indent > s.dashColumn) {
			cutAt = next
		}
		end = next
	}
}

// classify follows the document's outline through a line that is not blank or a comment.
func (s *splitter) classify(line []byte, indent int) (startsItem, isFirst bool) {
	isDash := line[indent] == '-' && (indent+1 == len(line) || line[indent+1] <= ' ')
	switch {
	case s.inItems && isDash && (s.dashColumn < 0 || s.dashColumn == indent):
		isFirst, s.dashColumn = s.dashColumn < 0, indent
		return true, isFirst
	case indent == 0 && !isDash:
		s.inItems, s.dashColumn = bytes.Contains(line, []byte("items")) && itemsLine().Match(line), -1
		s.document.typeLines.note(line)
	case s.dashColumn < 0, indent == 0:
		s.inItems = false
	}
	return false, false
}

// parse fills in the segment's roots or its problem. anchors are those of the segments before it.
func (s *segment) parse(anchors map[string]*yaml.Node) {
	text, line := s.text, s.line
	if bytes.IndexByte(text, '\r') >= 0 {
		// The parser takes CRLF after a comment for two line breaks.
		text = bytes.ReplaceAll(text, []byte("\r\n"), newline)
	}
	var borrowed []string
	if s.continues {
		opening := "items:\n"
		if borrowed = borrowedAnchors(text, anchors); len(borrowed) > 0 {
			opening = "anchors: [&" + strings.Join(borrowed, " 0, &") + " 0]\n" + opening
		}
		text, line = slices.Concat([]byte(opening), text), line-strings.Count(opening, "\n")
	}
	var documents []*yaml.Node
	documents, s.problem = manifest.ParseYAMLAt(text, line)
	s.roots = nil
	for _, document := range documents {
		s.roots = append(s.roots, rootOf(document))
	}
	if s.problem == nil && len(borrowed) > 0 {
		returnAnchors(s.roots[0], anchors)
	}
}

// rootOf returns a document's content, which takes over its comments.
func rootOf(document *yaml.Node) *yaml.Node {
	root := document.Content[0]
	if document.HeadComment != "" {
		root.HeadComment = document.HeadComment + "\n\n" + root.HeadComment
	}
	root.FootComment = strings.Trim(root.FootComment+"\n"+document.FootComment, "\n")
	return root
}

func borrowedAnchors(text []byte, anchors map[string]*yaml.Node) []string {
	if len(anchors) == 0 {
		return nil
	}
	var names []string
	for _, alias := range aliasName().FindAll(text, -1) {
		if name := string(alias[1:]); anchors[name] != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// returnAnchors takes out the stand-ins that parse put first, and points their aliases at the real nodes.
func returnAnchors(root *yaml.Node, anchors map[string]*yaml.Node) {
	standIns := root.Content[1]
	root.Content = root.Content[2:]
	manifest.Walk(root, func(node *yaml.Node) {
		if node.Kind == yaml.AliasNode && node.Alias.Line == standIns.Line {
			node.Alias = anchors[node.Value]
		}
	})
}

// endsAmongItems reports whether the cut after the segment was where it seemed to be.
func (s *segment) endsAmongItems() bool {
	if s.problem != nil || len(s.roots) != 1 || s.roots[0].Kind != yaml.MappingNode || s.roots[0].Style&yaml.FlowStyle != 0 {
		return false
	}
	content := s.roots[0].Content
	key, value := content[len(content)-2], content[len(content)-1]
	return key.Value == "items" && key.Column == 1 && value.Kind == yaml.SequenceNode && value.Style&yaml.FlowStyle == 0 &&
		value.Column == s.dashColumn+1
}

// join undoes the cut between the segment and the next.
func (s *segment) join(next *segment) {
	s.text, s.more, s.dashColumn, s.oversized = append(s.text, next.text...), next.more, next.dashColumn, max(s.oversized, next.oversized)
}
