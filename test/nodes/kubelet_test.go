//go:build e2e

package nodes

import (
	"fmt"
	"strings"
	"testing"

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
