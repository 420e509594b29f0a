package live

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

const twoContexts = `
apiVersion: v1
kind: Config
current-context: first
clusters:
  - {name: first, cluster: {server: "https://first.example"}}
  - {name: second, cluster: {server: "https://second.example"}}
contexts:
  - {name: first, context: {cluster: first}}
  - {name: second, context: {cluster: second, namespace: team}}
`

func TestConnectFollowsKubectlsFlags(t *testing.T) {
	type outcome struct {
		Host, Namespace string
		Timeout         time.Duration
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	path := testutil.Write(t, t.TempDir(), "config", twoContexts)
	for options, want := range map[Options]outcome{
		{Kubeconfig: path}: {"https://first.example", "default", DefaultTimeout},
		{Kubeconfig: path, Context: "second", RequestTimeout: "5"}: {"https://second.example", "team", 5 * time.Second},
		{Kubeconfig: path, RequestTimeout: "0"}:                    {"https://first.example", "default", 0},
	} {
		c, err := Connect(options)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, outcome{c.Config.Host, c.Namespace, c.Config.Timeout}); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", options, diff)
		}
	}
}

func TestABrokenKubeconfigIsNotQuoted(t *testing.T) {
	_, err := Connect(Options{Kubeconfig: testutil.Write(t, t.TempDir(), "config", "users: [{user: {token: *marked}}]")})
	if err == nil || strings.Contains(err.Error(), "marked") || !strings.Contains(err.Error(), `config" is not a valid kubeconfig`) {
		t.Errorf("got %v", err)
	}
}
