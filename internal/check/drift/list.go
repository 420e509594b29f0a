package drift

import (
	"cmp"
	"slices"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

func (c *comparison) list(want, got *manifest.Field, s shape) {
	wanted, present, element := want.Items(), got.Items(), s.element()
	if c.pod && s.key == "matchExpressions" && len(present) > len(wanted) {
		present = ownExpressions(got)
	}
	switch {
	case s.mergeKey != "":
		written, held := byKey(wanted, s.mergeKey), byKey(present, s.mergeKey)
		for _, item := range wanted {
			// Of two variables with one name the last counts, and kubectl may drop the first.
			key := item.Get(s.mergeKey).String()
			if last := counterpart(item, written[key], s); last == nil || last == item {
				c.keyed(item, counterpart(item, held[key], s), got, s)
			}
		}
		// A mesh may move its own container to the front of a pod.
		if s.parent == podSpecType && s.key == "initContainers" && !c.partial && !c.derived {
			c.startOrder(wanted, present)
		}
	case s.key == "tolerations", s.key == "finalizers", c.pod && (s.key == "envFrom" || s.key == "readinessGates"):
		for _, item := range wanted {
			if !slices.ContainsFunc(present, func(p *manifest.Field) bool { return c.holds(item, p, element) }) {
				c.differ(item, got.Append())
			}
		}
	case len(wanted) == 0 && s.parent != nil && slices.Contains(emptyMeansDefault, s.key):
	case len(wanted) != len(present):
		c.differ(want, got)
	case s.unordered && c.sameSet(wanted, present, element):
	default:
		for i, item := range wanted {
			c.field(item, present[i], element)
		}
	}
}

// startOrder reports the first of the expected init containers that starts out of turn.
func (c *comparison) startOrder(wanted, present []*manifest.Field) {
	shared := func(these, those []*manifest.Field) []*manifest.Field {
		return slices.DeleteFunc(slices.Clone(these), func(f *manifest.Field) bool { return named(those, f.Get("name").String()) == nil })
	}
	wanted, present = shared(wanted, present), shared(present, wanted)
	for i := range min(len(wanted), len(present)) {
		if want, got := wanted[i].Get("name"), present[i].Get("name"); want.String() != got.String() {
			c.differ(want, got)
			return
		}
	}
}

func byKey(elements []*manifest.Field, key string) map[string][]*manifest.Field {
	index := map[string][]*manifest.Field{}
	for _, element := range elements {
		index[element.Get(key).String()] = append(index[element.Get(key).String()], element)
	}
	return index
}

// keyed compares one element of a list that has a merge key with its counterpart, which may be nil.
func (c *comparison) keyed(want, got, list *manifest.Field, s shape) {
	if got != nil {
		c.field(want, got, s.element())
		c.unwritten(want, got, s.element())
		return
	}
	// A partial object may name a port and leave out its number.
	keyless := !want.Get(s.mergeKey).Exists()
	if !keyless || !slices.ContainsFunc(list.Items(), func(got *manifest.Field) bool { return c.holds(want, got, s.element()) }) {
		c.differ(want, list.Append())
	}
}

// unwritten compares what an element says by leaving a field out: a port with no protocol is
// a TCP port, one with no target leads to its own number, and a variable with no source is empty.
func (c *comparison) unwritten(want, got *manifest.Field, s shape) {
	var keys []string
	switch {
	case s.goType == variableType && !want.Get("valueFrom").Exists() && (!c.partial || want.Get("value").Exists()):
		keys = []string{"value", "valueFrom"}
	case slices.Contains(portTypes, s.goType) && !c.partial:
		keys = []string{"protocol"}
		target, live := want.Get("targetPort"), got.Get("targetPort")
		if !isTarget(target) && isTarget(live) && live.String() != want.Get("port").String() {
			c.differ(target, live)
		}
	}
	for _, key := range keys {
		// A value that was replaced by a reference is reported as missing already.
		if !want.Get(key).Exists() && want.Get("value").String() == "" && !c.added(got.Get(key), s.member(key)) {
			c.differ(want.Get(key), got.Get(key))
		}
	}
}

func isTarget(port *manifest.Field) bool { return port.String() != "" && port.String() != "0" }

// counterpart returns the last of the candidates that has an element's merge
// key, or nil. Ports and spread constraints need a second field to tell them apart.
func counterpart(element *manifest.Field, candidates []*manifest.Field, s shape) *manifest.Field {
	second := func(f *manifest.Field) string {
		return cmp.Or(f.Get("protocol").String(), f.Get("whenUnsatisfiable").String(), "TCP")
	}
	var found *manifest.Field
	key := element.Get(s.mergeKey)
	for _, candidate := range candidates {
		same := key.Exists() && candidate.Get(s.mergeKey).String() == key.String()
		if same && (found == nil || second(candidate) == second(element)) {
			found = candidate
		}
	}
	return found
}

func (c *comparison) sameSet(wanted, present []*manifest.Field, element shape) bool {
	unmatched := slices.Clone(present)
	for _, want := range wanted {
		i := slices.IndexFunc(unmatched, func(got *manifest.Field) bool { return c.holds(want, got, element) })
		if i < 0 {
			return false
		}
		unmatched = slices.Delete(unmatched, i, i+1)
	}
	return true
}

// ownExpressions returns a pod's selector expressions, without those that the
// server made from the matchLabelKeys and mismatchLabelKeys beside the selector.
func ownExpressions(expressions *manifest.Field) []*manifest.Field {
	term := expressions.Up(2)
	merged := slices.Concat(term.Get("matchLabelKeys").Strings(), term.Get("mismatchLabelKeys").Strings())
	return slices.DeleteFunc(expressions.Items(), func(e *manifest.Field) bool { return slices.Contains(merged, e.Get("key").String()) })
}
