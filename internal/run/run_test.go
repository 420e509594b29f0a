package run

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/run/apply"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

var commit = strings.Repeat("c", 40)

func parse(t *testing.T, document string) *object {
	t.Helper()
	o := &object{}
	if err := yaml.Unmarshal([]byte(document), &o.Object); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestFlagsAndOverridesWinOverTheConfig(t *testing.T) {
	const config = "{metadata: {name: mine}, spec: {namespace: trial, sourceSha: abc, keyPrefix: example.com}}"
	for want, options := range map[string]Options{
		"mine trial abc":           {},
		"pr-7 qual-pr-7 " + commit: {ID: "pr-7", Sha: commit},
		"pr-7 here 123":            {ID: "pr-7", Set: []string{"spec.namespace=here", "spec.sourceSha=123"}},
	} {
		options.Config = &fn.Source{Path: "config", Reader: strings.NewReader(config)}
		run := &trial{Options: options}
		if err := run.readInputs(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got := run.id + " " + run.namespace + " " + run.sha; got != want || run.label != "example.com/qualification-run" {
			t.Errorf("got %s with %s, want %s", got, run.label, want)
		}
	}
}

func TestTwoRunsWithNoIDGetDifferentOnes(t *testing.T) {
	a, b := &trial{Options: Options{Sha: commit}}, &trial{Options: Options{Sha: commit}}
	if a.readInputs(t.Context()) != nil || b.readInputs(t.Context()) != nil || a.id == b.id || a.namespace != "qual-"+a.id {
		t.Errorf("got %+v and %+v", a.identity, b.identity)
	}
}

func TestAnIDThatCouldWidenASelectorIsRefused(t *testing.T) {
	for _, id := range []string{"a,b", "Feature/x", "a=", strings.Repeat("x", 60)} {
		if err := (&trial{Options: Options{ID: id, Sha: commit}}).readInputs(t.Context()); err == nil {
			t.Errorf("%q was taken", id)
		}
	}
}

func TestABadOrContradictedFlagIsRefused(t *testing.T) {
	for _, options := range []Options{
		{Sha: "abc"}, {Sha: commit, ID: "system-x"}, {Sha: commit, ID: "a", Set: []string{"metadata.name=b"}},
		{Sha: commit, Set: []string{"spec.sourceSha=" + strings.Repeat("d", 40)}},
	} {
		if err := (&trial{Options: options}).readInputs(t.Context()); err == nil {
			t.Errorf("%+v was taken", options)
		}
	}
}

func TestTheCommitIsThatOfTheBase(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	if _, _, err := gitHead(t.Context(), fn.Paths(dir)); err == nil || !strings.Contains(err.Error(), "--sha") {
		t.Errorf("outside a repository: %v", err)
	}
	git := func(args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...).Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return strings.TrimSpace(string(out))
	}
	testutil.Write(t, dir, "base.yaml", "one")
	git("init")
	git("add", ".")
	git("commit", "-m", "one")
	for _, changed := range []bool{false, true} {
		sha, uncommitted, err := gitHead(t.Context(), fn.Paths(dir+"/base.yaml"))
		if err != nil || sha != git("rev-parse", "HEAD") || uncommitted != changed {
			t.Errorf("changed %v: got %s, %v, %v", changed, sha, uncommitted, err)
		}
		testutil.Write(t, dir, "base.yaml", "two")
	}
}

func TestAPushContinuesOnlyItsOwnApplication(t *testing.T) {
	app := func(repository, path, source, workload string) application {
		return application{repository, path, strings.Fields(source), strings.Fields(workload)}
	}
	for name, c := range map[string]struct {
		earlier, next application
		want          bool
	}{
		"the same":                      {app("acme/shop", "deploy/", "shop", "web"), app("acme/shop", "deploy/", "shop", "web"), true},
		"a workload is renamed":         {app("acme/shop", "deploy/", "", "web"), app("acme/shop", "deploy/", "", "www"), true},
		"the manifests are moved":       {app("acme/shop", "deploy/", "", "web"), app("acme/shop", "k8s/", "", "web db"), true},
		"renamed, outside Git":          {app("", "/shop", "prod", "web"), app("", "/shop", "prod", "www"), true},
		"a neighbour, outside Git":      {app("", "/shop", "prod", "web"), app("", "/blog", "prod", "blog"), false},
		"a record that names no more":   {app("", "", "shop", ""), app("acme/shop", "", "shop", "web"), true},
		"another repository":            {app("acme/shop", "deploy/", "", "web"), app("acme/blog", "deploy/", "", "web"), false},
		"another part of a repository":  {app("acme/all", "shop/", "prod", "shop"), app("acme/all", "blog/", "prod", "blog"), false},
		"another source namespace":      {app("", "", "shop", ""), app("", "", "billing", "web"), false},
		"nothing in common, and no Git": {app("", "", "", "shop"), app("", "", "", "blog"), false},
	} {
		if got := c.next.continues(c.earlier); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestARepositoryHasOneNameAndNoToken(t *testing.T) {
	for _, remote := range []string{
		"https://x-access-token:t0ken@git.example/acme/shop", "https://git.example/acme/shop.git/", "git@git.example:acme/shop.git",
		"ssh://git@git.example:2222/acme/shop.git", "https://git.example/acme/shop.git?token=t0ken",
	} {
		if got := remoteHost.ReplaceAllString(remote, ""); got != "acme/shop" {
			t.Errorf("%s: got %s", remote, got)
		}
	}
}

// quotas is a cluster in which only the namespace trial has the run's quota.
type quotas struct {
	apply.Cluster
	t *testing.T
}

func (q quotas) Get(_ context.Context, in live.Collection, _ string) (*object, error) {
	if in.Namespace != "trial" {
		return nil, nil
	}
	return parse(q.t, "{metadata: {labels: {krm-harness.dev/qualification-run: pr-7}}}"), nil
}

func TestOnlyWhatWasMadeForARunIsItsOwn(t *testing.T) {
	const (
		first                           = "krm-harness.dev/render: '{}'"
		binding, role, class, namespace = 0, 1, 2, 3
	)
	for _, c := range []struct {
		in                int
		name, annotations string
		want              bool
	}{
		{namespace, "here", `krm-harness.dev/run: '{"namespace":"here"}'`, true},
		{namespace, "here", `krm-harness.dev/render: '{"namespace":"here"}'`, true},
		{namespace, "staging", `krm-harness.dev/run: '{"namespace":"qual-pr-7"}', ` + first, false},
		{namespace, "qual-pr-7", "", false},
		{namespace, "qual-pr-7", first, true},
		{namespace, "trial", first, true},
		{namespace, "staging", first, false},
		{namespace, "default", `krm-harness.dev/run: '{"namespace":"default"}'`, false},
		{class, "pr-7", "", true},
		{class, "production", "", false},
		{role, "reader-pr-7", "", true},
		{binding, "reader", "", false},
	} {
		o := parse(t, "{metadata: {name: "+c.name+", labels: {krm-harness.dev/qualification-run: pr-7}, annotations: {"+c.annotations+"}}}")
		if got := isOwn(t.Context(), quotas{t: t}, stored{Object: o, In: clusterKinds[c.in]}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestALeaseIsJudgedByWhenTheServerStoredIt(t *testing.T) {
	lease := parse(t, "{metadata: {managedFields: [{time: '2030-01-01T00:00:00Z'}]}, spec: {renewTime: '2001-01-01T00:00:00.000000Z'}}")
	at := func(second int) time.Time { return time.Date(2030, 1, 1, 0, 0, second, 0, time.UTC) }
	if !isHeld(lease, at(14)) || isHeld(lease, at(15)) || isHeld(nil, at(0)) {
		t.Error("want it held for 15 seconds")
	}
}

func TestTheNamespaceSaysWhenARunExpires(t *testing.T) {
	const past, future = "2030-01-01T00:00:00Z", "2030-01-03T00:00:00Z"
	at := func(in int, expires string) stored {
		return stored{Object: parse(t, "{metadata: {annotations: {krm-harness.dev/expires: '"+expires+"'}}}"), In: clusterKinds[in]}
	}
	const class, namespace = 2, 3
	for _, c := range []struct {
		name string
		own  []stored
		want bool
	}{
		{"past", []stored{at(class, future), at(namespace, past)}, true},
		{"a killed push renewed only the Namespace", []stored{at(class, past), at(namespace, future)}, false},
		{"applied by hand", []stored{at(class, ""), at(namespace, "")}, false},
		{"not a time", []stored{at(namespace, "never")}, false},
		{"someone deleted the Namespace", []stored{at(class, past)}, true},
		{"only copies", nil, false},
	} {
		if got := hasExpired(footprint{own: c.own}, time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)); got != c.want {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestANeedIsHeldToWhatSuppliesIt(t *testing.T) {
	need := v1alpha1.Need{Kind: "Secret", Name: "api", Keys: []string{"key", "url"}}
	for source, want := range map[*object]string{
		nil:                             "secrets: [{name: api}]",
		parse(t, "{data: {key: eA==}}"): "it needs url of the Secret api",
		parse(t, "{data: {key: eA==, url: eA==}}"): "",
	} {
		if f, unmet := unsupplied(need, source); unmet != (want != "") || !strings.Contains(f.Message+f.Fix, want) {
			t.Errorf("%v: got %v, %+v", source, unmet, f)
		}
	}
}

func TestOnlyAnEndedJobOrPodHasAnOutcome(t *testing.T) {
	job := func(conditions string) string { return "{kind: Job, status: {conditions: [" + conditions + "]}}" }
	for document, want := range map[string]string{
		"{kind: Pod, status: {phase: Running}}":                 "false ",
		"{kind: Pod, status: {phase: Succeeded}}":               "true ",
		"{kind: Pod, status: {phase: Failed, reason: Evicted}}": "true it failed: Evicted",
		job(""):                                  "false ",
		job("{type: Complete, status: 'False'}"): "false ",
		job("{type: Complete, status: 'True'}"):  "true it is complete, and no pod of it has succeeded",
		"{kind: Job, status: {succeeded: 1, conditions: [{type: Complete, status: 'True'}]}}": "true ",
		job("{type: FailureTarget, status: 'True', reason: DeadlineExceeded}"):                "true DeadlineExceeded",
	} {
		if ended, failure := outcome(parse(t, document)); fmt.Sprint(ended, " ", failure) != want {
			t.Errorf("%s: got %v, %q", document, ended, failure)
		}
	}
}

func TestAnyTroubleAfterAPassingCheckSpoilsTheVerdict(t *testing.T) {
	for rule, want := range map[*finding.Rule]v1alpha1.RunVerdict{
		finding.CleanupPending: v1alpha1.RunPass, finding.CleanupFailed: v1alpha1.RunFail, finding.RunAborted: v1alpha1.RunUnknown,
	} {
		run := &trial{report: &v1alpha1.RunReport{Check: finding.NewReport(nil)}}
		run.findings = append(run.findings, about(rule, nil, "something happened"))
		if r := run.conclude(); r.Verdict != want || r.OK != (want == v1alpha1.RunPass) {
			t.Errorf("%s: got %s", rule.ID, r.Verdict)
		}
	}
}
