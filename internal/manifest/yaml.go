package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/text"
)

// ParseYAML returns the document nodes of text that is embedded in an object.
// It holds them to the limits on nesting and aliases and refuses duplicate keys,
// but expands nothing. An error gives a line and quotes no value.
func ParseYAML(data []byte) ([]*yaml.Node, error) {
	documents, p := ParseYAMLAt(data, 1)
	if p != nil {
		return nil, p
	}
	for _, document := range documents {
		if p := new(Bounds).Check(document.Content[0], len(data), MaxDepth); p != nil {
			return nil, p
		}
	}
	return documents, nil
}

// ParseYAMLAt parses text that starts on the given line. Nothing may follow its aliases until Bounds has passed them.
func ParseYAMLAt(text []byte, line int) ([]*yaml.Node, *finding.Problem) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			p := explainYAML(err.Error(), text)
			p.Line += line - 1
			return nil, p
		}
		if line != 1 {
			Walk(document, func(node *yaml.Node) { node.Line += line - 1 })
		}
		documents = append(documents, document)
	}
}

var (
	yamlError     = text.Pattern(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = text.Pattern(`^unknown anchor '(.*)' referenced`)
	// The parser, unlike the scanner, counts lines from 0.
	parserError = text.Pattern(`^did not find expected (key|node content|'-' indicator|',' or |<document start>)`)
)

// explainYAML turns the parser's message into a problem. Those messages are
// fixed text, but for the name of an anchor, which may be a password that starts with *.
func explainYAML(message string, text []byte) *finding.Problem {
	lineOf := func(i int) int { return 1 + bytes.Count(text[:max(i, 0)], []byte("\n")) }
	parts := yamlError().FindStringSubmatch(message)
	line, _ := strconv.Atoi(parts[1])
	if message = parts[2]; parserError().MatchString(message) {
		line++
	}
	line = max(1, min(line, lineOf(len(text)-1)))
	fix := "correct the quoting or the indentation there or nearby, with plain spaces, and fill in any {{ template }}"
	switch anchor := unknownAnchor().FindStringSubmatch(message); {
	case anchor != nil:
		return finding.ProblemAt(lineOf(bytes.Index(text, []byte("*"+anchor[1]))), "invalid YAML: an alias names no anchor of its document",
			"define the anchor above it, or quote a value that starts with *")
	case strings.Contains(message, "exceeded max depth"):
		return TooDeep(line)
	case !utf8.Valid(text):
		return NotUTF8(lineOf(bytes.IndexRune(text, utf8.RuneError)))
	case strings.Contains(message, "control characters"):
		return finding.ProblemAt(lineOf(bytes.IndexFunc(text, isControl)), "has a control character, so it is binary or has terminal colours",
			"remove the character, or export or copy the file again")
	case strings.Contains(message, "end of stream"):
		message, fix = "a quoted value is never closed, so the file may be truncated", "close the quote, or export or copy the file again"
	default:
		message += startOfLine(text, line)
	}
	return finding.ProblemAt(line, "invalid YAML: "+message, fix)
}

func isControl(c rune) bool {
	return c < ' ' && c != '\t' && c != '\n' && c != '\r' || c >= 0x7f && c < 0xa0 && c != 0x85 || c == 0xfffe || c == 0xffff
}

const fixTemplate = "fill in the template first, with helm template or the like, or quote the value"

// harmlessStart matches the start of an unindented line if it cannot be a secret: a key, or punctuation.
var harmlessStart = text.Pattern("^([\\w./-]{1,40}(:\\d+)?:)\\s|^([$<=>/{`]+)")

// startOfLine shows what a stray line is, such as a tool's warning above the data.
func startOfLine(text []byte, line int) string {
	// The parser takes a stray first line for the start of a long value, and complains further down.
	if start := harmlessStart().FindSubmatch(text); line > 1 && start != nil && len(start[3]) > 0 && text[0] != '{' {
		return fmt.Sprintf(", in a document that starts with %.44q", start[3])
	}
	for content := range bytes.Lines(text) {
		if line--; line > 0 {
			continue
		}
		if start := harmlessStart().FindSubmatch(content); start != nil {
			return fmt.Sprintf(", at the line that starts with %.44q", string(start[1])+string(start[3]))
		}
		break
	}
	return ""
}
