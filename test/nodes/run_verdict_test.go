//go:build e2e

package nodes

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const fatalLine = "FATAL: PAYMENT.URL IS NOT SET"

func TestRunJudgesEachBase(t *testing.T) {
	eachTrial(t, map[string]func(*site, string){
		"crashes": func(s *site, id string) {
			s.try(1, id, base("crashes-after-two-seconds.yaml")).says(fatalLine, "exit code 3")
		},
		"liveness": func(s *site, id string) {
			s.try(1, id, base("fails-its-liveness-probe.yaml")).says("after its liveness probe failed", "statuscode: 404")
		},
		"waits":    func(s *site, id string) { s.try(0, id, base("waits-for-its-database.yaml")) },
		"retry":    func(s *site, id string) { s.try(0, id, base("job-needs-a-retry.yaml")) },
		"hook-pod": func(s *site, id string) { s.try(1, id, base("hook-pod-fails.yaml")).says(fatalLine) },
		"password": func(s *site, id string) {
			s.try(1, id, base("logs-a-password.yaml")).says("bad password").hides("placeholder-41")
		},
		"upgrade-hook": func(s *site, id string) {
			s.try(0, id, base("hook-of-upgrades.yaml"), "--keep")
			s.try(1, id, base("hook-of-upgrades.yaml")).says(fatalLine)
		},
		"setting": func(s *site, id string) {
			s.try(0, id, base("setting-good.yaml"), "--keep")
			s.try(1, id, base("setting-bad.yaml")).says(fatalLine)
		},
		"lost-account": func(s *site, id string) {
			web := webServer("web", serves, "serviceAccountName: web,")
			s.try(0, id, s.write(web, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: shop}}"), "--keep", "--settle=0s")
			s.try(1, id, s.write(web), "--settle=0s").says("ServiceAccount web, which does not exist")
		},
		"slow-to-stop": func(s *site, id string) {
			s.try(0, id, base("slow-to-stop-1.yaml"), "--keep")
			o := s.try(0, id, base("slow-to-stop-2.yaml"))
			if slices.ContainsFunc(o.Events, func(e v1alpha1.RunEvent) bool { return strings.Contains(e.Message, "exceeded quota") }) {
				s.t.Errorf("the quota refused a pod: %v", o.Events)
			}
		},
	})
}

