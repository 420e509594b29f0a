package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/text"
)

// ShowProof adds a ConfigMap that is named for the worst verdict, unless each scenario fits. Argo CD drops a plugin's
// warnings, and shows every object's name on the Application.
func (r *Result) ShowProof(q *v1alpha1.Qualification, report *v1alpha1.Report) {
	verdicts, worst := map[string]string{}, v1alpha1.Fits
	for name, scenario := range report.Scenarios.All() {
		verdicts[name], worst = string(scenario.Verdict), worst.Worse(scenario.Verdict)
	}
	if worst == v1alpha1.Fits {
		return
	}
	for _, f := range report.Findings {
		if f.Rule == finding.AtRisk.ID || f.Rule == finding.ProofUnknown.ID || f.Rule == finding.DoesNotFit.ID {
			verdicts["findings"] += strings.TrimPrefix(f.Scenario+": ", ": ") + f.Message + "\n"
		}
	}
	r.show(q, "qualification-proof-"+string(worst), string(worst), verdicts)
}

// ShowWarnings adds a ConfigMap that is named for the number of warnings and holds them, if there are any.
func (r *Result) ShowWarnings(q *v1alpha1.Qualification, report *v1alpha1.Report) {
	// A ConfigMap that is applied client-side must fit in an annotation.
	const room = 100 << 10
	warnings := filter(report.Findings, func(f finding.Finding) bool { return f.Severity == v1alpha1.SeverityWarning })
	var all strings.Builder
	for i, f := range warnings {
		subject := ""
		if f.Resource != nil {
			subject = f.Resource.String() + ": "
		}
		entry := fmt.Sprintf("[%s] %s%s\n  fix: %s\n", f.Rule, subject, f.Message, f.Fix)
		if all.Len()+len(entry) > room {
			fmt.Fprintf(&all, "and %d more\n", len(warnings)-i)
			break
		}
		all.WriteString(entry)
	}
	if warnings != nil {
		name := "qualification-has-" + strings.ReplaceAll(text.Count(len(warnings), "warning"), " ", "-")
		r.show(q, strings.ReplaceAll(name, ",", ""), "warnings", map[string]string{"warnings": all.String()})
	}
}

func (r *Result) show(q *v1alpha1.Qualification, name, about string, data map[string]string) {
	o := manifest.New("v1", "ConfigMap", q.Spec.Namespace, name)
	o.Get("metadata", "labels", q.RunLabel()).SetString(q.Metadata.Name)
	o.Get("metadata", "annotations", kinds.NoticeAnnotation).SetString(about)
	setSorted(o.Get("data"), data)
	r.Objects, r.Pool, r.Owned = append(r.Objects, o), append(r.Pool, o), append(r.Owned, o)
}

// HookTests adds the tests to the Objects as PostSync hooks, in waves after all others. Argo CD would not run them otherwise.
func (r *Result) HookTests() {
	wave := 0
	for _, o := range r.Objects {
		if slices.Contains(order.Phases(o, order.AnyEvent), order.Post) {
			wave = max(wave, order.Wave(o))
		}
	}
	for _, o := range r.Acceptance {
		if stageOf(o) == afterSync {
			continue
		}
		wave++
		o = o.Copy()
		setHook(o, func(f *manifest.Field) *manifest.Field { return f }, "PostSync", wave)
		r.Objects = append(r.Objects, o)
	}
}
