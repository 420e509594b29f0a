package load

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// jsonReader streams one JSON document, and the items of its lists one at a time.
// The input stays at the start of the value that is being read, so that its text and
// line are at hand. After an error there is no telling where the next value starts.
type jsonReader struct {
	*reader
	in      *input
	decoder *jsontext.Decoder
	// start is the input's offset at the document's start, and fed that of the next byte for the decoder.
	start, fed int64
	// limit is the most that the value may take.
	limit int
	// guessedTo is the offset before which itemsAhead does not try.
	guessedTo int64
}

func (r *reader) readJSON(in *input) error {
	j := &jsonReader{reader: r, in: in, decoder: &r.decoder, start: in.offset, fed: in.offset, limit: maxObjectBytes}
	j.guessedTo = in.offset + runBytes
	j.decoder.Reset(j)
	// An array, as jq prints, stands for its elements, but is no list: nothing says that it is whole.
	if j.decoder.PeekKind() == '[' && j.purpose.needsIdentity() {
		return j.explain(j.elements(nil), "")
	}
	return j.explain(j.value(nil), "")
}

// Read feeds the decoder, and keeps the text in the input.
func (j *jsonReader) Read(p []byte) (int, error) {
	held := int(j.fed - j.in.offset)
	if held >= j.limit {
		if j.limit == maxCarrierBytes || !j.in.carrierAhead(0) {
			return 0, tooLarge(j.in.line)
		}
		j.limit = maxCarrierBytes
	}
	if held == len(j.in.rest()) && !j.in.grow() {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), j.limit-held)], j.in.rest()[held:])
	j.fed += int64(n)
	return n, nil
}

// decoded is the length of the input's text that the decoder has passed.
func (j *jsonReader) decoded() int { return int(j.start + j.decoder.InputOffset() - j.in.offset) }

// take returns that text and moves on. It is valid until the decoder next reads.
func (j *jsonReader) take() (text []byte, line int) {
	text, line, j.limit = j.in.rest()[:j.decoded()], j.in.line, maxObjectBytes
	j.in.skip(len(text))
	return text, line
}

func (j *jsonReader) elements(parent *list) error {
	_, err := j.decoder.ReadToken()
	for j.take(); err == nil && j.decoder.PeekKind() != ']'; {
		if err = j.value(parent); err == nil {
			j.itemsAhead(parent)
		}
	}
	if err == nil {
		_, err = j.decoder.ReadToken()
		j.take()
	}
	return err
}

// value reads an object in one pass, or streams a list.
func (j *jsonReader) value(parent *list) error {
	if j.decoder.PeekKind() != '{' {
		return j.asNodes(parent, j.decoder.SkipValue())
	}
	j.in.skip(bytes.IndexByte(j.in.rest(), '{'))
	depth, item := j.decoder.StackDepth(), new(jsonItem)
	err := item.scan(j.decoder, j.options.Slim, parent.itemKind())
	if errors.Is(err, errItems) && j.decoder.PeekKind() == '[' {
		if g := j.glance(); j.isList(g, parent) {
			return j.list(g, parent)
		}
	}
	// The object's nodes decide what a value of another type means, or items that are no list's.
	if _, wrongType := errors.AsType[*json.SemanticError](err); wrongType || errors.Is(err, errItems) {
		j.restart(depth, "")
		err = j.decoder.SkipValue()
	} else if err == nil && j.isPlain(item) {
		j.pass(item, parent)
		return nil
	}
	return j.asNodes(parent, j.explain(err, cmp.Or(item.kind, parent.itemKind())))
}

// isPlain reports whether an object that was scanned needs no look at its nodes, as a hook or a carrier does.
func (j *jsonReader) isPlain(item *jsonItem) bool {
	return (item.identity.Name != "" || j.purpose != forManifests) && item.size <= maxObjectBytes
}

// pass hands on the object that the input is at.
func (j *jsonReader) pass(item *jsonItem, parent *list) {
	raw := Raw{text: j.in.rest()[:item.size], Line: j.in.line, offset: j.in.offset, inFile: j.in.file != nil}
	if !item.missed {
		raw.slim = item.slim
	}
	j.in.skip(item.size)
	j.limit = maxObjectBytes
	item.name, item.namespace = item.identity.Name, item.identity.Namespace
	item.uid, item.version = item.identity.UID, item.identity.ResourceVersion
	j.object(raw, item.head, parent, item.size)
}

// jsonItem is what the one pass over an object has found.
type jsonItem struct {
	head
	identity *Identity
	slim     Slim
	// missed is set when a part went by before the slim form was chosen.
	missed bool
	size   int
}

var errItems = errors.New("the object has items")

// scan reads an object, with its slim form if its kind comes early enough or is its list's. It stops before the value of items.
func (item *jsonItem) scan(decoder *jsontext.Decoder, slim func(kind string) Slim, listed string) error {
	item.isMapping, item.identity = true, new(Identity)
	_, err := decoder.ReadToken()
	start := decoder.InputOffset() - 1
	for err == nil {
		var token jsontext.Token
		if token, err = decoder.ReadToken(); err != nil || token.Kind() == '}' {
			break
		}
		key := token.String()
		if key == "items" {
			return errItems
		} else if key == "metadata" && slim != nil {
			item.slim = slim(cmp.Or(item.kind, listed))
		}
		err = item.read(decoder, key)
	}
	item.size = int(decoder.InputOffset() - start)
	return err
}

