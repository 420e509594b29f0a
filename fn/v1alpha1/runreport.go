package v1alpha1

import "time"

// RunReport is the result.json of a run. Its findings are those of every phase, the last check's included.
type RunReport struct {
	RenderReport `json:",inline"`
	// Verdict is the outcome of the whole trial. A failed clean-up fails it too.
	Verdict RunVerdict `json:"verdict"`
	// Reason says in one line why the verdict is not pass.
	Reason string `json:"reason,omitempty"`
	// ID is the run id.
	ID string `json:"id"`
	// Namespace is the run's namespace.
	Namespace string `json:"namespace"`
	// Context is the kubeconfig's context.
	Context string `json:"context"`
	// Upgrade is true when an earlier push of this id was in the cluster.
	Upgrade bool `json:"upgrade"`
	// Replaced are the objects of an earlier push that were deleted and made again.
	Replaced []ResourceRef `json:"replaced,omitempty"`
	// Pruned are the objects of an earlier push that the base no longer has.
	Pruned []ResourceRef `json:"pruned,omitempty"`
	// Check is the last check of the run's health. It is absent if the run ended before one.
	Check *Report `json:"check,omitempty"`
	// Events are the Warning events of the run's namespace during this push, oldest first.
	Events []RunEvent `json:"events"`
	// Acceptance has an entry for each acceptance Job and Pod, in the order in which they run.
	Acceptance []AcceptanceResult `json:"acceptance"`
	// CleanedUp is true when the run was applied, and nothing of it is left.
	CleanedUp bool `json:"cleanedUp"`
	// Expires is when `cleanup --expired` may delete a run that was left in the cluster.
	Expires time.Time `json:"expires,omitzero"`
	// Timeline has the phases that began, in order.
	Timeline []RunPhase `json:"timeline"`
}

// RunVerdict is the outcome of a run.
type RunVerdict string

// The verdicts of a run.
const (
	RunPass RunVerdict = "pass"
	RunFail RunVerdict = "fail"
	// RunUnknown says that evidence was missing, or that the run could not go on for a reason outside the build.
	RunUnknown     RunVerdict = "unknown"
	RunInterrupted RunVerdict = "interrupted"
	// RunDryRun says that nothing stands in the way of the apply, which was not tried.
	RunDryRun RunVerdict = "dry-run"
)

// The values of RenderReport.ExecutionAcceptance and AcceptanceResult.Result.
const (
	AcceptancePassed = "PASSED"
	AcceptanceFailed = "FAILED"
	AcceptanceNotRun = "NOT_RUN"
)

// AcceptanceResult is the outcome of one acceptance Job or Pod.
type AcceptanceResult struct {
	ResourceRef `json:",inline"`
	// Result is PASSED, FAILED or NOT_RUN.
	Result string `json:"result"`
	// Message says why it failed, or that it passed only on a retry.
	Message string  `json:"message,omitempty"`
	Seconds float64 `json:"seconds"`
	// Log is the tail of a failed one's log, with Secret values hidden.
	Log string `json:"log,omitempty"`
}

// RunEvent is a Warning event, with Secret values hidden.
type RunEvent struct {
	// Resource is the object that the event is about.
	Resource ResourceRef `json:"resource"`
	// Workload is the Kind/name of the run's workload that it belongs to, if any.
	Workload string    `json:"workload,omitempty"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Count    int32     `json:"count"`
	Last     time.Time `json:"last,omitzero"`
}

// RunPhase is one phase of a run.
type RunPhase struct {
	// Name is read, render, admit, hooks, apply, post-hooks, wait, acceptance, soak, check or cleanup.
	Name    string    `json:"name"`
	Start   time.Time `json:"start"`
	Seconds float64   `json:"seconds"`
	OK      bool      `json:"ok"`
	// Detail says in one line what the phase did, or why it ended the run.
	Detail string `json:"detail,omitempty"`
}

// NamespaceOf returns the namespace that a run has unless its config names another.
func NamespaceOf(id string) string { return "qual-" + id }

// ExpiresAnnotation is on a run's Namespace and its other cluster-scoped objects. It holds the time, in RFC 3339
// form, from which `cleanup --expired` deletes the run.
const ExpiresAnnotation = Group + "/expires"
