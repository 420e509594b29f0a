package live

import (
	"context"
	"io"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/podlog"
)

// endedLog returns the last lines of a container that has ended. A log only explains, so one that cannot be read is empty.
func (e *exporter) endedLog(ctx context.Context, namespace, pod string, container corev1.ContainerStatus) string {
	var tail podlog.Tail
	_ = tail.ReadEnded(func(options corev1.PodLogOptions) (io.ReadCloser, error) {
		return logOf(e.client, namespace, pod, &options).Stream(ctx)
	}, container)
	return tail.Text()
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
