package live

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// faultyServer has only pods, in two pages, and leaves the second to the test.
func faultyServer(t *testing.T, secondPage http.HandlerFunc) *Connection {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method != http.MethodGet:
			t.Errorf("the export sent a %s", r.Method)
		case r.URL.Query().Has("continue"):
			secondPage(w, r)
		case r.URL.Path == "/api/v1/pods":
			fmt.Fprint(w, `{"apiVersion":"v1","kind":"PodList","metadata":{"continue":"next"},"items":[{"metadata":{"name":"p"}}]}`)
		case r.URL.Path == "/apis":
			fmt.Fprint(w, `{"kind":"APIGroupList"}`)
		default:
			fmt.Fprint(w, `{"kind":"APIResourceList","resources":[{"name":"pods","kind":"Pod","namespaced":true,"shortNames":["pd"]}]}`)
		}
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL}
	return &Connection{Config: config, Dynamic: dynamic.NewForConfigOrDie(config)}
}

func TestAListThatFailsPartWayIsNotKept(t *testing.T) {
	conn := faultyServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusGone)
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","message":"too old","code":410}`)
	})
	dir := filepath.Join(t.TempDir(), "state")
	result, err := conn.Export(t.Context(), dir, ExportOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"pods: Error from server (Expired): too old"}, result.Failures); diff != "" {
		t.Errorf("failures (-want +got):\n%s", diff)
	}
	if _, err := os.Stat(filepath.Join(dir, "pods.json")); err == nil || testutil.Read(t, filepath.Join(dir, "pods.rc")) != "1\n" {
		t.Error("half a list of pods was kept, or counted as a success")
	}
}

func TestAShortNameIsNotExportedAsAnEmptyList(t *testing.T) {
	conn := faultyServer(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"PodList","items":[]}`)
	})
	dir := filepath.Join(t.TempDir(), "state")
	needs := snapshot.Needs{Kinds: []snapshot.Kind{snapshot.ParseKind("pd"), snapshot.ParseKind("Widget")}}
	if _, err := conn.Export(t.Context(), dir, ExportOptions{Needs: needs}); err != nil {
		t.Fatal(err)
	}
	if got := testutil.Read(t, filepath.Join(dir, "pd.err")); !strings.Contains(got, "pd stands for Pod on this server") {
		t.Errorf("pd.err holds %q", got)
	}
	if got := testutil.Read(t, filepath.Join(dir, "widgets.rc")); got != "0\n" {
		t.Errorf("a kind that the server lacks has the exit code %q", got)
	}
}

func TestAnInterruptedExportLeavesNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	conn := faultyServer(t, func(http.ResponseWriter, *http.Request) { interrupt() })
	parent := t.TempDir()
	_, err := conn.Export(ctx, filepath.Join(parent, "state"), ExportOptions{})
	if left, _ := os.ReadDir(parent); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}

func TestANamespaceFromAManifestCannotLeaveTheDirectory(t *testing.T) {
	conn := faultyServer(t, func(http.ResponseWriter, *http.Request) {})
	needs := snapshot.Needs{Elsewhere: map[string][]snapshot.Kind{"../out": {snapshot.Pod}}}
	parent := t.TempDir()
	_, err := conn.Export(t.Context(), filepath.Join(parent, "state"), ExportOptions{Needs: needs})
	if left, _ := os.ReadDir(parent); err == nil || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
