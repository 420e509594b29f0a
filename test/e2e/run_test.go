//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func TestRunPassesPublicApplicationsWithNoConfig(t *testing.T) {
	read := func(app string, patterns ...string) (documents []string) {
		for _, pattern := range patterns {
			files, _ := filepath.Glob(filepath.Join(testutil.Corpus(t, app), pattern))
			for _, file := range files {
				documents = append(documents, testutil.Read(t, file))
			}
		}
		return documents
	}
	apps := map[string][]string{
		"demo":    read("app-microservices-demo", "*.yaml", "network-policies/network-policy-*.yaml"),
		"podinfo": read("app-podinfo-chart", "*.yaml"), "harbor": read("app-harbor", "*.yaml"), "vllm": read("app-vllm", "*.yaml"),
	}
	s := newRunSite(t)
	defer s.running.Wait()
	cluster := harness.Parse(t, testutil.Read(t, testutil.Root("testdata", "three-zones", "cluster.yaml")))
	for _, o := range cluster {
		// The export has no owners, so the garbage collector would delete their pods.
		o.SetOwnerReferences(nil)
	}
	s.ApplyObjects(cluster...)
	for id, documents := range apps {
		s.sub(id, func(t *testing.T, s runSite) {
			base := s.base(documents...)
			if id == "vllm" {
				// One of the two GPUs is taken, so the engine has no place for its surge.
				o := s.run(1, "does-not-fit", id, base, s.readOnly())
				if o.Scenarios.Install.Verdict != v1alpha1.Fits || o.Scenarios.Rollout.Verdict != v1alpha1.DoesNotFit {
					t.Errorf("got\n%s", o.Stdout)
				}
				s.Kubectl("delete", "pod", "--namespace", "ml", "--field-selector", "spec.nodeName=gpu-a1")
			}
			o := s.run(0, "", id, base)
			if s.mustBeGone(id); !o.Applied || !o.CleanedUp || o.Verdict != v1alpha1.RunPass {
				t.Errorf("got\n%s", o.Stdout)
			}
			for name, scenario := range o.Scenarios.All() {
				if scenario.Verdict != v1alpha1.Fits {
					t.Errorf("the %s is %s on %v: %v", name, scenario.Verdict, o.NodeNames, scenario.Reasons)
				}
			}
			tests, acceptance := 0, "NOT_RUN"
			if id == "podinfo" {
				tests, acceptance = 3, "PASSED"
			}
			if len(o.Acceptance) != tests || o.ExecutionAcceptance != acceptance {
				t.Errorf("acceptance is %s: %+v", o.ExecutionAcceptance, o.Acceptance)
			}
			if onGPU := strings.Contains(strings.Join(o.NodeNames, " "), "gpu-"); onGPU != (id == "vllm") {
				t.Errorf("it ran on %v", o.NodeNames)
			}
		})
	}
}

func TestRun(t *testing.T) {
	s := newRunSite(t)
	defer s.running.Wait()
	for _, node := range []string{"n1", "n2", "n3"} {
		s.AddNode(node)
	}
	s.sub("a passing run reports its commit and digests, and leaves nothing", runPasses)
	s.sub("a failed acceptance Job fails it, with its log and no Secret", runFailsAcceptance)
	s.sub("a crash loop in the soak fails it", runCrashesInSoak)
	s.sub("so does an eviction", runIsEvictedInSoak)
	s.sub("a second push upgrades, replaces and prunes", runPushesTwice)
	s.sub("early hooks finish first", runHooks)
	s.sub("what is someone else's is refused before any write", runRefusesOthers)
	s.sub("what someone else makes meanwhile is not overwritten", runLosesARace)
	s.sub("nothing is written after an error, or in a dry run", runWritesNothing)
	s.sub("a namespace prepared with the label is the run's", runInAPreparedNamespace)
	s.sub("an early wave is healthy before the rest is applied", runWaves)
	s.sub("what did not run does not pass", runOfNothing)
	s.sub("a kept object is made, and stays", runKeeps)
	s.sub("an interrupt leaves nothing", runIsInterrupted)
	s.sub("two runs of one id take turns", runTakesTurns)
	s.sub("a killed run does not block the next", runAfterAKill)
	s.sub("a clean-up stops a run under way", runIsCleanedUpMeanwhile)
	s.sub("passing faults change nothing", runMeetsFaults)
	s.sub("a clean-up does not believe a proxy", cleanupMeetsAProxy)
	s.sub("a run expires, under the example's roles", runExpires)
}

