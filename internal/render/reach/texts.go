package reach

import (
	"encoding/base64"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Use says how a program gets a text.
type Use int

// The uses of a text.
const (
	// AsField is any other value of an object, or one of its annotations.
	AsField Use = iota
	// AsEntry is a value of a ConfigMap or a Secret.
	AsEntry
	// AsVariable is a variable of a container or of an operator's pods.
	AsVariable
	// AsWord is a word of a command: a container's own, a probe's or a lifecycle hook's.
	AsWord
)

// Text is a value that the user wrote.
type Text struct {
	Field *manifest.Field
	Use   Use
	// Name is the key of an entry or the name of a variable.
	Name string
	// Value is decoded if the field holds base64, and Encoded is then set. It may be a secret.
	Value   string
	Encoded bool
}

// Texts visits the values of an object or of a pod template, less its identity, its status and the annotations of tools.
func Texts(top *manifest.Field, visit func(Text)) {
	o := top.Object()
	holdsEntries, makesPods := o.Is("ConfigMap", "Secret"), o.Template() != nil || o.SignOfPods() != nil
	add := func(f *manifest.Field) {
		t, parent := Text{Field: f, Value: f.String()}, f.Parent()
		switch section := parent.Key(); {
		case t.Value == "":
			return
		case holdsEntries && (section == "data" || section == "stringData" || section == "binaryData"):
			t.Use, t.Name, t.Encoded = AsEntry, f.Key(), section == "binaryData" || section == "data" && o.Is("Secret")
		case makesPods && f.Key() == "value" && parent.Parent().IsList() && parent.Parent().Key() == "env":
			t.Use, t.Name = AsVariable, parent.Get("name").String()
		case makesPods && parent.IsList() && (section == "command" || section == "args"):
			t.Use = AsWord
		}
		if t.Encoded {
			decoded, _ := base64.StdEncoding.DecodeString(t.Value) // Normalize has reported what is not base64
			if t.Value = string(decoded); !utf8.Valid(decoded) {   // an archive or a key store
				return
			}
		}
		visit(t)
	}
	for _, f := range top.Entries() {
		if key := f.Key(); key != "metadata" && key != "status" && key != "apiVersion" && key != "kind" {
			f.Walk(add)
		}
	}
	for _, f := range top.Get("metadata", "annotations").Entries() {
		if !kinds.IsBuildKey(f.Key()) && f.Key() != corev1.LastAppliedConfigAnnotation {
			add(f)
		}
	}
}
