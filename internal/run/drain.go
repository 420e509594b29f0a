package run

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/internal/live"
)

// drain stops a run's pods while they are still fenced, if the server would not: before Kubernetes 1.33, the deletion of a
// namespace may take its NetworkPolicies first. A quota of no pods keeps their controllers from making more.
func drain(ctx context.Context, objects *live.Objects, namespace *object) error {
	const podsGoFirst = 33
	// A record that names no namespace is of a run with no fence.
	if recordOf(namespace).Namespace == "" {
		return nil
	}
	if minor, err := objects.Minor(ctx); err != nil || minor >= podsGoFirst {
		return err
	}
	quota := &object{Object: map[string]any{
		"apiVersion": "v1", "kind": "ResourceQuota", "spec": map[string]any{"hard": map[string]any{"pods": "0"}},
	}}
	quota.SetName(quotaName)
	options := metav1.ApplyOptions{FieldManager: "krm-harness", Force: true}
	if _, err := objects.Apply(ctx, live.Core("resourcequotas", namespace.GetName()), quota, options); err != nil {
		return err
	}
	in := live.Core("pods", namespace.GetName())
	gone, err := live.Poll(ctx, CleanupWait, func() (bool, error) {
		pods, err := objects.List(ctx, in, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
		for _, pod := range pods {
			if err == nil && pod.GetDeletionTimestamp() == nil {
				err = objects.Delete(ctx, in, pod, metav1.DeletePropagationBackground)
			}
		}
		return err == nil && len(pods) == 0, err
	})
	if err == nil && !gone {
		err = fmt.Errorf("its pods have not stopped after %s, and would lose their fence", CleanupWait)
	}
	return err
}
