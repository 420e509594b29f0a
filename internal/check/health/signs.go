package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// A sign is one thing that a status says.
type sign struct {
	mood mood
	text string
	// decisive marks a sign about the whole object, and not about a part or a step of it.
	decisive bool
	// below marks a sign from a mapping below the status, such as a step that was tried again.
	below bool
	// ready marks the object's own Ready=True.
	ready bool
	// unmet marks a part that should work and does not, for no known reason.
	unmet bool
	// aside marks a complaint that is no failure, whatever else the status says.
	aside bool
}

// reading is what was found in the status of an object of any kind.
type reading struct {
	generation int64
	signs      []sign
	// stale says which part is of an earlier generation, if one that matters is.
	stale string
	// conditioned is set if the status has a condition.
	conditioned bool
	// task is set for what runs to an end, and so has not finished while it is Running.
	task bool
	// phase is the object's own state, if it names one.
	phase string
}

// deepest is how far below the status a controller reports on its parts.
const deepest = 3

var (
	stateKeys = []string{"phase", "state", "status", "health", "result", "verdict", "outcome"}
	// generationKeys hold the generation that a controller has acted on.
	generationKeys = []string{"observedGeneration", "lastObservedGeneration", "reconciledGeneration", "lastReconciledGeneration"}
	// readyKeys hold a boolean.
	readyKeys = []string{"ready", "readyToUse", "healthy", "available", "success", "succeeded", "pass", "passed"}
	// ailments say that something is wrong now, under whatever key. A word such as error may be a setting.
	ailments = []string{"failed", "faulted", "degraded", "unhealthy"}
	// records are the words of keys that hold a copy or the past, and not the present state.
	records = []string{"spec", "template", "history", "previous", "applied", "params", "config"}
)

func read(o *manifest.Object) *reading {
	r := &reading{}
	r.generation, _ = o.Get("metadata", "generation").Int()
	status := o.Get("status")
	r.task = slices.Contains([]string{"job", "run"}, lastWord(o.Kind())) || status.Get("startedAt").Exists()
	r.phase = cmp.Or(status.Get("phase").String(), status.Get("state").String())
	if status.IsScalar() {
		r.state(status, true)
	}
	r.mapping(status, 0, true)
	r.signs = append(r.signs, replicas(o.Get("spec"), status))
	r.counts(status)
	r.references(o.Get("spec"), status)
	return r
}

// mapping reads the status, or a part of it. With whole set, its state is that of the object.
func (r *reading) mapping(holder *manifest.Field, depth int, whole bool) {
	for _, f := range holder.Entries() {
		key, words := f.Key(), wordsOf(f.Key())
		last := lastWord(key)
		switch {
		case last == "conditions" && !f.IsScalar():
			r.conditions(conditionsIn(f), depth == 0)
		case slices.Contains(generationKeys, key) && (depth == 0 || !holder.Object().Get("status", key).Exists()):
			// Argo Rollouts keeps it as text, which once was a hash.
			if seen, err := strconv.ParseInt(f.String(), 10, 64); err == nil && seen < r.generation && (depth == 0 || seen > 0) {
				r.stale = fmt.Sprintf("its controller has seen generation %d of %d", seen, r.generation)
			}
		case slices.Contains(readyKeys, key) && (strings.EqualFold(f.String(), "true") || strings.EqualFold(f.String(), "false")):
			r.flag(f, whole)
		case key == "exitCode" && depth == 0 && !slices.Contains([]string{"", "0"}, f.String()):
			r.signs = append(r.signs, sign{mood: failing, text: "its exitCode is " + f.String()})
		case depth <= 1 && isErrorText(f, words):
			r.signs = append(r.signs, sign{mood: failing, text: withDetail(f.Path(), cmp.Or(f.Get("message").String(), f.String()))})
		case f.IsScalar() && slices.Contains(stateKeys, last):
			r.state(f, whole && len(words) == 1)
		case depth == 0 && f.IsScalar():
			r.other(f, words)
		case depth == deepest || slices.Contains(records, last):
		case f.IsMap():
			start := len(r.signs)
			r.mapping(f, depth+1, whole && slices.Contains(stateKeys, key))
			for i := start; i < len(r.signs); i++ {
				r.signs[i].below = true
			}
			if depth == 0 {
				r.part(f)
			}
		default:
			r.list(f, depth)
		}
	}
}

