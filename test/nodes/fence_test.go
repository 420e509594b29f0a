//go:build e2e

package nodes

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// overlay is a base that real kustomize builds with the function, and that kubectl applies. Nothing waits for the fence but the gates.
type overlay struct {
	*site
	id, dir string
}

// newOverlay takes more lines of the config's spec, and more fields of its network.
func (s *site) newOverlay(id, manifests, spec, network string) *overlay {
	s.t.Helper()
	o := &overlay{s, id, s.t.TempDir()}
	_, digest, _ := strings.Cut(s.Kubectl("get", "pods", "--namespace=data", "--output=jsonpath={..imageID}"), "@")
	testutil.Write(s.t, o.dir, "base.yaml", strings.ReplaceAll(manifests, "BUSYBOX", busybox))
	testutil.Write(s.t, o.dir, "nodes.json", s.Kubectl("get", "nodes", "--output=json"))
	testutil.Write(s.t, o.dir, "kustomization.yaml", "resources: [base.yaml]\ntransformers: [qualification.yaml]\n")
	testutil.Write(s.t, o.dir, "qualification.yaml", fmt.Sprintf(`apiVersion: krm-harness.dev/v1alpha1
kind: Qualification
metadata:
  name: %[1]s
  annotations: {config.kubernetes.io/function: "exec: {path: %[2]s}"}
spec:
  namespace: %[1]s
  sourceSha: %[3]s
  nodes: {count: 2}
  inventoryFiles: [nodes.json]
  images: [{name: '%[4]s/busybox', image: '%[4]s/busybox@%[5]s'}]
  network: {gateImage: '%[6]s', %[7]s}
  %[8]s
`, id, s.program().Command().Path, strings.Repeat("a", 40), openRegistry, digest, busybox, network, spec))
	return o
}

func (o *overlay) apply() *overlay {
	o.t.Helper()
	built := harness.NewProgram(o.t, harness.Tool(o.t, "kustomize")).MustRun("build", "--enable-alpha-plugins", "--enable-exec", o.dir)
	testutil.Write(o.t, o.dir, "built.yaml", built)
	o.Kubectl("apply", "--filename", filepath.Join(o.dir, "built.yaml"))
	o.t.Cleanup(func() { o.Kubectl("delete", "namespace", o.id, "--wait=false", "--ignore-not-found") })
	return o
}

func (o *overlay) in(args ...string) string {
	o.t.Helper()
	return o.Kubectl(append([]string{"--namespace", o.id}, args...)...)
}

func (o *overlay) awaitDeployments() *overlay {
	o.t.Helper()
	o.in("wait", "deployment", "--all", "--for=condition=Available", "--timeout=5m")
	return o
}

// reached returns those of the addresses that answer a call from a workload's pod.
func (s *site) reached(namespace, workload string, addresses ...string) []string {
	s.t.Helper()
	return strings.Fields(s.Kubectl("exec", "--namespace", namespace, workload, "--container=app", "--", "sh", "-c",
		"for a in "+strings.Join(addresses, " ")+"; do nc -w 3 ${a%:*} ${a#*:} -e true 2>/dev/null && echo $a; done; true"))
}

const sized = "resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 500m, memory: 64Mi}}"

// server is a Deployment and its Service, which serve 8080 and 8081.
func server(name, container string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: shop}, spec: {selector: {matchLabels: {app: %[1]s}},
 template: {metadata: {labels: {app: %[1]s}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: app, image: 'BUSYBOX', %[2]s,
  command: [sh, -c, 'httpd -p 8081; exec httpd -f -p 8080'], %[3]s}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: shop},
 spec: {selector: {app: %[1]s}, ports: [{name: a, port: 8080}, {name: b, port: 8081}]}}
`, name, sized, container)
}

// callers has every kind of pod. Each calls production as the first thing that it does, and the worker also while it terminates.
func callers(path string, starts int) string {
	call := "timeout 2 wget -qO /dev/null http://$(echo db).$(echo data):8080" + path
	container := func(name, script string) string {
		return fmt.Sprintf("{name: %s, image: 'BUSYBOX', %s, command: [sh, -c, '%s']}", name, sized, script)
	}
	once := "restartPolicy: Never, containers: [" + container("app", call+"; true") + "]"
	always := "terminationGracePeriodSeconds: 6, initContainers: [" + container("first", call+"; true") + "], containers: [" +
		container("app", "while :; do "+call+"; sleep 0.3; done") + "]"
	return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: starts, namespace: shop},
 spec: {completions: %[3]d, parallelism: 4, backoffLimit: 0, template: {spec: {%[1]s}}}}
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: shop},
 spec: {schedule: '0 0 1 1 *', jobTemplate: {spec: {template: {spec: {%[1]s}}}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: probe, namespace: shop, annotations: {helm.sh/hook: test}}, spec: {%[1]s}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: worker, namespace: shop},
 spec: {selector: {matchLabels: {app: worker}}, template: {metadata: {labels: {app: worker}}, spec: {%[2]s}}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: shop},
 spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {%[2]s}}}}
`, once, always, starts)
}

