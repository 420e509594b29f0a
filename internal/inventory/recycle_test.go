package inventory

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestARecycledPodKeepsNothingOfTheLast(t *testing.T) {
	const (
		last = `{"metadata": {"labels": {"a": "b"}, "ownerReferences": [{"name": "x", "controller": true}]},
			"spec": {"nodeName": "n", "containers": [{"resources": {}, "ports": [{"hostPort": 80}]}, {}]},
			"status": {"containerStatuses": [{"allocatedResources": {}}]}}`
		next = `{"metadata": {"labels": {"c": "d"}, "ownerReferences": [{}]},
			"spec": {"containers": [{}]}, "status": {"containerStatuses": [{}]}}`
	)
	decode := func(text string, into *exportedPod) *exportedPod {
		if err := json.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
		return into
	}
	pod := decode(last, new(exportedPod))
	pod.empty()
	if got, want := decode(next, pod), decode(next, new(exportedPod)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
