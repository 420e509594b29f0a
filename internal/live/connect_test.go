package live

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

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

func TestAnExpiredOIDCTokenIsRefreshed(t *testing.T) {
	token := func(expiry time.Duration) string {
		return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, time.Now().Add(expiry).Unix())) + ".x"
	}
	fresh := token(time.Hour)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/.well-known/openid-configuration":
			_, _ = fmt.Fprintf(w, `{"token_endpoint": "https://%s/token"}`, r.Host)
		case r.URL.Path == "/token" && r.FormValue("refresh_token") == "first":
			_, _ = fmt.Fprintf(w, `{"access_token": "a", "refresh_token": "second", "id_token": %q}`, fresh)
		case r.Header.Get("Authorization") == "Bearer "+fresh:
			_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "NodeList", "items": []}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	path := testutil.Write(t, t.TempDir(), "config", fmt.Sprintf(`
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: %[1]q, certificate-authority-data: %[2]q}}]
users: [{name: u, user: {auth-provider: {name: oidc, config: {
  idp-issuer-url: %[1]q, idp-certificate-authority-data: %[2]q, client-id: c, id-token: %[3]q, refresh-token: first}}}}]
`, server.URL, authority, token(-time.Hour)))
	c, err := Connect(Options{Kubeconfig: path})
	if err != nil {
		t.Fatal(err)
	}
	nodes := schema.GroupVersionResource{Version: "v1", Resource: "nodes"}
	if _, err := c.Dynamic.Resource(nodes).List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Fatal(err)
	}
	// A refresh token may be good for one use, so kubectl would be locked out without the new one.
	if !strings.Contains(testutil.Read(t, path), "refresh-token: second") {
		t.Error("the new refresh token was not saved")
	}
}

func TestABrokenKubeconfigIsNotQuoted(t *testing.T) {
	_, err := Connect(Options{Kubeconfig: testutil.Write(t, t.TempDir(), "config", "users: [{user: {token: *marked}}]")})
	if err == nil || strings.Contains(err.Error(), "marked") || !strings.Contains(err.Error(), `config" is not a valid kubeconfig`) {
		t.Errorf("got %v", err)
	}
}
