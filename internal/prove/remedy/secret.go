package remedy

import (
	"regexp"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
)

// secretsOf remembers the values of the Secrets among the objects.
func secretsOf(objects []*manifest.Object) *redact.Secrets {
	secrets := &redact.Secrets{}
	for _, o := range objects {
		if !o.Is("Secret") {
			continue
		}
		for _, entry := range o.Get("data").Entries() {
			secrets.Add(redact.Decode(entry.String()))
		}
		for _, entry := range o.Get("stringData").Entries() {
			secrets.Add(entry.String())
		}
	}
	return secrets
}

var secretWords = regexp.MustCompile(`(?i)pass|secret|token|key|credential|auth|dsn`)

// mayHoldSecret errs towards yes, since a merge patch repeats the whole list of containers, and a report is not kept secret.
func mayHoldSecret(containers *manifest.Field, secrets *redact.Secrets) (may bool) {
	containers.Walk(func(f *manifest.Field) {
		value := f.String()
		if !f.IsScalar() || value == "" {
			return
		}
		literal := f.Key() == "value" && secretWords.MatchString(f.Parent().Get("name").String()+" "+value)
		argument := f.Key() == "" && secretWords.MatchString(value)
		may = may || literal || argument || secrets.Hide(value) != value
	})
	return may
}
