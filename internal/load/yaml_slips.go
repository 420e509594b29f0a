package load

import (
	"bytes"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// swallowedText finds text that starts with ! or & and was left unquoted, such as a
// negation in CEL or a password. YAML takes it for a tag or an anchor, and the value
// changes. The parser keeps no trace of a bare !, so this looks at the source.
func (s *segment) swallowedText(root *yaml.Node) *problem {
	if !bytes.ContainsAny(s.text, "!&") {
		return nil
	}
	lines := slices.Collect(bytes.Lines(s.text))
	var p *problem
	manifest.Walk(root, func(node *yaml.Node) {
		i := node.Line - s.line
		if p != nil || node.Kind != yaml.ScalarNode || i < 0 || i >= len(lines) {
			return
		}
		switch written := fromColumn(lines[i], node.Column); {
		case hasPrefix(written, "!") && !hasPrefix(written, "!!"), node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
			p = problemAt(node.Line, "a value starts with !, which YAML takes for a tag and drops", "quote the value")
		case hasPrefix(written, "&") && node.Anchor != "" && node.Tag == yaml.NodeTagNull && !bytes.Contains(s.text, []byte("*"+node.Anchor)):
			p = problemAt(node.Line, "a value starts with &, which YAML takes for an anchor of nothing", "quote the value")
		}
	})
	return p
}

// fromColumn returns the rest of a line. The parser counts characters, from 1.
func fromColumn(line []byte, column int) []byte {
	for i := range string(line) {
		if column--; column == 0 {
			return line[i:]
		}
	}
	return nil
}