// list reads the items' conditions, as of a route's parents. Lists hold histories
// too, so an item's failed state is an aside, and nothing if the item is dated.
func (r *reading) list(f *manifest.Field, depth int) {
	for _, item := range f.Items() {
		if depth == 0 {
			r.conditions(conditionsOf(item), false)
		}
		dated := slices.ContainsFunc(item.Entries(), func(e *manifest.Field) bool {
			return slices.Contains([]string{"at", "time", "timestamp", "date"}, lastWord(e.Key()))
		})
		if depth == 0 && !dated {
			r.part(item)
		}
		for _, key := range append([]string{"level"}, stateKeys...) {
			if state := item.Get(key); !dated && state.IsScalar() && moodOf(state.String()) == failing {
				r.signs = append(r.signs, sign{mood: failing, text: describeState(state), aside: true})
			}
		}
	}
}

// part finds a part, such as one pool of instances, that has too few replicas. One that has enough says nothing of the whole.
func (r *reading) part(f *manifest.Field) {
	if s := replicas(f.Get("spec"), f); s.mood == busy {
		s.text = "in " + f.Path() + ", " + s.text
		r.signs = append(r.signs, s)
	}
}

// other reads a field of the status that has no usual name. It may speak against the object, and never for it.
func (r *reading) other(f *manifest.Field, words []string) {
	s := sign{text: describeState(f), below: true}
	flag, isFlag := f.Scalar().(bool)
	switch named := moodOf(f.Key()); {
	case slices.Contains(ailments, strings.ToLower(f.String())):
		s.mood = failing
	case !isFlag:
	case flag && len(words) == 1 && named >= busy:
		s.mood = named
	case !flag && len(words) == 1 && named == working && !slices.Contains(idling, words[0]):
		s.mood = busy
	}
	r.signs = append(r.signs, s)
}

// references finds a list of the status, such as parents, that leaves some of the spec's parentRefs unanswered.
func (r *reading) references(spec, status *manifest.Field) {
	for _, f := range spec.Entries() {
		what, isReference := strings.CutSuffix(f.Key(), "Refs")
		if asked, answered := len(f.Items()), len(status.Get(what+"s").Items()); isReference && 0 < answered && answered < asked {
			r.signs = append(r.signs, sign{text: fmt.Sprintf("its status answers %d of its %d %s", answered, asked, f.Key()), unmet: true})
		}
	}
}

// isErrorText recognises such fields as error, lastError and failureMessage, when they are set.
func isErrorText(f *manifest.Field, words []string) bool {
	if n := len(words); n > 1 && slices.Contains([]string{"message", "msg", "reason", "description"}, words[n-1]) {
		words = words[:n-1]
	}
	if len(words) == 0 || !slices.Contains([]string{"error", "errors", "err", "failure"}, words[len(words)-1]) {
		return false
	}
	text, _ := f.Scalar().(string)
	return !slices.Contains([]string{"", "none", "0"}, strings.ToLower(text)) || f.Get("message").String() != "" || len(f.Items()) > 0
}

func (r *reading) flag(f *manifest.Field, whole bool) {
	s := sign{mood: busy, text: f.Path() + " is " + f.String(), decisive: whole}
	if strings.EqualFold(f.String(), "true") {
		s.mood = working
	}
	r.signs = append(r.signs, s)
}

func (r *reading) state(f *manifest.Field, decisive bool) {
	if _, isText := f.Scalar().(string); !isText {
		return
	}
	s := sign{mood: moodOfState(f.String()), text: describeState(f), decisive: decisive}
	// As with the condition Synced, what works but is not what was asked for is not done.
	if slices.Contains(wordsOf(f.String()), "unsynced") {
		s.decisive = true
	}
	// Running is said of a server that works and of a task that has not finished, so other signs may overrule it.
	if decisive && strings.EqualFold(f.String(), "running") {
		if s.decisive = false; r.task {
			s.mood = busy
		}
	}
	r.signs = append(r.signs, s)
}

