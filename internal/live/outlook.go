package live

import (
	"slices"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// settlingTime outlasts a controller's usual back-off.
const settlingTime = 12 * time.Second

// outlookOf returns what waiting can do for a report: nothing, if it cannot for one of the obstacles.
// Otherwise, what lags or crashes may be waiting for what has yet to arrive.
func outlookOf(report *v1alpha1.Report) v1alpha1.Outlook {
	has := map[v1alpha1.Outlook]bool{}
	for _, f := range report.Findings {
		switch f.Severity {
		case v1alpha1.SeverityError, v1alpha1.SeverityUnknown:
			has[f.Outlook] = true
		case v1alpha1.SeverityProgressing:
			// A Service or an Ingress only follows its workload.
			if f.Resource != nil && f.Resource.Kind != "Service" && f.Resource.Kind != "Ingress" {
				has[v1alpha1.OutlookArriving] = true
			}
		}
	}
	for _, outlook := range []v1alpha1.Outlook{"", v1alpha1.OutlookArriving, v1alpha1.OutlookCrashing, v1alpha1.OutlookLagging} {
		if has[outlook] {
			return outlook
		}
	}
	return v1alpha1.OutlookArriving
}

// patience decides how long a failing check is repeated.
type patience struct {
	// hopeful is when something was last on its way, and crashed when a crash was first excused for that.
	hopeful, crashed time.Time
}

func (p *patience) lasts(seen look) bool {
	prospect := outlookOf(seen.report)
	switch {
	case seen.partial || prospect == v1alpha1.OutlookArriving:
		p.hopeful = time.Now()
		crashes := func(f v1alpha1.Finding) bool { return f.Outlook == v1alpha1.OutlookCrashing }
		if p.crashed.IsZero() && slices.ContainsFunc(seen.report.Findings, crashes) {
			p.crashed = p.hopeful
		}
		return true
	case prospect == v1alpha1.OutlookCrashing && !p.crashed.IsZero():
		// The kubelet doubles its back-off, so the next start is about as far away as the first crash.
		return time.Since(p.hopeful) <= settlingTime+p.hopeful.Sub(p.crashed)
	}
	return prospect == v1alpha1.OutlookLagging && time.Since(p.hopeful) <= settlingTime
}
