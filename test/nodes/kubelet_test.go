//go:build e2e

package nodes

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/podlog"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// The proof's doubts about a kubelet rest on this.
func TestAKubeletDoesNotRunWhatTheProofDoubts(t *testing.T) {
	s := enforcing(t)
	s.CreateNamespace("doubted")
	cases := []struct{ name, pod, container, event string }{
		{"root", "securityContext: {runAsNonRoot: true, runAsUser: 0}", "", "breaks non-root policy"},
		{"sysctl", "securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}]}", "", "forbidden sysctl"},
		{"probe", "", "readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1}", "Readiness probe errored"},
	}
	for _, c := range cases {
		s.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: doubted}, spec: {
 containers: [{name: app, image: '%s', command: [sleep, '9999'], %s}], terminationGracePeriodSeconds: 1, %s}}`,
			c.name, busybox, c.container, c.pod))
	}
	for _, c := range cases {
		harness.Eventually(t, "the kubelet's refusal of "+c.name, func() error {
			if events := s.Kubectl("events", "--namespace=doubted", "--for=pod/"+c.name); !strings.Contains(events, c.event) {
				return fmt.Errorf("got %s", events)
			}
			return nil
		})
	}
	ready := s.Kubectl("get", "pods", "--namespace=doubted", "--output=jsonpath={..containerStatuses[*].ready}")
	if strings.Contains(ready, "true") {
		t.Errorf("the containers' readiness is %s", ready)
	}
	s.Kubectl("delete", "namespace", "doubted", "--wait=false")
}

// A status that shows a container as ended may be a restart old by the time that its log is asked for.
func TestTheLogOfACrashIsFoundAfterARestart(t *testing.T) {
	s := enforcing(t)
	s.CreateNamespace("restarted")
	defer s.Kubectl("delete", "namespace", "restarted", "--wait=false")
	objects, err := (&live.Connection{Config: s.Config}).Objects(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for crashes := int32(1); crashes <= 2; crashes++ {
		name := fmt.Sprint("crashes-", crashes)
		script := fmt.Sprintf("echo >>/state/n; n=$(wc -l </state/n); [ $n -le %d ] || { echo serves; exec sleep 9999; }; "+
			"sleep 2; echo crash $n; exit 1", crashes)
		s.Create(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: restarted}, spec: {
 terminationGracePeriodSeconds: 1, volumes: [{name: state, emptyDir: {}}], containers: [%s]}}`,
			name, shellContainer("app", script, "volumeMounts: [{name: state, mountPath: /state}],")))
		ends := map[int32]corev1.ContainerState{}
		harness.Eventually(t, "the last start of "+name, func() error {
			for _, status := range harness.As[corev1.Pod](t, s.Get("v1", "Pod", "restarted", name)).Status.ContainerStatuses {
				if status.State.Waiting == nil {
					ends[status.RestartCount-1] = status.LastTerminationState
				}
				if status.State.Running != nil && status.RestartCount == crashes {
					return nil
				}
			}
			return errors.New("it has not come")
		})
		stale := corev1.ContainerStatus{Name: "app", State: ends[crashes-1], LastTerminationState: ends[crashes-2]}
		var tail podlog.Tail
		err := tail.ReadEnded(func(options corev1.PodLogOptions) (io.ReadCloser, error) {
			return objects.Log(t.Context(), "restarted", name, options)
		}, stale)
		if want := fmt.Sprint("crash ", crashes); err != nil || tail.Text() != want {
			t.Errorf("got %q and %v, want %q", tail.Text(), err, want)
		}
	}
}