func (s *site) mustLogNoCall(path string) {
	s.t.Helper()
	if calls := s.productionCalls("db", path); calls > 0 {
		s.t.Errorf("production's db logged %d calls of %s", calls, path)
	}
}

// gates returns how the gates of a namespace's pods last ended.
func (s *site) gates(namespace string) (ends []*corev1.ContainerStateTerminated) {
	for _, object := range s.List("v1", "Pod", namespace) {
		for _, status := range harness.As[corev1.Pod](s.t, object).Status.InitContainerStatuses {
			for _, end := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
				if end != nil && status.Name == v1alpha1.GateName {
					ends = append(ends, end)
					break
				}
			}
		}
	}
	return ends
}

func TestWhereKubectlAppliesARunAndPolicyIsIgnoredNothingStarts(t *testing.T) {
	const pods = 5
	o := ignoring(t).newOverlay("fence-ignored", callers("/fence-ignored", 2), "",
		"apiServer: true, apiServerAddresses: ['10.200.0.1:6443'], internet: true, allowTo: [{to: [{ipBlock: {cidr: 0.0.0.0/0}}]}]").apply()
	for deadline := time.Now().Add(3 * time.Minute); len(o.gates(o.id)) < pods && time.Now().Before(deadline); {
		time.Sleep(time.Second)
	}
	ends := o.gates(o.id)
	for _, end := range ends {
		if end.ExitCode != v1alpha1.GateExitIgnored || !strings.Contains(end.Message, "NetworkPolicy is not enforced") {
			t.Errorf("a gate ended with %d: %s", end.ExitCode, end.Message)
		}
	}
	if len(ends) < pods {
		t.Errorf("%d gates have ended, want %d", len(ends), pods)
	}
	o.mustLogNoCall("/fence-ignored")
}

func TestNoPodThatKubectlAppliesReachesProduction(t *testing.T) {
	const starts = 50
	open := strings.ReplaceAll(testutil.Read(t, base("allows-all-egress.yaml")), "worker", "open")
	o := enforcing(t).newOverlay("fence-kubectl", callers("/fence-kubectl", starts)+"---\n"+
		strings.ReplaceAll(open, "/allows-all-egress", "/fence-kubectl"), "", "").apply()
	o.in("create", "job", "tonight", "--from=cronjob/nightly")
	o.in("wait", "job/starts", "job/tonight", "--for=condition=Complete", "--timeout=10m")
	o.awaitDeployments().in("rollout", "status", "daemonset/agent", "--timeout=3m")
	var total time.Duration
	ends := o.gates(o.id)
	for _, end := range ends {
		total += end.FinishedAt.Sub(end.StartedAt.Time)
	}
	if t.Logf("%d gates ran for %s in all", len(ends), total); len(ends) < starts {
		t.Errorf("only %d pods had a gate", len(ends))
	}
	o.in("rollout", "restart", "deployment/worker")
	o.in("rollout", "status", "deployment/worker", "--timeout=3m")
	o.program().WithDir(o.dir).MustRun("render", "--config=qualification.yaml", "--output=run", "base.yaml")
	o.Kubectl("delete", "--timeout=5m", "--filename", filepath.Join(o.dir, "run", "cleanup.yaml"))
	o.mustLogNoCall("/fence-kubectl")
}

func TestNoPodOfTwoPushesReachesProduction(t *testing.T) {
	s := enforcing(t)
	dir := t.TempDir()
	testutil.Write(t, dir, "base.yaml", strings.ReplaceAll(callers("/fence-run", 2), "BUSYBOX", busybox))
	run := []string{"run", "--id=fence-run", "--set=spec.network.gateImage=" + busybox, "base.yaml"}
	for _, flags := range [][]string{{"--sha=" + strings.Repeat("a", 40), "--keep"}, {"--sha=" + strings.Repeat("b", 40)}} {
		s.program().WithDir(dir).MustRun(slices.Concat(run, flags)...)
	}
	s.mustLogNoCall("/fence-run")
}

