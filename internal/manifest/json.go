package manifest

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// ParseJSON turns one JSON value, which starts on the given line, into a node
// that prints as block YAML. kyaml's own reader refuses some valid JSON. With a
// line of 0 the nodes have no lines. With an error, it returns what came before it.
func ParseJSON(data []byte, line int) (*yaml.Node, error) {
	p := jsonParser{decoder: jsontext.NewDecoder(bytes.NewBuffer(data)), data: data, line: line}
	return p.value()
}

// GlanceAtJSON is ParseJSON, but leaves empty each object of an array that is not its first element.
func GlanceAtJSON(data []byte, line int) (*yaml.Node, error) {
	p := jsonParser{decoder: jsontext.NewDecoder(bytes.NewBuffer(data)), data: data, line: line, glances: true}
	return p.value()
}

type jsonParser struct {
	glances bool
	decoder *jsontext.Decoder
	data    []byte
	// line is the line at offset.
	line, offset int
}

func (p *jsonParser) value() (*yaml.Node, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	var node *yaml.Node
	switch token.Kind() {
	case '{':
		node = &yaml.Node{Kind: yaml.MappingNode, Tag: yaml.NodeTagMap}
	case '[':
		node = &yaml.Node{Kind: yaml.SequenceNode, Tag: yaml.NodeTagSeq}
	case '"':
		node = StringNode(token.String())
	case 'n':
		node = &yaml.Node{Kind: yaml.ScalarNode, Tag: yaml.NodeTagNull, Value: "null"}
	default:
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
		node.Tag = node.ShortTag()
	}
	if p.line > 0 {
		end := int(p.decoder.InputOffset())
		p.line += bytes.Count(p.data[p.offset:end], []byte{'\n'})
		p.offset, node.Line = end, p.line
	}
	if node.Kind == yaml.ScalarNode {
		return node, nil
	}
	for err == nil && p.decoder.PeekKind() != '}' && p.decoder.PeekKind() != ']' {
		var element *yaml.Node
		if p.glances && node.Kind == yaml.SequenceNode && len(node.Content) > 0 && p.decoder.PeekKind() == '{' {
			element = &yaml.Node{Kind: yaml.MappingNode}
			_, err = p.decoder.ReadValue()
		} else {
			element, err = p.value()
		}
		if element != nil {
			node.Content = append(node.Content, element)
		}
	}
	if err == nil {
		_, err = p.decoder.ReadToken()
	}
	if node.Kind == yaml.MappingNode {
		node.Content = node.Content[:len(node.Content)&^1] // an error may leave a key with no value
	}
	return node, err
}

// NodeOf returns the node for a Go value, with the keys of its JSON form.
func NodeOf(value any) (*yaml.Node, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding %T: %w", value, err)
	}
	return ParseJSON(data, 0)
}

// FieldOf returns one of Kubernetes' structs, or another value that always has a JSON form, as a field.
func FieldOf(value any) *Field {
	node, _ := NodeOf(value)
	return Top(node)
}

// JSON returns the field as kubectl would send it, with sorted keys.
func (f *Field) JSON() ([]byte, error) { return json.Marshal(f.Value()) }
