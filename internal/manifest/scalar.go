package manifest

import (
	"math"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/text"
)

// kubectl reads YAML 1.1 and kyaml reads 1.2, so kyaml's tags do not say what
// the cluster will get. This file reads and writes scalars as kubectl does.

var notPlain = yaml.DoubleQuotedStyle | yaml.SingleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle

var (
	decimal = text.Pattern(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)
	// Dates and base-60 numbers are strings to kubectl, but not to every YAML 1.1 reader.
	dateOrBase60 = text.Pattern(`^([0-9]{4}-[0-9][0-9]?-[0-9][0-9]?([Tt ].*)?|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?)$`)
)

// Scalar returns the nil, bool, int64, float64 or string that kubectl reads
// from a scalar field, and nil for any other field.
func (f *Field) Scalar() any {
	if !f.IsScalar() {
		return nil
	}
	return ScalarOf(f.node)
}

// ScalarOf is Field.Scalar for a bare scalar node.
func ScalarOf(node *yaml.Node) any {
	tagged := node.Style&yaml.TaggedStyle != 0
	if tagged && node.Tag == yaml.NodeTagString || !tagged && node.Style&notPlain != 0 {
		return node.Value
	}
	if value, ok := resolvePlain(node.Value); ok {
		return value
	}
	return node.Value
}

// resolvePlain returns what plain text stands for, and false if that is the text itself.
func resolvePlain(s string) (any, bool) {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return nil, true
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, true
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1), true
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1), true
	case ".nan", ".NaN", ".NAN":
		return math.NaN(), true
	}
	if !startsLikeNumber(s) || strings.Trim(s, "+-._0123456789abcdefoxABCDEFOX") != "" {
		return nil, false
	}
	digits := strings.ReplaceAll(s, "_", "")
	if n, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return n, true
	}
	if n, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return float64(n), true
	}
	if decimal().MatchString(digits) {
		if x, err := strconv.ParseFloat(digits, 64); err == nil {
			return x, true
		}
	}
	return nil, false
}

func startsLikeNumber(s string) bool { return s != "" && strings.IndexByte("+-.0123456789", s[0]) >= 0 }

// needsQuotes reports whether some YAML reader takes the plain text for
// something other than a string.
func needsQuotes(s string) bool {
	if _, other := resolvePlain(s); other || s == "<<" || s == "=" {
		return true
	}
	return startsLikeNumber(s) && (decimal().MatchString(s) || dateOrBase60().MatchString(s))
}

// StringNode returns a node that every YAML reader takes for the string s.
func StringNode(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: s}
	keepString(node)
	return node
}

// keepString makes a scalar a string with its present text.
func keepString(node *yaml.Node) {
	node.Tag = yaml.NodeTagString
	node.Style &^= yaml.TaggedStyle
	if node.Style&notPlain == 0 && needsQuotes(node.Value) {
		node.Style = yaml.DoubleQuotedStyle
	}
}

// Value returns the field as the maps, slices and scalars that kubectl would
// send, for the places where no type is known.
func (f *Field) Value() any { return nodeValue(f.node) }

func nodeValue(node *yaml.Node) any {
	switch {
	case isNull(node):
		return nil
	case node.Kind == yaml.MappingNode:
		values := make(map[string]any, len(node.Content)/2)
		for i := 0; i+1 < len(node.Content); i += 2 {
			values[node.Content[i].Value] = nodeValue(node.Content[i+1])
		}
		return values
	case node.Kind == yaml.SequenceNode:
		values := make([]any, len(node.Content))
		for i, element := range node.Content {
			values[i] = nodeValue(element)
		}
		return values
	}
	return ScalarOf(node)
}