func TestRunSaysWhyAContainerFailed(t *testing.T) {
	const listens = "httpd -p 8080; "
	const state = "volumeMounts: [{name: state, mountPath: /state}], command:"
	once := func(document string) string {
		return strings.NewReplacer("command:", state, "containers:", "volumes: [{name: state, emptyDir: {}}], containers:").Replace(document)
	}
	firstTime := "[ -e /state/x ] || { touch /state/x; " + shouts("first-time") + "exit 1; }; "
	eachTrial(t, map[string]func(*site, string){
		"at-15s": func(s *site, id string) {
			s.try(1, id, s.write(webServer("web", listens+"sleep 15; "+shouts("late")+"exit 4", ""))).says("LATE", "exit code 4")
		},
		"in-a-test": func(s *site, id string) {
			web := webServer("web", listens+"nc -l -p 9000 -e true; "+shouts("poisoned")+"exit 5", "")
			s.try(1, id, s.write(strings.Replace(web, "[{port: 8080}]", "[{name: a, port: 8080}, {name: b, port: 9000}]", 1),
				shellJob("smoke", asTest, "", "until nc -w 1 web 9000 -e true; do sleep 1; done; sleep 10")), "--settle=1s").
				says("POISONED", "after the run had settled")
		},
		"in-the-soak": func(s *site, id string) {
			s.try(1, id, s.write(webServer("web", listens+"sleep 25; "+shouts("leak")+"exit 1", "")), "--settle=0s", "--soak=5m").says("LEAK")
		},
		"late-log": func(s *site, id string) {
			// The kubelet has started the container again by the time that a request for its log arrives.
			late := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				time.Sleep(4 * time.Second)
				server.ServeHTTP(w, r)
			}
			proxy := harness.NewProxy(s.t, s.Config, func(_ int, r *http.Request) harness.Fault {
				if strings.HasSuffix(r.URL.Path, "/log") {
					return late
				}
				return nil
			})
			script := "[ -e /state/x ] || { touch /state/x; sleep 2; " + shouts("crashed") + "exit 1; }; " + shouts("recovered") + serves
			s.try(0, id, s.write(once(webServer("web", script, ""))), "--settle=1s", "--kubeconfig="+proxy.Kubeconfig).
				says("CRASHED").hides("RECOVERED")
		},
		"deaf": func(s *site, id string) {
			// It ignores the signal that its probe has the kubelet send, and stays ready for longer than it takes to settle.
			s.try(1, id, s.write(strings.Replace(webServer("web", listens+"sleep 9999 & wait", "terminationGracePeriodSeconds: 15,"),
				"command:", "livenessProbe: {tcpSocket: {port: 9}, periodSeconds: 1}, command:", 1)), "--settle=2s").says("liveness probe")
		},
		"cron": func(s *site, id string) {
			s.try(1, id, s.write(webServer("web", serves, ""), `{apiVersion: batch/v1, kind: CronJob, metadata: {name: report, namespace: shop},
  spec: {schedule: "* * * * *", concurrencyPolicy: Forbid, jobTemplate: {spec: {backoffLimit: 3, template: {spec: {restartPolicy: OnFailure,
  containers: [`+shellContainer("app", shouts("no-report")+"exit 1", "")+`]}}}}}}`), "--settle=75s").says("NO-REPORT")
		},
		"job-sidecar": func(s *site, id string) {
			s.try(0, id, s.write(strings.Replace(shellJob("seed", "", "", "sleep 8"), "containers:",
				"initContainers: ["+shellContainer("proxy", "sleep 3; "+shouts("no-route")+"exit 1", "restartPolicy: Always,")+"], containers:", 1))).
				says("NO-ROUTE", "beside its Job")
		},
		"init": func(s *site, id string) {
			s.try(1, id, s.write(webServer("web", serves, "initContainers: ["+shellContainer("prepare", shouts("no-schema")+"exit 2", "")+"],"))).
				says("NO-SCHEMA", "container prepare")
		},
		"memory": func(s *site, id string) {
			s.try(1, id, s.write(webServer("web", "sleep 1; exec dd if=/dev/zero of=/dev/null bs=300M count=9", ""))).says("OOMKilled", "64Mi")
		},
		"deadline": func(s *site, id string) {
			s.try(1, id, s.write(shellJob("smoke", asTest, "activeDeadlineSeconds: 40,", shouts("hanging")+serves))).says("HANGING", "Deadline")
		},
		"cannot-start": func(s *site, id string) {
			s.try(1, id, s.write(strings.Replace(shellJob("smoke", asTest, "", "true"), "command:",
				"securityContext: {runAsNonRoot: true}, command:", 1))).
				says("runAsNonRoot")
		},
		"dependant": func(s *site, id string) {
			s.try(1, id, s.write(webServer("db", shouts("corrupt")+"exit 1", ""),
				webServer("web", "until nc -w 1 db 8080 -e true; do sleep 1; done; "+serves, "terminationGracePeriodSeconds: 1,"))).says("CORRUPT")
		},
		"once": func(s *site, id string) {
			o := s.try(0, id, s.write(once(webServer("web", firstTime+serves, "")),
				once(strings.Replace(shellJob("smoke", asTest, "backoffLimit: 3,", firstTime), "Never", "OnFailure", 1))))
			if o.says("FIRST-TIME", "only on a retry"); !o.has("restarted-early") {
				s.t.Errorf("there is no warning of the restart:\n%s", o.Stdout)
			}
		},
		"sidecar": func(s *site, id string) {
			o := s.try(1, id, s.write(strings.Replace(shellJob("smoke", asTest, "", shouts("wrong-total")+"exit 1"), "containers:",
				"initContainers: ["+shellContainer("proxy", `trap "exit 143" TERM; sleep 999 & wait`, "restartPolicy: Always,")+"], containers:", 1)))
			o.says("WRONG-TOTAL").hides("container proxy")
		},
	})
}
