package health

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// judge returns the health of the first object and its findings' rules, and then their messages.
func judge(t *testing.T, table *kinds.Table, documents ...string) (verdict, messages string) {
	t.Helper()
	state := &snapshot.State{Complete: true, Unread: snapshot.Unread{PodSpecs: true, PodStatuses: true, Events: true}}
	var objects []*manifest.Object
	for _, document := range documents {
		node, err := yaml.Parse(document)
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, &manifest.Object{Node: node, Kinds: table})
		state.Add(objects[len(objects)-1])
	}
	result := New(graph.New(state), &redact.Secrets{}).Of(objects[0])
	verdict = string(result.Health)
	for _, f := range result.Findings {
		if messages += f.Message + "\n"; f.Rule != "progressing" && f.Severity != v1alpha1.SeverityInfo {
			verdict += " " + f.Rule
		}
	}
	return verdict, messages
}

func widget(body string) string {
	return "{apiVersion: example.test/v1, kind: Widget, metadata: {name: w, namespace: n, generation: 2}, " + body + "}"
}

// having writes conditions such as Ready=False/Reason@2, with a reason and a generation.
func having(conditions ...string) string {
	for i, c := range conditions {
		c, generation, _ := strings.Cut(c, "@")
		c, reason, _ := strings.Cut(c, "/")
		kind, status, _ := strings.Cut(c, "=")
		conditions[i] = fmt.Sprintf("{type: %s, status: %q, reason: %q, observedGeneration: 0%s}", kind, status, reason, generation)
	}
	return "conditions: [" + strings.Join(conditions, ", ") + "]"
}

