package live

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// nodeServer has two nodes, a page each, and no pods or volumes. A fault that returns true has answered in its place.
func nodeServer(t *testing.T, fault func(http.ResponseWriter, *http.Request) bool) *Connection {
	t.Helper()
	kinds := map[string]string{"nodes": "Node", "pods": "Pod", "persistentvolumes": "PersistentVolume", "limitranges": "LimitRange"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		switch kind := kinds[path.Base(r.URL.Path)]; {
		case fault(w, r):
		case r.Header.Get("Accept") == runtime.ContentTypeProtobuf:
			list := &corev1.NodeList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind + "List"}}
			if token := r.URL.Query().Get("continue"); kind == "Node" {
				list.Items = []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "worker" + token}}}
				list.Continue = map[string]string{"": "-2"}[token]
			}
			w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
			if err := protobuf.NewSerializer(nil, nil).Encode(list, w); err != nil {
				t.Error(err)
			}
		case kind != "":
			fmt.Fprintf(w, `{"apiVersion":"v1","kind":"%sList","items":[]}`, kind)
		case r.URL.Path == "/apis":
			fmt.Fprint(w, `{"kind":"APIGroupList"}`)
		case r.URL.Path == "/version":
			fmt.Fprint(w, `{"gitVersion":"v1.33.0"}`)
		default:
			var resources []string
			for name, kind := range kinds {
				resources = append(resources, fmt.Sprintf(`{"name":%q,"kind":%q}`, name, kind))
			}
			fmt.Fprintf(w, `{"kind":"APIResourceList","resources":[%s]}`, strings.Join(resources, ","))
		}
	}))
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL, QPS: -1}
	return &Connection{Config: config, Dynamic: dynamic.NewForConfigOrDie(config)}
}

func refuse(w http.ResponseWriter, code int, reason string) {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":%q,"message":"no","code":%d}`, reason, code)
}

func TestAnInventoryOutlastsAFaultAtEachRequest(t *testing.T) {
	for name, fault := range map[string]func(http.ResponseWriter){
		"503": func(w http.ResponseWriter) { refuse(w, http.StatusServiceUnavailable, "ServiceUnavailable") },
		"a cut body": func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `{"kind":`)
		},
	} {
		for at, reached := int32(1), true; reached; at++ {
			var requests atomic.Int32
			inv, err := nodeServer(t, func(w http.ResponseWriter, _ *http.Request) bool {
				if requests.Add(1) != at {
					return false
				}
				fault(w)
				return true
			}).Inventory(t.Context())
			if err != nil || len(inv.Nodes) != 2 || len(inv.Failed) > 0 || inv.Version() != 33 {
				t.Errorf("%s at request %d: the inventory is not whole: %v", name, at, err)
			}
			reached = requests.Load() >= at
		}
	}
}

func TestAnInventoryStartsAgainWhenAListExpires(t *testing.T) {
	var starts atomic.Int32
	inv, err := nodeServer(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("continue") && starts.Load() == 1 {
			refuse(w, http.StatusGone, "Expired")
			return true
		} else if r.URL.Path == "/api/v1/nodes" && !r.URL.Query().Has("continue") {
			starts.Add(1)
		}
		return false
	}).Inventory(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if len(inv.Nodes) != 2 || starts.Load() != 2 {
		t.Errorf("got %d nodes after %d starts, want 2 and 2", len(inv.Nodes), starts.Load())
	}
}

func TestAnExportForAProofMayGoWithoutStorageThatIsForbidden(t *testing.T) {
	for _, test := range []struct {
		resource, reason string
		code, notes      int
	}{
		{"persistentvolumes", "Forbidden", http.StatusForbidden, 1},
		{"persistentvolumes", "BadRequest", http.StatusBadRequest, 0},
		{"limitranges", "Forbidden", http.StatusForbidden, 0},
	} {
		result, err := nodeServer(t, func(w http.ResponseWriter, r *http.Request) bool {
			if path.Base(r.URL.Path) != test.resource {
				return false
			}
			refuse(w, test.code, test.reason)
			return true
		}).Export(t.Context(), filepath.Join(t.TempDir(), "cluster"), ExportOptions{ForProof: true})
		if err != nil || len(result.Notes) != test.notes || len(result.Failures) != 1-test.notes {
			t.Errorf("%+v: got %+v, %v", test, result, err)
		}
	}
}

func TestAProtobufPageIsTakenOnlyWhenWhole(t *testing.T) {
	list := &corev1.PodList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{Continue: "next"},
		Items: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}}},
	}
	body, err := runtime.Encode(protobuf.NewSerializer(nil, nil), list)
	if err != nil {
		t.Fatal(err)
	}
	for end := range len(body) + 1 {
		page, err := split(body[:end], &served{kind: "Pod"}, runtime.ContentTypeProtobuf)
		if err == nil && (page.Continue != "next" || len(page.Items[0].Raw) != list.Size()) || err != nil && end == len(body) {
			t.Errorf("the first %d of %d bytes give %v and %v", end, len(body), page, err)
		}
	}
}
