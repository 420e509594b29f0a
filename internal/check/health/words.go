package health

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/text"
)

// mood is what a word, a condition or a field says of an object.
type mood int

// The moods, each outweighing those before it.
const (
	silent mood = iota
	working
	paused
	busy
	failing
)

// vocabulary holds the words of controllers' states, types and reasons.
var vocabulary = func() map[string]mood {
	moods := map[string]mood{}
	for m, words := range map[mood]string{
		failing: "fail fails failed failing failure failures error errors errored err degraded unhealthy invalid rejected denied refused " +
			"red critical crash crashed crashing backoff aborted broken lost timeout timedout exceeded stalled stuck terminal fatal " +
			"unrecoverable expired revoked fault faulted faulty unreachable forbidden unauthorized unable cannot conflict conflicted " +
			"problem offline disconnected unsupported unschedulable misconfigured corrupted abnormal unsuccessful warning fallback " +
			"orphaned evicted killed dead cancelled canceled rolledback",
		busy: "pending progress progressing reconciling waiting wait creating updating upgrading deleting terminating provisioning " +
			"initializing installing deploying starting restarting scaling issuing migrating restoring recovering syncing applying " +
			"building queued yellow unready unavailable outdated unsynced incomplete partial partially blocked missing inconclusive " +
			"rolling submitted inadmissible",
		paused: "paused suspended stopped hibernated hibernating halted",
		working: "ready running healthy green succeeded success successful successfully complete completed active available bound " +
			"deployed provisioned established ok synced accepted admitted programmed installed applied done finished online valid " +
			"operational reconciled uptodate connected passed stable serving exists promoted",
	} {
		for word := range strings.FieldsSeq(words) {
			moods[word] = m
		}
	}
	return moods
}()

var (
	word = text.Pattern(`[A-Z]?[a-z]+|[A-Z]+`)
	// acronymEnd parts an acronym from the word after it, as in TLSError.
	acronymEnd = text.Pattern(`([A-Z])([A-Z][a-z])`)
	phrases    = strings.NewReplacer("up to date", "uptodate", "timed out", "timedout", "back off", "backoff", "out of sync", "unsynced",
		"not allowed", "denied", "not permitted", "denied", "rolled back", "rolledback")
)

// wordsOf splits CamelCase, snake_case or a sentence, in lower case.
func wordsOf(text string) []string {
	words := word().FindAllString(acronymEnd().ReplaceAllString(text, "$1 $2"), -1)
	return strings.Fields(phrases.Replace(strings.ToLower(strings.Join(words, " "))))
}

// moodOf returns the weightiest mood of a text's words. NoErrors is not failing, and NotReady is busy.
func moodOf(text string) mood {
	result, negated := silent, false
	for _, w := range wordsOf(text) {
		switch m := vocabulary[w]; {
		case w == "no" || w == "not" || w == "non" || w == "never" || w == "without":
			negated = true
		case !negated:
			result = max(result, m)
		case m == working || w == "found" || w == "matched" || w == "matching":
			result = max(result, busy)
		}
	}
	return result
}

// moodOfType is moodOf for a condition's type, where the last word says what True means: ProblemDetectorAvailable works.
// That does not hold after a preposition, as in FailedToComplete, or of a word that only says that a thing is there.
func moodOfType(text string) mood {
	words, last := wordsOf(text), lastWord(text)
	if vocabulary[last] == working && !slices.Contains([]string{"active", "exists", "running", "applied"}, last) &&
		!slices.ContainsFunc(words, func(w string) bool { return slices.Contains(qualifiers, w) }) {
		return working
	}
	// That something can be done, as in OverridesUpgradeable, says nothing of whether it works.
	if strings.HasSuffix(last, "able") && vocabulary[last] == silent {
		return silent
	}
	return moodOf(text)
}

var qualifiers = strings.Fields("no not non never without to for on until partially partial cannot")

// moodOfState is moodOf for a phase or a state, where any verb in -ing says that work goes on.
func moodOfState(text string) mood {
	m := moodOf(text)
	if m <= working && slices.ContainsFunc(wordsOf(text), func(w string) bool {
		return w == "unknown" || w == "new" || strings.HasSuffix(w, "ing") && vocabulary[w] == silent && !slices.Contains(steadyVerbs, w)
	}) {
		return busy
	}
	return m
}

// steadyVerbs describe a controller at rest.
var steadyVerbs = strings.Fields("working operating listening streaming passing monitoring watching replicating following leading")

func lastWord(text string) string {
	words := wordsOf(text)
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}