func (item *jsonItem) read(decoder *jsontext.Decoder, key string) error {
	var into any
	var parts Parts
	if item.slim != nil {
		parts = item.slim.Parts()
	}
	switch key {
	case "apiVersion":
		into, item.hasAPIVersion = &item.apiVersion, true
	case "kind":
		into = &item.kind
	case "metadata":
		item.identity, item.hasMetadata = cmp.Or(parts.Identity, item.identity), decoder.PeekKind() == '{'
		into = cmp.Or(parts.Metadata, any(item.identity))
	case "spec":
		into, item.missed = parts.Spec, item.missed || item.slim == nil
	case "status":
		into, item.missed = parts.Status, item.missed || item.slim == nil
	}
	if into == nil {
		_, err := decoder.ReadValue()
		return err
	}
	return json.UnmarshalDecode(decoder, into)
}

// restart has the decoder go on from where the input is, at a depth and after what passed stands for. It cannot go on after an error.
func (j *jsonReader) restart(depth int, passed string) {
	opening := ""
	for level := 1; level <= depth; level++ {
		if kind, _ := j.decoder.StackIndex(level); kind == '{' {
			opening += `{"items":`
		} else {
			opening += "["
		}
	}
	j.start, j.fed = j.in.offset-int64(len(opening+passed)), j.in.offset
	j.decoder.Reset(io.MultiReader(strings.NewReader(opening+passed), j))
	for j.decoder.StackDepth() < depth {
		_, _ = j.decoder.ReadToken() // these are the tokens of opening
	}
	if passed != "" {
		_ = j.decoder.SkipValue()
	}
}

// asNodes passes on the value just read as if it were YAML, unless reading it failed.
func (j *jsonReader) asNodes(parent *list, err error) error {
	if err != nil {
		return err
	}
	text, line := j.take()
	t := tree{reader: j.reader}
	if len(text) > maxObjectBytes {
		t.oversized = line
	}
	value := bytes.TrimLeft(text, ", \t\r\n")
	node, err := manifest.ParseJSON(value, line+bytes.Count(text[:len(text)-len(value)], newline))
	if err != nil {
		return err
	}
	if p := new(manifest.Bounds).Check(node, len(text), depthLimitOf(node)); p != nil {
		return p
	}
	t.value(node, parent, len(text))
	return nil
}

// glance looks at the start of an object whose items come next. What is wrong with it is met again in earnest.
func (j *jsonReader) glance() glance {
	size := j.decoded() + glanceBytes
	text := j.in.fill(size)
	node, err := manifest.GlanceAtJSON(text[:min(len(text), size)], j.in.line)
	t := tree{reader: j.reader}
	envelope, items := t.unwrap(node)
	g := t.glance(cmp.Or(envelope, node), items)
	g.partial = err != nil
	// A first item that fills the glance has had no time to show what it is.
	g.holdsObjects = g.holdsObjects || g.partial && len(items) == 1 && items[0].Kind == yaml.MappingNode
	return g
}

func (j *jsonReader) list(g glance, parent *list) error {
	before, line := j.take()
	envelope, err := manifest.ParseJSON([]byte(string(before)+":[]}"), line)
	if err != nil {
		return err
	}
	l := j.openList(g, parent, line, j.typeAhead)
	if l.depth > manifest.MaxDepth {
		return manifest.TooDeep(line)
	}
	for err = j.elements(l); err == nil && j.decoder.PeekKind() != '}'; {
		err = j.decoder.SkipValue()
	}
	if err == nil {
		_, err = j.decoder.ReadToken()
	}
	if err != nil {
		return err
	}
	after, line := j.take()
	rest, err := manifest.ParseJSON([]byte(`{"items":[]`+string(after)), line)
	if err != nil {
		return err
	}
	envelope.Content = append(envelope.Content, rest.Content[2:]...)
	if p := new(manifest.Bounds).Check(envelope, len(before)+len(after), manifest.MaxDepth); p != nil {
		return p
	}
	j.closeList(l, envelope)
	return nil
}

// typeAhead returns what the list's keys after its items say. It is called just after an item.
func (j *jsonReader) typeAhead() head {
	var rest struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
	}
	j.in.lookAhead(func(ahead *input) {
		// What is wrong with the text is met again in earnest.
		_ = json.UnmarshalDecode(jsontext.NewDecoder(io.MultiReader(strings.NewReader(`{"items":[{}`), ahead)), &rest)
	})
	return head{apiVersion: rest.APIVersion, kind: rest.Kind}
}

// explain words the decoder's complaint, which quotes one character at most. kind is the object's, if it is known.
func (j *jsonReader) explain(err error, kind string) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	at := min(max(int(j.start+syntax.ByteOffset-j.in.offset), 0), len(j.in.rest()))
	line, complaint := j.in.line+bytes.Count(j.in.rest()[:at], newline), syntax.Err.Error()
	switch c, size := utf8.DecodeRune(j.in.rest()[at:]); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		line = j.in.line + bytes.Count(bytes.TrimSpace(j.in.rest()), newline)
		return problemAt(line, "the JSON ends in the middle of a value, so the file is truncated", fixExportAgain)
	case errors.Is(err, jsontext.ErrDuplicateName):
		inSecret := slices.ContainsFunc(slices.Collect(syntax.JSONPointer.Tokens()), func(field string) bool {
			return manifest.MaySecret(kind, field)
		})
		return manifest.DuplicateKey(line, syntax.JSONPointer.LastToken(), inSecret, 0)
	case strings.Contains(complaint, "max depth"):
		return manifest.TooDeep(line)
	case c == utf8.RuneError && size == 1:
		return manifest.NotUTF8(line)
	case c == '\\':
		complaint = "invalid escape"
	}
	return problemAt(line, "invalid JSON: "+complaint, "correct it (JSON has no comments or trailing commas), or "+fixExportAgain)
}
