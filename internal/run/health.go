package run

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

func (t *trial) check(ctx context.Context) (string, error) {
	return t.checkAnd(ctx, func(*v1alpha1.Report) {})
}

// checkAnd waits for the cluster to hold what has been applied, and shows each report that it waits on to waiting.
func (t *trial) checkAnd(ctx context.Context, waiting func(*v1alpha1.Report)) (string, error) {
	options, err := t.expectations()
	if err != nil {
		return "", err
	}
	options.Wait = t.Wait
	options.Waiting = func(r *v1alpha1.Report) {
		if t.status(live.Awaited(r)); r.CheckResult != nil {
			t.keepCheck(r)
			waiting(r)
		}
	}
	report, err := t.conn.Check(ctx, options)
	if err != nil {
		return "", err
	}
	if t.keepCheck(report); !report.OK {
		detail := headline(report.Findings)
		t.addLogs(ctx, report.Findings)
		return detail, errFailed
	}
	if idle := t.idleIn(report); len(idle) > 0 {
		for _, ref := range idle {
			t.note(finding.WorkloadIdle, &ref, "it is paused, suspended or scaled to zero, so none of its pods is known to run this build")
		}
		return "", errFailed
	}
	return text.Count(len(report.Summary.Workloads), "workload") + " healthy", nil
}

// addLogs gives each failed Job's finding the end of its log, which the clean-up is about to delete.
func (t *trial) addLogs(ctx context.Context, findings []finding.Finding) {
	targets := map[string]*target{}
	for _, g := range t.plan.install() {
		targets[g.Ref().String()] = g
	}
	for i, f := range findings {
		if f.Rule != finding.JobFailed.ID || f.Resource == nil {
			continue
		}
		if g := targets[f.Resource.String()]; g != nil && g.finishes() {
			if log := t.logTail(ctx, g); log != "" {
				findings[i].Log, findings[i].Fix = log, "mend what its log shows"
			}
		}
	}
}

// idleIn returns the workloads that want pods and are suspended, and those scaled to zero if nothing else runs or tests
// the build. A check passes them all, since their owner means it.
func (t *trial) idleIn(r *v1alpha1.Report) (idle []v1alpha1.ResourceRef) {
	suspended := map[string]bool{}
	for _, o := range r.Objects {
		suspended[o.String()] = o.Health == v1alpha1.HealthSuspended
	}
	nothingRuns := len(r.Summary.Pods) == 0 && len(t.report.Acceptance) == 0
	for _, g := range t.plan.install() {
		isIdle := suspended[g.Ref().String()] && !g.Is("CronJob")
		if replicas, counted := g.Get("spec", "replicas").Int(); counted && replicas == 0 {
			isIdle = nothingRuns
		}
		if isIdle && makesPods(g) > 0 {
			idle = append(idle, g.Ref())
		}
	}
	return idle
}

// podless names the workloads of a check that have no pod.
func podless(r *v1alpha1.Report) (names []string) {
	if r == nil || r.CheckResult == nil {
		return nil
	}
	hasPod := map[string]bool{}
	for _, pod := range r.Summary.Pods {
		hasPod[pod.Workload] = true
	}
	for _, w := range r.Summary.Workloads {
		if name := w.Kind + "/" + w.Name; !hasPod[name] {
			names = append(names, name)
		}
	}
	return names
}

// lookAtHealth heeds only one object of a check, since the rest of the run is still to come.
func (t *trial) lookAtHealth(ctx context.Context, g *target) (ended bool, failure string, _ error) {
	options, err := t.expectations()
	if err != nil {
		return false, "", err
	}
	report, err := t.conn.Check(ctx, options)
	if err != nil || report.CheckResult == nil {
		return false, "", err
	}
	isIt := func(ref v1alpha1.ResourceRef) bool { return ref.Kind == g.Kind() && ref.Name == g.Name() }
	own := finding.NewReport(slices.DeleteFunc(report.Findings,
		func(f finding.Finding) bool { return f.Resource == nil || !isIt(*f.Resource) }))
	i := slices.IndexFunc(report.Objects, func(o v1alpha1.ObjectHealth) bool { return isIt(o.ResourceRef) })
	if !live.MayClear(own) && own.ExitCode() == v1alpha1.ExitFailed {
		return true, own.Findings[0].Message, nil
	}
	unready := []v1alpha1.Health{v1alpha1.HealthProgressing, v1alpha1.HealthFailed, v1alpha1.HealthUnknown}
	return own.OK && (i < 0 || !slices.Contains(unready, report.Objects[i].Health)), "", nil
}

