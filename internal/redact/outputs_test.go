package redact_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/report"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// repeaters has a Secret, and a pod each whose log, event and status repeat something.
const repeaters = `{"apiVersion": "v1", "kind": "List", "items": [
{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "namespace": "n"}, "stringData": {"config": %s}},
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "logs", "namespace": "n"},
 "status": {"containerStatuses": [{"name": "a", "state": {"terminated": {"exitCode": 1}}}]}},
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "fails", "namespace": "n"}, "status": {"phase": "Failed", "message": %s}},
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "waits", "namespace": "n"}},
{"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e", "namespace": "n"}, "type": "Warning", "message": %s,
 "involvedObject": {"kind": "Pod", "name": "waits"}}]}`

func TestNoReportHoldsWhatALogOrAnEventRepeatsOfASecret(t *testing.T) {
	testutil.Property(t, func(t *rapid.T) {
		planted := plant(t)
		held := holders[rapid.SampledFrom(slices.Sorted(maps.Keys(holders))).Draw(t, "holder")](planted)
		var printed string
		for _, printer := range slices.Sorted(maps.Keys(printers)) {
			printed += " " + printers[printer](planted)
		}
		export := fmt.Sprintf(repeaters, jsonString(held), jsonString("thestatus"+printed), jsonString("theevent"+printed))
		plan, _, err := check.NewPlan(snapshot.Expected{}, check.Request{})
		if err != nil {
			t.Fatal(err)
		}
		state, _, err := snapshot.Read(t.Context(), []load.Source{{Path: "state.json", Reader: strings.NewReader(export)}}, plan)
		if err != nil {
			t.Fatal(err)
		}
		state.Log = func(_, _ string, _ corev1.ContainerStatus) string { return "thelog" + printed }
		for _, format := range report.Formats() {
			var out strings.Builder
			err := report.Write(&out, format, plan.Check(state, nil), report.Options{Title: "check"})
			lacks := func(word string) bool { return !strings.Contains(out.String(), word) }
			if err != nil || leaks(out.String()) || slices.ContainsFunc([]string{"thelog", "theevent", "thestatus"}, lacks) {
				t.Fatalf("%s of %q: %v\n%s", format, planted, err, &out)
			}
		}
	})
}

func TestARepeatedCheckHidesAValueThatHasGoneSinceItsFirstLook(t *testing.T) {
	plan, _, err := check.NewPlan(snapshot.Expected{}, check.Request{})
	if err != nil {
		t.Fatal(err)
	}
	for _, held := range []string{"the-first-value", "the-second-value"} {
		export := fmt.Sprintf(repeaters, jsonString(held), jsonString(""), jsonString(""))
		state, _, err := snapshot.Read(t.Context(), []load.Source{{Path: "state.json", Reader: strings.NewReader(export)}}, plan)
		if err != nil {
			t.Fatal(err)
		}
		state.Log = func(_, _ string, _ corev1.ContainerStatus) string { return "thelog the-first-value" }
		if !slices.ContainsFunc(plan.Check(state, nil).Findings, func(f v1alpha1.Finding) bool { return f.Log == "thelog <redacted>" }) {
			t.Errorf("the log is not hidden while the Secret holds %s", held)
		}
	}
}
