package filter

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/text"
)

func (s *Set) prepareRoom(rules *Rules, bar bar) {
	bar(NoRoom, func(n int32) bool { return !model.Covers(s.model.Free[n], rules.Revision.Request) })
}

func (v *View) hasRoom(n int32) bool {
	return model.Covers(v.now.Left[n], v.now.Needs(v.rules.Revision, n))
}

// lack is one resource of which a node has too little left.
type lack struct {
	name          corev1.ResourceName
	request, left int64
}

func (v *View) lacks(n int32) []lack {
	var lacks []lack
	for r, amount := range v.now.Needs(v.rules.Revision, n) {
		if amount > 0 && amount > v.now.Left[n][r] {
			lacks = append(lacks, lack{v.set.model.Resources[r], amount, v.now.Left[n][r]})
		}
	}
	return lacks
}

// deficit is the share of the pod's requests that a node lacks, summed over the resources.
func (v *View) deficit(n int32) (sum float64) {
	for _, l := range v.lacks(n) {
		sum += float64(l.request-l.left) / float64(l.request)
	}
	return sum
}

func (v *View) explainRoom(n int32) explanation {
	var e explanation
	for _, l := range v.lacks(n) {
		switch {
		case l.name == corev1.ResourcePods:
			e.words = append(e.words, "too many pods")
		case strings.HasPrefix(string(l.name), corev1.ResourceAttachableVolumesPrefix):
			e.words = append(e.words, "exceeded the max volume count")
		default:
			e.words = append(e.words, "insufficient "+string(l.name))
		}
	}
	return e
}

// numbers says what a node lacks.
func (v *View) numbers(n int32) string {
	var facts []string
	for _, l := range v.lacks(n) {
		free := max(l.left, 0)
		switch driver, attach := strings.CutPrefix(string(l.name), corev1.ResourceAttachableVolumesPrefix); {
		case l.name == corev1.ResourcePods:
			facts = append(facts, fmt.Sprintf("all %d pod slots are taken", v.set.model.Allocatable[n][0]))
		case attach:
			facts = append(facts, fmt.Sprintf("it has %s of %s and %d more can be attached", text.Count(int(l.request), "volume"), driver, free))
		default:
			facts = append(facts, fmt.Sprintf("it requests %[2]s %[1]s and %[3]s %[1]s is free",
				l.name, inventory.Format(l.name, l.request), inventory.Format(l.name, free)))
		}
	}
	return strings.Join(facts, ", ")
}
