package run

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/watch"
)

// learnSecrets adds the Secrets that an earlier push, hooks, operators and people have put into the namespace.
func (t *trial) learnSecrets(ctx context.Context) (whole bool) {
	found, err := t.objects.List(ctx, live.Core("secrets", t.namespace), metav1.ListOptions{})
	for _, secret := range found {
		t.secrets.AddSecret(secret.Object)
	}
	t.secrets.SetWhole(err == nil)
	return err == nil
}

// logOf returns the end of a container's log, or why it cannot.
func (t *trial) logOf(c watch.Container) string {
	log, err := t.pods.Log(c)
	if err != nil {
		return t.secrets.Hide("(The log cannot be read: " + err.Error() + ")")
	}
	return health.Tail(t.secrets.Quote(log))
}

// crashFindings returns one finding for each container of a workload, whatever the number of its pods.
func (t *trial) crashFindings(
	ctx context.Context, rule *finding.Rule, crashed []watch.Container, what func(watch.Container) string,
) (findings []finding.Finding) {
	if len(crashed) == 0 {
		return nil
	}
	t.learnSecrets(ctx)
	kills := t.probeKills(ctx)
	for _, c := range watch.Distinct(crashed) {
		ref := t.refOf(c.Workload)
		f := rule.At(finding.Place{Resource: ref}, fmt.Sprintf("container %s of pod %s %s: %s", c.Name, c.Pod, what(c), c.Failure), fixFor(c))
		f.Workload, f.Log, f.Outlook = ref.String(), t.logOf(c), ""
		if kill, killed := kills[[2]string{c.Pod, c.Name}]; killed {
			f.Message += ", after its " + kill.probe + " probe failed"
			f.Fix = "correct the probe, or whatever keeps the container from answering it: see the report's events"
		}
		findings = append(findings, f)
	}
	return findings
}

// probeKill is the kubelet's decision to restart a container, which only an event tells.
type probeKill struct {
	probe string
	at    time.Time
}

var killedByProbe = regexp.MustCompile(`^Container (\S+) failed (liveness|startup) probe`)

// probeKills returns the last of each container, by its pod's name and its own.
func (t *trial) probeKills(ctx context.Context) map[[2]string]probeKill {
	kills := map[[2]string]probeKill{}
	for _, event := range t.eventsOfPush(ctx, "reason=Killing") {
		if m := killedByProbe.FindStringSubmatch(event.Message); m != nil {
			kills[[2]string{event.Resource.Name, m[1]}] = probeKill{m[2], event.Last}
		}
	}
	return kills
}

func fixFor(c watch.Container) string {
	if c.OutOfMemory {
		return "raise its memory limit, or make it use less"
	}
	return "correct what its log and the report's events show"
}

// withEvidence adds to each finding about a workload how its containers ended, and their logs. If none has failed, it adds
// the log of one that is running and not ready.
func (t *trial) withEvidence(ctx context.Context, causes []finding.Finding) (explained []finding.Finding) {
	if len(causes) > 0 {
		t.learnSecrets(ctx)
	}
	told := map[string]bool{}
	for _, f := range causes {
		subject := subjectOf(f)
		if f.Outlook = ""; f.Rule == finding.ImagePullFailed.ID {
			f.Fix = t.fixForPull(f)
		}
		if f.Log != "" || f.Rule == finding.CrashLoop.ID || f.Rule == finding.ContainerRestarted.ID || f.Rule == finding.SoakRestart.ID {
			told[subject] = true
		}
		var witnesses []watch.Container
		if !told[subject] {
			witnesses, told[subject] = t.pods.Suspects(subject), true
		}
		var logs []string
		for _, c := range witnesses {
			if c.Crashes > 0 {
				f.Message += fmt.Sprintf("; container %s: %s", c.Name, c.Failure)
			}
			if c.Crashes > 0 || f.Rule == finding.JobFailed.ID || f.Rule == finding.PodFailed.ID {
				f.Fix = fixFor(c)
			}
			if log := t.logOf(c); log != "" && len(witnesses) > 1 {
				logs = append(logs, "(container "+c.Name+")\n"+log)
			} else if log != "" {
				logs = append(logs, log)
			}
		}
		f.Log += strings.Join(logs, "\n")
		explained = append(explained, f)
	}
	// Every pod's gate has the witness's image.
	if i := slices.IndexFunc(explained, t.isAboutWitness); i >= 0 && explained[i].Severity == v1alpha1.SeverityError {
		return explained[i : i+1]
	}
	return explained
}

func (t *trial) isAboutWitness(f finding.Finding) bool {
	own := t.plan.byKey[subjectOf(f)]
	return own != nil && own.role == v1alpha1.RoleWitness
}

func (t *trial) fixForPull(f finding.Finding) string {
	gateWaits := len(t.pods.Containers(func(c watch.Container) bool {
		return c.Workload == subjectOf(f) && c.Name == v1alpha1.GateName && !c.Ran()
	})) > 0
	if gateWaits || t.isAboutWitness(f) {
		return "set spec.network.gateImage to a busybox image that the nodes can pull"
	}
	return f.Fix
}

// eventsOfPush returns the events of the namespace since this push began. An older one may quote a value that is no longer known.
func (t *trial) eventsOfPush(ctx context.Context, selector string) (events []v1alpha1.RunEvent) {
	found, _ := t.objects.List(ctx, live.Core("events", t.namespace), metav1.ListOptions{FieldSelector: selector})
	for _, o := range found {
		if event := eventOf(live.As[corev1.Event](o)); !event.Last.Before(t.began) {
			events = append(events, event)
		}
	}
	slices.SortStableFunc(events, func(a, b v1alpha1.RunEvent) int { return a.Last.Compare(b.Last) })
	return events
}

// readEvents keeps the namespace's warnings, which go with it. They only explain, so a failure to read them changes nothing.
func (t *trial) readEvents(ctx context.Context) {
	const most = 200
	events := t.eventsOfPush(ctx, "type="+corev1.EventTypeWarning)
	if len(events) == 0 || !t.learnSecrets(ctx) {
		return
	}
	t.report.Events = events[max(0, len(events)-most):]
	for i, event := range t.report.Events {
		t.report.Events[i].Workload, t.report.Events[i].Message = t.workloadOf(event.Resource), t.secrets.Quote(event.Message)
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
	for _, g := range t.plan.all {
		if g.Template() == nil {
			continue
		}
		if g.Kind() == about.Kind && g.Name() == about.Name {
			return g.key()
		}
		made := slices.Contains([]string{"Pod", "ReplicaSet", "Job"}, about.Kind) && strings.HasPrefix(about.Name, g.Name()+"-")
		if made && !g.Is("Pod") && len(g.Name()) > longest {
			workload, longest = g.key(), len(g.Name())
		}
	}
	return workload
}
