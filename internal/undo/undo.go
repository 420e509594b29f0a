// Package undo records edits in the object that they were made to, so that a
// later render can start again from what the user wrote.
//
// A change is taken back only while its field still holds what was written. An
// edit that the user has made since then stays, and becomes part of the base.
package undo

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Annotation holds an object's changes as a JSON list. Rendered packages are
// stored with it, so its format can only grow.
const Annotation = v1alpha1.Group + "/undo"

// change is one edited field.
type change struct {
	// At is a JSON pointer. A step name=X picks a list's element by name, and a
	// last step - stands for elements appended to the list.
	At string `json:"at"`
	// Sum is the fingerprint of what was written, or of each appended element
	// with spaces between. It is empty for a field that was removed.
	Sum string `json:"sum,omitempty"`
	// After is how many elements a list had before some were appended.
	After int `json:"after,omitempty"`
	// Was is the earlier value, if there was one.
	Was json.RawMessage `json:"was,omitempty"`
}

// Log collects the edits to one object.
type Log struct {
	tracked []tracked
}

type tracked struct {
	at     string
	before *manifest.Field
}

// Track notes a field's value before it is edited, and returns the field.
func (l *Log) Track(f *manifest.Field) *manifest.Field {
	at := pointer(f)
	if !slices.ContainsFunc(l.tracked, func(t tracked) bool { return t.at == at }) {
		l.tracked = append(l.tracked, tracked{at, manifest.Top(yaml.CopyYNode(f.Node()))})
	}
	return f
}

// Tracked returns the object's tracked fields as they are now.
func (l *Log) Tracked(o *manifest.Object) []*manifest.Field {
	var fields []*manifest.Field
	for _, t := range l.tracked {
		fields = append(fields, resolve(o, t.at))
	}
	return fields
}

// Save writes the changes to the tracked fields into the object's annotation. If they are those of the
// earlier record they keep its order, since taking a removal back reorders keys.
func (l *Log) Save(o *manifest.Object, earlier string) error {
	var changes []change
	for _, t := range l.tracked {
		found, err := diff(t.at, t.before, resolve(o, t.at))
		if err != nil {
			return err
		}
		changes = append(changes, found...)
	}
	if changes == nil {
		return nil
	}
	var before []change
	if json.Unmarshal([]byte(earlier), &before) == nil && slices.Equal(unordered(before), unordered(changes)) {
		changes = before
	}
	record, err := json.Marshal(changes)
	if err != nil {
		return err
	}
	o.Get("metadata", "annotations", Annotation).SetString(string(record))
	return nil
}

func unordered(changes []change) []string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%q %q %d %s", c.At, c.Sum, c.After, c.Was))
	}
	slices.Sort(lines)
	return lines
}

// diff returns the smallest changes that lead from before to after, so that a
// user's edit nearby does not block taking them back.
func diff(at string, before, after *manifest.Field) ([]change, error) {
	was, is := before.Items(), after.Items()
	switch {
	case manifest.Equal(before, after):
		return nil, nil
	case len(after.Keys()) > 0 && (before.IsMap() || !before.Exists()):
		return diffMaps(at, before, after)
	case len(is) > len(was) && (len(was) > 0 || !before.Exists()) && slices.EqualFunc(was, is[:len(was)], manifest.Equal):
		var sums []string
		for _, item := range is[len(was):] {
			sums = append(sums, fingerprint(item))
		}
		return []change{{At: at + "/-", Sum: strings.Join(sums, " "), After: len(was)}}, nil
	}
	c := change{At: at, Sum: fingerprint(after)}
	var err error
	if before.Exists() {
		c.Was, err = before.JSON()
	}
	return []change{c}, err
}

func diffMaps(at string, before, after *manifest.Field) ([]change, error) {
	var changes []change
	if before.IsMap() && len(before.Keys()) == 0 {
		// Taking its keys back removes the mapping, and this then restores it.
		changes = append(changes, change{At: at, Was: json.RawMessage("{}")})
	}
	keys := append(before.Keys(), after.Keys()...)
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		found, err := diff(string(jsontext.Pointer(at).AppendToken(key)), before.Get(key), after.Get(key))
		if err != nil {
			return nil, err
		}
		changes = append(changes, found...)
	}
	return changes, nil
}

