//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/credential"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func credentialLifecycle(s *credentialSite) {
	twice := func(command func(credential.Request) harness.Result, r credential.Request, writes ...string) string {
		s.Helper()
		first := command(r)
		s.wantExit(first, 0, "")
		s.wantWrites(writes...)
		if second := command(r); second.Code != 0 || second.Stdout != first.Stdout {
			s.Fatalf("the first run gave %+v, and the second %+v", first, second)
		}
		s.wantWrites()
		return first.Stdout
	}
	first := credentialRotation("")
	first.Generation = "issued in <spring> & é"
	second := credentialRotation(first.Credential)
	second.Token = append(second.Token, 0xff, 0, '\n')
	for _, r := range []credential.Request{first, second} {
		intent := twice(s.stage, r, "POST stage")
		if got := s.run(s.stager, "", "inspect", "--id", strings.ToUpper(r.ID)); got.Stdout != intent {
			s.Errorf("inspect gave %+v, and stage printed %s", got, intent)
		}
		if plan := strings.TrimSpace(s.run(harness.Binary(s.T), "", "plan").Stdout); !strings.Contains(intent,
			fmt.Sprintf(`"targetDigest": %q`, plan)) {
			s.Errorf("plan printed %q, and stage %s", plan, intent)
		}
		digest := twice(s.publish, r, "PATCH stage", "PATCH secret", "PATCH deployment")
		s.wantCurrent(r)
		s.cluster.WaitForRollout(s.deployment())
		pods := s.cluster.List("v1", "Pod", s.spec.Namespace)
		if len(pods) != 1 || pods[0].GetAnnotations()[v1alpha1.CredentialPublicationAnnotation]+"\n" != digest {
			s.Fatalf("want one pod of publication %s, got %v", digest, pods)
		}
		s.wantRefused(s.discard, r, 1, "is the current publication")
	}
	twice(s.discard, first, "DELETE stage")
	s.wantRefused(s.publish, first, 3, "no such stage")
	s.wantCurrent(second)

	second.Token = []byte(credentialMark + "other")
	s.wantRefused(s.stage, second, 1, "already staged with another token")
}

func credentialRoles(s *credentialSite) {
	r := s.staged("")
	s.wantExit(s.run(s.stager, "", "publish", "--id", r.ID), 3, "403 Forbidden")
	s.wantExit(s.run(s.stager, "", "discard", "--id", r.ID), 3, "403 Forbidden")
	s.wantExit(s.run(s.publisher, credentialMark, "stage", credentialStageFlags(credentialRotation(""))...), 3, "403 Forbidden")
	s.wantExit(s.run(s.publisher, "", "inspect", "--id", r.ID), 0, "")
	s.wantWrites()
}

func credentialSurvivesApply(s *credentialSite) {
	r := s.published("")
	kubectl := s.cluster.KubectlProgram().WithStdin(s.manifests)
	for _, apply := range [][]string{
		{"apply", "-f", "-", "--server-side", "--force-conflicts", "--field-manager=kustomize-controller"},
		{"apply", "-f", "-"},
		{"apply", "-f", "-"},
	} {
		kubectl.MustRun(apply...)
		s.wantCurrent(r)
		r = s.published(r.Credential)
	}

	// A replace takes the template's annotations away, and publish puts them back.
	s.recreate(s.deployment())
	s.wantExit(s.publish(r), 0, "")
	s.wantWrites("PATCH deployment")
	s.wantCurrent(r)
}

const credentialQualification = `
apiVersion: krm-harness.dev/v1alpha1
kind: Qualification
metadata: {name: %[1]s}
spec:
  namespace: %[1]s
  sourceSha: %[2]s
  nodes: {names: [node]}
`