func (t *trial) expectations() (options live.CheckOptions, _ error) {
	var applied []*manifest.Object
	for _, g := range t.plan.all() {
		// Of a kept object's namespace, the run could only judge other people's workloads.
		if g.sent && (!g.kept || g.in.Namespace == "") {
			applied = append(applied, g.Object)
		}
	}
	expected, err := manifest.Marshal(applied)
	options.Request = check.Request{Namespace: t.namespace, Rules: t.checkRules()}
	options.Files.Manifests = []load.Source{{Path: appliedFile, Reader: bytes.NewReader(expected)}}
	for _, source := range t.kinds.sources() {
		options.Files.Catalogs = append(options.Files.Catalogs, load.Source(source))
	}
	return options, err
}

// appliedFile labels the expectations of a check. There is no such file.
const appliedFile = "<applied>"

func (t *trial) keepCheck(r *v1alpha1.Report) {
	for i, f := range r.Findings {
		if f.Rule == finding.Progressing.ID && f.Fix == finding.Progressing.Fix {
			r.Findings[i].Fix = "mend what holds it up, or raise --wait"
		}
		if f.File == appliedFile {
			r.Findings[i].File, r.Findings[i].Line = "", 0
		}
	}
	t.report.Check = r
}

// checkRules are the config's. What only copies the run label is no fault of the build, and the run has pruned its own.
func (t *trial) checkRules() finding.Overrides {
	rules := finding.Overrides{finding.StrayObject.ID: v1alpha1.SeverityWarning, finding.StraysUnknown.ID: v1alpha1.SeverityIgnore}
	for id, severity := range t.rules {
		rules[id] = v1alpha1.Severity(severity)
	}
	return rules
}

// soak goes on checking. It counts restarts too, since a container can crash and be ready again between two checks.
func (t *trial) soak(ctx context.Context) (string, error) {
	const every = 5 * time.Second
	// An acceptance Job may have restarted a pod on purpose.
	if detail, err := t.check(ctx); err != nil {
		return detail, err
	}
	began := t.report.Check
	before, steady := restartsOf(began), true
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for end := time.Now().Add(t.Soak); time.Now().Before(end); {
		t.status("until " + end.Format(time.TimeOnly))
		if err := sleep(ctx, min(every, t.Soak/4, time.Until(end))); err != nil {
			return "", err
		}
		detail, err := t.checkAnd(ctx, func(r *v1alpha1.Report) {
			if len(restarted(before, r)) > 0 {
				stop()
			} else if steady {
				steady = false
				t.note(finding.SoakUnsteady, nil, "during the soak, "+live.Awaited(r))
			}
		})
		for _, pod := range restarted(before, t.report.Check) {
			detail, err = "", t.fail(finding.SoakRestart, podRef(pod),
				"it had "+text.Count(int(pod.Restarts-before[pod.Name]), "restart")+" during the soak")
		}
		if err != nil {
			return detail, err
		}
	}
	if err := t.accountForPods(began, t.report.Check); err != nil {
		return "", err
	}
	return fmt.Sprintf("no restart in %s", t.Soak), nil
}

