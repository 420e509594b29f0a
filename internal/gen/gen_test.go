package main

import (
	"encoding/json"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/config"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestGeneratedFilesAreFresh(t *testing.T) {
	files, err := generate(testutil.Root())
	must(t, err)
	for name, want := range files {
		if diff := cmp.Diff(testutil.Read(t, testutil.Root(name)), string(want)); diff != "" {
			t.Errorf("%s is stale: run `go run ./internal/gen` (-committed +generated):\n%s", name, diff)
		}
	}
}

// schemas holds the committed schemas by kind.
type schemas map[string]*jsonschema.Resolved

func readSchemas(t *testing.T) schemas {
	all := schemas{}
	for _, kind := range configKinds {
		var schema jsonschema.Schema
		must(t, json.Unmarshal([]byte(testutil.Read(t, testutil.Root(schemaPath(kind.Name())))), &schema))
		resolved, err := schema.Resolve(nil)
		must(t, err)
		all[kind.Name()] = resolved
	}
	return all
}

func (s schemas) validate(t *testing.T, kind, document string) error {
	t.Helper()
	var value any
	must(t, yaml.Unmarshal([]byte(document), &value))
	return s[kind].Validate(value)
}

var ourKind = regexp.MustCompile(`(?m)^apiVersion: ` + v1alpha1.APIVersion + `\nkind: (\w+)`)

func TestSchemasAcceptEveryExampleAndRefuseItMisspelt(t *testing.T) {
	all, seen := readSchemas(t), map[string]bool{}
	must(t, filepath.WalkDir(testutil.Root("examples"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".yaml" {
			return err
		}
		document := testutil.Read(t, path)
		m := ourKind.FindStringSubmatch(document)
		if m == nil {
			return nil
		}
		seen[m[1]] = true
		if err := all.validate(t, m[1], document); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		misspelt := strings.Replace(document, "\nspec:\n", "\nspec:\n  namespce: a\n", 1)
		if err := all.validate(t, m[1], misspelt); err == nil || !strings.Contains(err.Error(), "namespce") {
			t.Errorf("%s with a misspelt field: got %v", path, err)
		}
		return nil
	}))
	if diff := cmp.Diff(slices.Sorted(maps.Keys(all)), slices.Sorted(maps.Keys(seen))); diff != "" {
		t.Errorf("kinds with an example (-want +got):\n%s", diff)
	}
}

func TestTheInventorySchemaAcceptsWhatTheCommandWrites(t *testing.T) {
	all := readSchemas(t)
	exports, err := filepath.Glob(testutil.Root("testdata", "placement", "*", "inventory.yaml"))
	if err != nil || len(exports) == 0 {
		t.Fatal("no exports:", err)
	}
	for _, export := range exports {
		inventory, _, err := fn.Inventory(t.Context(), fn.InventoryOptions{Exports: fn.Paths(export)})
		must(t, err)
		if err := all.validate(t, v1alpha1.KindInventory, string(inventory)); err != nil {
			t.Errorf("%s: %v", export, err)
		}
	}
}

func TestSchemasAndTheDecoderAgree(t *testing.T) {
	const (
		qualification, model = v1alpha1.KindQualification, v1alpha1.KindStatusModel
		source               = "namespace: q, sourceSha: 9505cacb7c710ed17125fcc6cb3669e8ddca6c8c, "
		run                  = source + "nodes: {count: 1}, "
	)
	all := readSchemas(t)
	for _, c := range []struct {
		kind, spec string
		valid      bool
	}{
		{qualification, run + "resources: [{container: a, cpu: 0.5, limits: {memory: 1Gi}}], quota: {pods: 3}", true},
		{qualification, run + "settings: [{configMap: a, key: b, value: 8080}], keep: null", true},
		{qualification, run + "podSecurity: restricted, rules: {file-skipped: ignore}", true},
		{qualification, source + "nodes: {count: 1, spread: none}", true},
		{qualification, source, true},
		{qualification, source + "nodes: {count: two}", false},
		{qualification, source + "nodes: {count: 1, spread: soft}", false},
		{qualification, run + "podSecurity: strict", false},
		{qualification, run + "replicas: [{workload: a, count: 1, cuont: 2}]", false},
		{model, "env: [{workload: a, values: {PROXY: null, PORT: 80}}], forbid: [hostPort]", true},
		{model, "modes: {standby: {status: a, objects: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]}}", true},
		{model, "modes: {standby: {absnet: [Ingress]}}", false},
		{model, "forbid: [hostport]", false},
	} {
		document := "{apiVersion: " + v1alpha1.APIVersion + ", kind: " + c.kind + ", metadata: {name: a}, spec: {" + c.spec + "}}"
		object, err := load.Config(t.Context(), load.Source{Path: "config.yaml", Reader: strings.NewReader(document)})
		must(t, err)
		into := map[string]config.Config{qualification: &v1alpha1.Qualification{}, model: &v1alpha1.StatusModel{}}[c.kind]
		problems, err := config.Decode(object, c.kind, into), all.validate(t, c.kind, document)
		if (len(problems) == 0) != c.valid || (err == nil) != c.valid {
			t.Errorf("%s: want valid=%t; the decoder says %v, and the schema %v", c.spec, c.valid, problems, err)
		}
	}
}

func TestSchemasRefuseRulesThatCannotBeSet(t *testing.T) {
	all := readSchemas(t)
	for _, rules := range []string{"{no-such-rule: ignore}", "{config-invalid: ignore}", "{file-skipped: loud}"} {
		document := "{apiVersion: " + v1alpha1.APIVersion + ", kind: StatusModel, metadata: {name: a}, spec: {rules: " + rules + "}}"
		if err := all.validate(t, v1alpha1.KindStatusModel, document); err == nil || !strings.Contains(err.Error(), "rules") {
			t.Errorf("%s: got %v", rules, err)
		}
	}
}

func TestAFieldWithoutADocCommentIsRefused(t *testing.T) {
	c, err := readComments(testutil.Root("fn", "v1alpha1"))
	must(t, err)
	delete(c, "NodeChoice.Count")
	if _, err := c.schemaOf(configKinds[0]); err == nil || !strings.Contains(err.Error(), "NodeChoice.Count") {
		t.Errorf("got %v", err)
	}
}

func TestTableCellsStayText(t *testing.T) {
	if diff := cmp.Diff("kube-\\* \\<a> `x<*\\|y`", cell("kube-* <a> `x<*|y`")); diff != "" {
		t.Error(diff)
	}
}