func TestAStatusIsReadByItsWordsAndShapes(t *testing.T) {
	const failed, warned, unjudged = "failed condition-failed", "healthy condition-warning", "unknown not-judged"
	for name, test := range map[string]struct{ status, want string }{
		"a failing state":                   {"state: CONFIG_ERROR", failed},
		"a failing word in a sentence":      {"phase: Cluster is unrecoverable", failed},
		"a word that only starts like one":  {"phase: Failover", unjudged},
		"a denied failure":                  {"state: NoErrors", unjudged},
		"a denied success":                  {"status: DEPLOYED_NOT_READY", "progressing"},
		"any verb in -ing":                  {"phase: Rebalancing", "progressing"},
		"a colour":                          {"health: green", "healthy"},
		"a state below a state":             {"health: {status: Degraded}, sync: {status: Synced}", failed},
		"a state under a longer name":       {"clusterStatus: UpdateFailed", failed},
		"a state in a copy of the spec":     {"phase: Ready, lastAppliedSpec: {state: Failed}", "healthy"},
		"a state in a history":              {"phase: Ready, runs: [{phase: Failed, endTime: x}]", "healthy"},
		"a failed item of a list":           {"connector: {tasks: [{state: FAILED}]}, " + having("Ready=True"), warned},
		"a task that has not finished":      {"phase: Running, startedAt: x", "progressing"},
		"which a condition may say":         {"startedAt: x, " + having("Running=True"), "progressing"},
		"a server that says when it began":  {"phase: Running, startedAt: x, " + having("Ready=True"), "healthy"},
		"a task that ended badly":           {"phase: Completed, result: Failure", failed},
		"or with an exit code":              {"phase: Completed, exitCode: 1", failed},
		"a success that never came":         {"phase: NeverReady", "progressing"},
		"a flag as text":                    {"phase: Running, healthy: 'False'", "progressing"},
		"conditions in a mapping":           {"phase: Active, conditions: {Ready: {status: 'False'}}", "progressing"},
		"a generation by another name":      {"phase: Ready, reconciledGeneration: 1", "progressing"},
		"too few ready, as a fraction":      {"phase: Running, ready: 0/3", "progressing"},
		"too few ready, by another name":    {"phase: Running, machineCount: 3, readyMachineCount: 1", "progressing"},
		"all ready, by another name":        {"phase: Running, machineCount: 3, readyMachineCount: 3", "healthy"},
		"a step that was tried again":       {"phase: Succeeded, nodes: {a: {phase: Failed}}", warned},
		"and one that was not":              {"phase: Running, nodes: {a: {phase: Failed}}", failed},
		"a number for a state":              {"state: 2", unjudged},
		"a flag":                            {"ready: false", "progressing"},
		"an error's text":                   {"errorMessage: no such bucket", failed},
		"a count of errors":                 {"errors: 0, lastError: '', phase: Ready", "healthy"},
		"a paused phase":                    {"phase: Paused", "suspended"},
		"only the current generation":       {"observedGeneration: 2", unjudged},
		"an earlier generation, as text":    {"observedGeneration: '1', phase: Ready", "progressing"},
		"an earlier generation, below":      {"sync: {observedGeneration: 1}, phase: Ready", "progressing"},
		"too few ready":                     {"replicas: 3, readyReplicas: 2, " + having("Ready=True"), "progressing"},
		"none ready, and so left out":       {"replicas: 3, updatedReplicas: 3, phase: Running", "progressing"},
		"a condition of another name":       {having("RemoteSynced=True"), "healthy"},
		"which is false":                    {having("RemoteSynced=False/CreationFailed"), failed},
		"a step that was taken":             {having("Launched=True"), unjudged},
		"a negative condition that holds":   {having("SpecError=True"), failed},
		"a negative one that does not":      {having("SpecError=False"), unjudged},
		"NotReady while it is made":         {having("NotReady=True/Creating"), "progressing"},
		"NotReady for an error":             {having("NotReady=True/InvalidResourceException"), failed},
		"a finished Progressing":            {having("Available=True", "Progressing=True/NewReplicaSetAvailable"), "healthy"},
		"a passed deadline":                 {having("Available=True", "Progressing=False/ProgressDeadlineExceeded"), failed},
		"a history that ends well":          {having("Ready=False/Failed", "Ready=True"), "healthy"},
		"a history that ends badly":         {having("Ready=True", "Ready=False/Failed"), failed},
		"a failure beside Ready":            {having("Ready=True", "Degraded=True"), warned},
		"an unready part beside Ready":      {having("Ready=True", "BackupReady=False"), warned},
		"nothing to do beside Ready":        {having("Ready=True", "Active=False/ScalerNotActive", "Fallback=Unknown"), "healthy"},
		"an unapplied spec beside Ready":    {having("Ready=True", "Synced=False/ReconcileError"), failed},
		"a failed phase beside Ready":       {"phase: Failed, " + having("Ready=True"), failed},
		"a stale failure beside a new pass": {having("Ready=True@2", "FetchFailed=True@1"), "healthy"},
		"only stale conditions":             {having("Deployed=True@1"), "progressing"},
		"a rollout beside Ready":            {having("Ready=True", "RollingOut=True"), "progressing"},
		"too few up to date":                {"replicas: 3, readyReplicas: 3, upToDateReplicas: 1", "progressing"},
		"too few ready in one pool":         {"phase: Ready, pools: [{replicas: 3, readyReplicas: 1}]", "progressing"},
		"or in one part":                    {"phase: Ready, proxy: {replicas: 2, updatedReplicas: 2}", "progressing"},
		"enough in one part":                {"proxy: {replicas: 2, readyReplicas: 2}", unjudged},
		"healthy but out of sync":           {"health: {status: Healthy}, sync: {status: OutOfSync}", "progressing"},
		"a change that was taken back":      {"jobState: RUNNING, lifecycleState: ROLLED_BACK", failed},
		"an end that was a failure":         {having("Admitted=True", "Finished=True/Failed"), failed},
		"a task's step that runs":           {"startedAt: x, " + having("TestRunning=True"), "progressing"},
		"nothing matched":                   {having("NoPodsMatched=True"), "progressing"},
		"a flag of another name":            {"applied: false", "progressing"},
		"which is no proof when it is true": {"applied: true", unjudged},
		"a flag of failure":                 {"failed: true", failed},
		"an ailment under any key":          {"robustness: faulted", failed},
		"a setting that is no ailment":      {"phase: Ready, logLevel: error, active: false", "healthy"},
		"a message of level error":          {"phase: Ready, messages: [{level: ERROR}]", warned},
		"a log of states": {`state: ready, conditions: [{type: initializing, status: "True", lastTransitionTime: "1"},
			{type: ready, status: "True", lastTransitionTime: "2"}]`, "healthy"},
		"work that began after Ready": {`state: Ready, conditions: [{type: Upgrading, status: "True", lastTransitionTime: "2"},
			{type: Ready, status: "True", lastTransitionTime: "1"}]`, "progressing"},
		"one parent of two": {"parents: [{" + having("Accepted=True") + "}, {" + having("Accepted=False/NotAllowed") + "}]",
			failed},
		"a running task with steps to go": {"state: Running, " + having("JobCompleted=False/Waiting"), "progressing"},
		"a history with the newest first": {`conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-02-01T00:00:00Z"},
			{type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]`, "progressing"},
	} {
		if got, messages := judge(t, nil, widget("status: {"+test.status+"}")); got != test.want {
			t.Errorf("%s: got %q, want %q: %s", name, got, test.want, messages)
		}
	}
}

func TestAReferenceThatTheStatusDoesNotAnswerWarns(t *testing.T) {
	for references, want := range map[string]string{"{name: a}": "healthy", "{name: a}, {name: b}": "healthy condition-warning"} {
		body := "spec: {parentRefs: [" + references + "]}, status: {parents: [{" + having("Accepted=True") + "}]}"
		if got, messages := judge(t, nil, widget(body)); got != want {
			t.Errorf("%s: got %q, want %q: %s", references, got, want, messages)
		}
	}
}

