//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// frozenPolicy refuses to change a ConfigMap. A reason other than Invalid is what a webhook gives too.
func frozenPolicy(reason string) string {
	return fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %[1]s}, spec: {
  matchConstraints: {resourceRules: [{operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]},
  validations: [{expression: "object.metadata.name != '%[1]s'", message: it is frozen, reason: %[2]s}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
  spec: {policyName: %[1]s, validationActions: [Deny]}}
`, strings.ToLower(reason), reason)
}

func TestAProofRefusesWhatTheServerWould(t *testing.T) {
	t.Parallel()
	settings := func(name, value string) string {
		return provetest.Object("v1", "ConfigMap", name, "data: {key: "+value+"}")
	}
	service := func(name, spec string) string { return provetest.Object("v1", "Service", name, "spec: {"+spec+"}") }
	exposed := func(name string, port int) string {
		return service(name, fmt.Sprintf("type: NodePort, ports: [{port: 80, nodePort: %d}]", port))
	}
	cluster := harness.Start(t, harness.Lean())
	cluster.AddNodes(provetest.Node("n1", "4", "", ""))
	cluster.Apply(settings("invalid", "old") + settings("forbidden", "old") + exposed("holder", 30001))
	cluster.Apply(frozenPolicy("Invalid") + frozenPolicy("Forbidden"))
	refuses := func(manifests string) bool {
		return cluster.KubectlProgram().WithStdin(manifests).Run("apply", "-f", "-").Stderr != ""
	}
	harness.Eventually(t, "the policies", func() error {
		for _, name := range []string{"invalid", "forbidden"} {
			if !strings.Contains(cluster.KubectlProgram().Run("label", "configmap", name, "a=b", "--dry-run=server").Stderr, "frozen") {
				return errors.New("they are not in force")
			}
		}
		return nil
	})
	program, export := harness.Binary(t).WithKubeconfig(cluster.Kubeconfig), filepath.Join(t.TempDir(), "export")
	program.Run("export", "--for", "prove", "-o", export)

	for name, want := range map[string]int{"invalid": 0, "absent": 3} {
		reader := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app, envFrom: [{configMapRef: {name: ` + name + `}}]}]}}}}`
		if got := program.WithStdin(reader).Run("prove", "--live", "-"); got.Code != want || strings.Contains(got.Stdout, name) != (want != 0) {
			t.Errorf("a pod that reads the ConfigMap %s: %+v", name, got)
		}
	}

	const fits, not = v1alpha1.Fits, v1alpha1.DoesNotFit
	for _, c := range []struct {
		name, source, manifests string
		install, upgrade        v1alpha1.Fit
	}{
		{"an update that is invalid by a policy", "--live", settings("invalid", "new"), fits, not},
		{"one that is forbidden", "--live", settings("forbidden", "new"), fits, not},
		{"a taken node port", "--inventory=" + export, exposed("a", 30001), not, not},
		{"a free one", "--inventory=" + export, exposed("b", 30002), fits, fits},
		{"one that two manifests ask for", "--live", exposed("c", 30003) + exposed("d", 30003), not, not},
		{"one on a ClusterIP Service", "--inventory=" + export, service("e", "ports: [{port: 80, nodePort: 30004}]"), not, not},
		{"a port twice", "--inventory=" + export, service("f", "ports: [{name: a, port: 80}, {name: b, port: 80}]"), not, not},
	} {
		var report v1alpha1.Report
		result := program.WithStdin(c.manifests).Run("prove", c.source, "--scenario", "install,upgrade", "--format", "json", "-")
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
			t.Fatalf("%s: %v: %s", c.name, err, result.Stderr)
		}
		if s, refused := report.Scenarios, refuses(c.manifests); s.Install.Verdict != c.install || s.Upgrade.Verdict != c.upgrade ||
			refused != (c.upgrade == not) {
			t.Errorf("%s: got %s and %s, and refused is %t: %v", c.name, s.Install.Verdict, s.Upgrade.Verdict, refused, report.Findings)
		}
	}
}
