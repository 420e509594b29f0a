package render_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// annotated gives the first object of a document annotations.
func annotated(document, annotations string) string {
	return strings.Replace(document, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

func jobNamed(name, annotations string) string {
	return annotated(object("batch/v1", "Job", "shop/"+name,
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: "+name+", image: tool@A, SIZED}]}}}"), annotations)
}

func namesIn(t *testing.T, manifests []byte) (names []string) {
	for _, o := range parse(t, manifests) {
		if o.Template() != nil || o.Is("ConfigMap") {
			names = append(names, o.Name())
		}
	}
	return names
}

func TestHooks(t *testing.T) {
	const quota, argo = "ResourceQuota/qualification-ceiling ", "metadata.annotations.argocd.argoproj.io/"
	const wave, hook, options = argo + "sync-wave", argo + "hook", argo + "sync-options"
	runCases(t, []renderCase{
		{
			name: "hooks of a deletion or a rollback are left out", withNotes: true,
			base: web + jobNamed("a", "helm.sh/hook: 'pre-delete, post-rollback'") + jobNamed("b", "argocd.argoproj.io/hook: PostDelete") +
				jobNamed("c", "argocd.argoproj.io/hook: SyncFail") + jobNamed("d", "helm.sh/hook: 'post-install,pre-delete'"),
			findings: []string{"hook-left-out Job/a", "hook-left-out Job/b", "hook-left-out Job/c"},
			want:     map[string]string{"Job/a kind": "null", "Job/d kind": "Job", quota + "spec.hard.pods": `"3"`},
		},
		{name: "keeping a kind does not start its delete hooks", spec: "keep: [Job]", base: web + jobNamed("a", "helm.sh/hook: pre-delete"),
			want: map[string]string{"Job/a kind": "null"}},
		{name: "keeping one by name does", spec: "keep: [Job/a]", base: web + jobNamed("a", "helm.sh/hook: pre-delete"),
			want: map[string]string{"Job/a kind": "Job"}},
		{
			name: "a withheld test keeps its room and its entries",
			spec: "acceptance: [smoke]\nimages: [{name: tool, image: tool@B}]\nresources: [{container: probe, workload: probe, cpu: 1}]",
			base: web + jobNamed("probe", "helm.sh/hook: test") + jobNamed("smoke", ""),
			want: map[string]string{"Job/probe kind": "null", "Job/smoke kind": "null", quota + "spec.hard.limits.cpu": "1300m"},
		},
		{name: "an acceptance entry must match", spec: "acceptance: [smoek]", base: web + jobNamed("smoke", ""),
			findings: []string{"entry-unmatched spec.acceptance[0]"}, says: []string{`"smoke"`}},
		{
			name: "generated objects are no hooks, and early hooks follow them in their order",
			base: annotated(web, "argocd.argoproj.io/sync-wave: '-1'") + jobNamed("a", "helm.sh/hook: pre-install, helm.sh/hook-weight: '-5'") +
				jobNamed("b", "argocd.argoproj.io/hook: 'PreSync,PostSync', argocd.argoproj.io/sync-wave: '7'") +
				object("v1", "LimitRange", "shop/l", ""),
			want: map[string]string{
				"PriorityClass/run " + wave: "'-4'", "PriorityClass/run " + hook: "null", quota + wave: "'-4'", quota + hook: "null",
				"LimitRange/l " + wave: "'-4'", "Job/a " + wave: "'-3'", "Job/a " + hook: "Sync",
				"Job/b " + wave: "'-2'", "Job/b " + hook: "Sync,PostSync", "Deployment/web " + wave: "'-1'",
			},
		},
		{name: "they precede the workloads of any base", base: web, want: map[string]string{"PriorityClass/run " + wave: "'-1'"}},
		{
			name: "no host deletes a kept object, even a hook", spec: "keep: [IngressClass]",
			base: web + annotated(object(networking, "IngressClass", "c", ""), "helm.sh/hook: pre-install"),
			want: map[string]string{
				"IngressClass/c " + options: "Prune=false,Delete=false", "IngressClass/c " + hook: "null", "IngressClass/c " + wave: "'-1'",
				"IngressClass/c metadata.annotations.helm.sh/hook":                      "null",
				"IngressClass/c metadata.annotations.kustomize.toolkit.fluxcd.io/prune": "disabled",
				"IngressClass/c metadata.annotations.cli-utils.sigs.k8s.io/on-remove":   "keep",
			},
		},
		{
			name: "a credential's target is applied server-side", want: map[string]string{"Secret/s " + options: "ServerSideApply=true"},
			base: web + "---\n{apiVersion: v1, kind: Secret, metadata: {name: s, labels: {krm-harness.dev/credential-target: prepared}}}",
		},
		{
			name: "a changed Job is replaced", base: jobNamed("a", "argocd.argoproj.io/sync-options: 'Prune=false,Replace=false'"),
			want: map[string]string{
				"Job/a metadata.annotations.argocd.argoproj.io/sync-options":   "Prune=false,Force=true,Replace=true",
				"Job/a metadata.annotations.kustomize.toolkit.fluxcd.io/force": "enabled",
			},
		},
	})
}

