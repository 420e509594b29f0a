package fn_test

import (
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
)

func TestAnEvictedPodIsAdmittedAnew(t *testing.T) {
	object, two := provetest.Object, zonal("4", "", "a1", "b1")
	web := func(spec string) string { return two + deployed("web", "1", spec, "a1") }
	enforces := func(level string) string {
		return object("v1", "Namespace", "default, labels: {pod-security.kubernetes.io/enforce: "+level+"}", "")
	}
	limits := func(item string) string {
		return object("v1", "LimitRange", "r", "spec: {limits: [{type: Container, "+item+"}]}")
	}
	webhook := func(more string) string {
		return object("v1", "Service", "hook", "spec: {selector: {app: web}}") + object("admissionregistration.k8s.io/v1",
			"ValidatingWebhookConfiguration", "v", "webhooks: [{name: v.example, clientConfig: {service: {namespace: default, name: hook}}, "+
				"rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}], "+more+"}]")
	}
	updating := func(revision string) string {
		return two + strings.Replace(owned("StatefulSet", "web", "1", "", "a1"), "labels: {", "labels: {controller-revision-hash: old, ", 1) +
			strings.Replace(provetest.Controller("StatefulSet", "web", "1", "", ""), "spec: {selector",
				"status: {replicas: 2, updatedReplicas: 1, updateRevision: "+revision+"}, spec: {selector", 1)
	}
	account := object("v1", "ServiceAccount", "default", "")
	hardened := strings.Replace(web("securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}"), "image: app,",
		"image: app, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}},", 1)
	var cases []outageCase
	for _, c := range []struct{ name, exports, doubt string }{
		{"a level that is enforced since", web("") + enforces("restricted"), "level restricted"},
		{"a looser one", web("") + enforces("baseline"), ""},
		{"which forbids the node's files", web("volumes: [{name: v, hostPath: {path: /}}]") + enforces("baseline"), "level baseline"},
		{"a pod that meets the level", hardened + enforces("restricted"), ""},
		{"an account that is gone", web("serviceAccountName: web") + account, "no ServiceAccount web"},
		{"one that is there", web("serviceAccountName: web") + account + object("v1", "ServiceAccount", "web", ""), ""},
		{"or was not exported", web("serviceAccountName: web"), ""},
		{"a priority class that is gone", web("priorityClassName: x") + object("scheduling.k8s.io/v1", "PriorityClass", "other", "value: 1"),
			"no PriorityClass x"},
		{"a runtime class that is gone", web("runtimeClassName: x") + object("node.k8s.io/v1", "RuntimeClass", "other", "handler: h"),
			"no RuntimeClass x"},
		{"a minimum that it is below", web("") + limits("min: {cpu: 2}"), "below the minimum"},
		{"and one that it meets", web("") + limits("min: {cpu: 1}"), ""},
		{"a default that it lacks", web("") + limits("defaultRequest: {memory: 1Gi}"), "1Gi of memory"},
		{"a template that asks for more", web("") + provetest.Deployment("web", "3", "", ""), "3 of cpu"},
		{"and one that asks for the same", web("") + provetest.Deployment("web", "1", "", ""), ""},
		{"a pod of an earlier revision", updating("new"), "another template"},
		{"and one of the latest", updating("old"), ""},
		{"the only pod of a webhook that judges it", web("") + webhook(""), "serves the webhook v.example"},
		{"unless that may fail", web("") + webhook("failurePolicy: Ignore"), ""},
		{"or passes it over", web("") + webhook("objectSelector: {matchLabels: {app: other}}"), ""},
		{"or may exempt it", web("") + webhook("matchConditions: [{name: own}]"), ""},
		{"a webhook that nothing serves", web("") + strings.Replace(webhook(""), "app: web", "app: gone", 1), "no Ready pod serves"},
		{"a refusal takes each replica in turn", two + deployed("web", "1", "", "a1", "b1") + enforces("restricted"), "level restricted"},
		{"a webhook that has a second replica", two + deployed("web", "1", "", "a1", "b1") + webhook(""), ""},
	} {
		one := outageCase{name: c.name, exports: c.exports, want: whole}
		if c.doubt != "" {
			one.want, one.problems, one.says = unsure, []string{"proof-unknown web"}, c.doubt
		}
		cases = append(cases, one)
	}
	runOutageCases(t, v1alpha1.ScenarioDrain, cases)
}

func TestAnOperatorMayLiftItsOwnBudget(t *testing.T) {
	cluster := zonal("4", "", "a1", "b1") + deployed("web", "1", "", "a1")
	runOutageCases(t, v1alpha1.ScenarioDrain, []outageCase{{
		name: "owned", exports: cluster + guard("pdb, ownerReferences: [{kind: Cluster, name: db, controller: true}]", "web", "minAvailable: 1"),
		want: unsure, problems: []string{"proof-unknown pdb"}, says: "Cluster/db owns the budget",
	}})
}
