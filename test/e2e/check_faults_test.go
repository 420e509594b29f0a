//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

const checkedApp = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}, stringData: {password: made-up-password}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      # A server whose gate is closed drops this.
      hostnameOverride: web
      containers: [{name: app, image: "example.test/web:1", envFrom: [{secretRef: {name: db}}]}]
`

func TestCheckAndExportOnAnUnreliableCluster(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	cluster.AddNodes(testutil.Read(t, testutil.Root("examples", "overlays", "managed-harness", "cluster.yaml")))
	app := testutil.Write(t, t.TempDir(), "app.yaml", "---"+checkedApp)
	cluster.Kubectl("apply", "--validate=false", "-f", app)
	direct := harness.Binary(t).WithKubeconfig(cluster.Kubeconfig)
	if r := checkRun(t, direct, "--live", "--wait", "3m", "--expect", app); !r.OK {
		t.Fatalf("the application does not come up: %v", r.Findings)
	}
	for name, test := range map[string]func(*testing.T, *harness.Cluster, string){
		"a fault at each request": faultAtEachRequest, "lists that hang": listsThatHang, "a late Secret": lateSecret,
		"an oidc kubeconfig": oidcKubeconfig, "events": eventsExplain, "storage for a proof": storageForAProof,
		"a fault at the pods of a proof": faultAtThePodsOfAProof,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster.For(t), app) })
	}
}

// faultAtEachRequest gives each request one of the faults, or with KRM_HARNESS_EVERY_FAULT set, each of them.
func faultAtEachRequest(t *testing.T, cluster *harness.Cluster, app string) {
	counter := harness.NewProxy(t, cluster.Config, harness.At(-1, nil))
	whole := checkExport(t, harness.Binary(t).WithKubeconfig(counter.Kubeconfig), "--expect", app)
	lists, _ := filepath.Glob(filepath.Join(whole, "*.json"))
	names := slices.Sorted(maps.Keys(harness.Faults))
	for request := range counter.Requests() {
		for i, name := range names {
			if i != request%len(names) && os.Getenv("KRM_HARNESS_EVERY_FAULT") == "" {
				continue
			}
			run := func(args ...string) harness.Result {
				proxy := harness.NewProxy(t, cluster.Config, harness.At(request, harness.Faults[name]))
				if name == "hang" {
					args = append(args, "--request-timeout", "1s")
				}
				return harness.Binary(t).WithKubeconfig(proxy.Kubeconfig).Run(append(args, "--expect", app)...)
			}
			if result := run("check", "--live", "--wait", "2m"); result.Code != 0 {
				t.Errorf("%s at request %d: --wait exited %d:\n%s%s", name, request, result.Code, result.Stdout, result.Stderr)
			}
			dir := filepath.Join(t.TempDir(), "state")
			result := run("export", "-o", dir)
			if _, err := os.Stat(dir); result.Code == v1alpha1.ExitCannotStart && err != nil && name == "hang" {
				continue
			}
			for _, list := range lists {
				got, _ := os.ReadFile(filepath.Join(dir, filepath.Base(list)))
				same := strings.Count(string(got), "\n") >= strings.Count(testutil.Read(t, list), "\n")
				said := strings.Contains(result.Stderr, strings.TrimSuffix(filepath.Base(list), ".json")+": ")
				// Only a hang, which has had its time, is not tried again.
				if !same && (!said || name != "hang") || result.Code != 0 && name != "hang" {
					t.Errorf("%s at request %d: export exited %d, and %s holds %q:\n%s", name, request, result.Code, list, got, result.Stderr)
				}
			}
		}
	}
	t.Logf("%d requests", counter.Requests())
}

func faultAtThePodsOfAProof(t *testing.T, cluster *harness.Cluster, _ string) {
	for name, fault := range harness.Faults {
		var failed atomic.Bool
		proxy := harness.NewProxy(t, cluster.Config, func(_ int, r *http.Request) harness.Fault {
			if r.URL.Path == "/api/v1/pods" && !failed.Swap(true) {
				return fault
			}
			return nil
		})
		dir := filepath.Join(t.TempDir(), "cluster")
		result := harness.Binary(t).WithKubeconfig(proxy.Kubeconfig).Run("export", "-o", dir, "--for", "prove", "--request-timeout", "5s")
		pods, _ := os.ReadFile(filepath.Join(dir, "pods.json"))
		whole := result.Code == 0 && strings.Count(string(pods), `"generateName":"web-`) == 1
		said := result.Code == v1alpha1.ExitCannotTell && pods == nil && strings.Contains(result.Stderr, "pods: ")
		if name == "hang" && !said || name != "hang" && !whole {
			t.Errorf("%s: export exited %d with %d bytes of pods:\n%s", name, result.Code, len(pods), result.Stderr)
		}
	}
}

