package live

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
)

func TestOnlyTheServersOwnAnswerStatesAFact(t *testing.T) {
	const status, secret = `{"kind":"Status","apiVersion":"v1"}`, `{"kind":"Secret","apiVersion":"v1"}`
	envelope, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: "Status"}}).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, method string
		code         int
		body         string
		believed     bool
	}{
		{"a Status says not found", http.MethodGet, 404, status, true},
		{"a Status in protobuf says expired", http.MethodGet, 410, "k8s\x00" + string(envelope), true},
		{"a plain 404", http.MethodGet, 404, "404 page not found", false},
		{"a gateway's JSON 404", http.MethodGet, 404, `{"message":"no route"}`, false},
		{"an object with a 404", http.MethodDelete, 404, secret, false},
		{"a plain 409", http.MethodPatch, 409, "conflict", false},
		{"a deletion answered with a Status", http.MethodDelete, 200, status, true},
		{"a deletion answered with the object", http.MethodDelete, 202, secret, true},
		{"a deletion answered with nothing", http.MethodDelete, 200, "", false},
		{"a deletion answered with a login page", http.MethodDelete, 200, "<html>", false},
		{"a log is plain text", http.MethodGet, 200, "started", true},
		{"a plain 503 is a failure whoever sent it", http.MethodGet, 503, "upstream", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.code)
				_, _ = io.WriteString(w, c.body)
			}))
			defer server.Close()
			request, _ := http.NewRequestWithContext(t.Context(), c.method, server.URL, nil)
			response, err := ownAnswers{server.Client().Transport, new(atomic.Int64)}.RoundTrip(request)
			if _, foreign := errors.AsType[*ForeignAnswer](err); foreign == c.believed {
				t.Fatalf("got the error %v, want it believed: %v", err, c.believed)
			}
			if err == nil {
				defer response.Body.Close()
				if body, _ := io.ReadAll(response.Body); string(body) != c.body {
					t.Errorf("the body became %q", body)
				}
			}
		})
	}
}
