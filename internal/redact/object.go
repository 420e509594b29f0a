package redact

import (
	"encoding/base64"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Marker stands in for a Secret value that was not empty.
const Marker = "<redacted>"

// IsCopy reports whether an annotation is one in which a tool keeps a copy of the applied object.
func IsCopy(annotation string) bool {
	return strings.Contains(annotation, "last-applied") || annotation == "kapp.k14s.io/original" ||
		annotation == "objectset.rio.cattle.io/applied"
}

// Object removes from an object, in place, what must not be written down: Secret
// values, the passwords in URLs, and the copies of the object that tools keep.
func Object(object map[string]any) {
	metadata, _ := object["metadata"].(map[string]any)
	delete(metadata, "managedFields")
	annotations, _ := metadata["annotations"].(map[string]any)
	for key := range annotations {
		if IsCopy(key) {
			delete(annotations, key)
		}
	}
	if u := (unstructured.Unstructured{Object: object}); u.GetAPIVersion() == "v1" && u.GetKind() == "Secret" {
		if len(annotations) > 0 {
			own := &Secrets{}
			own.AddSecret(object)
			own.HideAll(annotations)
		}
		replaceStrings(object["data"], func(encoded string) string { return base64.StdEncoding.EncodeToString([]byte(mark(encoded))) })
		replaceStrings(object["stringData"], mark)
	}
	replaceStrings(object["binaryData"], func(encoded string) string {
		return base64.StdEncoding.EncodeToString([]byte(URLs(Decode(encoded))))
	})
	replaceStrings(object, URLs)
}

func mark(value string) string {
	if value == "" {
		return ""
	}
	return Marker
}

// Decode returns the value that an entry of a Secret's data holds. Text that
// is no base64, such as another tool's marker, is returned as it is.
func Decode(encoded string) string {
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return encoded
	}
	return string(decoded)
}

// replaceStrings rewrites the strings of a JSON value, in place below its top.
func replaceStrings(value any, replace func(string) string) any {
	switch value := value.(type) {
	case string:
		return replace(value)
	case map[string]any:
		for key, element := range value {
			value[key] = replaceStrings(element, replace)
		}
	case []any:
		for i, element := range value {
			value[i] = replaceStrings(element, replace)
		}
	}
	return value
}

// verdictKeys hold the words by which an object is judged or found.
var verdictKeys = []string{"type", "status", "phase", "state", "reason", "kind", "name"}

// HideInStatus hides the remembered values in what programs and controllers wrote into an object, in place: an
// Event's message, and the messages of a status. Any text in a custom kind's status may be one.
// withheld, unless it is empty, replaces what a program printed.
func (s *Secrets) HideInStatus(object map[string]any, custom bool, withheld string) {
	printed := func(holder map[string]any) {
		if message, _ := holder["message"].(string); message != "" && withheld == "" {
			holder["message"] = s.HideInLog(message)
		} else if message != "" {
			holder["message"] = withheld
		}
	}
	var walk func(key string, value any) any
	walk = func(key string, value any) any {
		switch value := value.(type) {
		case string:
			if key == "message" || custom && !slices.Contains(verdictKeys, key) {
				return s.Hide(value)
			}
		case map[string]any:
			if key == "terminated" {
				printed(value)
			}
			for key, element := range value {
				value[key] = walk(key, element)
			}
		case []any:
			for i, element := range value {
				value[i] = walk(key, element)
			}
		}
		return value
	}
	if walk("status", object["status"]); object["kind"] == "Event" {
		printed(object)
	}
}