func phasesOf(o runOutcome) string {
	var names []string
	for _, phase := range o.Timeline {
		names = append(names, phase.Name)
	}
	return strings.Join(names, " ")
}

func runPasses(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""), runReader, runJob("smoke", "test", "", "test"))
	o := s.run(0, "", "passes", base, "--soak", "1s")
	if s.mustBeGone("passes"); !o.Applied || o.ExecutionAcceptance != "PASSED" || o.Verdict != v1alpha1.RunPass || !o.CleanedUp {
		t.Errorf("got %+v", o.RunReport)
	}
	if got := phasesOf(o); got != "read render apply wait acceptance soak check cleanup" {
		t.Errorf("the timeline is %s", got)
	}
	if !strings.Contains(o.Stderr, "context e2e") {
		t.Errorf("the context is not named:\n%s", o.Stderr)
	}
	_, digest := s.push("shop/app", "v1")
	for _, file := range []string{"result.json", "report.md", "report.html", "pool.yaml"} {
		if content := testutil.Read(t, filepath.Join(o.dir, file)); !strings.Contains(content, digest) || !strings.Contains(content, runCommit) {
			t.Errorf("%s lacks the commit or the index's digest", file)
		}
	}
}

func runFailsAcceptance(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""), runJob("a-smoke", "test", "fails", "test"), runJob("b-load", "test", "", "test"),
		`{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: correct-horse, pin: qz7x9}}`)
	o := s.run(1, "acceptance-failed", "rejected", base, s.withLog("login with correct-horse, pin=qz7x9\nFAIL: checkout returned 500\n"))
	if s.mustBeGone("rejected"); !o.Applied || o.ExecutionAcceptance != "FAILED" || o.Acceptance[1].Result != "PASSED" {
		t.Errorf("got %+v", o.RunReport)
	}
	printed := map[string]string{"the output": o.Stdout + o.Stderr}
	for _, file := range []string{"result.json", "report.md", "report.html", "junit.xml"} {
		printed[file] = testutil.Read(t, filepath.Join(o.dir, file))
	}
	for where, content := range printed {
		if !strings.Contains(content, "checkout returned 500") || strings.Contains(content, "horse") || strings.Contains(content, "qz7x9") {
			t.Errorf("%s lacks the log, or has a Secret value:\n%s", where, content)
		}
	}
}

// runUntilLine starts a run, calls then once its progress shows a line that starts so, and returns its exit code and output.
func runUntilLine(s runSite, start string, then func(*os.Process), args ...string) (code int, output string) {
	cmd := s.program().Command(append([]string{"run", "--sha", runCommit, "--wait", "3m"}, args...)...)
	progress, err := cmd.StderrPipe()
	var stdout strings.Builder
	if cmd.Stdout = &stdout; err != nil || cmd.Start() != nil {
		s.t.Fatal("the run did not start")
	}
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if output += lines.Text() + "\n"; start != "" && strings.HasPrefix(strings.Join(strings.Fields(lines.Text()), " "), start) {
			start = ""
			then(cmd.Process)
		}
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), output + stdout.String()
}

func runCrashesInSoak(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""))
	for id, status := range map[string]string{
		"loops":     `"ready": false, "state": {"waiting": {"reason": "CrashLoopBackOff"}}`,
		"recovered": `"ready": true, "state": {"running": {}}`,
	} {
		code, output := runUntilLine(s, "soak ...", func(*os.Process) {
			s.Patch(s.List("v1", "Pod", "qual-"+id)[0], `{"status": {"containerStatuses": [{"name": "app", "restartCount": 3, `+status+
				`, "lastState": {"terminated": {"exitCode": 2}}}]}}`, "status")
		}, "--id", id, "--soak", "2m", base)
		if s.mustBeGone(id); code != 1 || !strings.Contains(output, "3 restarts during the soak") {
			t.Errorf("%s: exit %d:\n%s", id, code, output)
		}
	}
}

func runIsEvictedInSoak(t *testing.T, s runSite) {
	code, output := runUntilLine(s, "soak ...", func(*os.Process) {
		s.Patch(s.List("v1", "Pod", "qual-evicted")[0], `{"status": {"phase": "Failed", "reason": "Evicted"}}`, "status")
	}, "--id", "evicted", "--soak", "12s", s.base(runDeployment("web", "")))
	if code != 1 {
		t.Errorf("exit %d:\n%s", code, output)
	}
}

