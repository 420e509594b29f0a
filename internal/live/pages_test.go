package live

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
)

func TestAProtobufPageIsSplitIntoItsItemsOnlyWhenWhole(t *testing.T) {
	body, err := runtime.Encode(protobuf.NewSerializer(nil, nil), &corev1.PodList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{Continue: "next"},
		Items: []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}}},
	})
	p, splitErr := splitProtobuf(body)
	got := []string{p.kind, p.meta.Continue}
	for _, item := range p.items {
		var pod corev1.Pod
		err = errors.Join(err, pod.Unmarshal(item))
		got = append(got, pod.Name)
	}
	if diff := cmp.Diff([]string{"PodList", "next", "a", "b"}, got); diff != "" || errors.Join(err, splitErr) != nil {
		t.Fatalf("(-want +got):\n%s%v", diff, errors.Join(err, splitErr))
	}
	for end := range body {
		if p, err := splitProtobuf(body[:end]); err == nil && len(p.items) != 2 {
			t.Errorf("the first %d bytes passed for a page of %d items", end, len(p.items))
		}
	}
}
