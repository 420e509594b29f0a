// Package embedded sets one value in JSON or YAML text, and leaves the rest of
// the text as it was. Its errors never quote the text.
package embedded

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Set returns the document with a new value at a JSON pointer. The value there
// must be a scalar, and a number or a boolean stays one.
func Set(document, pointer, value string) (string, error) {
	root, err := manifest.ParseJSON([]byte(document), 0)
	isJSON := err == nil && jsontext.Value(document).IsValid()
	if !isJSON {
		if root, err = parseYAML(document); err != nil {
			return "", err
		}
	}
	field, err := find(manifest.Top(root), jsontext.Pointer(pointer))
	if err != nil {
		return "", err
	}
	switch node, err := replacement(field, value); {
	case err != nil:
		return "", err
	case field.Exists() && field.String() == value:
		return document, nil
	case isJSON:
		return setJSON(document, jsontext.Pointer(pointer), node)
	default:
		return setYAML(document, field, node)
	}
}

// find returns the scalar that the pointer names.
func find(f *manifest.Field, pointer jsontext.Pointer) (*manifest.Field, error) {
	var walked jsontext.Pointer
	for step := range pointer.Tokens() {
		walked = walked.AppendToken(step)
		next := f.Child(step)
		if next.Node() == nil {
			return nil, fmt.Errorf("%s does not exist%s", walked, text.Suggest(step, f.Keys()))
		}
		f = next
	}
	if f.IsMap() || f.IsList() {
		return nil, fmt.Errorf("%s holds a mapping or a list, not one value", pointer)
	}
	return f, nil
}

// replacement returns the node to put in old's place.
func replacement(old *manifest.Field, value string) (*yaml.Node, error) {
	switch old.Node().Tag {
	case yaml.NodeTagInt, yaml.NodeTagFloat:
		if v := jsontext.Value(value); !v.IsValid() || v.Kind() != '0' || strings.TrimSpace(value) != value {
			return nil, errors.New("the base has a number there, and the value is not one")
		}
	case yaml.NodeTagBool:
		if value != "true" && value != "false" {
			return nil, errors.New("the base has a boolean there, and the value is not true or false")
		}
	default:
		return manifest.StringNode(value), nil
	}
	return manifest.ParseJSON([]byte(value), 0)
}

func jsonText(node *yaml.Node) (string, error) {
	if node.Tag != yaml.NodeTagString {
		return node.Value, nil
	}
	quoted, err := jsontext.AppendQuote(nil, node.Value)
	if err != nil {
		return "", errors.New("the value is not UTF-8")
	}
	return string(quoted), nil
}

func setJSON(document string, pointer jsontext.Pointer, node *yaml.Node) (string, error) {
	literal, err := jsonText(node)
	if err != nil {
		return "", err
	}
	decoder := jsontext.NewDecoder(strings.NewReader(document))
	for {
		kind, length := decoder.StackIndex(decoder.StackDepth())
		isName := kind == '{' && length%2 == 0
		start := int(decoder.InputOffset())
		if _, err := decoder.ReadToken(); err != nil {
			return "", fmt.Errorf("%s does not exist", pointer)
		}
		if !isName && decoder.StackPointer() == pointer {
			start = len(document) - len(strings.TrimLeft(document[start:], " \t\r\n:,"))
			return document[:start] + literal + document[decoder.InputOffset():], nil
		}
	}
}

// parseYAML returns the text's one document, with its aliases expanded.
func parseYAML(document string) (*yaml.Node, error) {
	documents, err := manifest.ParseYAML([]byte(document))
	if err != nil {
		return nil, fmt.Errorf("the text is neither JSON nor YAML: %w", err)
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("the text holds %d YAML documents, and a path needs exactly one", len(documents))
	}
	return manifest.Expand(documents[0].Content[0]), nil
}

// oldBoolean matches the booleans that only YAML 1.1 has, other than y and n, which its parsers disagree on.
var oldBoolean = text.Pattern(`^(yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF)$`)

func setYAML(document string, field *manifest.Field, node *yaml.Node) (string, error) {
	old, value := *field.Node(), node.Value
	// To a YAML 1.1 reader a bare yes is a boolean, and a quoted "no" is text that counts as true.
	if old.Style == 0 && oldBoolean().MatchString(old.Value) && (oldBoolean().MatchString(value) || value == "true" || value == "false") {
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	}
	field.SetNode(node)
	// Each way of writing is read back, since a splice can miss or can change an
	// anchor's other uses, and the encoder mangles some blocks of text.
	candidates := splices(document, &old, node)
	if rewritten, err := manifest.Marshal([]*manifest.Object{field.Object()}); err == nil {
		candidates = append(candidates, string(rewritten))
	}
	for _, candidate := range candidates {
		if got, err := parseYAML(candidate); err == nil && manifest.Equal(manifest.Top(got), field.Object().Get()) {
			return candidate, nil
		}
	}
	return "", errors.New("the YAML cannot be written back without changing other values")
}

// splices returns the document with the old scalar replaced where it stands, if
// it stands on one line: first in the old quoting, then in double quotes.
func splices(document string, old, node *yaml.Node) []string {
	lines := strings.SplitAfter(document, "\n")
	if old.Line < 1 || old.Line > len(lines) || old.Column < 1 || old.Column > len([]rune(lines[old.Line-1])) {
		return nil
	}
	start := len(strings.Join(lines[:old.Line-1], "")) + len(string([]rune(lines[old.Line-1])[:old.Column-1]))
	quote := map[yaml.Style]string{yaml.SingleQuotedStyle: "'", yaml.DoubleQuotedStyle: `"`}[old.Style]
	rest, found := strings.CutPrefix(document[start:], quote+old.Value+quote)
	literal, err := jsonText(node)
	if !found || err != nil {
		return nil
	}
	return []string{document[:start] + quote + node.Value + quote + rest, document[:start] + literal + rest}
}