func runPushesTwice(t *testing.T, s runSite) {
	const namespace = "qual-twice"
	same, smoke := runJob("seed", "", "", "seed"), runJob("smoke", "test", "", "test")
	s.run(1, "", "twice", s.base(runDeployment("web", "crashes"), runDeployment("old", ""), runReader, same, smoke,
		runJob("migrate", "", "", "one")), "--keep")
	first := s.run(0, "", "twice", s.base(runDeployment("web", ""), runDeployment("old", ""), runReader, same, smoke,
		runJob("migrate", "", "", "one")), "--keep")
	uids := func() (uids []string) {
		for _, name := range []string{"seed", "migrate", "smoke"} {
			uids = append(uids, string(s.Get("batch/v1", "Job", namespace, name).GetUID()))
		}
		return uids
	}
	before := uids()
	copied := s.Create(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: copied, namespace: qual-twice, labels: {` + runLabel +
		`: twice}}}`)

	second := s.run(0, "", "twice", s.base(runDeployment("web", ""), same, smoke, runJob("migrate", "", "", "two")),
		"--keep", "--sha", strings.Repeat("d", 40))
	if after := uids(); after[0] != before[0] || after[1] == before[1] || after[2] == before[2] {
		t.Errorf("want seed to stay, and migrate and smoke to be new: %v became %v", before, after)
	}
	if got := fmt.Sprint(second.Upgrade, second.Replaced, second.Pruned); got !=
		"true [Job/qual-twice/migrate] [ClusterRole/reader-twice Deployment/qual-twice/old]" {
		t.Errorf("upgrade, replaced and pruned are %s", got)
	}
	if deployments := s.List("apps/v1", "Deployment", namespace); len(deployments) != 1 || !slices.Equal(first.NodeNames, second.NodeNames) {
		t.Errorf("there are %d Deployments, and the nodes went from %v to %v", len(deployments), first.NodeNames, second.NodeNames)
	}
	if s.Get("v1", "ResourceQuota", namespace, "copied").GetUID() != copied[0].GetUID() {
		t.Error("an object that only has the label was pruned")
	}
	s.program().MustRun("cleanup", "twice")
	s.mustBeGone("twice")
}

func runHooks(t *testing.T, s runSite) {
	finished := s.before("PATCH .*/deployments/web", func() {
		if status, _ := s.Get("batch/v1", "Job", "qual-hooks", "migrate").Object["status"].(map[string]any); status["completionTime"] == nil {
			t.Errorf("the Deployment was applied while the hook was at %v", status)
		}
	})
	s.run(0, "", "hooks", s.base(runDeployment("web", ""), runJob("migrate", "pre-install", "", "up")), finished, "--keep")
	o := s.run(1, "hook-failed", "hooks", s.base(runDeployment("next", ""), runJob("migrate", "pre-upgrade", "fails", "up")),
		s.withLog("no such table\n"), "--keep")
	if !strings.Contains(o.Stdout, "no such table") || slices.ContainsFunc(s.List("apps/v1", "Deployment", "qual-hooks"),
		func(d *harness.Object) bool { return d.GetName() == "next" }) {
		t.Errorf("want the hook's log, and nothing applied after it:\n%s", o.Stdout)
	}
}

func runRefusesOthers(t *testing.T, s runSite) {
	theirs := s.Create(`
{apiVersion: v1, kind: Namespace, metadata: {name: qual-theirs}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: qual-another, labels: {` + runLabel + `: someone}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader-role}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: class}, value: 5}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: shared}, spec: {controller: example.com/theirs}}`)
	base := s.base(runDeployment("web", ""), runReader,
		`{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: shared}, spec: {controller: example.com/theirs}}`)
	for id, rule := range map[string]string{
		"theirs": "namespace-taken", "another": "namespace-taken", "role": "target-taken", "class": "priority-class-taken",
	} {
		if o := s.run(1, rule, id, base, s.readOnly()); o.Applied {
			t.Errorf("%s: the report says applied", id)
		}
		s.program().MustRun("cleanup", id, s.readOnly())
	}
	s.run(1, "target-taken", "kept", base, s.readOnly(), "--set", "spec.keep=IngressClass")
	// The rule is the user's to relax, and the refusal is not.
	s.run(1, "target-taken", "theirs", base, s.readOnly(), "--set", "spec.rules.namespace-taken=warning")
	s.mustBeUnchanged(theirs)
}

func runLosesARace(_ *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""), runReader)
	for id, race := range map[string][3]string{
		"race-1": {"clusterroles", "target-taken", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " +
			"reader-race-1}}"},
		"race-2": {"namespaces/qual-race-2$", "namespace-taken", "{apiVersion: v1, kind: Namespace, metadata: {name: qual-race-2}}"},
	} {
		theirs := make(chan []*harness.Object, 1)
		s.run(1, race[1], id, base, s.before("PATCH .*/"+race[0], func() { theirs <- s.Create(race[2]) }))
		s.mustBeUnchanged(<-theirs)
		s.mustBeGone(id)
	}
}

func runWritesNothing(t *testing.T, s runSite) {
	web := runDeployment("web", "")
	missing := s.run(1, "", "unwritten", s.base(strings.Replace(web, "shop/app", "shop/app:missing", 1)), s.readOnly())
	if !strings.Contains(missing.Stdout, "shop/app:missing") || !strings.Contains(missing.Stdout, "push the build") {
		t.Errorf("want the image and the fix:\n%s", missing.Stdout)
	}
	s.run(1, "target-taken", "unwritten", s.base(web,
		"{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: krm-harness-run, namespace: shop}}"), s.readOnly())
	huge := s.base(strings.Replace(web, "cpu: 10m", "cpu: 900", 1))
	s.run(1, "does-not-fit", "unwritten", huge, s.readOnly())
	s.run(1, "does-not-fit", "unwritten", huge, s.readOnly(), "--set", "spec.rules.does-not-fit=ignore")
	s.run(1, "kind-not-served", "unwritten", s.base(web, "{apiVersion: example.com/v1, kind: Note, metadata: {name: note, namespace: shop}}"),
		s.readOnly())

	// An image that a flag replaces is never looked up.
	candidate, digest := s.push("shop/candidate", "v2")
	dry := s.run(0, "", "unwritten", s.base(strings.Replace(web, "shop/app", "shop/app:missing", 1)), s.readOnly(),
		"--dry-run", "--image", s.registry+"/shop/app="+candidate)
	if dry.Applied || dry.Verdict != v1alpha1.RunDryRun || !strings.Contains(testutil.Read(t, filepath.Join(dry.dir, "pool.yaml")), digest) {
		t.Errorf("got %+v", dry.RunReport)
	}
}

func runInAPreparedNamespace(t *testing.T, s runSite) {
	s.Create(`
{apiVersion: v1, kind: Namespace, metadata: {name: prepared, labels: {` + runLabel + `: ready}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: prepared}, stringData: {token: given-by-hand}}`)
	web := strings.Replace(runDeployment("web", ""), "command:", "envFrom: [{secretRef: {name: token}}], command:", 1)
	// This test has passed before, and must run again.
	smoke := runJob("smoke", "test", "", "test")
	s.Create(strings.NewReplacer("namespace: shop", "namespace: prepared, labels: {"+runLabel+": ready}", "ttlSecondsAfterFinished: 0,", "",
		"template: {metadata: {", "template: {metadata: {labels: {"+runLabel+": ready}, ").Replace(smoke))
	config := testutil.Write(t, t.TempDir(), "q.yaml", `{apiVersion: krm-harness.dev/v1alpha1, kind: Qualification, metadata: {name: ready},
  spec: {namespace: prepared, sourceSha: `+runCommit+`, nodes: {count: 2}, inventoryFiles: [stale.yaml]}}`)
	base := s.base(web, smoke, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}")
	got := s.program().WithStdin(testutil.Read(t, base+"/base.yaml")).Run("run", "--config", config, "--output", config+".out", "-")
	if s.mustBeGone("ready"); got.Code != 0 || !strings.Contains(testutil.Read(t, config+".out/result.json"), `"replaced"`) {
		t.Errorf("got %+v", got)
	}
}

func runWaves(t *testing.T, s runSite) {
	database := func(fate string) string {
		return strings.Replace(runDeployment("db", fate), "namespace: shop", `namespace: shop, annotations: {argocd.argoproj.io/sync-wave: "-1"}`,
			1)
	}
	ready := s.before("PATCH .*/deployments/web", func() {
		if status, _ := s.Get("apps/v1", "Deployment", "qual-waves", "db").Object["status"].(map[string]any); status["readyReplicas"] == nil {
			t.Errorf("the next wave was applied while the database was at %v", status)
		}
	})
	s.run(0, "", "waves", s.base(runDeployment("web", ""), database("")), ready, "--keep")
	s.run(1, "hook-failed", "waves", s.base(runDeployment("web", ""), database("crashes")), s.withLog("cannot open the data directory"))
	s.mustBeGone("waves")
}

func runOfNothing(t *testing.T, s runSite) {
	web := runDeployment("web", "")
	settings := func(value string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, immutable: true, data: {a: " + value + "}}"
	}
	s.run(3, "workload-idle", "idle", s.base(strings.Replace(web, "selector:", "paused: true, selector:", 1), settings("b")), "--keep")
	empty := strings.Replace(runJob("smoke", "test", "", "test"), "backoffLimit", "completions: 0, backoffLimit", 1)
	s.run(1, "acceptance-failed", "idle", s.base(web, empty, settings("c")), "--keep")
	if o := s.run(1, "job-failed", "idle", s.base(web, runJob("seed", "", "fails", "seed")), s.withLog("no such table")); !strings.Contains(
		o.Stdout, "no such table") {
		t.Errorf("the Job's log is missing:\n%s", o.Stdout)
	}
	s.run(3, "workload-idle", "zero", s.base(strings.Replace(web, "selector:", "replicas: 0, selector:", 1)))
	s.run(1, "apply-refused", "typo", s.base(strings.Replace(web, "selector:", "bogus: 1, selector:", 1)))
}

func runKeeps(_ *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""), "{apiVersion: kept.example/v1, kind: Memo, metadata: {name: memo, namespace: shop}}",
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: memos.kept.example}, spec: {
  group: kept.example, scope: Namespaced, names: {kind: Memo, plural: memos},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	s.run(0, "kept-stays", "keeps", base, "--set", "spec.keep=CustomResourceDefinition", "--keep")
	s.Get("kept.example/v1", "Memo", "qual-keeps", "memo")
	s.run(0, "kept-stays", "keeps", base, "--set", "spec.keep=CustomResourceDefinition")
	s.Get("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "memos.kept.example")
	s.mustBeGone("keeps")
}

// signalAt runs a trial, and signals it just ahead of the first request that matches.
func signalAt(s runSite, signal os.Signal, pattern, id, base string, flags ...string) runOutcome {
	process := make(chan *os.Process, 1)
	flags = append(flags, s.before(pattern, func() { _ = (<-process).Signal(signal) }))
	return s.runAnd(func(p *os.Process) { process <- p }, id, base, flags...)
}

func runIsInterrupted(t *testing.T, s runSite) {
	base := s.base(runDeployment("web", "never-ready"), runReader)
	var all sync.WaitGroup
	for i, pattern := range []string{"PATCH /api/v1/namespaces/", "PATCH .*/leases/", "PATCH .*/clusterroles/", "GET .*/qual-.*/pods"} {
		all.Go(func() {
			id := fmt.Sprint("stopped-", i)
			o := signalAt(s, []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}[i%3], pattern, id, base)
			if s.mustBeGone(id); o.Code != 130 || o.Verdict != v1alpha1.RunInterrupted || o.OK {
				t.Errorf("at %s: exit %d:\n%s%s", pattern, o.Code, o.Stderr, o.Stdout)
			}
		})
	}
	all.Wait()
}

func runTakesTurns(t *testing.T, s runSite) {
	var mu sync.Mutex
	var writers []int
	var all sync.WaitGroup
	for i := range 2 {
		base := s.base(runDeployment(fmt.Sprint("web-", i), ""))
		flag := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			// Both may try for the namespace and the lock.
			if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases/") && !strings.HasSuffix(r.URL.Path, "/qual-turns") {
				mu.Lock()
				writers = append(writers, i)
				mu.Unlock()
			}
			server.ServeHTTP(w, r)
		})
		all.Go(func() {
			if o := s.runAnd(func(*os.Process) {}, "turns", base, flag, "--soak", "2s"); o.Code != 0 {
				t.Errorf("exit %d:\n%s%s", o.Code, o.Stderr, o.Stdout)
			}
		})
	}
	all.Wait()
	if s.mustBeGone("turns"); len(slices.Compact(slices.Clone(writers))) != 2 {
		t.Errorf("the writes came from %v", writers)
	}
}

func runAfterAKill(t *testing.T, s runSite) {
	killed := signalAt(s, os.Kill, "GET .*/qual-again/pods", "again", s.base(runDeployment("old", "never-ready"), runReader))
	if o := s.run(0, "", "again", s.base(runDeployment("web", "")), "--keep"); killed.Code != -1 || len(o.Pruned) != 2 {
		t.Errorf("the first run ended with %d, and the second pruned %v", killed.Code, o.Pruned)
	}
}

func runIsCleanedUpMeanwhile(t *testing.T, s runSite) {
	code, output := runUntilLine(s, "apply ok", func(*os.Process) { s.program().MustRun("cleanup", "closed") },
		"--id", "closed", s.base(runDeployment("web", "never-ready")))
	if s.mustBeGone("closed"); code == 0 {
		t.Errorf("it passed:\n%s", output)
	}
}

// runMeetsFaults loses the answer to each write once, and answers each read with a fault once.
func runMeetsFaults(_ *testing.T, s runSite) {
	var seen sync.Map
	flag := s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch _, again := seen.LoadOrStore(r.Method+r.URL.Path, true); {
		case again:
			server.ServeHTTP(w, r)
		case r.Method == http.MethodGet:
			http.NotFound(w, r)
		default:
			server.ServeHTTP(lostAnswer{}, r)
			http.Error(w, "upstream reset", http.StatusBadGateway)
		}
	})
	s.run(0, "", "faults", s.base(runDeployment("web", ""), runReader, runJob("smoke", "test", "", "test")), flag)
	s.mustBeGone("faults")
}

type lostAnswer struct{}

func (lostAnswer) Header() http.Header            { return http.Header{} }
func (lostAnswer) Write(body []byte) (int, error) { return len(body), nil }
func (lostAnswer) WriteHeader(int)                {}

func cleanupMeetsAProxy(t *testing.T, s runSite) {
	s.run(0, "", "proxied", s.base(runDeployment("web", "")), "--keep")
	for _, code := range []int{http.StatusOK, http.StatusNotFound} {
		got := s.program().Run("cleanup", "proxied", "--wait", "0",
			s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if r.Method == http.MethodDelete {
					w.WriteHeader(code)
				} else {
					server.ServeHTTP(w, r)
				}
			}))
		if got.Code != 1 || got.Stdout != "" {
			t.Errorf("after a plain %d: %+v", code, got)
		}
	}
}

func runExpires(t *testing.T, s runSite) {
	example := func(file string) string { return testutil.Root("examples", "run", file) }
	s.Kubectl("apply", "-f", example("roles.yaml"), "-f", example("sweep.yaml"))
	runner := s.ServiceAccountKubeconfig("krm-harness", "runner")
	harness.Eventually(t, "the policy", func() error {
		got := s.KubectlProgram().WithKubeconfig(runner).Run("create", "configmap", "x", "-n", "default", "--dry-run=server")
		if !strings.Contains(got.Stderr, "only to a run") {
			return fmt.Errorf("a write outside a run gave %+v", got)
		}
		return nil
	})
	base := s.base(runDeployment("web", ""), runJob("smoke", "test", "", "test"),
		"{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: correct-horse}}",
		"{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, ports: [{port: 80}]}}")
	fresh := s.run(0, "", "fresh", base, "--keep", "--kubeconfig", runner)
	if fresh.has("inventory-incomplete") || fresh.Scenarios.Rollout.Verdict != v1alpha1.Fits {
		t.Errorf("the roles keep something from the proof:\n%s", fresh.Stdout)
	}
	stale := s.run(0, "", "stale", base, "--keep", "--ttl", "1s", "--kubeconfig", runner)
	recorded := s.Get("v1", "Namespace", "", "qual-stale").GetAnnotations()["krm-harness.dev/expires"]
	if recorded != stale.Expires.Format(time.RFC3339) {
		t.Errorf("the Namespace expires at %q, and the report says %s", recorded, stale.Expires)
	}
	time.Sleep(time.Until(stale.Expires))

	want := "deleted PriorityClass/stale of the run stale\ndeleted Namespace/qual-stale of the run stale\n"
	if got := s.program().MustRun("cleanup", "--expired", "--dry-run", s.readOnly()); got != strings.ReplaceAll(want, "deleted",
		"would delete") {
		t.Errorf("a dry run printed %q", got)
	}
	args := s.Kubectl("get", "cronjob", "sweep", "-n", "krm-harness", "-o", "jsonpath={..containers[0].args[*]}")
	sweeper := s.program().WithKubeconfig(s.ServiceAccountKubeconfig("krm-harness", "sweeper"))
	if diff := cmp.Diff(want, sweeper.MustRun(strings.Fields(args)...)); diff != "" {
		t.Errorf("the sweep (-want +got):\n%s", diff)
	}
	if s.mustBeGone("stale"); s.Get("v1", "Namespace", "", "qual-fresh").GetDeletionTimestamp() != nil {
		t.Error("the run that has not expired was deleted")
	}
}
