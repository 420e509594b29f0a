package live

import (
	"bytes"
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
)

// logTail returns a container's last lines. Each is whole, so that a secret in it can be found.
// A log only explains, so one that cannot be read is empty.
func (e *exporter) logTail(ctx context.Context, namespace, pod, container string, previous bool) string {
	const lines, longest = 50, 1 << 20
	options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(lines)), LimitBytes: new(int64(longest))}
	log, err := logOf(e.client, namespace, pod, options).Do(ctx).Raw()
	// The kubelet answers with 200 for a container that it has just removed.
	if err != nil || bytes.HasPrefix(log, []byte("unable to retrieve container logs")) {
		return ""
	}
	if len(log) >= longest {
		log = log[:bytes.LastIndexByte(log, '\n')+1]
	}
	return string(log)
}

// keptLogs has the last log that each workload's findings had. A Job's pods may be deleted when it fails.
type keptLogs map[string]string

func (kept keptLogs) keep(findings []finding.Finding) {
	for i, f := range findings {
		if f.Log != "" {
			kept[f.Workload] = f.Log
		} else if f.Rule == finding.JobFailed.ID && kept[f.Workload] != "" {
			findings[i].Log, findings[i].Fix = kept[f.Workload], health.MendLog
		}
	}
}
