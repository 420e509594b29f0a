//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// A quota is charged when a claim is admitted, and its controller overwrites that with a count of the claims in its cache.
// One that is admitted and not yet in the cache is forgotten, so its place is given out twice. This is why the differential
// test leaves out a case whose quota ends above its limit.
func TestAServerCanOverrunAQuota(t *testing.T) {
	if os.Getenv("KRM_HARNESS_CASES") == "" {
		t.Skip("it waits for a race in Kubernetes, so it runs only with KRM_HARNESS_CASES")
	}
	cluster := harness.Start(t, harness.Lean())
	for attempt := range 100 {
		namespace := fmt.Sprint("race-", attempt)
		cluster.CreateNamespace(namespace)
		quota := cluster.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: " + namespace +
			"}, spec: {hard: {persistentvolumeclaims: '3'}}}")[0]
		cluster.Recount(quota)
		var group sync.WaitGroup
		for i := range 4 {
			claim := harness.Parse(t, fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c%d}, "+
				"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}", i))[0]
			// As a controller would, it tries again when the quota refuses.
			group.Go(func() {
				for range 20 {
					_, _ = cluster.Resource("v1", "PersistentVolumeClaim", namespace).Create(t.Context(), claim, metav1.CreateOptions{})
				}
			})
		}
		for i := range 5 {
			cluster.Patch(quota, fmt.Sprintf("{spec: {hard: {services: '%d'}}}", i))
		}
		group.Wait()
		if claims := len(cluster.List("v1", "PersistentVolumeClaim", namespace)); claims > 3 {
			t.Logf("attempt %d made %d claims under a quota of 3", attempt+1, claims)
			return
		}
	}
	t.Error("no quota was overrun, so the differential test need not leave such cases out")
}
