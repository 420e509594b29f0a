package load

import (
	"bytes"
	"runtime"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// yamlReader reads the YAML documents of a stream, parsing a few segments ahead.
type yamlReader struct {
	*reader
	in           *input
	pending      []*segment
	pendingBytes int
}

// yamlDocument is what the segments of a document share.
type yamlDocument struct {
	// typeLines are of the lines that the splitter has passed, and ended says that it has passed all.
	typeLines typeLines
	ended     bool

	// held is a segment whose cut proved wrong. It is parsed again once it has retryAt bytes.
	held    *segment
	retryAt int
	failed  bool

	bounds   manifest.Bounds
	anchors  map[string]*yaml.Node
	list     *list
	envelope *yaml.Node
}

// typeLines has the last lines that look like a document's apiVersion and kind.
type typeLines struct{ apiVersion, kind string }

func (t *typeLines) note(line []byte) {
	switch key, _, _ := bytes.Cut(line, []byte{':'}); string(bytes.Trim(key, `"' `)) {
	case "apiVersion":
		t.apiVersion = string(line)
	case "kind":
		t.kind = string(line)
	}
}

// document cuts up the next document. It returns only a problem that ends the file.
func (y *yamlReader) document(comments []byte) *problem {
	const mostPending = 256
	s := splitter{in: y.in, document: new(yamlDocument), dashColumn: -1}
	for continues := false; !s.document.ended && y.ctx.Err() == nil; continues, comments = true, nil {
		seg, p := s.cut(comments, continues)
		if p != nil || y.in.err != nil {
			return p
		}
		seg.parsed = make(chan struct{})
		go func() {
			seg.parse(nil)
			close(seg.parsed)
		}()
		y.pending, y.pendingBytes = append(y.pending, seg), y.pendingBytes+len(seg.text)
		for len(y.pending) > mostPending || y.pendingBytes > 2*min(runtime.GOMAXPROCS(0), 8)*glanceBytes {
			y.takeOldest()
		}
	}
	return nil
}

// drain passes on all that has been cut.
func (y *yamlReader) drain() {
	for len(y.pending) > 0 {
		y.takeOldest()
	}
}

func (y *yamlReader) takeOldest() {
	s := y.pending[0]
	y.pending, y.pendingBytes = slices.Delete(y.pending, 0, 1), y.pendingBytes-len(s.text)
	<-s.parsed
	if d := s.document; !d.failed && y.ctx.Err() == nil {
		if p := y.take(d, s); p != nil {
			d.failed = true
			y.failHere(p)
		}
	}
}

func (y *yamlReader) take(d *yamlDocument, s *segment) *problem {
	if d.held != nil {
		if d.held.join(s); s.more && len(d.held.text) < d.retryAt {
			return nil
		}
		s, d.held = d.held, nil
		s.parse(d.anchors)
	} else if s.problem != nil && len(d.anchors) > 0 {
		s.parse(d.anchors)
	}
	if s.more && !s.endsAmongItems() {
		return d.hold(s)
	}
	if s.problem != nil {
		return s.problem
	}
	for i, root := range s.roots {
		if i > 0 {
			d, s.continues = new(yamlDocument), false
		}
		if p := y.takeRoot(d, s, root); p != nil {
			return p
		}
	}
	return nil
}

func (d *yamlDocument) hold(s *segment) *problem {
	if len(s.text) > maxObjectBytes {
		if s.problem != nil {
			return s.problem
		}
		return tooLarge(s.line)
	}
	d.held, d.retryAt = s, min(2*len(s.text), maxObjectBytes+1)
	return nil
}

func (y *yamlReader) takeRoot(d *yamlDocument, s *segment, root *yaml.Node) *problem {
	if p := d.bounds.Check(root, len(s.text), depthLimitOf(root)); p != nil {
		return p
	}
	if y.purpose == forConfig || y.purpose == forManifests && (s.continues || !headOf(root).isForeign()) {
		if p := s.swallowedText(root); p != nil {
			return p
		}
	}
	t := tree{reader: y.reader, oversized: s.oversized}
	if !s.more && !s.continues {
		t.document(root, len(s.text))
		return nil
	}
	envelope, items := t.unwrap(root)
	if !s.continues {
		g := t.glance(envelope, items)
		if g.partial = true; !y.isList(g, nil) {
			d.bounds = manifest.Bounds{}
			if len(s.text) > maxObjectBytes {
				return tooLarge(s.line)
			}
			return d.hold(s)
		}
		d.list, d.envelope = y.openList(g, nil, root.Line, func() head { return y.typeAhead(d) }), &yaml.Node{Kind: yaml.MappingNode}
	}
	d.envelope.Content = append(d.envelope.Content, envelope.Content...)
	if s.more {
		d.keepAnchors(root)
	}
	t.items(items, d.list, len(s.text))
	if s.more {
		return nil
	}
	if p := manifest.CheckKeys(d.envelope, false); p != nil {
		return p
	}
	y.closeList(d.list, d.envelope)
	return nil
}

// depthLimitOf allows for the two levels that a list puts around its objects.
func depthLimitOf(root *yaml.Node) int {
	if objectOf(root).Get("items").IsList() {
		return manifest.MaxDepth + 2
	}
	return manifest.MaxDepth
}

func (d *yamlDocument) keepAnchors(root *yaml.Node) {
	if d.anchors == nil {
		d.anchors = map[string]*yaml.Node{}
	}
	manifest.Walk(root, func(node *yaml.Node) {
		if node.Anchor != "" {
			d.anchors[node.Anchor] = node
		}
	})
}

// typeAhead returns what the document's lines say of its type. closeList checks that against the parsed keys.
func (y *yamlReader) typeAhead(d *yamlDocument) head {
	found := d.typeLines
	if !d.ended {
		y.in.lookAhead(func(in *input) {
			for line := in.lineAt(0, maxObjectBytes); len(line) > 0 && !endsDocument(line); line = in.lineAt(0, maxObjectBytes) {
				if line[0] != ' ' && line[0] != '-' {
					found.note(line)
				}
				in.skip(len(line))
			}
		})
	}
	if documents, _ := manifest.ParseYAMLAt([]byte(found.apiVersion+"\n"+found.kind), 1); len(documents) > 0 {
		return headOf(documents[0].Content[0])
	}
	return head{}
}