func credentialRendered(s *credentialSite) {
	dir := s.TempDir()
	config := testutil.Write(s.T, dir, "run.yaml", fmt.Sprintf(credentialQualification, s.spec.Namespace, strings.Repeat("a", 40)))
	nodes := testutil.Write(s.T, dir, "nodes.json", s.cluster.Kubectl("get", "nodes", "-o", "json"))
	rendered := harness.Binary(s.T).MustRun("render", "--config", config, "--inventory", nodes,
		testutil.Root("examples/overlays/credential/base"))
	s.cluster.Delete(s.secret())
	s.cluster.KubectlProgram().WithStdin(rendered).MustRun("apply", "-f", "-")
	if labels := s.secret().GetLabels(); labels["krm-harness.dev/qualification-run"] == "" {
		s.Fatalf("the Secret is not the rendered one: it has the labels %v", labels)
	}
	check := func() harness.Result {
		s.cluster.WaitForRollout(s.deployment())
		result := harness.Binary(s.T).WithKubeconfig(s.cluster.Kubeconfig).WithStdin(rendered).
			Run("check", "--live", "--wait", "1m", "--namespace", s.spec.Namespace, "--expect", "-")
		s.checkForTokens("the output of check", result.Stdout+result.Stderr)
		return result
	}
	var r credential.Request
	for _, name := range []string{"a first delivery", "a rotation"} {
		r = s.halfPublished(r.Credential)
		if got := check(); got.Code != 1 || !strings.Contains(got.Stdout, "credential-half-published") {
			s.Errorf("half of %s: check gave %+v", name, got)
		}
		s.wantExit(s.publish(r), 0, "")
		s.wantCurrent(r)
		if got := check(); got.Code != 0 {
			s.Errorf("all of %s: check gave %+v", name, got)
		}
	}
}

func credentialReplay(s *credentialSite) {
	first := s.published("")
	second := s.published(first.Credential)
	s.wantRefused(s.publish, first, 1, "is a first delivery")

	// With the first credential back, the Secret holds second's predecessor again.
	rollback := credentialRotation(second.ID)
	rollback.Credential = first.Credential
	s.wantExit(s.stage(rollback), 0, "")
	s.wantExit(s.publish(rollback), 0, "")
	s.wantRefused(s.publish, second, 1, "out of date")
	s.wantCurrent(rollback)

	s.recreate(s.secret())
	s.wantRefused(s.publish, first, 1, "out of date")
	s.wantRefused(s.publish, rollback, 1, "is empty")

	// The latest delivery, if it was a first one, can fill a new Secret, and restarts the pod.
	fresh := s.staged("")
	before := s.publish(fresh)
	s.recreate(s.secret())
	if after := s.publish(fresh); before.Code != 0 || after.Code != 0 || after.Stdout == before.Stdout {
		s.Errorf("want two publication digests for two Secrets, got %+v and %+v", before, after)
	}
	s.wantCurrent(fresh)
}

func credentialDrift(s *credentialSite) {
	for _, drift := range []struct {
		object      func() *harness.Object
		patch, said string
	}{
		{s.deployment, "spec: {strategy: {type: RollingUpdate}}", "spec.strategy.type is RollingUpdate"},
		{s.deployment, "spec: {replicas: 2}", "spec.replicas is 2"},
		{s.deployment, "spec: {template: {spec: {volumes: [{name: credential, emptyDir: {}}]}}}", "no container reads key"},
		{s.secret, "stringData: {other: value}", "has keys other than"},
		{s.secret, "stringData: {credential.token: by-hand}", "no delivery wrote"},
		{s.secret, "metadata: {annotations: {reflector.example/source: elsewhere}}", "foreign annotations"},
		{s.secret, "metadata: {labels: null}", "lacks the label"},
	} {
		r := s.staged("")
		s.cluster.Patch(drift.object(), drift.patch)
		s.wantRefused(s.publish, r, 1, drift.said)
		s.recreate(drift.object())
	}
	r := s.staged("")
	for _, object := range []*harness.Object{s.secret(), s.deployment()} {
		s.cluster.Delete(object)
		s.wantRefused(s.publish, r, 3, object.GetName()+": the server answered 404")
		s.restore(object.GetKind())
	}

	// Drift between the two writes leaves the delivery half-published, and says so.
	s.proxy.before("PATCH deployment", func() { s.cluster.Patch(s.deployment(), "spec: {replicas: 2}") })
	s.wantExit(s.publish(r), 1, "publish again to finish")
	s.wantWrites("PATCH stage", "PATCH secret")
	s.cluster.Patch(s.deployment(), "spec: {replicas: 1}")
	s.wantExit(s.publish(r), 0, "")
	s.wantWrites("PATCH deployment")

	next := s.staged(r.Credential)
	s.cluster.Patch(s.secret(), "stringData: {credential.token: by-hand}")
	s.wantRefused(s.publish, next, 1, "token is not the one")
	s.wantRefused(s.discard, r, 1, "token is not the one")
}

