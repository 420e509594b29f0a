package health

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

// quotaRefusal is what the API server says when a pod would exceed a quota.
type quotaRefusal struct {
	quota     string
	requested corev1.ResourceList
}

var exceededQuota = text.Pattern(`exceeded quota: ([^,\s]+)(?:, requested: (\S+), used: )?`)

// parseQuotaRefusal returns nil for a message about anything else.
func parseQuotaRefusal(message string) *quotaRefusal {
	// The server refuses every pod of a new quota until the quota has been counted.
	if _, name, ok := strings.Cut(message, "status unknown for quota: "); ok {
		name, _, _ = strings.Cut(name, ",")
		return &quotaRefusal{quota: name, requested: corev1.ResourceList{}}
	}
	match := exceededQuota().FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	refusal := &quotaRefusal{quota: match[1]}
	for pair := range strings.SplitSeq(match[2], ",") {
		name, written, _ := strings.Cut(pair, "=")
		if amount, err := quantity.Parse(written); err == nil {
			if refusal.requested == nil {
				refusal.requested = corev1.ResourceList{}
			}
			refusal.requested[corev1.ResourceName(name)] = amount
		}
	}
	return refusal
}

// hasRoom reports whether the export shows that the quota would take the refused pod now.
func (t *trial) hasRoom(refusal *quotaRefusal) bool {
	namespace := t.object.Namespace()
	object := t.Find(snapshot.Quota, namespace, refusal.quota)
	if object == nil {
		return t.Settled(snapshot.Quota, namespace, refusal.quota)
	}
	var quota corev1.ResourceQuota
	if refusal.requested == nil || len(object.Get().Decode(&quota)) > 0 {
		return false
	}
	for name, needed := range refusal.requested {
		hard, limited := quota.Spec.Hard[name]
		needed.Add(t.used(&quota, name))
		if limited && needed.Cmp(hard) > 0 {
			return false
		}
	}
	return true
}

// used returns how much of a quota stays taken. Its status lags behind the
// pods, and counts terminating ones, so the pods' own sum wins when it is less.
func (t *trial) used(quota *corev1.ResourceQuota, name corev1.ResourceName) resource.Quantity {
	if t.usage[quota.Namespace] == nil {
		t.usage[quota.Namespace] = admission.Usage{}
		for _, pod := range t.PodsIn(quota.Namespace) {
			if pod.Active() {
				t.usage[quota.Namespace].Add(admission.PodUsage(&pod.Pod), 1)
			}
		}
	}
	sum, counted := t.usage[quota.Namespace][admission.Dimension(name)]
	if recorded := quota.Status.Used[name]; !counted || !t.Listed(snapshot.Pod, quota.Namespace) || recorded.Cmp(sum) < 0 {
		return recorded
	}
	return sum
}
