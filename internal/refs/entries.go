package refs

import (
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// Entries returns the keys and decoded values of a Secret or a ConfigMap.
func Entries(o *manifest.Object) map[string]string {
	encoded, plain := "binaryData", "data"
	if o.Is("Secret") {
		encoded, plain = "data", "stringData"
	}
	entries := o.Get(encoded).StringMap()
	for key, value := range entries {
		entries[key] = redact.Decode(value)
	}
	for _, entry := range o.Get(plain).Entries() {
		entries[entry.Key()] = entry.String()
	}
	return entries
}