func listsThatHang(t *testing.T, cluster *harness.Cluster, app string) {
	proxy := harness.NewProxy(t, cluster.Config, func(_ int, r *http.Request) harness.Fault {
		if r.URL.Query().Has("limit") {
			return harness.Faults["hang"]
		}
		return nil
	})
	// With no limit on a request, only the deadline can end this.
	r := checkRun(t, harness.Binary(t).WithKubeconfig(proxy.Kubeconfig), "--live", "--wait", "1s", "--request-timeout", "0", "--expect", app)
	checkWant(t, r, v1alpha1.CheckFail, "wait-timeout")
}

func lateSecret(t *testing.T, cluster *harness.Cluster, app string) {
	cluster.Kubectl("-n", "shop", "delete", "secret", "db")
	var looks int
	var deliver sync.Once
	proxy := harness.NewProxy(t, cluster.Config, func(_ int, r *http.Request) harness.Fault {
		if r.URL.Path == "/apis" {
			if looks++; looks == 3 {
				deliver.Do(func() {
					cluster.Kubectl("-n", "shop", "create", "secret", "generic", "db", "--from-literal=password=made-up-password")
				})
			}
		}
		return nil
	})
	if r := checkRun(t, harness.Binary(t).WithKubeconfig(proxy.Kubeconfig), "--live", "--wait", "2m", "--expect", app); !r.OK {
		t.Errorf("got %v", r.Findings)
	}
}

func oidcKubeconfig(t *testing.T, cluster *harness.Cluster, app string) {
	encode := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	token := encode(`{"alg":"none"}`) + "." + encode(`{"exp":32503680000}`) + "." + encode("made up")
	// The proxy stands in for a server that trusts the issuer.
	proxy := harness.NewProxy(t, cluster.Config, func(_ int, r *http.Request) harness.Fault {
		if r.Header.Get("Authorization") == "Bearer "+token {
			r.Header.Set("Authorization", "Bearer "+cluster.Config.BearerToken)
		}
		return nil
	})
	config, err := clientcmd.LoadFromFile(proxy.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{
			Name: "oidc", Config: map[string]string{"idp-issuer-url": "https://issuer.invalid", "client-id": "ci", "id-token": token},
		}}
	}
	if err := clientcmd.WriteToFile(*config, proxy.Kubeconfig); err != nil {
		t.Fatal(err)
	}
	harness.Binary(t).WithKubeconfig(proxy.Kubeconfig).MustRun("check", "--live", "--expect", app)
}

func eventsExplain(t *testing.T, cluster *harness.Cluster, _ string) {
	cluster.Kubectl("apply", "-f", testutil.Write(t, t.TempDir(), "stuck.yaml", `---
{apiVersion: v1, kind: Namespace, metadata: {name: stuck}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: stuck}, stringData: {password: made-up-password}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: stuck},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Event, metadata: {name: data.1, namespace: stuck}, type: Warning, reason: ProvisioningFailed,
 message: the array refuses made-up-password, involvedObject: {kind: PersistentVolumeClaim, namespace: stuck, name: data}}`))
	program := harness.Binary(t).WithKubeconfig(cluster.Kubeconfig)
	dir := checkExport(t, program, "-n", "stuck")
	for _, args := range [][]string{{"--live"}, {"--state", dir}} {
		r := checkRun(t, program, append(args, "-n", "stuck")...)
		if got := fmt.Sprint(r.Findings); !strings.Contains(got, "ProvisioningFailed: the array refuses <redacted>") {
			t.Errorf("%v: got %s", args, got)
		}
	}
}

func storageForAProof(t *testing.T, cluster *harness.Cluster, _ string) {
	cluster.Kubectl("apply", "-f", testutil.Write(t, t.TempDir(), "storage.yaml", `---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: array}, provisioner: example.test, parameters: {key: marked}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
 storageClassName: array, mountOptions: [pass=marked], csi: {driver: example.test, volumeHandle: h, volumeAttributes: {key: marked}}}}`))
	dir := checkExport(t, harness.Binary(t).WithKubeconfig(cluster.Kubeconfig), "--for", "prove")
	for file, want := range map[string]string{
		"storageclasses.json": "example.test", "persistentvolumes.json": "volumeHandle", "discovery.json": cluster.Version(),
	} {
		if got := testutil.Read(t, filepath.Join(dir, file)); !strings.Contains(got, want) || strings.Contains(got, "marked") {
			t.Errorf("%s holds %s", file, got)
		}
	}
}
