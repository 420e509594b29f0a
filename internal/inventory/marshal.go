package inventory

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Marshal writes an Inventory object as YAML.
func Marshal(stored *v1alpha1.Inventory) ([]byte, error) {
	w := &yamlWriter{}
	w.write("", struct {
		v1alpha1.TypeMeta
		Metadata v1alpha1.ObjectMeta `json:"metadata"`
	}{stored.TypeMeta, stored.Metadata})
	w.writeStruct("", "spec", reflect.ValueOf(stored.Spec))
	if w.err != nil {
		return nil, fmt.Errorf("writing the inventory: %w", w.err)
	}
	return w.out.Bytes(), nil
}

// yamlWriter writes a document in pieces, since the encoder takes fifty times a piece's size in memory.
type yamlWriter struct {
	out, piece bytes.Buffer
	err        error
}

func (w *yamlWriter) write(indent string, value any) {
	node, err := manifest.NodeOf(value)
	if w.piece.Reset(); err == nil && len(node.Content) > 0 {
		err = manifest.AppendYAML(&w.piece, node)
	}
	for line := range bytes.Lines(w.piece.Bytes()) {
		w.out.WriteString(indent)
		w.out.Write(line)
	}
	if w.err == nil {
		w.err = err
	}
}

// writeStruct writes a struct whose fields are all omitempty, with its lists a few entries at a time.
func (w *yamlWriter) writeStruct(indent, key string, value reflect.Value) {
	const entriesAtOnce = 64
	w.out.WriteString(indent + key + ":\n")
	indent += "  "
	for field, content := range value.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch kind := content.Kind(); {
		case content.IsZero(), (kind == reflect.Slice || kind == reflect.Map) && content.Len() == 0:
		case kind == reflect.Pointer:
			w.writeStruct(indent, key, content.Elem())
		case kind == reflect.Slice:
			w.out.WriteString(indent + key + ":\n")
			for i := 0; i < content.Len(); i += entriesAtOnce {
				w.write(indent, content.Slice(i, min(i+entriesAtOnce, content.Len())).Interface())
			}
		default:
			w.write(indent, map[string]any{key: content.Interface()})
		}
	}
}
