package harness

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
)

// A Fault answers a request in the API server's place. It may ask the server first.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Faults are the ways in which a server, or something in front of it, fails a request.
var Faults = map[string]Fault{
	"500":       statusFault(http.StatusInternalServerError, "InternalError"),
	"503":       statusFault(http.StatusServiceUnavailable, "ServiceUnavailable"),
	"410":       statusFault(http.StatusGone, "Expired"),
	"429":       statusFault(http.StatusTooManyRequests, "TooManyRequests"),
	"plain 404": func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) },
	"empty 200": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	},
	"hang": func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() },
	"cut body": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		whole := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		server.ServeHTTP(whole, r)
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	},
}

func statusFault(code int, reason string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":%q,"message":"injected","code":%d}`, reason, code)
	}
}

// Proxy stands on loopback between the program and an API server.
type Proxy struct {
	// Kubeconfig reaches the server through the proxy, as the user that the proxy was made with.
	Kubeconfig string
	requests   atomic.Int64
}

// NewProxy starts a proxy. choose is given each request and its number, from 0, and returns a fault or nil.
func NewProxy(t testing.TB, user *rest.Config, choose func(n int, r *http.Request) Fault) *Proxy {
	t.Helper()
	target, err := url.Parse(user.Host)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	if forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(user)); err != nil {
		t.Fatal(err)
	}
	p := &Proxy{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := choose(int(p.requests.Add(1))-1, r); fault != nil {
			fault(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	config := rest.CopyConfig(user)
	config.Host, config.CAData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	p.Kubeconfig = WriteKubeconfig(t, config)
	return p
}

// Requests returns how many requests have arrived.
func (p *Proxy) Requests() int { return int(p.requests.Load()) }

// At chooses a fault for one request alone.
func At(request int, fault Fault) func(int, *http.Request) Fault {
	return func(n int, _ *http.Request) Fault {
		if n == request {
			return fault
		}
		return nil
	}
}