func TestTheTableSaysWhatNoStatusMeans(t *testing.T) {
	entry := func(e v1alpha1.KindEntry) *kinds.Table {
		e.Group, e.Kind = "example.test", "Widget"
		return (*kinds.Table)(nil).With([]v1alpha1.KindEntry{e}, nil)
	}
	served := (*kinds.Table)(nil).With(nil, []v1alpha1.ServedKind{{Group: "example.test", Kind: "Widget", Status: true}})
	flux := entry(v1alpha1.KindEntry{Health: &v1alpha1.KindHealth{
		Current: "status.code == 1", InProgress: "status.code == 0", Failed: "status.fault.size() > 0",
	}})
	slip := entry(v1alpha1.KindEntry{Health: &v1alpha1.KindHealth{Current: "true", Failed: "stauts.code == 1"}})
	for name, test := range map[string]struct {
		table      *kinds.Table
		body, want string
	}{
		"nothing is known":              {nil, "", "unknown not-judged"},
		"a controller will write one":   {entry(v1alpha1.KindEntry{Status: true}), "status: {conditions: []}", "progressing"},
		"the server has a place for it": {served, "", "progressing"},
		"it is only configuration":      {entry(v1alpha1.KindEntry{NoHealth: true}), "", ""},
		"which fails all the same":      {entry(v1alpha1.KindEntry{NoHealth: true}), "status: {state: Rejected}", "failed condition-failed"},
		"expressions on no status":      {flux, "", "progressing"},
		"current, whatever the words":   {flux, "status: {code: 1, phase: Failed}", "healthy"},
		"failed comes before current":   {flux, "status: {code: 1, fault: x}", "failed condition-failed"},
		"inProgress comes first":        {flux, "status: {code: 0, fault: x}", "progressing"},
		"current, of an older spec":     {flux, "status: {code: 1, observedGeneration: 1}", "progressing"},
		"a slip in a variable":          {slip, "status: {code: 1}", "unknown health-expression-failed"},
		"a value of the wrong type":     {flux, "status: {code: 1, fault: 3}", "unknown health-expression-failed"},
	} {
		if got, messages := judge(t, test.table, widget(test.body)); got != test.want {
			t.Errorf("%s: got %q, want %q: %s", name, got, test.want, messages)
		}
	}
}

func TestEventsExplainAndNeverDecide(t *testing.T) {
	const (
		workload = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: n}, status: {replicas: 1, updatedReplicas: 1%s}}`
		pod      = `{apiVersion: v1, kind: Pod, spec: {nodeName: a}, status: {phase: Running, conditions: [{type: Ready, status: %q}]},
			metadata: {name: db-0, namespace: n, uid: now, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db}]}}`
		event = `{apiVersion: v1, kind: Event, metadata: {name: e, namespace: n}, type: %s, reason: %s, message: why,
			lastTimestamp: "2026-01-0%dT00:00:00Z", involvedObject: {kind: Pod, namespace: n, name: db-0, uid: %s}}`
		newer = `{apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: f, namespace: n}, type: Warning, reason: Unhealthy,
			note: probe, eventTime: "2026-01-01T00:00:00.0Z", series: {lastObservedTime: "2026-01-03T00:00:00.0Z"},
			regarding: {kind: Pod, namespace: n, name: db-0}}`
	)
	mount := fmt.Sprintf(event, "Warning", "FailedMount", 2, "now")
	for name, test := range map[string]struct {
		events []string
		quoted string
	}{
		"a warning":                    {[]string{mount}, "the latest warning of Pod/db-0 is FailedMount: why"},
		"the latest, in either form":   {[]string{newer, mount}, "Unhealthy: probe"},
		"not a normal event":           {[]string{fmt.Sprintf(event, "Normal", "Pulled", 2, "now")}, ""},
		"nor one of an earlier pod":    {[]string{fmt.Sprintf(event, "Warning", "FailedMount", 2, "then")}, ""},
		"nor one from before its node": {[]string{fmt.Sprintf(event, "Warning", "FailedScheduling", 2, "now")}, ""},
	} {
		got, messages := judge(t, nil, append([]string{fmt.Sprintf(workload, ""), fmt.Sprintf(pod, "False")}, test.events...)...)
		if got != "progressing" || !strings.Contains(messages, test.quoted) || strings.Contains(messages, "warning") != (test.quoted != "") {
			t.Errorf("%s: got %s: %s", name, got, messages)
		}
	}
	if got, messages := judge(t, nil, fmt.Sprintf(workload, ", readyReplicas: 1"), fmt.Sprintf(pod, "True"), mount); got+
		messages != "healthy" {
		t.Errorf("a pod that has recovered: got %s: %s", got, messages)
	}
}
