package health

import (
	"encoding/json"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// scale holds a workload's replicas to its autoscaler, which leaves one at zero alone.
func (t *trial) scale(w *graph.Workload) {
	scaler, scaled := t.Scalers.Of(w.Object)
	if desired, _ := w.Replicas(); scaled && desired != 0 && !scaler.Allows(desired) {
		t.progressing("its autoscaler has yet to bring its replicas from %d to between %d and %d", desired, scaler.Least, scaler.Most)
	}
}

// autoscaler judges a HorizontalPodAutoscaler. Metrics lag every install, so
// beside its workload, which is judged itself, their lack only warns.
func (t *trial) autoscaler() {
	all := conditionsOf(t.object.Get("status"))
	if len(all) == 0 {
		// autoscaling/v1 has no field for them. What cannot be read counts as none.
		_ = json.Unmarshal([]byte(t.object.Annotation("autoscaling.alpha.kubernetes.io/conditions")), &all)
	}
	broken := func(kind string) *condition {
		if c := all.find(kind, "False"); c != nil && (strings.HasPrefix(c.Reason, "Failed") || strings.Contains(c.Reason, "Selector")) {
			return c
		}
		return nil
	}
	target := t.object.Get("spec", "scaleTargetRef")
	supporting := t.Resolve(target) != nil
	switch unable, inactive := broken("AbleToScale"), broken("ScalingActive"); {
	case unable != nil && supporting && strings.Contains(unable.Message, "not found"):
		t.progressing("it has yet to notice that its target exists: %s", unable)
	case unable != nil:
		t.fail(finding.ConditionFailed, "%s", unable)
	case inactive != nil && supporting:
		t.report(finding.AutoscalerInactive, inactive.String(), "")
		t.result.Health = v1alpha1.HealthUnknown
	case inactive != nil:
		t.fail(finding.ConditionFailed, "%s", inactive)
	case all.find("AbleToScale", "True") != nil:
	case supporting:
		t.note(unreported)
		t.result.Health = v1alpha1.HealthUnknown
	default:
		t.progressing("it is not able to scale yet")
	}
}
