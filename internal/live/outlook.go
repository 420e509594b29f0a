package live

import (
	"regexp"
	"slices"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// settlingTime outlasts a controller's usual back-off.
const settlingTime = 12 * time.Second

// outlook is what waiting can do for a finding.
type outlook int

const (
	// arriving is what a controller, an autoscaler or a host may still bring about.
	arriving outlook = iota
	// lagging evidence can outlive its cause by a moment: a controller has yet to try again, or the state moved between two lists.
	lagging
	// crashing is a container that exits, as many do until their database is up.
	crashing
	final
)

// mayPass holds, for rules that have several causes, the words of those that can go away by themselves.
var mayPass = map[string]*regexp.Regexp{
	finding.NamespaceInactive.ID: regexp.MustCompile(`does not exist`),
	// The kubelet goes on looking for a Secret, a ConfigMap or a key.
	finding.ContainerStartFailed.ID: regexp.MustCompile(`CreateContainerConfigError.*(not found|couldn't find key|failed to sync)`),
	// The server refuses a pod until its account or its class exists.
	finding.ReplicaFailure.ID: regexp.MustCompile(`not found|was found`),
	finding.ImagePullFailed.ID: regexp.MustCompile(
		`(?i)i/o timeout|handshake timeout|too ?many ?requests|QPS exceeded|connection reset|Service Unavailable|RegistryUnavailable`),
}

func outlookOf(f v1alpha1.Finding) outlook {
	if words := mayPass[f.Rule]; words != nil && words.MatchString(f.Message) {
		return arriving
	}
	switch f.Rule {
	case finding.Progressing.ID, finding.ObjectMissing.ID, finding.SecretMissing.ID, finding.ConfigMapMissing.ID,
		finding.ReferenceMissing.ID, finding.PullSecretMissing.ID, finding.PodUnschedulable.ID, finding.NothingChecked.ID,
		finding.NotJudged.ID, finding.AutoscalerInactive.ID:
		return arriving
	case finding.ReplicaFailure.ID, finding.ServiceNoEndpoints.ID, finding.StateConflict.ID, finding.ConditionFailed.ID,
		finding.ConditionWarning.ID:
		return lagging
	case finding.CrashLoop.ID:
		return crashing
	}
	return final
}

// outlookOfReport is final if any obstacle is. Otherwise, what lags or crashes may be waiting for what has yet to arrive.
func outlookOfReport(report *v1alpha1.Report) outlook {
	worst, awaiting := arriving, false
	for _, f := range report.Findings {
		switch f.Severity {
		case v1alpha1.SeverityError, v1alpha1.SeverityUnknown:
			worst, awaiting = max(worst, outlookOf(f)), awaiting || outlookOf(f) == arriving
		case v1alpha1.SeverityProgressing:
			// A Service or an Ingress only follows its workload.
			awaiting = awaiting || f.Resource != nil && f.Resource.Kind != "Service" && f.Resource.Kind != "Ingress"
		}
	}
	if awaiting && worst != final {
		return arriving
	}
	return worst
}

// MayClear reports whether a check that has not passed may still do so by itself.
func MayClear(report *v1alpha1.Report) bool { return outlookOfReport(report) <= lagging }

// patience decides how long a failing check is repeated.
type patience struct {
	// hopeful is when something was last on its way, and crashed when a crash was first excused for that.
	hopeful, crashed time.Time
}

func (p *patience) lasts(seen look) bool {
	prospect := outlookOfReport(seen.report)
	switch {
	case seen.partial || prospect == arriving:
		p.hopeful = time.Now()
		if p.crashed.IsZero() && slices.ContainsFunc(seen.report.Findings, func(f v1alpha1.Finding) bool { return outlookOf(f) == crashing }) {
			p.crashed = p.hopeful
		}
		return true
	case prospect == crashing && !p.crashed.IsZero():
		// The kubelet doubles its back-off, so the next start is about as far away as the first crash.
		return time.Since(p.hopeful) <= settlingTime+p.hopeful.Sub(p.crashed)
	}
	return prospect == lagging && time.Since(p.hopeful) <= settlingTime
}
