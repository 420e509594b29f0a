//go:build e2e

package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const runLabel = "krm-harness.dev/qualification-run"

var runCommit = strings.Repeat("c", 40)

// runSite is a control plane and a registry, both on loopback.
type runSite struct {
	*harness.Cluster
	t        *testing.T
	registry string
	pushed   *sync.Map
	running  *errgroup.Group
}

// newRunSite starts a cluster whose pods meet the fate that their annotation names. Other pods that can finish, do.
func newRunSite(t *testing.T) runSite {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	s := runSite{
		Cluster: harness.Start(t, harness.Storage(), harness.Controllers("namespace")),
		t:       t, registry: server.Listener.Addr().String(), pushed: &sync.Map{}, running: &errgroup.Group{},
	}
	// With many more at once, a small machine keeps a namespace from going for minutes.
	s.running.SetLimit(12)
	fates := map[string]harness.Fate{"fails": harness.Fails, "hangs": harness.Runs, "never-ready": harness.NeverReady,
		"cannot-pull": harness.CannotPull}
	s.Kubelet.Decide(func(pod *corev1.Pod) harness.Fate {
		if fate, chosen := fates[pod.Annotations["fate"]]; chosen {
			return fate
		} else if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
			return harness.Succeeds
		}
		return harness.AsUsual
	})
	return s
}

// sub starts a subtest beside the others, with run ids of its own. They mostly wait, so they are not held to -parallel.
func (s runSite) sub(name string, test func(*testing.T, runSite)) {
	s.running.Go(func() error {
		s.t.Run(name, func(t *testing.T) {
			view := s
			view.Cluster, view.t = s.For(t), t
			test(t, view)
		})
		return nil
	})
}

// wait returns once every subtest has ended.
func (s runSite) wait() { _ = s.running.Wait() }

// push puts a multi-platform index into the registry, once, and returns its reference and digest.
func (s runSite) push(repository, tag string) (ref, digest string) {
	s.t.Helper()
	ref = s.registry + "/" + repository + ":" + tag
	once, _ := s.pushed.LoadOrStore(ref, sync.OnceValues(func() (string, error) {
		index, err := random.Index(16, 1, 2)
		if err != nil {
			return "", err
		}
		hash, _ := index.Digest()
		parsed, err := name.NewTag(ref)
		if err != nil {
			return "", err
		}
		return hash.String(), remote.WriteIndex(parsed, index)
	}))
	digest, err := once.(func() (string, error))()
	if err != nil {
		s.t.Fatal(err)
	}
	return ref, digest
}

var imageField = regexp.MustCompile(`\bimage: "?([^\s",}]+)"?`)

// base saves manifests, with every image pointed at the registry.
func (s runSite) base(documents ...string) string {
	s.t.Helper()
	dir := s.t.TempDir()
	testutil.Write(s.t, dir, "base.yaml", imageField.ReplaceAllStringFunc(strings.Join(documents, "\n---\n"), func(field string) string {
		repository, tag, _ := image.Split(imageField.FindStringSubmatch(field)[1])
		if tag == "missing" {
			return `image: "` + s.registry + "/" + repository + `:missing"`
		}
		ref, _ := s.push(repository, "v1")
		return `image: "` + ref + `"`
	}))
	return dir
}

func runPodSpec(command string) string {
	return "containers: [{name: app, image: shop/app, command: [" + command + "], resources: {limits: {cpu: 10m, memory: 16Mi}}}]"
}

func runDeployment(name, fate string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: shop}, spec: {
  selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}, annotations: {fate: %[2]q}}, spec: {%[3]s}}}}`,
		name, fate, runPodSpec("serve"))
}

func runJob(name, hook, fate, command string) string {
	annotations := ""
	if hook != "" {
		annotations = "helm.sh/hook: " + hook
	}
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: shop, annotations: {%s}}, spec: {
  backoffLimit: 0, ttlSecondsAfterFinished: 0, template: {metadata: {annotations: {fate: %q}}, spec: {restartPolicy: Never, %s}}}}`,
		name, annotations, fate, runPodSpec(command))
}

