package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/internal/live"
)

// cluster keeps objects by name, and logs each write.
type cluster struct {
	objects map[string]*Object
	// refusals has the error of the next apply of a name.
	refusals map[string]error
	writes   []string
}

func (c *cluster) Get(_ context.Context, _ live.Collection, name string) (*Object, error) {
	return c.objects[name], nil
}

func (c *cluster) List(context.Context, live.Collection, metav1.ListOptions) (all []*Object, _ error) {
	for _, o := range c.objects {
		all = append(all, o)
	}
	return all, nil
}

func (c *cluster) Apply(_ context.Context, _ live.Collection, o *Object, options metav1.ApplyOptions) (*Object, error) {
	if err := c.refusals[o.GetName()]; err != nil {
		delete(c.refusals, o.GetName())
		return nil, err
	}
	if c.objects[o.GetName()] != nil && o.GetResourceVersion() == live.Absent {
		return nil, apierrors.NewConflict(schema.GroupResource{}, o.GetName(), errors.New("it exists"))
	}
	return c.store(o, options.FieldManager, metav1.ManagedFieldsOperationApply), nil
}

func (c *cluster) Put(_ context.Context, _ live.Collection, o *Object, manager string) (*Object, error) {
	return c.store(o, manager, metav1.ManagedFieldsOperationUpdate), nil
}

func (c *cluster) store(o *Object, manager string, operation metav1.ManagedFieldsOperationType) *Object {
	if c.writes = append(c.writes, string(operation)+" "+o.GetName()); o.GetUID() == "" {
		o.SetUID(types.UID(fmt.Sprint(len(c.writes))))
	}
	o.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: manager, Operation: operation}})
	c.objects[o.GetName()] = o
	return o
}

func (c *cluster) Delete(_ context.Context, _ live.Collection, read metav1.Object, _ metav1.DeletionPropagation) error {
	c.writes = append(c.writes, "Delete "+read.GetName())
	delete(c.objects, read.GetName())
	return nil
}

func newApplier() (*Applier, *cluster) {
	c := &cluster{objects: map[string]*Object{}, refusals: map[string]error{}}
	return &Applier{
		Cluster: c, Label: "run", ID: "a", Wait: time.Minute, Status: func(string) {}, Guard: func(context.Context) error { return nil },
	}, c
}

func target(t *testing.T, kind, name, rest string) Target {
	t.Helper()
	o := &Object{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, "{kind: %s, metadata: {name: %s, labels: {run: a}}, %s}", kind, name, rest),
		&o.Object); err != nil {
		t.Fatal(err)
	}
	return Target{Stored: Stored{o, live.Core(strings.ToLower(kind)+"s", "run")}}
}

func (c *cluster) expect(t *testing.T, writes string) {
	t.Helper()
	if diff := cmp.Diff(writes, strings.Join(c.writes, ", ")); diff != "" {
		t.Error(diff)
	}
}

func mustApply(t *testing.T, a *Applier, targets ...Target) []Change {
	t.Helper()
	changes, err := a.Apply(t.Context(), targets...)
	if err != nil {
		t.Fatal(err)
	}
	return changes
}

var invalid = apierrors.NewInvalid(schema.GroupKind{}, "", nil)

func TestOnlyWhatHoldsNoDataIsReplaced(t *testing.T) {
	for kind, want := range map[string]bool{"Pod": true, "PersistentVolumeClaim": false} {
		a, c := newApplier()
		mustApply(t, a, target(t, kind, "x", ""))
		c.refusals["x"] = invalid
		changes, err := a.Apply(t.Context(), target(t, kind, "x", ""))
		if replaced := len(changes) == 1 && changes[0].Replaced(); replaced != want || apierrors.IsInvalid(err) == want {
			t.Errorf("%s: got %v and %v", kind, changes, err)
		}
	}
}

func TestAHookIsMadeAnewUnlessItIsKept(t *testing.T) {
	a, c := newApplier()
	hook, kept := target(t, "ConfigMap", "hook", ""), target(t, "ConfigMap", "kept", "")
	hook.Anew, kept.Anew, kept.Kept = true, true, true
	mustApply(t, a, hook, kept)
	mustApply(t, a, hook, kept)
	c.expect(t, "Apply hook, Apply kept, Delete hook, Apply hook, Apply kept")
}

func TestWhatComesTooEarlyIsAppliedAfterTheRest(t *testing.T) {
	a, c := newApplier()
	c.refusals["pod"] = apierrors.NewForbidden(schema.GroupResource{}, "pod", errors.New("error looking up service account"))
	mustApply(t, a, target(t, "Pod", "pod", ""), target(t, "ServiceAccount", "account", ""))
	c.expect(t, "Apply account, Apply pod")
}

func TestWhatSomeoneElseHasMadeMeanwhileIsNotWrittenOver(t *testing.T) {
	a, c := newApplier()
	c.objects["theirs"] = &Object{}
	changes, err := a.Apply(t.Context(), target(t, "ConfigMap", "ours", ""), target(t, "ConfigMap", "theirs", ""))
	if c.expect(t, "Apply ours"); len(changes) != 1 || !errors.Is(err, ErrTaken) {
		t.Errorf("got %v and %v", changes, err)
	}
}

func TestTheGuardStopsEachWrite(t *testing.T) {
	a, c := newApplier()
	one := target(t, "ConfigMap", "one", "")
	mustApply(t, a, one)
	lost := errors.New("lost")
	a.Guard = func(context.Context) error { return lost }
	_, applyErr := a.Apply(t.Context(), one)
	_, pruneErr := a.Prune(t.Context(), []live.Collection{one.In}, nil)
	if c.expect(t, "Apply one"); !errors.Is(applyErr, lost) || !errors.Is(pruneErr, lost) {
		t.Errorf("got %v and %v", applyErr, pruneErr)
	}
}

func TestPruneSparesWhatIsWantedAndWhatOnlyHasTheLabel(t *testing.T) {
	a, c := newApplier()
	wanted := target(t, "ConfigMap", "wanted", "")
	mustApply(t, a, wanted, target(t, "ConfigMap", "dropped", ""))
	c.objects["copy"] = target(t, "ConfigMap", "copy", "").Object
	changes, err := a.Prune(t.Context(), []live.Collection{wanted.In}, []Target{wanted})
	if c.expect(t, "Apply wanted, Apply dropped, Delete dropped"); err != nil || len(changes) != 1 || changes[0].After != nil {
		t.Errorf("got %v and %v", changes, err)
	}
}

func TestARepeatedKeyIsPutFromThenOnAndKeepsItsCount(t *testing.T) {
	a, c := newApplier()
	c.refusals["web"] = apierrors.NewBadRequest(`duplicate entries for key [name="A"]`)
	mustApply(t, a, target(t, "Deployment", "web", "spec: {replicas: 3}"))
	mustApply(t, a, target(t, "Deployment", "web", "spec: {}"))
	if c.expect(t, "Update web, Update web"); fmt.Sprint(c.objects["web"].Object["spec"]) != "map[replicas:3]" {
		t.Errorf("got %v", c.objects["web"])
	}
}

func TestStringDataIsSentAsData(t *testing.T) {
	sent := forServer(target(t, "Secret", "db", "data: {a: eA==, b: eA==}, stringData: {b: one}")).Object
	if got := fmt.Sprint(sent["data"], sent["stringData"]); got != "map[a:eA== b:b25l] <nil>" {
		t.Errorf("got %s", got)
	}
}
