package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// program is a container that the test's kubelet runs in a pod of its own.
type program struct {
	name string
	// crashAfter is how many seconds it lives, if it is not 0 and, with needs set, that one was not ready at its start.
	crashAfter int
	needs      string
	// readyAfter is when its probe passes, and times bounds its crashes.
	readyAfter, times int

	status          corev1.ContainerStatus
	started, resume int
	doomed          bool
}

// step is one second of a kubelet: the first restart is at once, and the next ones wait for 10 seconds, 20, and so on.
func (p *program) step(now int, ready map[string]bool) {
	s := &p.status
	switch s.Name = "app"; {
	case s.State.Running == nil && now >= p.resume:
		if now > 0 {
			s.RestartCount, s.LastTerminationState = s.RestartCount+1, ended("app", 3).State
		}
		s.State, p.started = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, now
		p.doomed = p.crashAfter > 0 && !ready[p.needs] && int(s.RestartCount) < cmp.Or(p.times, 99)
	case s.State.Running != nil && p.doomed && now >= p.started+p.crashAfter:
		s.State, p.resume = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3}}, now+1
		if s.RestartCount > 0 {
			p.resume = now + 5<<s.RestartCount
		}
	case s.State.Terminated != nil:
		s.LastTerminationState, s.State = s.State, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	}
	s.Ready = s.State.Running != nil && now >= p.started+p.readyAfter
	ready[p.name] = s.Ready && !p.doomed
}

func podOf(name string, policy corev1.RestartPolicy, status corev1.ContainerStatus) Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: policy, Containers: []corev1.Container{{Name: "app"}}}}
	pod.Name, pod.UID, pod.Status.ContainerStatuses = name, types.UID(name), []corev1.ContainerStatus{status}
	return Pod{Pod: pod, Workload: name}
}

func newWatch(calls ...string) *Watch {
	return &Watch{
		Calls: func(from, to string) bool { return slices.Contains(calls, from+">"+to) },
		Logs: func(_ string, options corev1.PodLogOptions) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(fmt.Sprintf("previous %v, follow %v\n", options.Previous, options.Follow))), nil
		},
	}
}