// accountForPods finds the pods that were replaced between two checks. One that failed, as by an eviction for
// what it used, fails the run. One that was deleted may have been scaled down or preempted.
func (t *trial) accountForPods(began, ended *v1alpha1.Report) (err error) {
	key := func(pod v1alpha1.PodSummary) string { return pod.Name + " " + pod.CreationTime }
	failedBefore, remains := map[string]bool{}, map[string]bool{}
	for _, pod := range began.Summary.Pods {
		failedBefore[key(pod)] = pod.Phase == string(corev1.PodFailed)
	}
	for _, pod := range ended.Summary.Pods {
		remains[key(pod)] = true
		if pod.Phase == string(corev1.PodFailed) && !failedBefore[key(pod)] && !isOfJob(pod) {
			err = t.fail(finding.SoakRestart, podRef(pod), "it failed or was evicted during the soak")
		}
	}
	for _, pod := range began.Summary.Pods {
		if pod.Ready && !remains[key(pod)] && !isOfJob(pod) {
			t.note(finding.SoakUnsteady, podRef(pod), "it was deleted during the soak")
		}
	}
	return err
}

func podRef(pod v1alpha1.PodSummary) *v1alpha1.ResourceRef {
	return &v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
}

func isOfJob(pod v1alpha1.PodSummary) bool {
	return strings.HasPrefix(pod.Workload, "Job/") || strings.HasPrefix(pod.Workload, "CronJob/")
}

func restartsOf(r *v1alpha1.Report) map[string]int32 {
	restarts := map[string]int32{}
	for _, pod := range r.Summary.Pods {
		restarts[pod.Name] = pod.Restarts
	}
	return restarts
}

// restarted leaves out the pods of Jobs, for which a restart is a retry.
func restarted(before map[string]int32, r *v1alpha1.Report) []v1alpha1.PodSummary {
	if r.CheckResult == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Summary.Pods), func(pod v1alpha1.PodSummary) bool {
		return pod.Restarts <= before[pod.Name] || isOfJob(pod)
	})
}

// readEvents keeps the namespace's warnings, which go with it. They only explain, so a failure to read them changes nothing.
func (t *trial) readEvents(ctx context.Context) {
	const most = 200
	found, _ := t.objects.List(ctx, core("events", t.namespace), metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	if len(found) == 0 || t.learnSecrets(ctx) != nil {
		return
	}
	events := make([]v1alpha1.RunEvent, len(found))
	for i, o := range found {
		events[i] = eventOf(as[corev1.Event](o))
		events[i].Message = t.secrets.hide(events[i].Message)
	}
	slices.SortStableFunc(events, func(a, b v1alpha1.RunEvent) int { return a.Last.Compare(b.Last) })
	t.report.Events = events[max(0, len(events)-most):]
	for i, event := range t.report.Events {
		t.report.Events[i].Workload = t.workloadOf(event.Resource)
	}
}

func eventOf(e *corev1.Event) v1alpha1.RunEvent {
	about := e.InvolvedObject
	event := v1alpha1.RunEvent{
		Resource: v1alpha1.ResourceRef{APIVersion: about.APIVersion, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name},
		Reason:   e.Reason, Message: e.Message, Count: max(e.Count, 1), Last: e.LastTimestamp.UTC(),
	}
	if e.Series != nil {
		event.Count, event.Last = e.Series.Count, e.Series.LastObservedTime.UTC()
	} else if event.Last.IsZero() {
		event.Last = e.EventTime.UTC()
	}
	return event
}

// workloadOf goes by name, since the pod of an event may be gone: a controller names what it makes after itself.
func (t *trial) workloadOf(about v1alpha1.ResourceRef) (workload string) {
	longest := 0
	for _, g := range t.plan.all() {
		if g.Template() == nil {
			continue
		}
		if g.Kind() == about.Kind && g.Name() == about.Name {
			return g.Kind() + "/" + g.Name()
		}
		made := slices.Contains([]string{"Pod", "ReplicaSet", "Job"}, about.Kind) && strings.HasPrefix(about.Name, g.Name()+"-")
		if made && !g.Is("Pod") && len(g.Name()) > longest {
			workload, longest = g.Kind()+"/"+g.Name(), len(g.Name())
		}
	}
	return workload
}
