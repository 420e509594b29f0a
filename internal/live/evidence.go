package live

import (
	"context"
	"io"

	corev1 "k8s.io/api/core/v1"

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