func TestACrashIsHopelessOnceNothingIsOnItsWay(t *testing.T) {
	const never = 9999
	for name, c := range map[string]struct {
		programs []program
		calls    []string
		// want names the hopeless, and the second at which they are.
		want string
	}{
		"a crash after two seconds": {programs: []program{{name: "web", crashAfter: 2}}, want: "[web] 17"},
		"a crash at 15 seconds":     {programs: []program{{name: "web", crashAfter: 15}}, want: "[web] 56"},
		"two crashes at the start":  {programs: []program{{name: "web", crashAfter: 1, times: 2}}},
		"two that take turns": {
			programs: []program{{name: "a", crashAfter: 15}, {name: "b", crashAfter: 22}}, want: "[a b] 77",
		},
		"a slow database": {programs: []program{{name: "db", readyAfter: 100}, {name: "web", crashAfter: 1, needs: "db"}}},
		"a very slow one that it names": {
			programs: []program{{name: "db", readyAfter: 300}, {name: "web", crashAfter: 1, needs: "db"}}, calls: []string{"web>db"},
		},
		"a chain": {programs: []program{
			{name: "web", crashAfter: 1, needs: "api", readyAfter: 2}, {name: "api", crashAfter: 3, needs: "db", readyAfter: 4},
			{name: "db", readyAfter: 20},
		}},
		"a crashed database, and a dependant that crashes": {
			programs: []program{{name: "db", crashAfter: 1, readyAfter: 5}, {name: "web", crashAfter: 1, needs: "db", readyAfter: 5}},
			want:     "[db web] 14",
		},
		"and one that waits": {
			programs: []program{{name: "db", crashAfter: 1}, {name: "web", readyAfter: never}}, calls: []string{"web>db"}, want: "[db] 14",
		},
		"and one that does not name it": {programs: []program{{name: "db", crashAfter: 1}, {name: "web", readyAfter: never}}, want: "[db] 120"},
	} {
		w, start, ready, got := newWatch(c.calls...), time.Now(), map[string]bool{}, ""
		for second := 0; second < 900 && got == ""; second++ {
			var pods []Pod
			for i := range c.programs {
				c.programs[i].step(second, ready)
				pods = append(pods, podOf(c.programs[i].name, corev1.RestartPolicyAlways, c.programs[i].status))
			}
			now := start.Add(time.Duration(second) * time.Second)
			w.See(now, pods)
			var names []string
			for _, hopeless := range w.Hopeless(now, start) {
				names = append(names, hopeless.Pod)
				got = fmt.Sprint(slices.Sorted(slices.Values(names)), second)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func ended(name string, code int32) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: name, State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}}
}

func TestOnlyAnEndThatWasNotMeantIsACrash(t *testing.T) {
	deleted := podOf("deleted", corev1.RestartPolicyAlways, ended("app", 143))
	deleted.DeletionTimestamp = &deleted.CreationTimestamp
	earlier := podOf("earlier", corev1.RestartPolicyAlways, corev1.ContainerStatus{Name: "app", RestartCount: 4})
	earlier.Earlier = true
	job := podOf("job", corev1.RestartPolicyNever, ended("app", 1))
	job.Spec.InitContainers = []corev1.Container{{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
	job.Status.Phase, job.Status.InitContainerStatuses = corev1.PodFailed, []corev1.ContainerStatus{ended("proxy", 143)}
	w := newWatch()
	w.See(time.Now(), []Pod{
		deleted, earlier, job, podOf("done", corev1.RestartPolicyNever, ended("app", 0)),
		podOf("server", corev1.RestartPolicyAlways, ended("app", 0)),
	})
	var got []string
	for _, c := range w.Containers(func(c Container) bool { return c.Crashes > 0 }) {
		got = append(got, c.Pod+"/"+c.Name)
	}
	if fmt.Sprint(got) != "[job/app server/app]" {
		t.Errorf("got %v", got)
	}
}

func TestAContainerThatIsStoppedHasNotDoneItsWork(t *testing.T) {
	running := corev1.ContainerStatus{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
	job := func(name string, status corev1.ContainerStatus) Pod {
		return podOf(name, corev1.RestartPolicyNever, status)
	}
	deleted, killed, done := job("deleted", ended("app", 0)), job("killed", ended("app", 0)), job("done", ended("app", 0))
	killed.Status.Phase, killed.Status.Reason = corev1.PodFailed, "DeadlineExceeded"
	w := newWatch()
	w.See(time.Now(), []Pod{job("deleted", running), job("killed", running), done})
	deleted.DeletionTimestamp, done.DeletionTimestamp = &deleted.CreationTimestamp, &done.CreationTimestamp
	w.See(time.Now(), []Pod{deleted, killed, done})
	w.See(time.Now(), nil)
	var got []string
	for _, c := range w.Containers(Container.Unfinished) {
		got = append(got, c.Pod)
	}
	if fmt.Sprint(got) != "[deleted killed]" {
		t.Errorf("got %v", got)
	}
}

func TestALogOutlivesItsPod(t *testing.T) {
	running := corev1.ContainerStatus{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
	restarted := running
	restarted.RestartCount, restarted.LastTerminationState = 1, ended("app", 1).State
	w := newWatch()
	w.See(time.Now(), []Pod{podOf("job", corev1.RestartPolicyNever, running), podOf("web", corev1.RestartPolicyAlways, restarted)})
	w.See(time.Now(), nil)
	w.Logs = nil
	var got []string
	for _, c := range w.Containers(func(c Container) bool { return c.Gone }) {
		log, _ := w.Log(c)
		got = append(got, log)
	}
	if fmt.Sprint(got) != "[previous false, follow true previous true, follow false]" {
		t.Errorf("got %q", got)
	}
}

func TestACrashIsReadAnewAndWhatWasFollowedStandsIn(t *testing.T) {
	running := corev1.ContainerStatus{Name: "app", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}
	var asked atomic.Bool
	w := &Watch{Logs: func(pod string, options corev1.PodLogOptions) (io.ReadCloser, error) {
		switch {
		case options.Follow:
			return io.NopCloser(strings.NewReader("followed\n")), nil
		case pod == "deleted", pod == "busy" && !asked.Swap(true):
			return nil, errors.New("no log")
		}
		return io.NopCloser(strings.NewReader("whole\n")), nil
	}}
	for _, status := range []corev1.ContainerStatus{running, ended("app", 1)} {
		w.See(time.Now(), []Pod{
			podOf("job", corev1.RestartPolicyNever, status), podOf("deleted", corev1.RestartPolicyNever, status),
			podOf("busy", corev1.RestartPolicyAlways, status),
		})
	}
	var got []string
	for _, c := range w.Containers(func(c Container) bool { return c.Crashes > 0 }) {
		<-c.logs[logKey{0, true}].done
		log, err := w.Log(c)
		got = append(got, fmt.Sprint(c.Pod, ": ", log, " ", err))
	}
	if want := []string{"job: whole <nil>", "deleted: followed <nil>", "busy: whole <nil>"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheCrashBeforeStandsInOnlyForALogThatIsLost(t *testing.T) {
	second := ended("app", 1)
	second.RestartCount, second.LastTerminationState = 1, second.State
	for want, last := range map[string]error{"": nil, "(the crash before the last)\nfirst": errors.New("the pod has gone")} {
		w := &Watch{}
		for i, status := range []corev1.ContainerStatus{ended("app", 1), second} {
			w.Logs = func(string, corev1.PodLogOptions) (io.ReadCloser, error) {
				return io.NopCloser(strings.NewReader([]string{"first", ""}[i])), []error{nil, last}[i]
			}
			w.See(time.Now(), []Pod{podOf("job", corev1.RestartPolicyOnFailure, status)})
		}
		if got, err := w.Log(w.Containers(Container.Ran)[0]); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestWhatHeldUpAJobThatWasStopped(t *testing.T) {
	runs := func(name string, ready bool, crashes int32) corev1.ContainerStatus {
		status := corev1.ContainerStatus{Name: name, Ready: ready, RestartCount: crashes}
		if status.State.Running = (&corev1.ContainerStateRunning{}); crashes > 0 {
			status.LastTerminationState = ended(name, 5).State
		}
		return status
	}
	const follows, crash = "previous false, follow true", "previous true, follow false"
	for name, c := range map[string]struct {
		sidecar, app corev1.ContainerStatus
		want         string
	}{
		"a sidecar that recovered": {runs("proxy", true, 1), runs("app", true, 0), "app: " + follows},
		"a sidecar that is stuck":  {runs("proxy", false, 0), corev1.ContainerStatus{Name: "app"}, "proxy: " + follows},
		"a retry that hangs": {runs("proxy", true, 0), runs("app", true, 1),
			"app: " + crash + "\n(the attempt after the crash)\n" + follows},
	} {
		w, pod := newWatch(), podOf("job", corev1.RestartPolicyOnFailure, c.app)
		pod.Spec.InitContainers = []corev1.Container{{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)}}
		pod.Status.InitContainerStatuses = []corev1.ContainerStatus{c.sidecar}
		w.See(time.Now(), []Pod{pod})
		pod.DeletionTimestamp, pod.Status.InitContainerStatuses[0].Ready = &pod.CreationTimestamp, false
		w.See(time.Now(), []Pod{pod})
		var got []string
		for _, suspect := range w.Suspects("job") {
			for _, r := range suspect.logs {
				<-r.done
			}
			log, _ := w.Log(suspect)
			got = append(got, suspect.Name+": "+log)
		}
		if !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
