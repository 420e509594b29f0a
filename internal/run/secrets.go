package run

import (
	"context"
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/internal/redact"
)

// secrets hides the values of the run's Secrets. The zero value knows none.
type secrets struct {
	long redact.Secrets
	// short are the values that redact leaves, because they occur in a message by chance. A program's log is where they do not.
	short map[string]bool
}

func (s *secrets) add(secret *object) {
	for section, decode := range map[string]func(string) string{"data": redact.Decode,
		"stringData": func(plain string) string { return plain }} {
		values, _ := secret.Object[section].(map[string]any)
		for _, value := range values {
			if written, ok := value.(string); ok {
				s.addValue(decode(written))
			}
		}
	}
}

func (s *secrets) addValue(value string) {
	const shortest = 3
	s.long.Add(value)
	// The tail of a log may begin in the middle of a key.
	for line := range strings.Lines(value) {
		s.long.Add(line)
	}
	if value = strings.TrimSpace(value); len(value) >= shortest && s.long.Hide(value) == value {
		if s.short == nil {
			s.short = map[string]bool{}
		}
		s.short[value], s.short[base64.StdEncoding.EncodeToString([]byte(value))] = true, true
	}
}

func (s *secrets) hide(text string) string { return s.long.Hide(text) }

func (s *secrets) hideInLog(log string) string {
	log = s.hide(log)
	// The longest goes first, or a value that starts another would leave its tail.
	for _, value := range slices.SortedFunc(maps.Keys(s.short), func(a, b string) int { return len(b) - len(a) }) {
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(value, "\uFFFD"))
		if startsWord.MatchString(value) {
			pattern = `\b` + pattern
		}
		if endsWord.MatchString(value) {
			pattern += `\b`
		}
		log = regexp.MustCompile(pattern).ReplaceAllLiteralString(log, redact.Marker)
	}
	return log
}

var startsWord, endsWord = regexp.MustCompile(`^\w`), regexp.MustCompile(`\w$`)

// learnSecrets adds the Secrets that hooks, operators and people have put into the namespace.
func (t *trial) learnSecrets(ctx context.Context) error {
	found, err := t.objects.List(ctx, core("secrets", t.namespace), metav1.ListOptions{})
	for _, secret := range found {
		t.secrets.add(secret)
	}
	return err
}
