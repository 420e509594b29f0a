package health

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
)

var pressures = []corev1.NodeConditionType{
	corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable,
}

// node reads only the kubelet's conditions. Add-ons write others, of which True may be good or bad.
func (t *trial) node() {
	all := conditionsOf(t.object.Get("status"))
	if len(all) == 0 {
		t.result.Health = ""
	}
	for _, c := range all {
		switch kind := corev1.NodeConditionType(c.Type); {
		case kind == corev1.NodeReady && c.Status != "True":
			t.fail(finding.NodeNotReady, "%s", c.describe())
		case c.Status == "True" && slices.Contains(pressures, kind):
			t.report(finding.NodePressure, c.describe(), "")
		}
	}
}
