package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// condition is what the conditions of all kinds have in common.
type condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// generation is 0 where the controller does not record it.
	generation     int64
	time, severity string
}

func (c *condition) String() string { return withDetail(c.Reason, c.Message) }

// describe is String with the type and status, for a kind whose reasons we do not know.
func (c *condition) describe() string { return withDetail(c.Type+" is "+c.Status, c.String()) }

type conditions []condition

func conditionsOf(status *manifest.Field) conditions { return conditionsIn(status.Get("conditions")) }

func conditionsIn(list *manifest.Field) conditions {
	var all conditions
	// Some controllers keep a mapping by type.
	for _, item := range slices.Concat(list.Items(), list.Entries()) {
		text := func(key string) string { return item.Get(key).String() }
		c := condition{Type: cmp.Or(text("type"), item.Key()), Status: text("status"), Reason: text("reason"), Message: text("message")}
		c.time, c.severity = max(text("lastTransitionTime"), text("lastUpdateTime"), text("timestamp")), text("severity")
		c.generation, _ = item.Get("observedGeneration").Int()
		for _, usual := range []string{"True", "False"} {
			if strings.EqualFold(c.Status, usual) {
				c.Status = usual
			}
		}
		all = append(all, c)
	}
	return all
}

func (all conditions) first(match func(condition) bool) *condition {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return &all[i]
	}
	return nil
}

func (all conditions) find(kind, status string) *condition {
	return all.first(func(c condition) bool { return c.Type == kind && c.Status == status })
}

// latest keeps one condition of each type, since some controllers keep a history: the newest, else the last.
func (all conditions) latest() conditions {
	var kept conditions
	at := map[string]int{}
	for _, c := range all {
		if i, seen := at[c.Type]; !seen {
			at[c.Type], kept = len(kept), append(kept, c)
		} else if c.time == "" || c.time >= kept[i].time {
			kept[i] = c
		}
	}
	return kept
}

// readiness lists the conditions by which controllers say that the whole object works.
var readiness = []string{"Ready", "Available", "Healthy", "Accepted", "Admitted", "Programmed", "ResolvedRefs", "Synced", "Succeeded"}

// idling lists the types that are false on an object which merely has nothing to do.
var idling = []string{"active", "running", "connected"}

// outcomes lists the types that say only that a task is over, and leave the outcome to the reason.
var outcomes = []string{"finished", "complete", "completed", "done"}

// isLog reports whether the conditions are the states that an object has been through, which ended in the given one.
func (all conditions) isLog(state string) bool {
	if len(all) == 0 {
		return false
	}
	last := all[len(all)-1]
	return last.Status == "True" && strings.EqualFold(last.Type, state) &&
		all[:len(all)-1].first(func(c condition) bool { return c.Status != "True" || c.time == "" || c.time >= last.time }) == nil
}

// sign reads a condition by the words of its type, which give its polarity, and of its reason.
func (c condition) sign() sign {
	s := sign{text: c.describe(), decisive: slices.Contains(readiness, c.Type), ready: c.Type == "Ready" && c.Status == "True"}
	kind, reason := moodOfType(c.Type), moodOf(c.Reason)
	if s.decisive {
		kind = working
	}
	if c.Status == "False" && c.severity == "Error" {
		reason = failing
	}
	switch {
	case c.Status == "True" && kind == busy && reason == working: // as a Deployment's Progressing stays true
	case c.Status == "True" && kind == busy:
		s.mood, s.decisive = max(busy, reason), reason != failing && (c.Type != "Progressing" || c.Reason != "")
		// A retry is at work, whatever made it necessary.
		if c.Type == "Reconciling" {
			s.mood, s.decisive = busy, true
		}
	case c.Status == "True" && kind == failing && lastWord(c.Type) == "warning":
		s.mood, s.aside = failing, true
	case c.Status == "True" && reason == failing && slices.Contains(outcomes, lastWord(c.Type)):
		s.mood = failing
	case c.Status == "True" && c.Type == "Running": // of a task that has not finished
	case c.Status == "True":
		s.mood, s.decisive = kind, s.decisive || c.Type == "Stalled" || kind == paused
	case c.Status == "" && kind == failing: // Argo CD lists only the conditions that hold
		s.mood = failing
	case kind == failing || kind == paused || c.Status == "":
	case c.Status == "False" && reason == failing:
		s.mood = failing
	case kind == working && reason == paused:
		s.mood = paused
	case kind == working && !slices.Contains(idling, lastWord(c.Type)), kind == silent && reason == busy:
		s.mood, s.unmet = busy, kind == working && c.Status == "False"
	}
	return s
}

// budget judges a PodDisruptionBudget. One that allows no disruption is doing its job.
func (t *trial) budget() {
	status := t.object.Get("status")
	if !status.Exists() {
		t.progressing(unreported)
	} else if c := conditionsOf(status).first(func(c condition) bool { return c.Reason == "SyncFailed" }); !t.stale() && c != nil {
		t.fail(finding.ConditionFailed, "%s", c.describe())
	}
}