func credentialBadStage(s *credentialSite) {
	inspect := func(r credential.Request) harness.Result { return s.run(s.stager, "", "inspect", "--id", r.ID) }
	refusedByAll := func(r credential.Request, said string) {
		s.Helper()
		for _, command := range []func(credential.Request) harness.Result{s.stage, inspect, s.publish, s.discard} {
			s.wantRefused(command, r, 1, said)
		}
	}
	tampered := s.staged("")
	stage := s.stageOf(tampered)
	s.cluster.Delete(stage)
	s.must(unstructured.SetNestedField(stage.Object, base64.StdEncoding.EncodeToString([]byte(credentialMark)), "data", "token"))
	s.cluster.CreateObjects(stage)
	refusedByAll(tampered, "malformed stage")
	s.wantExit(s.run(s.stager, "", "list"), 1, "malformed stage")

	sound, config := s.staged(""), testutil.Read(s.T, s.config)
	testutil.Write(s.T, "", s.config, strings.Replace(config, "key: credential.token", "key: other", 1))
	refusedByAll(sound, "staged for another target")
	testutil.Write(s.T, "", s.config, strings.Replace(config, s.spec.ClusterUID, uuid.NewString(), 1))
	refusedByAll(sound, "this is cluster "+s.spec.ClusterUID)
}

func credentialFinalizer(s *credentialSite) {
	const warning = "token stay in the cluster until its finalizers (example.dev/backup)"
	r := s.staged("")
	s.cluster.Patch(s.stageOf(r), "metadata: {finalizers: [example.dev/backup]}")
	s.wantExit(s.discard(r), 0, warning)
	s.wantWrites("DELETE stage")
	s.wantExit(s.discard(r), 0, warning)
	s.wantWrites()
	s.wantRefused(s.publish, r, 1, "is being deleted")

	s.cluster.Patch(s.stageOf(r), "metadata: {finalizers: null}")
	s.wantExit(s.discard(r), 0, "nothing to discard")
}

func credentialLimit(s *credentialSite) {
	var ids []string
	for range credential.MaxStages - 3 {
		ids = append(ids, s.staged("").ID)
	}
	// All eight have counted 125 stages before any of them creates one.
	s.proxy.watch(credentialBarrier("POST stage", 8))
	racers, results := credentialRace(func() credential.Request { return credentialRotation("") }, s.stage)
	var last credential.Request
	for i, result := range results {
		if result.Code == 0 {
			last, ids = racers[i], append(ids, racers[i].ID)
		} else {
			s.wantExit(result, 3, "limit of 128 stages")
		}
	}
	if len(ids) != credential.MaxStages {
		s.Fatalf("%d stages were accepted, want 128", len(ids))
	}
	extra := credentialRotation("")
	s.wantRefused(s.stage, extra, 3, "limit of 128 stages")
	s.wantExit(s.stage(last), 0, "")

	slices.Sort(ids)
	for limit, wantPages := range map[int]int{50: 3, 64: 2, 128: 1} {
		listed, pages := credentialListAll(s, limit)
		if diff := cmp.Diff(ids, listed); diff != "" || pages != wantPages {
			s.Errorf("--limit %d took %d pages, want %d (-want +got):\n%s", limit, pages, wantPages, diff)
		}
	}
	s.wantExit(s.discard(last), 0, "")
	credentialLoseLastPlace(s, extra)
}

