//go:build e2e

package nodes

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// The cluster's registries hold the same images. The private one wants user:secret.
const (
	openRegistry    = "10.200.0.1:5000"
	privateRegistry = "10.200.0.1:5001"
	busybox         = openRegistry + "/busybox:1"
)

// site is the one cluster, as a test sees it. Production runs there: Service db in the namespace data, and Service cart and
// Secret api-key in shop.
type site struct {
	*harness.Cluster
	t *testing.T
}

var deployProduction sync.Once

func inState(name string) string { return filepath.Join(os.Getenv(stateVariable), name) }

func connect(t *testing.T) *site {
	t.Helper()
	s := &site{harness.Connect(t, inState("kubeconfig")), t}
	deployProduction.Do(func() {
		s.Kubectl("apply", "--filename", base("production.yaml"))
		s.Kubectl("rollout", "status", "--namespace=data", "--timeout=3m", "deployment/db")
		s.Kubectl("rollout", "status", "--namespace=shop", "--timeout=3m", "deployment/cart")
	})
	return s
}

// enforcing returns the cluster once it enforces NetworkPolicy, and makes the test a parallel one.
func enforcing(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := connect(t)
	s.script("enforce")
	return s
}

// ignoring returns the cluster while it ignores NetworkPolicy. Enforcing cannot be undone, so the test must not be a parallel
// one: those all begin after it.
func ignoring(t *testing.T) *site {
	t.Helper()
	if _, err := os.Stat(inState("enforce")); !errors.Is(err, os.ErrNotExist) {
		t.Fatal("the cluster enforces NetworkPolicy already")
	}
	return connect(t)
}

// base returns the path of one of the bases for real nodes.
func base(name string) string { return testutil.Root("testdata", "real-nodes", name) }

// script calls cluster.sh.
func (s *site) script(args ...string) {
	s.t.Helper()
	if output, err := cluster(s.t.Context(), os.Getenv(stateVariable), args...).CombinedOutput(); err != nil {
		s.t.Fatalf("cluster.sh %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

// program returns krm-harness with the administrator's kubeconfig.
func (s *site) program() harness.Program { return harness.Binary(s.t).WithKubeconfig(s.Kubeconfig) }

// productionCalls counts the calls of a path that production's db or cart has logged. Tests share them, so each takes its own path.
func (s *site) productionCalls(store, path string) int {
	s.t.Helper()
	namespace := map[string]string{"db": "data", "cart": "shop"}[store]
	return strings.Count(s.Kubectl("logs", "--namespace", namespace, "deployment/"+store), "url:"+path+"\n")
}

// host is a web server outside the cluster and inside its closed network.
type host struct {
	mutex sync.Mutex
	paths []string
}

// addHost serves IP:PORT. Each test takes an address of its own.
func (s *site) addHost(address string) *host {
	s.t.Helper()
	ip, _, _ := net.SplitHostPort(address)
	if output, err := exec.Command("ip", "address", "replace", ip+"/32", "dev", "lo").CombinedOutput(); err != nil {
		s.t.Fatalf("adding %s: %v\n%s", ip, err, output)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		s.t.Fatal(err)
	}
	h := &host{}
	server := &httptest.Server{Listener: listener,
		Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			h.mutex.Lock()
			defer h.mutex.Unlock()
			h.paths = append(h.paths, r.URL.Path)
		})}}
	server.Start()
	s.t.Cleanup(server.Close)
	return h
}

// calls returns the path of each call so far.
func (h *host) calls() []string {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return slices.Clone(h.paths)
}

// The tests of the fence rest on this: a call that nothing stops arrives, and is counted.
func TestAnUnfencedPodReachesProductionAndAHost(t *testing.T) {
	s := enforcing(t)
	outside := s.addHost("198.51.100.1:80")
	s.CreateNamespace("unfenced")
	s.Kubectl("run", "caller", "--namespace=unfenced", "--restart=Never", "--image="+busybox, "--",
		"sh", "-c", "wget -qO- http://db.data:8080/unfenced; wget -qO- http://198.51.100.1/unfenced")
	s.Kubectl("wait", "pod/caller", "--namespace=unfenced", "--timeout=3m", "--for=jsonpath={.status.phase}=Succeeded")
	if db, host := s.productionCalls("db", "/unfenced"), outside.calls(); db != 1 || !slices.Equal(host, []string{"/unfenced"}) {
		t.Errorf("db logged %d calls, and the host %q; want one each", db, host)
	}
}