func TestEachOpeningLetsThroughWhatItNamesAndNoMore(t *testing.T) {
	s := enforcing(t)
	const public, private, otherPort, api = "203.0.113.7:80", "192.168.77.1:80", "192.168.77.1:81", "10.96.0.1:443"
	const db, cart, own = "db.data:8080", "cart.shop:8080", "web:8080"
	for _, address := range []string{public, private, otherPort} {
		s.addHost(address)
	}
	all := []string{own, public, private, otherPort, api, db, cart, "cart:8080"}
	for _, c := range []struct {
		name, spec, network, more string
		want                      []string
		calledBy                  []string
	}{
		{name: "default", want: []string{own}},
		{name: "open", network: "open: true", want: all[:7], calledBy: []string{"cart 8080", "cart 8081", "db 8080", "db 8081"}},
		{name: "internet", network: "internet: true", want: []string{own, public}},
		{name: "api", network: "apiServer: true, apiServerAddresses: ['10.200.0.1:6443']", want: []string{own, api}},
		{name: "allow", want: []string{own, private, db}, calledBy: []string{"cart 8081"}, network: `
		  allowTo: [{to: [{ipBlock: {cidr: 192.168.77.1/32}}], ports: [{port: 80}]},
		    {to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: data}}}]}],
		  allowFrom: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}}], ports: [{port: 8081}]}]`},
		{name: "wide", network: "allowTo: [{to: [{ipBlock: {cidr: 10.244.0.0/16}}]}]", want: []string{own, db, cart}},
		{name: "borrow", spec: "borrow: [cart]", more: server("cart", ""), want: []string{own, cart, "cart:8080"}},
		{name: "route", spec: "keep: [Ingress]", want: []string{own}, calledBy: []string{"cart 8080", "db 8080"}, more: `---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: shop},
 spec: {defaultBackend: {service: {name: web, port: {name: a}}}}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			network := strings.Join(strings.Fields(c.network), " ")
			o := enforcing(t).newOverlay("fence-"+c.name, server("web", "")+c.more, c.spec, network).apply().awaitDeployments()
			// The Service may get its endpoint a moment after the Deployment is available.
			harness.Eventually(t, "the run's calls", func() error { return same(o.reached(o.id, "deployment/web", all...), c.want) })
			var calledBy []string
			for _, caller := range [][2]string{{"shop", "cart"}, {"data", "db"}} {
				for _, address := range o.reached(caller[0], "deployment/"+caller[1], "web."+o.id+":8080", "web."+o.id+":8081") {
					calledBy = append(calledBy, caller[1]+" "+address[len(address)-4:])
				}
			}
			if err := same(calledBy, c.calledBy); err != nil {
				t.Errorf("production's calls: %v", err)
			}
		})
	}
}

func same(got, want []string) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("got %q, want %q", got, want)
	}
	return nil
}

func TestTheBasesPoliciesGoOnRestrictingAndAVariableIsReplaced(t *testing.T) {
	manifests := server("web", "env: [{name: DB, value: 'db.data:8080'}]") + server("store", "") + server("other", "") + `---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: store, namespace: shop},
	spec: {podSelector: {matchLabels: {app: store}},
 ingress: [{from: [{namespaceSelector: {}, podSelector: {matchExpressions: [{key: app, operator: In, values: [web, cart]}]}}],
   ports: [{port: 8080}]}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: rest, namespace: shop}, spec: {
 podSelector: {matchExpressions: [{key: app, operator: NotIn, values: [store]}]}, ingress: [{}], egress: [{}]}}`
	o := enforcing(t).newOverlay("fence-own", manifests, "env: [{name: DB, value: 'store:8080'}]", "").apply().awaitDeployments()
	harness.Eventually(t, "web's calls", func() error {
		return same(o.reached(o.id, "deployment/web", "$DB", "store:8081", "other:8080"), []string{"store:8080", "other:8080"})
	})
	strangers := append(o.reached(o.id, "deployment/other", "store:8080"), o.reached("shop", "deployment/cart", "store.fence-own:8080")...)
	if len(strangers) > 0 {
		t.Errorf("others reached %q", strangers)
	}
}

// What a gate adds to a start depends on the machine's load, so this only reports it.
func TestTheCostOfAGate(t *testing.T) {
	if os.Getenv("KRM_HARNESS_MEASURE") == "" {
		t.Skip("set KRM_HARNESS_MEASURE, and run this test alone")
	}
	const starts = 10
	s, job := enforcing(t), fmt.Sprintf(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: starts, namespace: shop}, spec: {
 schedule: '0 0 1 1 *', jobTemplate: {spec: {completions: %d, template: {spec: {restartPolicy: Never,
 containers: [{name: app, image: 'BUSYBOX', command: ['true'], %s}]}}}}}}`, starts, sized)
	for _, open := range []bool{true, false} {
		o := s.newOverlay(fmt.Sprint("fence-cost-", open), server("web", "")+"---\n"+job, "",
			fmt.Sprint("open: ", open)).apply().awaitDeployments()
		began := time.Now()
		o.in("create", "job", "starts", "--from=cronjob/starts")
		o.in("wait", "job/starts", "--for=condition=Complete", "--timeout=5m")
		t.Logf("open: %t: %s for each start", open, time.Since(began)/starts)
	}
}