func describeState(f *manifest.Field) string {
	text := "its " + strings.TrimPrefix(f.Path(), "status.") + " is " + f.String()
	return withDetail(text, cmp.Or(f.Up(1).Get("message").String(), f.Up(1).Get("reason").String()))
}

// conditions reads one list. A controller rewrites only the conditions that it still has in hand,
// so one from an earlier generation is dropped, unless it is decisive or none is newer.
func (r *reading) conditions(all conditions, own bool) {
	isLog := own && all.isLog(r.phase)
	all = all.latest()
	current := slices.ContainsFunc(all, func(c condition) bool { return c.generation >= r.generation })
	for _, c := range all {
		s := c.sign()
		s.ready, r.conditioned = s.ready && own, true
		if r.task && own && lastWord(c.Type) == "running" && c.Status == "True" && all.find("Succeeded", "True") == nil {
			s.mood = max(s.mood, busy)
		}
		if isLog && !strings.EqualFold(c.Type, r.phase) {
			s.aside = true
		}
		switch {
		case c.generation == 0 || c.generation >= r.generation:
			r.signs = append(r.signs, s)
		case slices.Contains(readiness, c.Type) || !current:
			r.stale = fmt.Sprintf("its %s condition is from generation %d of %d", c.Type, c.generation, r.generation)
		}
	}
}

// replicas compares what is ready with what was asked for, under their usual names.
func replicas(spec, status *manifest.Field) sign {
	asked, isAsked := firstNumber(spec, "replicas", "instances", "size")
	if !isAsked {
		asked, isAsked = firstNumber(status, "desiredReplicas", "desiredNumberScheduled", "expectedNodes", "replicas")
	}
	ready, counted := firstNumber(status, "availableReplicas", "readyReplicas", "readyInstances", "numberReady", "availableNodes", "ready")
	updated, tracked := firstNumber(status, "updatedReplicas", "upToDateReplicas", "updatedNumberScheduled")
	// A count of zero is left out, so its siblings show that it is kept.
	_, hasSiblings := firstNumber(status, "updatedReplicas", "unavailableReplicas", "desiredNumberScheduled", "expectedNodes")
	switch {
	case !isAsked || asked == 0 || !counted && !hasSiblings:
		return sign{}
	case ready < asked:
		return sign{mood: busy, text: fmt.Sprintf("%d of its %d replicas are ready", ready, asked), decisive: true}
	case tracked && updated < asked:
		return sign{mood: busy, text: fmt.Sprintf("%d of its %d replicas are updated", updated, asked), decisive: true}
	}
	return sign{mood: working}
}

// counts finds too few ready under other names: readyMachines beside machines, or the text 1/3.
func (r *reading) counts(status *manifest.Field) {
	for _, f := range status.Entries() {
		what, isCount := strings.CutPrefix(f.Key(), "ready")
		if !isCount {
			continue
		}
		have, of, isFraction := strings.Cut(f.String(), "/")
		asked, _ := strconv.ParseInt(of, 10, 64)
		if !isFraction && what != "" {
			asked, _ = firstNumber(status, "desired"+what, "total"+what, strings.ToLower(what[:1])+what[1:])
		}
		if ready, err := strconv.ParseInt(have, 10, 64); err == nil && ready < asked {
			r.signs = append(r.signs, sign{mood: busy, text: fmt.Sprintf("its %s is %d of %d", f.Key(), ready, asked), decisive: true})
		}
	}
}

func firstNumber(holder *manifest.Field, keys ...string) (int64, bool) {
	for _, key := range keys {
		if n, ok := holder.Get(key).Int(); ok {
			return n, true
		}
	}
	return 0, false
}

// find returns the first sign of a mood, a decisive one before the status's own, and those before any below. Asides are not found.
func (r *reading) find(m mood) *sign {
	var found *sign
	for i, s := range r.signs {
		if s.mood == m && !s.aside && (found == nil || s.decisive && !found.decisive || found.below && !found.decisive && !s.below) {
			found = &r.signs[i]
		}
	}
	return found
}
