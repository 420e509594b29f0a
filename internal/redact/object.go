package redact

import (
	"encoding/base64"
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
		var own Secrets
		replaceStrings(object["data"], func(encoded string) string {
			own.Add(Decode(encoded))
			return base64.StdEncoding.EncodeToString([]byte(mark(encoded)))
		})
		replaceStrings(object["stringData"], func(value string) string {
			own.Add(value)
			return mark(value)
		})
		replaceStrings(annotations, own.Hide)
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
