package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

// BenchmarkScope checks one namespace of a hundred, and then all of them. The
// ratio is what streaming past the objects out of scope saves.
func BenchmarkScope(b *testing.B) {
	const namespaces = 100
	var one, whole strings.Builder
	for _, name := range []string{"deployments", "replicasets", "pods", "services", "endpointslices"} {
		one.WriteString(testutil.Read(b, testutil.Root("testdata", "state", "healthy", name+".json")))
	}
	for i := range namespaces {
		whole.WriteString(strings.ReplaceAll(one.String(), "qual-42", fmt.Sprint("team-", i)))
	}
	for name, namespace := range map[string]string{"one": "team-7", "all": ""} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(whole.Len()))
			b.ReportAllocs()
			for b.Loop() {
				if r, err := checkSources(b, inputs{Request: Request{Namespace: namespace}}, stream("state.json", whole.String())); err != nil ||
					!r.OK {
					b.Fatal(r, err)
				}
			}
		})
	}
}
