//go:build e2e

package nodes

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func (s *site) helm() harness.Program {
	return harness.NewProgram(s.t, harness.Tool(s.t, "helm")).WithKubeconfig(s.Kubeconfig).WithEnv("HOME=" + s.t.TempDir())
}

// chart saves manifests as a chart, and returns its directory and the file of its manifests.
func (s *site) chart(documents ...string) (dir, manifests string) {
	dir = s.t.TempDir()
	testutil.Write(s.t, dir, "Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	testutil.Write(s.t, dir, "templates/all.yaml", strings.ReplaceAll(strings.Join(documents, "\n---\n"), ", namespace: shop", ""))
	return dir, filepath.Join(dir, "templates", "all.yaml")
}

// reports is a script that tells a host of its start and, a moment later, of its end.
func reports(address, name string) string {
	return fmt.Sprintf("wget -qO- http://%[1]s/%[2]s && sleep 2 && wget -qO- http://%[1]s/%[2]s; ", address, name)
}

func allowing(ip string) string {
	return "--set=spec.network.allowTo=[{to: [{ipBlock: {cidr: " + ip + "/32}}]}]"
}

func TestRunAndHelmRunHooksInOneOrder(t *testing.T) {
	s := enforcing(t)
	manifests := func(ip string) []string {
		hook := func(name, events, weight string) string {
			return shellJob(name, fmt.Sprintf("helm.sh/hook: %q, helm.sh/hook-weight: %q", events, weight), "", reports(ip, name))
		}
		return []string{
			hook("b", "pre-install", "1"), hook("a", "pre-install,pre-upgrade", "1"), hook("c", "pre-install", "-5"), hook("d", "pre-upgrade", "0"),
			hook("e", "post-install", "-9"), hook("f", "post-upgrade", "0"), hook("g", "pre-delete", "0"), webServer("web",
				reports(ip, "web")+serves,
				""),
		}
	}
	const ours, helms = "198.51.100.61", "198.51.100.62"
	byRun, byHelm := s.addHost(ours+":80"), s.addHost(helms+":80")
	chart, _ := s.chart(manifests(helms)...)
	base, _ := s.chart(manifests(ours)...)
	for _, keep := range []string{"--keep=true", "--keep=false"} {
		s.helm().MustRun("upgrade", "--install", "--wait", "--create-namespace", "--namespace=by-helm", "shop", chart)
		s.try(0, "hooks", base, "--namespace=shop", "--settle=0s", allowing(ours), keep)
	}
	const want = "/c /c /a /a /b /b /web /web /e /e /d /d /a /a /f /f"
	if diff := cmp.Diff([]string{want, want}, []string{strings.Join(byHelm.calls(), " "), strings.Join(byRun.calls(), " ")}); diff != "" {
		t.Errorf("Helm's order, and the run's (-want +got):\n%s", diff)
	}
}

func TestRunWaitsForEachWave(t *testing.T) {
	s := enforcing(t)
	const ip = "198.51.100.63"
	calls := s.addHost(ip + ":80")
	inWave := func(name, wave string) string {
		return strings.Replace(webServer(name, reports(ip, name)+serves, ""), "namespace: shop",
			"namespace: shop, annotations: {argocd.argoproj.io/sync-wave: '"+wave+"'}", 1)
	}
	s.try(0, "waves", s.write(inWave("last", "2"), inWave("main", "0"), inWave("first", "-1"),
		shellJob("between", "argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: '1'", "", reports(ip, "between"))),
		"--settle=0s", allowing(ip))
	if got := strings.Join(calls.calls(), " "); got != "/first /first /main /main /between /between /last /last" {
		t.Errorf("the order was %s", got)
	}
}

// TestRunBesideKubectlAndHelm only measures. It takes Helm's five minutes, and is best run alone.
func TestRunBesideKubectlAndHelm(t *testing.T) {
	if os.Getenv("KRM_HARNESS_MEASURE") == "" {
		t.Skip("KRM_HARNESS_MEASURE is not set")
	}
	s := enforcing(t)
	chart, good := s.chart(testutil.Read(t, base("setting-good.yaml")))
	testutil.Write(t, chart, "templates/all.yaml", strings.ReplaceAll(testutil.Read(t, good), "  namespace: shop\n", ""))
	for i := range 3 {
		id := fmt.Sprint("timed-", i)
		s.CreateNamespace(id)
		start := time.Now()
		s.Kubectl("apply", "--namespace", id, "--filename", good)
		s.Kubectl("rollout", "status", "--namespace", id, "deployment/web")
		t.Logf("kubectl took %s", time.Since(start))
		s.try(0, id, base("setting-good.yaml"), "--settle=0s", "--keep")
	}
	s.try(1, "timed-0", base("setting-bad.yaml"))
	upgrade := []string{"upgrade", "--install", "--wait", "--create-namespace", "--namespace=timed-helm", "shop", chart}
	s.helm().MustRun(upgrade...)
	testutil.Write(t, chart, "templates/all.yaml", strings.Replace(testutil.Read(t, good), "= good ]", "= other ]", 1))
	start := time.Now()
	if got := s.helm().Run(upgrade...); got.Code == 0 {
		t.Errorf("Helm passed it: %s", got.Stdout)
	}
	t.Logf("Helm failed after %s", time.Since(start))
}
