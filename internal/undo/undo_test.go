package undo_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/undo"
)

func object(spec string) *manifest.Object {
	return &manifest.Object{Node: yaml.MustParse("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: " + spec + "}")}
}

func TestRevert(t *testing.T) {
	for _, c := range []struct {
		name, base, field string
		// rendered is the field's new value, and edited the spec as the user has left it since.
		rendered, edited string
		want, wantLeft   string
	}{
		{name: "a replaced value comes back", base: "{a: 1}", field: "a", rendered: "2", want: "{a: 1}"},
		{name: "a removed value comes back", base: "{a: [x], b: 1}", field: "a", rendered: "null", want: "{a: [x], b: 1}"},
		{name: "an added field takes its parents along", base: "{b: 1}", field: "a.b.c", rendered: "x", want: "{b: 1}"},
		{name: "an empty mapping stays", base: "{a: {}}", field: "a", rendered: "{b: 1}", want: "{a: {}}"},
		{name: "appended elements go", base: "{a: [x]}", field: "a", rendered: "[x, z]", edited: "{a: [w, x, z]}", want: "{a: [w, x]}"},
		{name: "the user's list is never emptied", base: "{a: [x]}", field: "a", rendered: "[x, z]", edited: "{a: [z]}", want: "{a: [z]}"},
		{name: "a later edit stays", base: "{a: 1}", field: "a", rendered: "2", edited: "{a: 3}", want: "{a: 3}", wantLeft: "spec.a"},
		{name: "an edit nearby is no obstacle", base: "{a: {b: 1, c: 1}}", field: "a", rendered: "{b: 2, c: 1}",
			edited: "{a: {b: 2, c: 5}}", want: "{a: {b: 1, c: 5}}"},
		{name: "an element is found by its name", base: "{a: [{name: x, v: 1}]}", field: "a[0].v", rendered: "2",
			edited: "{a: [{name: w, v: 2}, {name: x, v: 2}]}", want: "{a: [{name: w, v: 2}, {name: x, v: 1}]}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o, log := object(c.base), undo.Log{}
			log.Track(o.Get("spec").Lookup(c.field)).SetNode(object(c.rendered).Get("spec").Node())
			if err := log.Save(o, ""); err != nil {
				t.Fatal(err)
			}
			if c.edited != "" {
				o.Get("spec").SetNode(object(c.edited).Get("spec").Node())
			}
			left, err := undo.Revert(o)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(object(c.want).Get().Value(), o.Get().Value()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if (len(left) > 0) != (c.wantLeft != "") || len(left) > 0 && left[0].Path() != c.wantLeft {
				t.Errorf("left %d fields, want %q", len(left), c.wantLeft)
			}
		})
	}
}

func TestADamagedRecordIsAnError(t *testing.T) {
	for _, record := range []string{"{", `{"at": "/a"}`, `[{"at": "a"}]`, `[{"at": "` + strings.Repeat("/a", 1000) + `"}]`} {
		o := object("{}")
		o.Get("metadata", "annotations", undo.Annotation).SetString(record)
		if _, err := undo.Revert(o); err == nil {
			t.Errorf("%.40s was accepted", record)
		}
	}
}
