//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func runPushesTwice(t *testing.T, s runSite) {
	const namespace = "qual-twice"
	same, smoke := runJob("seed", "", "", "seed"), runJob("smoke", "test", "", "test")
	s.run(1, "", "twice", s.base(runDeployment("web", "cannot-pull"), runDeployment("old", ""), runReader, same, smoke,
		runJob("migrate", "", "", "one")), "--keep")
	s.run(0, "", "twice", s.base(runDeployment("web", ""), runDeployment("old", ""), runReader, same, smoke,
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
	if deployments := s.List("apps/v1", "Deployment", namespace); len(deployments) != 2 {
		t.Errorf("there are %d Deployments, and not only web and the witness", len(deployments))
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
	// Until the hooks of an install have passed, each push is an install.
	s.run(1, "hook-failed", "hooks", s.base(runDeployment("web", ""), runJob("migrate", "pre-install", "fails", "up")), "--keep")
	s.run(0, "", "hooks", s.base(runDeployment("web", ""), runJob("migrate", "pre-install", "", "up"),
		runJob("later", "pre-upgrade", "fails", "up")), finished, "--keep")
	o := s.run(1, "hook-failed", "hooks", s.base(runDeployment("web", ""), runDeployment("next", ""),
		runJob("migrate", "pre-upgrade", "fails", "up")), s.withLog("no such table\n"), "--keep")
	if !strings.Contains(o.Stdout, "no such table") || slices.ContainsFunc(s.List("apps/v1", "Deployment", "qual-hooks"),
		func(d *harness.Object) bool { return d.GetName() == "next" }) {
		t.Errorf("want the hook's log, and nothing applied after it:\n%s", o.Stdout)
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
	s.run(1, "hook-failed", "waves", s.base(runDeployment("web", ""), database("cannot-pull")))
	s.mustBeGone("waves")
}

func runKeeps(_ *testing.T, s runSite) {
	base := s.base(runDeployment("web", ""), "{apiVersion: kept.example/v1, kind: Memo, metadata: {name: memo, namespace: shop}}",
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: memos.kept.example}, spec: {
  group: kept.example, scope: Namespaced, names: {kind: Memo, plural: memos},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	s.run(0, "kept-stays", "keeps", base, "--set", "spec.keep=CustomResourceDefinition,Memo", "--keep")
	s.Get("kept.example/v1", "Memo", "qual-keeps", "memo")
	s.run(0, "kept-stays", "keeps", base, "--set", "spec.keep=CustomResourceDefinition,Memo")
	s.Get("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "memos.kept.example")
	s.mustBeGone("keeps")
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
		s.readOnly(), "--set", "spec.keep=Note")

	// An image that a flag replaces is never looked up.
	candidate, digest := s.push("shop/candidate", "v2")
	dry := s.run(0, "", "unwritten", s.base(strings.Replace(web, "shop/app", "shop/app:missing", 1)), s.readOnly(),
		"--dry-run", "--image", s.registry+"/shop/app="+candidate)
	if dry.Applied || dry.Verdict != v1alpha1.RunDryRun || !strings.Contains(testutil.Read(t, filepath.Join(dry.dir, "pool.yaml")), digest) {
		t.Errorf("got %+v", dry.RunReport)
	}
}

func runIsMeshed(t *testing.T, s runSite) {
	s.run(0, "", "meshed",
		s.base(strings.Replace(runDeployment("web", ""), "annotations: {", "annotations: {linkerd.io/inject: enabled, ", 1)),
		"--keep")
	if containers := harness.As[corev1.Pod](t, s.podOf("qual-meshed", "web")).Spec.Containers; len(containers) != 2 {
		t.Errorf("the pod has no proxy: %v", containers)
	}
}

func runIsRefusedByAPolicy(t *testing.T, s runSite) {
	s.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: no-bad-pods}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]},
  validations: [{expression: "object.metadata.?labels.app.orValue('') != 'banned'", message: that app is banned}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: no-bad-pods},
  spec: {policyName: no-bad-pods, validationActions: [Deny]}}`)
	harness.Eventually(t, "the policy", func() error {
		if got := s.KubectlProgram().Run("run", "x", "--image=x", "--labels=app=banned", "--dry-run=server"); !strings.Contains(got.Stderr,
			"is banned") {
			return fmt.Errorf("got %+v", got)
		}
		return nil
	})
	o := s.run(1, "does-not-fit", "banned", s.base(runDeployment("banned", "")))
	if s.mustBeGone("banned"); o.Applied || !strings.Contains(o.Stdout, "that app is banned") {
		t.Errorf("want the server's words, and nothing applied:\n%s", o.Stdout)
	}
}

func runReplacesWhatAStatefulSetLeaves(_ *testing.T, s runSite) {
	set := func(fate, strategy, command string) string {
		return s.base(strings.NewReplacer("Deployment", "StatefulSet", "selector:", "serviceName: db, updateStrategy: {"+strategy+"}, selector:",
			"[serve]", "["+command+"]").Replace(runDeployment("db", fate)))
	}
	s.run(1, "wait-timeout", "sets", set("never-ready", "", "one"), "--keep", "--wait", "15s")
	s.run(0, "", "sets", set("", "", "two"), "--keep")
	s.run(0, "", "sets", set("", "type: OnDelete", "three"), "--keep")
	s.run(3, "workload-idle", "sets", set("", "type: RollingUpdate, rollingUpdate: {partition: 1}", "four"), "--keep")
}
