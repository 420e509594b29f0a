package health

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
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
	generation int64
}

func (c *condition) String() string { return withDetail(c.Reason, c.Message) }

// describe is String with the type and status, for a kind whose reasons we do not know.
func (c *condition) describe() string { return withDetail(c.Type+" is "+c.Status, c.String()) }

type conditions []condition

func conditionsOf(status *manifest.Field) conditions {
	var all conditions
	for _, item := range status.Get("conditions").Items() {
		c := condition{Type: item.Get("type").String(), Status: item.Get("status").String(), Reason: item.Get("reason").String(),
			Message: item.Get("message").String()}
		c.generation, _ = item.Get("observedGeneration").Int()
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

// readiness lists the conditions by which controllers say that an object works.
var readiness = []string{"Ready", "Available", "Accepted", "Programmed", "ResolvedRefs", "Synced"}

func isReadiness(c condition) bool { return slices.Contains(readiness, c.Type) }

// failingReason tells a controller that gave up from one that is still at work.
var failingReason = regexp.MustCompile(`Error|Fail|Invalid|Denied|NotAllowed|NotPermitted`)

// alwaysReported lists the custom kinds that are known to get conditions, so
// that one without any is waiting for its controller and not simply inert.
var alwaysReported = []string{"cert-manager.io", "gateway.networking.k8s.io/Gateway"}

// failedPhases are how kinds that have no readiness condition say that they failed.
var failedPhases = []string{"Failed", "Error", "Degraded"}

// byConditions judges any other kind by kstatus, and then by what kstatus does not read.
func (t *trial) byConditions() {
	o, status := t.object, t.object.Get("status")
	all := conditionsOf(status)
	for _, parent := range status.Get("parents").Items() {
		all = append(all, conditionsOf(parent)...)
	}
	switch phase := status.Get("phase").String(); {
	case slices.Contains(failedPhases, phase) && !slices.ContainsFunc(all, isReadiness) && !t.behind():
		t.fail(finding.ConditionFailed, "its phase is %s", withDetail(phase, status.Get("message").String()))
	case len(all) == 0 && (slices.Contains(alwaysReported, o.Group()) || slices.Contains(alwaysReported, o.Group()+"/"+o.Kind())):
		t.progressing("its controller has not reported on it yet")
	case len(all) == 0 && !status.Get("observedGeneration").Exists():
		t.result.Health = ""
	case o.Get("spec", "suspend").Bool() || o.Get("spec", "paused").Bool():
		t.suspend("it is suspended")
	default:
		t.weigh(all)
	}
}

// behind reports whether the status says that it is of an earlier generation.
func (t *trial) behind() bool {
	generation, _ := t.object.Get("metadata", "generation").Int()
	observed, recorded := t.object.Get("status", "observedGeneration").Int()
	return recorded && observed < generation
}

func (t *trial) weigh(all conditions) {
	generation, _ := t.object.Get("metadata", "generation").Int()
	stale := all.first(func(c condition) bool {
		return isReadiness(c) && c.generation != 0 && c.generation < generation
	})
	if stale != nil {
		t.progressing("its %s condition is from generation %d of %d", stale.Type, stale.generation, generation)
		return
	}
	if t.behind() && t.stale() {
		return
	}
	unready := all.first(func(c condition) bool { return isReadiness(c) && c.Status != "True" })
	failed := cmp.Or(all.find("Failed", "True"), all.find("Degraded", "True"))
	if unready != nil && unready.Status == "False" && failingReason.MatchString(unready.Reason) {
		failed = unready
	}
	switch result, err := t.compute(); {
	case err != nil:
		t.report(finding.StateConflict, "its status cannot be read as conditions", "export it again, unchanged")
		t.result.Health = v1alpha1.HealthUnknown
	case result.Status == kstatus.FailedStatus:
		t.fail(finding.ConditionFailed, "%s", cmp.Or(result.Message, "it has stalled"))
	case failed != nil:
		t.fail(finding.ConditionFailed, "%s", failed.describe())
	case unready != nil:
		t.progressing("%s", unready.describe())
	case result.Status != kstatus.CurrentStatus:
		t.progressing("%s", cmp.Or(result.Message, "it is being reconciled"))
	}
}

func (t *trial) compute() (*kstatus.Result, error) {
	content, _ := t.object.Get().Value().(map[string]any)
	// Argo Rollouts keeps a string there, which kstatus refuses.
	unstructured.RemoveNestedField(content, "status", "observedGeneration")
	return kstatus.Compute(&unstructured.Unstructured{Object: content})
}

// budget judges a PodDisruptionBudget. One that allows no disruption is doing its job.
func (t *trial) budget() {
	status := t.object.Get("status")
	if !status.Exists() {
		t.progressing("its controller has not reported on it yet")
	} else if c := conditionsOf(status).first(func(c condition) bool { return c.Reason == "SyncFailed" }); !t.stale() && c != nil {
		t.fail(finding.ConditionFailed, "%s", c.describe())
	}
}