// credentialLoseLastPlace has a call lose the last place and then break, so that
// it leaves a stage too many. Running it again must take that back.
func credentialLoseLastPlace(s *credentialSite, loser credential.Request) {
	winner, rival := credentialRotation(""), s.rival()
	s.proxy.once(func(r *credentialRequest) bool { return r.what == "POST stage" }, func(r *credentialRequest) {
		rival.wantExit(rival.stage(winner), 0, "")
		r.send()
		r.reply = nil
	})
	s.wantExit(s.stage(loser), 3, "cannot create")
	s.wantExit(s.stage(winner), 0, "")
	s.wantExit(s.stage(loser), 3, "limit of 128 stages")
	s.wantWrites("POST stage", "DELETE stage")

	// A repeat also succeeds once the server has forgotten when the stage was made.
	s.proxy.once(func(r *credentialRequest) bool { return r.n == 2 }, func(r *credentialRequest) { harness.Faults["410"](r.reply, nil, nil) })
	s.wantExit(s.stage(winner), 0, "")
}

func credentialListAll(s *credentialSite, limit int) (ids []string, pages int) {
	for after := ""; pages == 0 || after != ""; pages++ {
		var page credential.Page
		s.must(json.Unmarshal([]byte(s.run(s.stager, "", "list", "--limit", fmt.Sprint(limit), "--after", after).Stdout), &page))
		for _, intent := range page.Items {
			ids = append(ids, intent.ID)
		}
		after = page.Next
	}
	return ids, pages
}

func credentialEarlierToken(s *credentialSite) {
	live := s.published("")
	s.wantRefused(s.stage, credentialRotation(string(live.Token)), 1, "--previous holds the token of another stage")

	next := credentialRotation(live.Credential)
	next.Generation = "replaces " + string(live.Token)
	s.wantRefused(s.stage, next, 1, "--generation holds the token of another stage")

	next.Generation, next.Token = "", []byte(uuid.NewString())
	s.wantExit(s.stage(next), 0, "")
	s.wantWrites("POST stage")
	last := credentialRotation(next.Credential)
	last.ID = string(next.Token)
	s.wantRefused(s.stage, last, 1, "--id holds the token of another stage")
}

const credentialEchoPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: echo}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
  validations:
    - {expression: "false", messageExpression: "'refused ' + string(object.data.token)"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: echo}
spec:
  policyName: echo
  validationActions: [Deny]
  matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}}
`

// credentialEcho leaves the search for the token to credentialSite.run.
func credentialEcho(s *credentialSite) {
	r := s.staged("")
	for _, reply := range []struct {
		code              int
		contentType, body string
	}{
		{http.StatusBadGateway, "text/plain", "cannot forward %s"},
		{http.StatusOK, "application/json", `{"no kind": %s}`},
	} {
		s.proxy.once(func(r *credentialRequest) bool { return r.what == "PATCH secret" }, func(r *credentialRequest) {
			r.reply.Header().Set("Content-Type", reply.contentType)
			r.reply.Header().Set("Warning", `299 - "`+credentialMark+`"`)
			r.reply.WriteHeader(reply.code)
			fmt.Fprintf(r.reply, reply.body, r.body)
		})
		s.wantExit(s.publish(r), 3, "cannot patch Secret")
	}

	s.cluster.Create(fmt.Sprintf(credentialEchoPolicy, s.spec.StageNamespace))
	harness.Eventually(s.T, "a policy that quotes tokens", func() error {
		probe := s.cluster.KubectlProgram().Run("create", "secret", "generic", "probe", "-n", s.spec.StageNamespace,
			"--from-literal=token=abc", "--dry-run=server")
		if !strings.Contains(probe.Stderr, "refused YWJj") && !strings.Contains(probe.Stderr, "refused abc") {
			return fmt.Errorf("%+v", probe)
		}
		return nil
	})
	s.wantRefused(s.stage, credentialRotation(""), 3, "admission policy")
}
