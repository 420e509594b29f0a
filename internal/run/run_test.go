package run

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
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

func TestEarlyHooksAndWavesComeFirstInOrder(t *testing.T) {
	var pool string
	for _, entry := range [][2]string{
		{"namespace", ""}, {"quota", ""}, {"class", "helm.sh/hook: pre-install"},
		{"app", ""}, {"database", `argocd.argoproj.io/sync-wave: "-1"`}, {"after", "helm.sh/hook: post-install"},
		{"migrate", `helm.sh/hook: pre-install, helm.sh/hook-weight: "5"`}, {"account", "helm.sh/hook: pre-install"},
	} {
		pool += fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {%s}}}\n", entry[0], entry[1])
	}
	targets, err := (&trial{}).readTargets(t.Context(), "pool.yaml", []byte(pool))
	if err != nil {
		t.Fatal(err)
	}
	p := arrange(targets, nil)
	var got []string
	for _, stage := range append(p.early, p.rest) {
		for _, g := range stage {
			got = append(got, g.Name())
		}
		got = append(got, "|")
	}
	if diff := cmp.Diff("account | migrate | database | app after |", strings.Join(got, " ")); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyWhatARenderMakesIsDeleted(t *testing.T) {
	for document, want := range map[string]bool{
		"{kind: Namespace, metadata: {name: qual-pr-7}}":                                            true,
		"{kind: Namespace, metadata: {name: trial, annotations: {krm-harness.dev/render: '{}'}}}":   true,
		"{kind: Namespace, metadata: {name: shop}}":                                                 false,
		"{kind: Namespace, metadata: {name: default, annotations: {krm-harness.dev/render: '{}'}}}": false,
		"{kind: PriorityClass, metadata: {name: pr-7}}":                                             true,
		"{kind: PriorityClass, metadata: {name: production}}":                                       false,
		"{kind: ClusterRole, metadata: {name: reader-pr-7}}":                                        true,
		"{kind: ClusterRoleBinding, metadata: {name: reader}}":                                      false,
	} {
		o := parse(t, document)
		for _, kind := range clusterKinds {
			if kind.kind == o.GetKind() && kind.made(o, "pr-7") != want {
				t.Errorf("%s: want %v", document, want)
			}
		}
	}
}

func TestTheNamespaceSaysWhenARunExpires(t *testing.T) {
	const past, future = "2030-01-01T00:00:00Z", "2030-01-03T00:00:00Z"
	at := func(in int, expires string) stored {
		return stored{parse(t, "{metadata: {annotations: {krm-harness.dev/expires: '"+expires+"'}}}"), clusterKinds[in].in}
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

func TestALogShowsNoSecretValue(t *testing.T) {
	const key = "-----BEGIN KEY-----\nfirst-line-of-the-key\nsecond-line-of-the-key\n"
	var s secrets
	s.add(parse(t, fmt.Sprintf("{data: {key: %s}, stringData: {pin: '4711', odd: 'p@s$'}}", base64.StdEncoding.EncodeToString([]byte(key)))))
	got := s.hideInLog("second-line-of-the-key\npin=4711, order 147112, p@s$1 NDcxMQ==")
	if diff := cmp.Diff("<redacted>\npin=<redacted>, order 147112, <redacted>1 <redacted>", got); diff != "" {
		t.Error(diff)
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
		job("{type: FailureTarget, status: 'True', reason: DeadlineExceeded}"):                "true it failed: DeadlineExceeded",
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
		run.note(rule, nil, "something happened")
		if run.conclude(false); run.report.Verdict != want || run.report.OK != (want == v1alpha1.RunPass) {
			t.Errorf("%s: got %s", rule.ID, run.report.Verdict)
		}
	}
}