func TestAcceptanceIsApartFromTheInstall(t *testing.T) {
	base := web + jobNamed("probe", "helm.sh/hook: test") + jobNamed("after", "argocd.argoproj.io/hook: PostSync") + jobNamed("smoke", "") +
		annotated(object("v1", "ConfigMap", "shop/script", ""), "helm.sh/hook: test")
	settings := config("run", "qual", "acceptance: [Job/smoke]")
	result := render(t, settings, base, threeNodes)
	got := [][]string{namesIn(t, result.Manifests), namesIn(t, result.Pool), namesIn(t, result.Acceptance)}
	if diff := cmp.Diff([][]string{{"web", "after"}, {"web"}, {"script", "probe", "after", "smoke"}}, got); diff != "" {
		t.Errorf("the stream, the pool and the acceptance (-want +got):\n%s", diff)
	}
	for _, o := range parse(t, result.Acceptance) {
		if o.IsLocalConfig() || o.Namespace() != "qual" || o.Is("Job") && o.Template().Get("spec", "priorityClassName").String() != "run" {
			t.Errorf("%s is not ready to be applied to the run:\n%s", o, result.Acceptance)
		}
	}
	if diff := cmp.Diff(string(result.Pool), string(render(t, settings, string(result.Pool), threeNodes).Pool)); diff != "" {
		t.Errorf("rendering the pool again changed it:\n%s", diff)
	}
}

func TestAHookMayHaveAGenerateName(t *testing.T) {
	hook := strings.Replace(jobNamed("migrate", "argocd.argoproj.io/hook: PreSync"), "name: migrate, n", "generateName: migrate-, n", 1)
	settings := config("run", "qual", "resources: [{workload: migrate, cpu: 1}]")
	result := render(t, settings, web+hook+strings.Replace(hook, "tool@A", "tool@B", 1), threeNodes)
	if !result.Report.OK {
		t.Fatalf("got %+v", result.Report.Findings)
	}
	pool := namesIn(t, result.Pool)
	if stream := namesIn(t, result.Manifests); stream[1] != "" || !strings.HasPrefix(pool[1], "migrate-") || pool[1] == pool[2] {
		t.Errorf("want no name for a host and distinct ones for an apply, got %q and %q", stream, pool)
	}
	if diff := cmp.Diff(string(result.Manifests), string(render(t, settings, string(result.Manifests), threeNodes).Manifests)); diff != "" {
		t.Errorf("a second render changed:\n%s", diff)
	}
	mustVerify(t, settings, result.Manifests)
}

func TestASecondCommitLeavesAJobAsItIs(t *testing.T) {
	settings := config("run", "qual", "")
	first := asKubectl(t, render(t, settings, web+jobNamed("a", ""), threeNodes).Manifests)
	second := asKubectl(t, render(t, strings.Replace(settings, "cccc", "dddd", 1), web+jobNamed("a", ""), threeNodes).Manifests)
	if !cmp.Equal(first["Job/a"], second["Job/a"]) || cmp.Equal(first["Deployment/web"], second["Deployment/web"]) {
		t.Errorf("want only the Deployment to change:\n%s", cmp.Diff(first, second))
	}
}
