package v1alpha1

// Severity says how much a finding weighs.
type Severity string

// The severities. Unknown and progressing come only from checks, and ignore
// appears only in overrides.
const (
	SeverityError       Severity = "error"
	SeverityUnknown     Severity = "unknown"
	SeverityProgressing Severity = "progressing"
	SeverityWarning     Severity = "warning"
	SeverityInfo        Severity = "info"
	SeverityIgnore      Severity = "ignore"
)

// ResourceRef names a Kubernetes object.
type ResourceRef struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// String returns Kind/name or Kind/namespace/name.
func (r ResourceRef) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Kind + "/" + r.Namespace + "/" + r.Name
}

// Finding is one problem or note. Rule ids are stable; message text is not.
type Finding struct {
	Rule     string       `json:"rule"`
	Severity Severity     `json:"severity"`
	Message  string       `json:"message"`
	Fix      string       `json:"fix,omitempty"`
	Resource *ResourceRef `json:"resource,omitempty"`
	Field    string       `json:"field,omitempty"`
	File     string       `json:"file,omitempty"`
	Line     int          `json:"line,omitempty"`
	// Scenario is the name of the proof's scenario that the finding is about.
	Scenario string `json:"scenario,omitempty"`
	// Workload is the workload that the finding is about, as Kind/namespace/name. Resource may be one of its pods.
	Workload string `json:"workload,omitempty"`
	// Application is the Flux or Argo CD object that declares the resource, as Kind/namespace/name.
	Application string `json:"application,omitempty"`
	// Doubt is the id of the doubt for which a proof is unknown, if the finding is about one.
	Doubt string `json:"doubt,omitempty"`
	// Outlook says whether waiting can help. It is empty if it cannot.
	Outlook Outlook `json:"outlook,omitempty"`
	// Log is the end of a container's log, with secrets hidden.
	Log string `json:"log,omitempty"`
	// Preexisting is true if the baseline has the same problem. Such a finding does not count for the exit code.
	Preexisting bool `json:"preexisting,omitempty"`
}

// Outlook is what waiting can do for a finding.
type Outlook string

// The outlooks of a finding that may go away by itself.
const (
	// OutlookArriving is for what a controller, an autoscaler or a host may still bring about.
	OutlookArriving Outlook = "arriving"
	// OutlookLagging is for evidence that can outlive its cause by a moment, as when a controller has yet to try again.
	OutlookLagging Outlook = "lagging"
	// OutlookCrashing is for a container that exits, as many do until their database is up.
	OutlookCrashing Outlook = "crashing"
)

// Report is the result of a render, a verification, a proof or a check.
type Report struct {
	TypeMeta `json:",inline"`
	// OK is true exactly when ExitCode is 0.
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
	// Proof is set when a proof ran.
	*Proof `json:",inline"`
	// CheckResult is set when a check ran.
	*CheckResult `json:",inline"`
	// Baseline is set when a proof was compared with that of the manifests before a change.
	Baseline *Comparison `json:"baseline,omitempty"`
}

// Comparison sorts the workloads that do not fit, before a change or after it.
type Comparison struct {
	// Worse are those that fail the report.
	Worse []Change `json:"worse"`
	// Better are those that now fit, or that can now finish.
	Better []Change `json:"better"`
	// Same are those that did not fit before either.
	Same []Change `json:"same"`
}

// Change is one workload's verdict in one scenario, before a change and after it.
type Change struct {
	// Workload is Kind/namespace/name. It is empty for a scenario that could not be proved at all.
	Workload string `json:"workload"`
	Scenario string `json:"scenario"`
	// Before is empty if the baseline has no such workload or scenario.
	Before Fit `json:"before,omitempty"`
	After  Fit `json:"after"`
}

// The exit codes of the command line.
const (
	ExitOK          = 0
	ExitFailed      = 1
	ExitCannotStart = 2
	ExitCannotTell  = 3
)

// ExitCode returns the exit code that the command line gives for this report.
func (r *Report) ExitCode() int {
	if r.OK {
		return ExitOK
	}
	for _, f := range r.Findings {
		if f.Severity == SeverityError && !f.Preexisting {
			return ExitFailed
		}
	}
	return ExitCannotTell
}
