package prove

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// each returns a scenario's verdicts, as NAME=VERDICT in order.
func each(s *v1alpha1.Scenario) string {
	var all []string
	for name := range s.Workloads {
		all = append(all, name[strings.LastIndex(name, "/")+1:]+"="+string(s.Workloads[name]))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// runEachCase wants each workload's verdict in one scenario, and words among the findings and assumptions.
func runEachCase(t *testing.T, name string, cases []verdictCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			proof, findings := Prove(readInventory(t, source(c.exports)), readManifests(t, source(c.manifests)), Options{Scenarios: []string{name}})
			s, worst := maps.Collect(proof.Scenarios.All())[name], v1alpha1.Fits
			for _, verdict := range s.Workloads {
				worst = worst.Worse(verdict)
			}
			if said := fmt.Sprint(findings, proof.Assumptions); each(s) != c.want || s.Verdict != worst || !strings.Contains(said, c.says) {
				t.Errorf("got %s (%s), want %s and the words %q in:\n%s", each(s), s.Verdict, c.want, c.says, said)
			}
		})
	}
}

func TestEachWorkloadHasAVerdict(t *testing.T) {
	web, tiny := deployment("web", "1", "", ""), deployment("tiny", "0", "", "")
	high, low := "priorityClassName: system-node-critical", resident("r", "n1", "1", "", "")
	runEachCase(t, "install", []verdictCase{
		{"one that can go nowhere spoils no other", nodes(1, "1"), web + deployment("huge", "9", "", ""), "huge=does-not-fit web=fits", ""},
		{"nor does one that is refused", nodes(1, "1"), web + deployment("bad", "1", "", "priority: 7, priorityClassName: system-node-critical"),
			"bad=does-not-fit web=fits", "refused"},
		{"nor one that is invalid", nodes(1, "1"), web + deployment("bad", "1", "replicas: -1", ""), "bad=unknown web=fits", "negative"},
		{"nor one that is not modelled", nodes(1, "2"), web + deployment("odd", "1", "", "schedulerName: x"), "odd=unknown web=fits", ""},
		{"rivals share their verdict, and a bystander does not", nodes(1, "1"), web + tiny + deployment("api", "1", "", ""),
			"api=does-not-fit tiny=fits web=does-not-fit", "1 cpu too little"},
		{"one that gets only some of its pods takes room", nodes(1, "2"), web + deployment("many", "1", "replicas: 5", ""),
			"many=does-not-fit web=at-risk", "went to many"},
		{"a fault does not hide a shortage", nodes(1, "1"), web + deployment("api", "1", "", "") + deployment("huge", "9", "", ""),
			"api=does-not-fit huge=does-not-fit web=does-not-fit", "1 cpu too little"},
		{"preemption leaves the others alone", nodes(2, "1") + low, deployment("vip", "1", "", high+", "+pinned("n1")) + web,
			"vip=unknown web=fits", "preempt"},
	})
}

func hook(manifest, annotations string) string {
	before, after, _ := strings.Cut(manifest, "metadata: {")
	return before + "metadata: {annotations: {" + annotations + "}, " + after
}

const preUpgrade = "helm.sh/hook: pre-upgrade"

func TestStagesAreProvedInOrder(t *testing.T) {
	old := resident("web-1", "n1", "2", "labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web-1, controller: true}]", "")
	web, migrate := deployment("web", "1", recreate, ""), job("migrate", "1", "")
	runEachCase(t, "upgrade", []verdictCase{
		{"a Job gets the room that old pods leave", nodes(1, "2") + old, web + migrate, "migrate=fits web=fits", ""},
		{"a pre-upgrade hook does not", nodes(1, "2") + old, web + hook(migrate, preUpgrade), "migrate=does-not-fit web=fits", "as a hook"},
		{"nor does an earlier wave", nodes(1, "2") + old, hook(web, "argocd.argoproj.io/sync-wave: '1'") + migrate,
			"migrate=does-not-fit web=fits", ""},
	})
	full := deployment("web", "1", "", "")
	runEachCase(t, "install", []verdictCase{
		{"a hook of another event makes no pod", nodes(1, "1"), full + hook(job("j", "9", ""), preUpgrade), "j=fits web=fits", ""},
		{"one that comes first has the node to itself", nodes(1, "1"), full + hook(migrate, "helm.sh/hook: pre-install"),
			"migrate=fits web=fits", ""},
		{"one that comes last has not", nodes(1, "1"), full + hook(migrate, "helm.sh/hook: post-install"), "migrate=does-not-fit web=fits", ""},
	})
}
