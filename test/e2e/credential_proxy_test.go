//go:build e2e

package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// credentialProxy stands between the program and the API server. It records
// requests, and lets a test delay, fail or lose them.
type credentialProxy struct {
	server  *httptest.Server
	forward *httputil.ReverseProxy

	mu   sync.Mutex
	hook credentialHook
	seen []*credentialRequest
}

// credentialHook handles a request. The client gets whatever r.reply then holds.
type credentialHook func(r *credentialRequest)

type credentialRequest struct {
	// n counts requests from 0.
	n int
	// what is a method and one of cluster, stage, secret and deployment.
	what string
	body []byte
	// send passes the request to the server. Without it, the server sees nothing.
	send func()
	// reply is nil to drop the connection.
	reply *httptest.ResponseRecorder
	// abandoned is closed when the client gives up.
	abandoned <-chan struct{}
	// status is the server's answer, and 0 if it was never asked.
	status int
}

func (r *credentialRequest) isWrite() bool { return !strings.HasPrefix(r.what, http.MethodGet) }

func newCredentialProxy(t *testing.T, upstream *rest.Config) *credentialProxy {
	t.Helper()
	target, err := url.Parse(upstream.Host)
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(upstream.CAData)
	p := &credentialProxy{forward: httputil.NewSingleHostReverseProxy(target)}
	p.forward.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	p.server = httptest.NewTLSServer(p)
	t.Cleanup(p.server.Close)
	return p
}

// kubeconfig returns one that reaches the server through the proxy, as the given user.
func (p *credentialProxy) kubeconfig(t *testing.T, user *rest.Config) string {
	config := rest.CopyConfig(user)
	config.Host = p.server.URL
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return harness.WriteKubeconfig(t, config)
}

func (p *credentialProxy) ServeHTTP(w http.ResponseWriter, incoming *http.Request) {
	body, _ := io.ReadAll(incoming.Body)
	incoming.Body = io.NopCloser(bytes.NewReader(body))
	r := &credentialRequest{what: incoming.Method + " " + credentialObjectAt(incoming.URL.Path), body: body, reply: httptest.NewRecorder()}
	r.abandoned = incoming.Context().Done()
	r.send = func() {
		p.forward.ServeHTTP(r.reply, incoming)
		p.mu.Lock()
		defer p.mu.Unlock()
		r.status = r.reply.Code
	}
	p.mu.Lock()
	r.n = len(p.seen)
	p.seen = append(p.seen, r)
	hook := p.hook
	p.mu.Unlock()

	if hook == nil {
		r.send()
	} else {
		hook(r)
	}
	if r.reply == nil {
		panic(http.ErrAbortHandler)
	}
	for _, header := range []string{"Content-Type", "Content-Encoding", "Warning"} {
		w.Header()[header] = r.reply.Header()[header]
	}
	w.WriteHeader(r.reply.Code)
	_, _ = r.reply.Body.WriteTo(w)
}

func credentialObjectAt(urlPath string) string {
	switch {
	case path.Base(urlPath) == "kube-system":
		return "cluster"
	case strings.Contains(urlPath, "/deployments/"):
		return "deployment"
	case strings.Contains(urlPath, "-staging/"):
		return "stage"
	}
	return "secret"
}

// watch forgets earlier requests, and gives later ones to the hook, if any.
func (p *credentialProxy) watch(hook credentialHook) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hook, p.seen = hook, nil
}

// once gives the hook only the first request that is such, and passes the others on.
func (p *credentialProxy) once(such func(*credentialRequest) bool, hook credentialHook) {
	first := make(chan struct{}, 1)
	p.watch(func(r *credentialRequest) {
		if such(r) {
			select {
			case first <- struct{}{}:
				hook(r)
				return
			default:
			}
		}
		r.send()
	})
}

// before runs meanwhile just ahead of the first request of a sort.
func (p *credentialProxy) before(what string, meanwhile func()) {
	p.once(func(r *credentialRequest) bool { return r.what == what }, func(r *credentialRequest) {
		meanwhile()
		r.send()
	})
}

func (p *credentialProxy) requests(such func(*credentialRequest) bool) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var matching []string
	for _, r := range slices.DeleteFunc(slices.Clone(p.seen), func(r *credentialRequest) bool { return !such(r) }) {
		matching = append(matching, r.what)
	}
	return matching
}

// writes returns the writes that the server has accepted, in order.
func (p *credentialProxy) writes() []string {
	return p.requests(func(r *credentialRequest) bool { return r.isWrite() && r.status/100 == 2 })
}

// conflicts counts the writes of a sort that met a newer version.
func (p *credentialProxy) conflicts(what string) int {
	return len(p.requests(func(r *credentialRequest) bool { return r.what == what && r.status == http.StatusConflict }))
}