const runReader = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader},
  rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}`

// runOutcome is how one run ended.
type runOutcome struct {
	harness.Result
	*v1alpha1.RunReport
	dir string
}

func (o runOutcome) has(rule string) bool {
	return slices.ContainsFunc(o.Findings, func(f v1alpha1.Finding) bool { return f.Rule == rule })
}

func (s runSite) program() harness.Program { return harness.Binary(s.t).WithKubeconfig(s.Kubeconfig) }

// runAnd runs a trial, and hands its process to started. The report is empty if none was written.
func (s runSite) runAnd(started func(*os.Process), id, base string, flags ...string) runOutcome {
	o := runOutcome{RunReport: &v1alpha1.RunReport{}, dir: filepath.Join(s.t.TempDir(), "out")}
	o.Result = s.program().RunAnd(started, slices.Concat(
		[]string{"run", "--id", id, "--sha", runCommit, "--wait", "3m", "--settle", "0s", "--output", o.dir}, flags, []string{base})...)
	if content, err := os.ReadFile(filepath.Join(o.dir, "result.json")); err == nil {
		if err := json.Unmarshal(content, o.RunReport); err != nil {
			s.t.Errorf("result.json: %v", err)
		}
	}
	return o
}

// run runs a trial that must end with an exit code, and with findings of the rules.
func (s runSite) run(code int, rules, id, base string, flags ...string) runOutcome {
	s.t.Helper()
	return s.expect(s.runAnd(func(*os.Process) {}, id, base, flags...), code, rules)
}

func (s runSite) expect(o runOutcome, code int, rules string) runOutcome {
	s.t.Helper()
	if o.Code != code || o.OK != (code == 0) || slices.ContainsFunc(strings.Fields(rules), func(rule string) bool { return !o.has(rule) }) {
		s.t.Fatalf("want exit %d and the findings %q, got exit %d:\n%s%s", code, rules, o.Code, o.Stderr, o.Stdout)
	}
	return o
}

// runUntilLine starts a run, calls then once its progress shows a line that starts so, and returns its exit code and output.
func runUntilLine(s runSite, start string, then func(*os.Process), args ...string) (code int, output string) {
	cmd := s.program().Command(append([]string{"run", "--sha", runCommit, "--wait", "3m", "--settle", "0s"}, args...)...)
	progress, err := cmd.StderrPipe()
	var stdout strings.Builder
	if cmd.Stdout = &stdout; err != nil || cmd.Start() != nil {
		s.t.Fatal("the run did not start")
	}
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if output += lines.Text() + "\n"; start != "" && strings.HasPrefix(strings.Join(strings.Fields(lines.Text()), " "), start) {
			start = ""
			then(cmd.Process)
		}
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), output + stdout.String()
}

// left names the cluster-scoped objects with a run's label. Everything else of a run is inside its Namespace.
func (s runSite) left(id string) (names []string) {
	s.t.Helper()
	for _, kind := range [][2]string{
		{"v1", "Namespace"}, {"scheduling.k8s.io/v1", "PriorityClass"},
		{"rbac.authorization.k8s.io/v1", "ClusterRole"}, {"rbac.authorization.k8s.io/v1", "ClusterRoleBinding"},
	} {
		for _, o := range s.List(kind[0], kind[1], "") {
			if o.GetLabels()[runLabel] == id {
				names = append(names, kind[1]+"/"+o.GetName())
			}
		}
	}
	return names
}

// podOf returns the pod of a Deployment that has one.
func (s runSite) podOf(namespace, app string) *harness.Object {
	s.t.Helper()
	for _, pod := range s.List("v1", "Pod", namespace) {
		if pod.GetLabels()["app"] == app && pod.GetDeletionTimestamp() == nil {
			return pod
		}
	}
	s.t.Fatalf("%s has no pod of %s", namespace, app)
	return nil
}

func (s runSite) mustBeGone(id string) {
	s.t.Helper()
	if left := s.left(id); len(left) > 0 {
		s.t.Errorf("the run %s left %v", id, left)
	}
}

// mustBeUnchanged fails unless each object is still at the version that was read.
func (s runSite) mustBeUnchanged(objects []*harness.Object) {
	s.t.Helper()
	for _, o := range objects {
		if now := s.Get(o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName()); now.GetResourceVersion() != o.GetResourceVersion() {
			s.t.Errorf("%s %s was changed", o.GetKind(), o.GetName())
		}
	}
}

// proxy returns the flag for a kubeconfig whose requests go to handle, which may pass them on to the server.
func (s runSite) proxy(user *rest.Config, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	target, _ := url.Parse(user.Host)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(user.CAData)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	forward.ErrorLog = log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, forward) }))
	front.Config.ErrorLog, front.EnableHTTP2 = forward.ErrorLog, true
	front.StartTLS()
	s.t.Cleanup(front.Close)
	config := rest.CopyConfig(user)
	config.Host, config.CAData = front.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	return "--kubeconfig=" + harness.WriteKubeconfig(s.t, config)
}

// withLog stands in for a kubelet's log, and passes all else on.
func (s runSite) withLog(content string) string {
	return s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/log") {
			_, _ = io.WriteString(w, content)
		} else {
			server.ServeHTTP(w, r)
		}
	})
}

// readOnly fails the test at any write.
func (s runSite) readOnly() string {
	return s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodGet {
			s.t.Errorf("it wrote: %s %s", r.Method, r.URL.Path)
		}
		server.ServeHTTP(w, r)
	})
}

// before calls meanwhile ahead of the first request whose method and path match, and that is no dry run.
func (s runSite) before(pattern string, meanwhile func()) string {
	var once sync.Once
	return s.proxy(s.Config, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if regexp.MustCompile(pattern).MatchString(r.Method+" "+r.URL.Path) && !r.URL.Query().Has("dryRun") {
			once.Do(meanwhile)
		}
		server.ServeHTTP(w, r)
	})
}
