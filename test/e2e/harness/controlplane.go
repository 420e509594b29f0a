package harness

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

// None of these dials a pod or a node. node-lifecycle would taint Nodes that
// send no heartbeat. Without the namespace controller a deleted namespace stays
// Terminating, so each test takes a new one.
const (
	podControllers     = "deployment,replicaset,statefulset,daemonset,job,resourcequota,serviceaccount,disruption,pvc-protection"
	otherControllers   = "cronjob,garbagecollector,endpointslice,root-ca-cert-publisher"
	storageControllers = "persistentvolume-binder,attachdetach,ephemeral-volume,pv-protection"
)

// Cluster is a running control plane. Its methods fail the test that started
// it; a subtest takes its own view with For.
type Cluster struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	Config     *rest.Config
	Dynamic    dynamic.Interface
	Kubelet    *Kubelet

	t        testing.TB
	dir      string
	settings settings
	kinds    *kinds
	mirror   *mirror
	pulse    *pulse
}

// For returns the same cluster, with methods that fail t.
func (c *Cluster) For(t testing.TB) *Cluster {
	view := *c
	view.t = t
	return &view
}

// Option changes how a cluster starts.
type Option func(*settings)

type settings struct {
	apiServerFlags, controllers []string
	storage, lean, still        bool
}

// Controllers runs more of kube-controller-manager's controllers, such as namespace.
func Controllers(names ...string) Option {
	return func(s *settings) { s.controllers = append(s.controllers, names...) }
}

// Storage runs the controllers of volumes and a stand-in for every storage driver.
// The kubelet then starts a pod only once its volumes are attached to its node.
func Storage() Option { return func(s *settings) { s.storage = true } }

// Lean spares the CPU that does not decide where pods go: there are no Events, no
// EndpointSlices and no garbage collector. The scheduler retries a pod within a second.
func Lean() Option { return func(s *settings) { s.lean = true } }

// Still runs only the controller of service accounts, so that nothing but a client changes an object.
func Still() Option { return func(s *settings) { s.still = true } }

// APIServerFlags adds flags to kube-apiserver's command line.
func APIServerFlags(flags ...string) Option {
	return func(s *settings) { s.apiServerFlags = append(s.apiServerFlags, flags...) }
}

// Start runs a control plane with no Nodes until the test ends. Its version is that of the programs that Tool finds.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	for _, name := range []string{"etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"} {
		Tool(t, name)
	}
	c := &Cluster{t: t, dir: t.TempDir(), pulse: &pulse{}}
	for _, option := range options {
		option(&c.settings)
	}
	ports := freePorts(3)
	c.writeCredentials("https://127.0.0.1:" + ports[0])
	etcd := c.startEtcd(ports[1], ports[2])
	apiServer := c.startAPIServer(ports[0], ports[1], c.settings.apiServerFlags)
	c.awaitStart("/readyz", etcd, apiServer)

	kubeconfig := c.Kubeconfig
	if c.settings.lean {
		c.Create(allButEvents)
		kubeconfig = c.ServiceAccountKubeconfig(metav1.NamespaceSystem, "lean")
	}
	c.awaitStart("/api/v1/namespaces/default/serviceaccounts/default",
		etcd, apiServer, c.startScheduler(kubeconfig), c.startControllers(kubeconfig))
	c.mirror = startMirror(t, c.Config)
	c.Kubelet = startKubelet(t, c.mirror, c.settings.storage)
	if c.settings.storage {
		startStorageDriver(t, c.mirror)
	}
	return c
}

// allButEvents is an account that cannot write Events, which are a quarter of a rollout's writes.
const allButEvents = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: lean, namespace: kube-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: lean}
rules:
- {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
- {apiGroups: [apps, batch, policy, storage.k8s.io], resources: ["*"], verbs: ["*"]}
- apiGroups: [""]
  resources: [pods, pods/binding, nodes, serviceaccounts, persistentvolumes, persistentvolumeclaims, "*/status", "*/finalizers"]
  verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: lean}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lean}
subjects: [{kind: ServiceAccount, name: lean, namespace: kube-system}]
`

func (c *Cluster) startScheduler(kubeconfig string) *process {
	config := fmt.Sprintf(`apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 2000}
