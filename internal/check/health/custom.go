package health

import (
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/expression"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

const unreported = "its controller has not reported on it yet"

// byStatus judges a kind that has no rules of its own, by what its status says in common words and shapes.
func (t *trial) byStatus() {
	o, info, r := t.object, t.object.Info(), read(t.object)
	switch {
	case info.Builtin && !r.conditioned && r.find(failing) == nil:
		t.result.Health = ""
	case o.Get("spec", "suspend").Bool() || o.Get("spec", "paused").Bool():
		if bad := r.find(failing); bad != nil && r.stale == "" {
			t.report(finding.ConditionWarning, bad.text, "")
		}
		t.suspend("it is suspended")
	case r.stale != "":
		t.progressing("%s", r.stale)
	case info.Health != nil:
		t.byExpressions(info.Health)
	case t.weigh(r):
	case info.Builtin || info.NoHealth || o.Group() == "metrics.k8s.io": // a view of a pod or a node
		t.result.Health = ""
	case !isBlank(o.Get("status")):
		t.notJudged("its status says neither that it works nor that it does not")
		t.result.Unjudged = true
	case info.Status:
		t.progressing(unreported)
	default:
		t.notJudged("it has no status, and nothing says whether it will get one")
	}
}

// weigh gives the verdict of the signs, and reports whether they had one.
func (t *trial) weigh(r *reading) bool {
	bad, waiting, rest, good := r.find(failing), r.find(busy), r.find(paused), r.find(working)
	ready := slices.ContainsFunc(r.signs, func(s sign) bool { return s.ready })
	affirmed := good != nil && good.decisive
	switch {
	case bad != nil && (bad.decisive || !ready && (!affirmed || !bad.below)):
		t.fail(finding.ConditionFailed, "%s", bad.text)
	case waiting != nil && (waiting.decisive || !affirmed && rest == nil):
		t.progressing("%s", waiting.text)
	case rest != nil && (rest.decisive || !affirmed):
		t.suspend(rest.text)
	case good == nil:
		return false
	}
	for _, s := range r.signs {
		if !t.troubled() && (s.mood == failing || s.unmet) {
			t.report(finding.ConditionWarning, "it is reported to work, although "+s.text, "")
		}
	}
	return true
}

func (t *trial) notJudged(why string) {
	if !t.troubled() {
		t.report(finding.NotJudged, "its health was not judged: "+why, "")
		t.result.Health = v1alpha1.HealthUnknown
	}
}

func isBlank(status *manifest.Field) bool {
	blank := true
	status.Walk(func(f *manifest.Field) { blank = blank && f.String() == "" })
	return blank
}

// notThereYet matches CEL's errors for a missing field. A variable other than spec and status is more likely a slip.
var notThereYet = text.Pattern(`^no such (key|field|attribute.*\b(spec|status)\b)`)

// byExpressions judges by a catalog's expressions, in Flux's order. A field that
// is not there yet makes an expression false.
func (t *trial) byExpressions(health *v1alpha1.KindHealth) {
	content, _ := t.object.Get().Value().(map[string]any)
	var lacking string
	holds := func(name, source string) bool {
		if source == "" || t.result.Health != v1alpha1.HealthHealthy {
			return false
		}
		result, err := expression.Test(source, content)
		if lacking = ""; err != nil && notThereYet().MatchString(err.Error()) {
			lacking = " (" + err.Error() + ")"
		} else if err != nil {
			t.report(finding.HealthExpressionFailed, "the "+name+" expression of its kind cannot be evaluated: "+err.Error(), "")
			t.result.Health = v1alpha1.HealthUnknown
		}
		return result
	}
	switch {
	case holds("inProgress", health.InProgress):
		t.progressing("its kind's inProgress expression is true: %s", health.InProgress)
	case holds("failed", health.Failed):
		t.fail(finding.ConditionFailed, "its kind's failed expression is true: %s", health.Failed)
	case !holds("current", health.Current) && t.result.Health == v1alpha1.HealthHealthy:
		t.progressing("its kind's current expression is not true yet: %s%s", health.Current, lacking)
	}
}
