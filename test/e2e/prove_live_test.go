//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const pinnedPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-latest}
spec:
  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}
  validations: [{expression: "object.spec.containers.all(c, !c.image.endsWith(':latest'))", message: images must be pinned}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-latest}
spec: {policyName: no-latest, validationActions: [Deny]}`

// meshed returns a Deployment whose account is among its manifests, on the one node of its name.
func meshed(name, image, cpu string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: %[1]s}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %[1]s}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}, annotations: {linkerd.io/inject: enabled}}, spec: {serviceAccountName: web,
    nodeSelector: {kubernetes.io/hostname: %[1]s}, containers: [{name: app, image: "%[2]s", resources: {requests: {cpu: %[3]s}}}]}}}}
`, name, image, cpu)
}

func TestALiveProofAgreesWithWhatThenHappens(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Lean())
	cluster.Apply(pinnedPolicy)
	// It is more than a proof allows for a proxy that it cannot see.
	cluster.InjectProxies("1")
	harness.Eventually(t, "the policy", func() error {
		result := cluster.KubectlProgram().Run("run", "probe", "--image=a:latest", "--dry-run=server")
		if !strings.Contains(result.Stderr, "must be pinned") {
			return errors.New("it is not in force")
		}
		return nil
	})
	prove := func(t *testing.T, kubeconfig, scenario, manifests string) (report v1alpha1.Report) {
		result := harness.Binary(t).WithKubeconfig(kubeconfig).WithStdin(manifests).Run("prove", "--live", "--scenario", scenario, "--format",
			"json", "-")
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
			t.Fatalf("%v: %s", err, result.Stderr)
		}
		return report
	}
	// Each node has 4 CPUs.
	var group sync.WaitGroup
	for name, c := range map[string]struct {
		installed, image, cpu string
		want                  v1alpha1.Fit
		says                  string
	}{
		"install-fits":     {"", "app:1", "3", v1alpha1.Fits, ""},
		"install-too-big":  {"", "app:1", "3100m", v1alpha1.DoesNotFit, "4100m cpu"},
		"install-refused":  {"", "app:latest", "1", v1alpha1.DoesNotFit, "images must be pinned"},
		"upgrade-fits":     {"1", "app:2", "1", v1alpha1.Fits, ""},
		"upgrade-no-surge": {"1", "app:2", "1100m", v1alpha1.DoesNotFit, "2100m cpu"},
		"upgrade-refused":  {"1", "app:latest", "1", v1alpha1.DoesNotFit, "images must be pinned"},
	} {
		group.Go(func() {
			t.Run(name, func(t *testing.T) {
				cluster, scenario := cluster.For(t), v1alpha1.ScenarioInstall
				cluster.AddNodes(provetest.Node(name, "4", "", ""))
				cluster.CreateNamespace(name)
				if c.installed != "" {
					cluster.WaitForRollout(cluster.Apply(meshed(name, "app:1", c.installed))...)
					scenario = v1alpha1.ScenarioUpgrade
				}
				manifests := meshed(name, c.image, c.cpu)
				report := prove(t, cluster.Kubeconfig, scenario, manifests)
				got, applied := maps.Collect(report.Scenarios.All())[scenario], cluster.Apply(manifests)
				finished := cluster.Settle(name, func() bool { return cluster.RolledOut(applied...) == nil })
				if got.Verdict != c.want || finished != (c.want == v1alpha1.Fits) || !strings.Contains(fmt.Sprint(got.Reasons), c.says) {
					t.Errorf("got %s %v, and finished is %t: want %s and the words %q", got.Verdict, got.Reasons, finished, c.want, c.says)
				}
			})
		})
	}
	group.Wait()

	t.Run("what is not made yet is no refusal", func(t *testing.T) {
		manifests := "{apiVersion: v1, kind: Namespace, metadata: {name: new}}\n" +
			strings.Replace(meshed("new", "app:1", "1"), "hostname: new", "hostname: install-refused", 1)
		report := prove(t, cluster.Kubeconfig, "install", "---\n"+manifests)
		if said := fmt.Sprint(report.Assumptions); !report.OK || !strings.Contains(said, "namespace new is not made yet") ||
			!strings.Contains(said, "no-latest, proxies.example.com") || !strings.Contains(fmt.Sprint(report.Findings), "pods-untried") {
			t.Errorf("got %v, assuming %s", report.Findings, said)
		}
	})
	t.Run("a missing right is named", func(t *testing.T) {
		cluster.Kubectl("create", "serviceaccount", "reader")
		cluster.Kubectl("create", "clusterrole", "reader", "--verb=get,list", "--resource=*.*")
		cluster.Kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=default:reader")
		report := prove(t, cluster.ServiceAccountKubeconfig("default", "reader"), "upgrade", meshed("upgrade-fits", "app:3", "1100m"))
		if said := fmt.Sprint(report.Assumptions); report.Scenarios.Upgrade.Verdict != v1alpha1.DoesNotFit ||
			!strings.Contains(said, "create pods in namespace upgrade-fits") {
			t.Errorf("got %v, assuming %s", report.Findings, said)
		}
	})
}