leaderElection: {leaderElect: false}
`, kubeconfig)
	flags := []string{"--config=scheduler.yaml", "--bind-address=127.0.0.1", "--secure-port=0"}
	if c.settings.lean {
		config += "podMaxBackoffSeconds: 1\nparallelism: 1\n"
		flags = append(flags, "--pod-max-in-unschedulable-pods-duration=5s")
	}
	testutil.Write(c.t, c.dir, "scheduler.yaml", config)
	return c.spawn("kube-scheduler", flags...)
}

func (c *Cluster) startControllers(kubeconfig string) *process {
	controllers := append([]string{podControllers}, c.settings.controllers...)
	if !c.settings.lean {
		controllers = append(controllers, otherControllers)
	}
	if c.settings.storage {
		controllers = append(controllers, storageControllers)
	}
	if c.settings.still {
		controllers = []string{"serviceaccount"}
	}
	return c.spawn("kube-controller-manager", "--kubeconfig="+kubeconfig, "--bind-address=127.0.0.1", "--secure-port=0",
		"--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=2000", "--controllers="+strings.Join(controllers, ","),
		"--flex-volume-plugin-dir=flex", "--root-ca-file=tls.crt", "--pvclaimbinder-sync-period=3s")
}

// lastPort counts below the range from which the system gives ports to others, who could take one before its server binds it.
var lastPort atomic.Int32

func freePorts(n int) (ports []string) {
	for len(ports) < n {
		port := strconv.Itoa(10000 + (os.Getpid()*200+int(lastPort.Add(1)))%20000)
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && listener.Close() == nil {
			ports = append(ports, port)
		}
	}
	return ports
}

func (c *Cluster) writeCredentials(url string) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(c.t, err)
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	must(c.t, err)
	token := rand.Text()
	testutil.Write(c.t, c.dir, "tls.crt", string(certificate))
	testutil.Write(c.t, c.dir, "tls.key", string(key))
	testutil.Write(c.t, c.dir, "signing.key", string(signingKey))
	testutil.Write(c.t, c.dir, "tokens.csv", token+",admin,admin,system:masters\n")

	c.connect(&rest.Config{Host: url, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}})
}

// Connect returns a cluster that is running already, with kubelets of its own.
func Connect(t testing.TB, kubeconfig string) *Cluster {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	must(t, rest.LoadTLSFiles(config))
	c := &Cluster{t: t}
	c.connect(config)
	return c
}

func (c *Cluster) connect(config *rest.Config) {
	config.QPS, config.Burst, config.WarningHandlerWithContext = 1000, 2000, rest.NoWarnings{}
	c.Config, c.Kubeconfig = config, WriteKubeconfig(c.t, config)
	var err error
	c.Dynamic, err = dynamic.NewForConfig(c.Config)
	must(c.t, err)
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.Config))
	must(c.t, err)
	c.kinds = &kinds{client: client}
}

// WriteKubeconfig saves a config's host, authority and token, and returns the path.
func WriteKubeconfig(t testing.TB, config *rest.Config) string {
	t.Helper()
	const name = "e2e"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path))
	return path
}

func (c *Cluster) startEtcd(clientPort, peerPort string) *process {
	client, peer := "http://127.0.0.1:"+clientPort, "http://127.0.0.1:"+peerPort
	return c.spawn("etcd", "--data-dir=etcd", "--unsafe-no-fsync",
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
}

func (c *Cluster) startAPIServer(port, etcdPort string, extra []string) *process {
	return c.spawn("kube-apiserver", append([]string{
		"--etcd-servers=http://127.0.0.1:" + etcdPort,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.2.0.0/16",
		"--cert-dir=.", "--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-issuer=" + c.Config.Host,
		"--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key",
		// Nothing would lift the not-ready taint that this plugin gives a new Node.
		"--disable-admission-plugins=TaintNodesByCondition",
		fmt.Sprintf("--enable-priority-and-fairness=%t", !c.settings.lean),
	}, extra...)...)
}

// process is one component of the control plane.
type process struct {
	name, log string
	exited    chan struct{}
}

func (c *Cluster) spawn(name string, args ...string) *process {
	p := &process{name: name, log: filepath.Join(c.dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	must(c.t, err)
	defer log.Close()
	cmd := NewProgram(c.t, Tool(c.t, name)).WithDir(c.dir).WithEnv("GOGC=300").Command(args...)
	cmd.Stdout, cmd.Stderr = log, log
	must(c.t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
	})
	return p
}

// awaitStart waits until the API server serves a path, and shows the end of
// each log if it never does.
func (c *Cluster) awaitStart(path string, processes ...*process) {
	c.t.Helper()
	started := false
	defer func() {
		if started {
			return
		}
		for _, p := range processes {
			lines := strings.Split(testutil.Read(c.t, p.log), "\n")
			c.t.Logf("the log of %s ends:\n%s", p.name, strings.Join(lines[max(0, len(lines)-30):], "\n"))
		}
	}()
	Eventually(c.t, "the control plane", func() error {
		for _, p := range processes {
			select {
			case <-p.exited:
				c.t.Fatalf("%s exited", p.name)
			default:
			}
		}
		return c.kinds.client.Get().AbsPath(path).Timeout(patience).Do(c.t.Context()).Error()
	})
	started = true
}

// UID returns the UID of kube-system, which identifies the cluster.
func (c *Cluster) UID() string {
	c.t.Helper()
	return string(c.Get("v1", "Namespace", "", metav1.NamespaceSystem).GetUID())
}

// Version returns the API server's version, such as v1.34.3.
func (c *Cluster) Version() string {
	c.t.Helper()
	body, err := c.kinds.client.Get().AbsPath("/version").DoRaw(c.t.Context())
	must(c.t, err)
	var info version.Info
	must(c.t, json.Unmarshal(body, &info))
	return info.GitVersion
}

// KubectlProgram returns kubectl with the administrator's kubeconfig.
func (c *Cluster) KubectlProgram() Program {
	c.t.Helper()
	return NewProgram(c.t, Tool(c.t, "kubectl")).WithKubeconfig(c.Kubeconfig)
}

// Kubectl returns kubectl's stdout, and fails the test unless it exits 0.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	return c.KubectlProgram().MustRun(args...)
}

// ServiceAccountConfig returns a config with the token of an existing service account.
func (c *Cluster) ServiceAccountConfig(namespace, name string) *rest.Config {
	c.t.Helper()
	const form = "{apiVersion: authentication.k8s.io/v1, kind: TokenRequest, metadata: {name: %q}, spec: {expirationSeconds: 86400}}"
	request := Parse(c.t, fmt.Sprintf(form, name))[0]
	reply, err := c.Resource("v1", "ServiceAccount", namespace).Create(c.t.Context(), request, metav1.CreateOptions{}, "token")
	must(c.t, err)
	config := rest.CopyConfig(c.Config)
	config.BearerToken = stringAt(reply, "status", "token")
	return config
}

// ServiceAccountKubeconfig is ServiceAccountConfig as the path of a kubeconfig.
func (c *Cluster) ServiceAccountKubeconfig(namespace, name string) string {
	c.t.Helper()
	return WriteKubeconfig(c.t, c.ServiceAccountConfig(namespace, name))
}