func fingerprint(f *manifest.Field) string {
	if !f.Exists() {
		return ""
	}
	data, _ := f.JSON() // what has no JSON form, such as .nan, was never written by a render
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:4])
}

// Revert takes back the changes in the object's annotation, and removes it. It
// returns the fields that it left, because they have been edited since.
func Revert(o *manifest.Object) (edited []*manifest.Field, err error) {
	annotation := o.Get("metadata", "annotations", Annotation)
	if !annotation.Exists() {
		return nil, nil
	}
	var changes []change
	if json.Unmarshal([]byte(annotation.String()), &changes) != nil {
		return nil, errors.New("it is not a JSON list of changes")
	}
	annotation.Prune(1)
	for _, c := range slices.Backward(changes) {
		at, appended := strings.CutSuffix(c.At, "/-")
		if !strings.HasPrefix(at, "/") || strings.Count(at, "/") > 2*anyDepth {
			return nil, fmt.Errorf("%.200q is not the path of a field", c.At)
		}
		switch f := resolve(o, at); {
		case f == nil:
		case appended:
			c.removeAppended(f)
		case fingerprint(f) != c.Sum:
			edited = append(edited, f)
		case c.Was == nil:
			f.Prune(anyDepth)
		default:
			was, err := manifest.ParseJSON(c.Was, 0)
			if err != nil {
				return nil, fmt.Errorf("the earlier value of %.200q is not valid JSON", c.At)
			}
			f.SetNode(was)
		}
	}
	return edited, nil
}

// Earlier reports whether the annotation of the field's object records a change
// to the field, and returns the JSON that the change replaced. That is empty for
// a field that was added, or a list that was appended to.
func Earlier(f *manifest.Field) (was string, recorded bool) {
	var changes []change
	if json.Unmarshal([]byte(f.Object().Annotation(Annotation)), &changes) != nil {
		return "", false
	}
	at := pointer(f)
	for _, c := range changes {
		if c.At == at || c.At == at+"/-" {
			return string(c.Was), true
		}
	}
	return "", false
}

// anyDepth lets a removal take with it every mapping that was made to hold it.
const anyDepth = 8

func (c change) removeAppended(list *manifest.Field) {
	sums := sets.New(strings.Fields(c.Sum)...)
	var own []*yaml.Node
	for _, item := range list.Items() {
		if !sums.Has(fingerprint(item)) {
			own = append(own, item.Node())
		}
	}
	// Emptying a list that the user wrote could widen it: no ports means all ports.
	if len(own) > 0 {
		list.Node().Content = own
	} else if c.After == 0 && len(list.Items()) > 0 {
		list.Prune(anyDepth - 1)
	}
}

func pointer(f *manifest.Field) string {
	parent := f.Parent()
	if parent == nil {
		return ""
	}
	step := f.Key()
	if parent.IsList() {
		step = "name=" + f.Get("name").String()
		if element(parent, step).Node() != f.Node() || step == "name=" {
			step = strconv.Itoa(slices.Index(parent.Node().Content, f.Node()))
		}
	}
	return string(jsontext.Pointer(pointer(parent)).AppendToken(step))
}

// resolve returns nil when the pointer leads through an element that is gone.
func resolve(o *manifest.Object, at string) *manifest.Field {
	f := o.Get()
	for step := range jsontext.Pointer(at).Tokens() {
		if !f.IsList() && !strings.HasPrefix(step, "name=") {
			f = f.Get(step)
		} else if f = element(f, step); !f.Exists() {
			return nil
		}
	}
	return f
}

func element(list *manifest.Field, step string) *manifest.Field {
	if !strings.HasPrefix(step, "name=") {
		return list.Child(step)
	}
	return list.Index(slices.IndexFunc(list.Items(), func(item *manifest.Field) bool {
		return "name="+item.Get("name").String() == step
	}))
}
