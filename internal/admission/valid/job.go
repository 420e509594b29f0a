package valid

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

func (a at) job(w *workload.Workload, s *batchv1.JobSpec) {
	// The server drops nothing from a CronJob's template.
	dropIf(w.Kind == workload.Job && a.release < successPolicies, &s.SuccessPolicy)
	dropIf(w.Kind == workload.Job && a.release < managedJobs, &s.ManagedBy)
	within(a.in("activeDeadlineSeconds"), s.ActiveDeadlineSeconds, 0, math.MaxInt64)
	within(a.in("backoffLimit"), s.BackoffLimit, 0, math.MaxInt32)
	within(a.in("backoffLimitPerIndex"), s.BackoffLimitPerIndex, 0, math.MaxInt32)
	within(a.in("ttlSecondsAfterFinished"), s.TTLSecondsAfterFinished, 0, math.MaxInt32)
	within(a.in("maxFailedIndexes"), s.MaxFailedIndexes, 0, int64(w.Completions))
	a.in("maxFailedIndexes").want(s.MaxFailedIndexes == nil || s.BackoffLimitPerIndex != nil, "needs backoffLimitPerIndex")
	oneOfIfSet(a.in("completionMode"), s.CompletionMode, "NonIndexed", "Indexed")
	oneOfIfSet(a.in("podReplacementPolicy"), s.PodReplacementPolicy, "TerminatingOrFailed", "Failed")
	if valueOf(s.CompletionMode) == batchv1.IndexedCompletion {
		a.in("completions").want(s.Completions != nil || s.Parallelism == nil, "is needed for an indexed Job")
		a.want(w.Name == "" || len(dnsLabel.faults(w.Name+"-"+strconv.Itoa(max(w.Completions-1, 0)))) == 0,
			"is indexed, so its name and an index must make a host's name")
	} else {
		a.want(s.BackoffLimitPerIndex == nil && s.SuccessPolicy == nil,
			"needs completionMode: Indexed for backoffLimitPerIndex and successPolicy")
	}
	if s.PodFailurePolicy != nil {
		a.in("podFailurePolicy").failurePolicy(s)
	}
	if s.SuccessPolicy != nil {
		a.in("successPolicy").successPolicy(s.SuccessPolicy.Rules, w.Completions)
	}
	if s.ManagedBy != nil {
		a.in("managedBy").library(validation.IsDomainPrefixedPath(a.path, *s.ManagedBy))
	}
	a.jobSelector(w, s)
}

func (a at) successPolicy(rules []batchv1.SuccessPolicyRule, completions int) {
	a.in("rules").want(len(rules) > 0 && len(rules) <= 20, "must have 1 to 20 rules")
	for i, rule := range rules {
		a, indexes := a.item("rules", i), completions
		a.want(rule != batchv1.SuccessPolicyRule{}, "needs succeededIndexes or succeededCount")
		if rule.SucceededIndexes != nil {
			var ok bool
			indexes, ok = countIndexes(*rule.SucceededIndexes, completions)
			a.in("succeededIndexes").want(ok, "must be rising indexes below completions, such as 0,2-4")
		}
		within(a.in("succeededCount"), rule.SucceededCount, 0, int64(indexes))
	}
}

func countIndexes(list string, completions int) (count int, ok bool) {
	next := 0
	for _, span := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		from, to, _ := strings.Cut(span, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))
		if firstErr != nil || lastErr != nil || first < next || last < first || last >= completions {
			return 0, false
		}
		count, next = count+last-first+1, last+1
	}
	return count, true
}

func (a at) jobSelector(w *workload.Workload, s *batchv1.JobSpec) {
	if valueOf(s.ManualSelector) {
		selector, err := metav1.LabelSelectorAsSelector(s.Selector)
		a.in("selector").want(w.Kind == workload.Job && err == nil && selector.Matches(labels.Set(s.Template.Labels)),
			"is manual, so it must be a Job's own, and match the template's labels")
		return
	}
	selector := valueOf(s.Selector)
	a.in("selector").want(len(selector.MatchLabels)+len(selector.MatchExpressions) == 0, "needs manualSelector: true")
	for _, key := range []string{"controller-uid", batchv1.ControllerUidLabel, "job-name", batchv1.JobNameLabel} {
		value, set := s.Template.Labels[key]
		a.in("template", "metadata", "labels").want(!set || value == w.Name && w.Kind == workload.Job, "has %s, which the server sets", key)
	}
}

func (a at) failurePolicy(s *batchv1.JobSpec) {
	a.want(s.Template.Spec.RestartPolicy == corev1.RestartPolicyNever && valueOf(s.PodReplacementPolicy) != batchv1.TerminatingOrFailed,
		"needs restartPolicy: Never, and excludes podReplacementPolicy: TerminatingOrFailed")
	for i, rule := range s.PodFailurePolicy.Rules {
		a := a.item("rules", i)
		oneOf(a.in("action"), rule.Action, "FailJob", "FailIndex", "Ignore", "Count")
		a.want(rule.Action != batchv1.PodFailurePolicyActionFailIndex || s.BackoffLimitPerIndex != nil, "needs backoffLimitPerIndex")
		a.want((rule.OnExitCodes == nil) != (len(rule.OnPodConditions) == 0), "must set one of onExitCodes and onPodConditions")
		for j, condition := range rule.OnPodConditions {
			a.item("onPodConditions", j).in("type").is(qualified, string(condition.Type))
			oneOf(a.item("onPodConditions", j).in("status"), condition.Status, "", "True", "False", "Unknown")
		}
		if codes := rule.OnExitCodes; codes != nil {
			named := func(c *corev1.Container) bool { return codes.ContainerName == nil || c.Name == *codes.ContainerName }
			a.in("onExitCodes", "containerName").want(slices.ContainsFunc(inventory.Containers(&s.Template.Spec), named), "names no container")
			oneOf(a.in("onExitCodes", "operator"), codes.Operator, "In", "NotIn")
			rising := slices.IsSorted(codes.Values) && len(slices.Compact(slices.Clone(codes.Values))) == len(codes.Values)
			a.in("onExitCodes", "values").want(len(codes.Values) > 0 && rising && (codes.Operator != "In" || !slices.Contains(codes.Values, 0)),
				"must be codes in rising order, and with In none may be 0")
		}
	}
}

func (a at) cronJob(s *batchv1.CronJobSpec) {
	a.in("schedule").want(isSchedule(s.Schedule), "is %.80q, and must be five fields of cron with no time zone, or one such as @daily",
		s.Schedule)
	oneOf(a.in("concurrencyPolicy"), s.ConcurrencyPolicy, "", "Allow", "Forbid", "Replace")
	within(a.in("startingDeadlineSeconds"), s.StartingDeadlineSeconds, 0, math.MaxInt64)
	within(a.in("successfulJobsHistoryLimit"), s.SuccessfulJobsHistoryLimit, 0, math.MaxInt32)
	within(a.in("failedJobsHistoryLimit"), s.FailedJobsHistoryLimit, 0, math.MaxInt32)
	a.in("jobTemplate", "metadata").metadata(s.JobTemplate.Labels, s.JobTemplate.Annotations)
	// Only the server's own database says which zones exist.
	a.in("timeZone").want(s.TimeZone == nil || zoneName.MatchString(*s.TimeZone) &&
		*s.TimeZone != "Local", "is not a zone such as Europe/Paris")
}

var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*)*$`)

// isSchedule asks the parser that the API server uses, which would also take a time zone.
func isSchedule(schedule string) bool {
	if strings.Contains(schedule, "TZ") {
		return false
	}
	_, err := cron.ParseStandard(schedule)
	return err == nil
}
