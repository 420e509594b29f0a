package manifest

import (
	"slices"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestEachCallsEveryNumberOnce(t *testing.T) {
	for _, n := range []int{0, 1, 127, 1000} {
		calls := make([]int, n)
		if Each(n, func(i int) { calls[i]++ }); !slices.Equal(calls, slices.Repeat([]int{1}, n)) {
			t.Errorf("of %d: got %v", n, calls)
		}
	}
}

func TestALearntKindFollowsAnEdit(t *testing.T) {
	o := New("example.com/v1", "Tenant", "", "a")
	o.Learn(nil)
	o.Kinds = o.Kinds.With([]v1alpha1.KindEntry{{Group: "example.com", Kind: "Tenant"}}, nil)
	if !o.Info().Listed {
		t.Error("another table is not asked")
	}
	o.Learn(o.Kinds)
	o.Get("apiVersion").SetString("v1")
	if o.Get("kind").SetString("Secret"); !o.Is("Secret") || !o.Info().Builtin {
		t.Errorf("got %+v", o.Info())
	}
}
