package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Withheld stands in for a log or an event when the values to hide are not all known.
const Withheld = "(withheld: the namespace's Secrets cannot be listed, so their values cannot be hidden)"

// Outdated does the same for a pod that may know a value which is gone.
const Outdated = "(withheld: a Secret may have changed since the pod read it, so its earlier value cannot be hidden)"

const (
	// shortest is the length from which a value is looked for as a whole word.
	shortest = 3
	// distinct is the length from which a value does not occur by chance, even inside a word.
	distinct = 8
	// longestEncoded is far more than a program prints in base64 or hex.
	longestEncoded = 4 << 10
)

// Secrets remembers the values of Secrets, to hide them in text that comes from the cluster.
// The zero value knows none, and quotes nothing. It is safe for concurrent use.
type Secrets struct {
	mu sync.Mutex
	// telling has each spelling. It is false for one that our own messages may hold by chance, such as 5432 or database.
	telling map[string]bool
	// byStart has the spellings by their first distinct bytes, or the first shortest ones if they have fewer.
	byStart map[string][]string
	// added has the entries that were taken apart already, since each check lists them again.
	added  map[[2]string]bool
	public map[string]bool
	whole  atomic.Bool
}

// AddEntry remembers an entry of a Secret: its value, and the parts that a program may take from it.
func (s *Secrets) AddEntry(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value == Marker || s.added[[2]string{key, value}] {
		return
	}
	if s.added == nil {
		s.telling, s.byStart, s.added = map[string]bool{}, map[string][]string{}, map[[2]string]bool{}
	}
	s.added[[2]string{key, value}] = true
	s.spell(value, len(value) >= distinct || namesPassword(key))
	eachPart(value, 0, func(key, part string) {
		if password := namesPassword(key); password || len(part) >= distinct {
			s.spell(part, password || key != words && !plainWord.MatchString(part))
		}
	})
	// The tail of a log may begin in the middle of a key.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= distinct {
			s.remember(line, !plainWord.MatchString(line))
		}
	}
}

// AddSecret remembers the data and the stringData of a Secret.
func (s *Secrets) AddSecret(secret map[string]any) {
	for _, section := range []string{"data", "stringData"} {
		entries, _ := secret[section].(map[string]any)
		for key, entry := range entries {
			value, _ := entry.(string)
			if section == "data" {
				value = Decode(value)
			}
			s.AddEntry(key, value)
		}
	}
}

// spell remembers a value and its encodings. Escapes are undone in the text instead.
func (s *Secrets) spell(value string, telling bool) {
	trimmed := strings.TrimSpace(value)
	if s.remember(trimmed, telling); len(trimmed) < shortest || len(value) > longestEncoded {
		return
	}
	s.remember(hex.EncodeToString([]byte(trimmed)), telling)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		s.remember(encoding.EncodeToString([]byte(value)), telling)
		s.remember(encoding.EncodeToString([]byte(trimmed)), telling)
		// Inside longer base64, as in a Basic header, it starts at any of three offsets.
		for offset := range 3 {
			if rest := trimmed[offset:]; len(rest) >= 6 {
				s.remember(encoding.EncodeToString([]byte(rest[:len(rest)/3*3])), telling)
			}
		}
	}
}

func (s *Secrets) remember(spelling string, telling bool) {
	if len(spelling) < shortest {
		return
	}
	known, seen := s.telling[spelling]
	if s.telling[spelling] = known || telling; !seen {
		start := spelling[:shortest]
		if len(spelling) >= distinct {
			start = spelling[:distinct]
		}
		s.byStart[start] = append(s.byStart[start], spelling)
	}
}

// SetWhole says whether every Secret of the namespace has been added.
func (s *Secrets) SetWhole(whole bool) { s.whole.Store(whole) }

// Public names objects. Hide leaves their names readable: a report cannot do without them, and they hide nothing.
func (s *Secrets) Public(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.public == nil {
		s.public = map[string]bool{}
	}
	for _, name := range names {
		s.public[name] = true
	}
}

// Hide returns a message without the remembered values and the passwords of URLs.
func (s *Secrets) Hide(message string) string { return s.replace(message, false) }

// HideAll applies Hide to the strings of a JSON value, in place below its top.
func (s *Secrets) HideAll(value any) any { return replaceStrings(value, s.Hide) }

// HideInLog is Hide for what a program printed: a log, or an event. It hides the values that could be there by chance too.
func (s *Secrets) HideInLog(output string) string { return s.replace(output, true) }

// Quote is HideInLog once SetWhole(true) has been called, and returns Withheld until then.
func (s *Secrets) Quote(output string) string {
	if !s.whole.Load() && output != "" {
		return Withheld
	}
	return s.HideInLog(output)
}

func (s *Secrets) replace(text string, isOutput bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.telling) == 0 {
		return URLs(text)
	}
	found := inEveryForm(text, 0, func(text string) []span { return s.find(text, isOutput) })
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, at := range found {
		if at.start >= done {
			out.WriteString(text[done:at.start] + Marker)
		}
		done = max(done, at.end)
	}
	return URLs(out.String() + text[done:])
}

// find returns every place where the text holds a spelling. They may overlap.
func (s *Secrets) find(text string, isOutput bool) (found []span) {
	for i := 0; i < len(text); i++ {
		// Text may pass twice, and a value may be a word of the marker.
		if strings.HasPrefix(text[i:], Marker) {
			i += len(Marker) - 1
			continue
		}
		for _, size := range []int{shortest, distinct} {
			for _, spelling := range s.byStart[text[i:min(i+size, len(text))]] {
				at := span{i, i + len(spelling)}
				if strings.HasPrefix(text[i:], spelling) && (len(spelling) >= distinct || at.isWordOf(text)) &&
					(isOutput || s.telling[spelling] && !s.public[spelling] && !s.public[at.nameIn(text)]) {
					found = append(found, at)
				}
			}
		}
	}
	return found
}

// span is a part of a text.
type span struct{ start, end int }

func isAlphanumeric(c byte) bool { return c-'0' <= 9 || (c|0x20)-'a' < 26 }

func (at span) isWordOf(text string) bool {
	joins := func(i int) bool {
		return i > 0 && i < len(text) && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i])
	}
	return !joins(at.start) && !joins(at.end)
}

// nameIn returns the text around the span, as far as it could be an object's name.
func (at span) nameIn(text string) string {
	inName := func(i int) bool { return i >= 0 && i < len(text) && (isAlphanumeric(text[i]) || text[i] == '-') }
	for inName(at.start - 1) {
		at.start--
	}
	for inName(at.end) {
		at.end++
	}
	return text[at.start:at.end]
}
