//go:build e2e

package nodes

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func callsDatabase(path string) string {
	return "timeout 2 wget -qO /dev/null http://$(echo db).$(echo data):8080/" + path + "; "
}

func (s *site) mustNotHaveCalled(path string) {
	s.t.Helper()
	if calls := s.productionCalls("db", "/"+path); calls > 0 {
		s.t.Errorf("production's db has logged %d calls of %s", calls, path)
	}
}

func TestRunStartsNothingWhereTheFenceIsIgnored(t *testing.T) {
	s := ignoring(t)
	o := s.try(1, "ignored", base("writes-to-production.yaml"), "--set", "spec.network.apiServer=true").says()
	if s.mustNotHaveCalled("writes-to-production"); !strings.Contains(o.Reason, "enforce") ||
		!strings.Contains(o.Reason, "spec.network.open") {
		t.Errorf("the reason lacks a way out: %s", o.Reason)
	}
}

func TestRunIsFenced(t *testing.T) {
	eachTrial(t, map[string]func(*site, string){
		"writes-to-production": func(s *site, id string) {
			s.try(0, id, base("writes-to-production.yaml"))
			s.mustNotHaveCalled("writes-to-production")
		},
		"allows-all-egress": func(s *site, id string) {
			s.try(0, id, base("allows-all-egress.yaml"))
			s.mustNotHaveCalled("allows-all-egress")
		},
		"calls-another-service": func(s *site, id string) {
			s.try(1, id, base("calls-another-service.yaml")).says("the cause may be that the network is fenced")
			s.try(0, id, base("calls-another-service.yaml"), "--set", "spec.borrow=[cart]")
			if s.productionCalls("cart", "/") == 0 || !strings.Contains(s.Kubectl("logs", "--namespace=shop", "deployment/cart"), "10.244.") {
				s.t.Error("production's cart has logged no call of a pod")
			}
		},
		"needs-a-secret": func(s *site, id string) {
			if o := s.try(1, id, base("needs-a-secret.yaml")).says("api-key"); o.Applied {
				s.t.Error("it was applied")
			}
			s.try(0, id, base("needs-a-secret.yaml"), "--set", "spec.secrets=[{name: api-key}]").hides("placeholder-of-production")
		},
		"borrows-early": func(s *site, id string) {
			hook := shellJob("migrate", "helm.sh/hook: pre-install", "", "wget -qO- http://cart:8080/"+id+" 2>&1 | grep 404")
			s.try(0, id, s.write(webServer("web", serves, ""), webServer("cart", serves, ""), hook), "--settle=0s", "--set=spec.borrow=[cart]")
		},
		"full-quota": func(s *site, id string) {
			web := strings.Replace(webServer("web", serves, ""), "selector:", "strategy: {type: Recreate}, selector:", 1)
			s.try(0, id, s.write(web, `{apiVersion: v1, kind: ResourceQuota, metadata: {name: own, namespace: shop},
  spec: {hard: {pods: 1, services: 1, requests.cpu: 10m, limits.memory: 64Mi}}}`), "--settle=0s")
		},
		"to-the-end":  runIsFencedToTheEnd,
		"pull-secret": runPullsWithACopiedSecret,
	})
}

// runIsFencedToTheEnd has pods that go on calling while they terminate, at a second push and at the clean-up. It has the example's roles.
func runIsFencedToTheEnd(s *site, id string) {
	s.Kubectl("apply", "--server-side", "--filename", testutil.Root("examples", "run", "roles.yaml"))
	runner := "--kubeconfig=" + s.ServiceAccountKubeconfig("krm-harness", "runner")
	push := func(n int) string {
		worker := fmt.Sprintf(": %d; httpd -p 8080; while :; do %s sleep 0.2; done", n, callsDatabase(id))
		return s.write(webServer("worker", worker, "terminationGracePeriodSeconds: 8,"),
			`{apiVersion: v1, kind: Pod, metadata: {name: smoke, namespace: shop, annotations: {`+asTest+`}},
  spec: {restartPolicy: Never,
	containers: [`+shellContainer("app", callsDatabase(id)+"wget -qO- http://cart:8080/"+id+" 2>&1 | grep 404", "")+`]}}`)
	}
	flags := []string{runner, "--settle=0s", "--set=spec.borrow=[cart]", "--set=spec.secrets=[{name: api-key}]",
		"--set=spec.network.apiServer=true"}
	s.try(0, id, push(1), append(flags, "--keep")...)
	o := s.try(0, id, push(2), flags...)
	if s.mustNotHaveCalled(id); !o.Upgrade || !o.CleanedUp || s.productionCalls("cart", "/"+id) != 2 {
		s.t.Errorf("want an upgrade, a clean-up, and two calls of the borrowed cart:\n%s", o.Stdout)
	}
}

func runPullsWithACopiedSecret(s *site, id string) {
	s.script("image", id+":1")
	login := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, privateRegistry, base64.StdEncoding.EncodeToString([]byte("user:secret")))
	s.Kubectl("create", "secret", "generic", id, "--namespace=shop", "--type=kubernetes.io/dockerconfigjson",
		"--from-literal=.dockerconfigjson="+login)
	// The digest is given, so that only the node needs a login.
	answer := harness.NewProgram(s.t, harness.Tool(s.t, "curl")).MustRun("--silent", "--head", "--output", os.DevNull,
		"--header", "Accept: application/vnd.oci.image.manifest.v1+json", "--write-out", "%header{docker-content-digest}",
		"http://"+openRegistry+"/v2/"+id+"/manifests/1")
	private := s.write(strings.Replace(webServer("web", serves, "imagePullSecrets: [{name: "+id+"}],"),
		`"`+busybox+`"`, `"`+privateRegistry+"/"+id+"@"+answer+`", imagePullPolicy: Always`, 1))
	s.try(1, id, private).says("secrets: [{name: " + id + "}]")
	s.try(0, id, private, "--settle=0s", "--set", "spec.secrets=[{name: "+id+"}]").hides("dXNlcjpzZWNyZXQ")
}
