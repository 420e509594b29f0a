//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/dynamic"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/admission/valid"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// mutant is a valid workload with one field changed.
type mutant struct {
	change string
	object runtime.Object
}

// mutator changes each field of an object in turn, and puts it back.
type mutator struct {
	object  runtime.Object
	mutants []mutant
	// skip is a field that is left alone.
	skip string
}

var sampleValues = map[reflect.Type][]any{
	reflect.TypeFor[resource.Quantity](): {resource.MustParse("-1"), resource.MustParse("0"), resource.MustParse("1500m"),
		resource.MustParse("3Gi")},
	reflect.TypeFor[intstr.IntOrString](): {
		intstr.FromInt32(-1), intstr.FromInt32(0), intstr.FromInt32(70000), intstr.FromString("80"), intstr.FromString("200%"),
	},
}

func samples(t reflect.Type) []any {
	switch t.Kind() {
	case reflect.String:
		return []any{"", "app", "Not valid!", "a.b", "a/../b", "/root", "a=b", "app\n", strings.Repeat("a", 64)}
	case reflect.Int32, reflect.Int64:
		return []any{-1, 0, 2, 700, 70000}
	case reflect.Bool:
		return []any{true, false}
	}
	return sampleValues[t]
}

// try sets a field, calls then, and restores the field.
func try(field, value reflect.Value, then func()) {
	old := reflect.New(field.Type()).Elem()
	old.Set(field)
	field.Set(value)
	then()
	field.Set(old)
}

func (m *mutator) set(path, how string, field, value reflect.Value) {
	if !reflect.DeepEqual(field.Interface(), value.Interface()) {
		try(field, value, func() { m.mutants = append(m.mutants, mutant{path + " " + how, m.object.DeepCopyObject()}) })
	}
}

// leftAlone are the fields that nobody writes, and those whose gate no release opens.
var leftAlone = regexp.MustCompile(`\.(Status|TypeMeta|User|DefaultUser|(EmptyDir|GRPC)\.Mode|HTTPGet\.Protocol|` +
	`BindMountOptions|StopSignal|SchedulingGroup|EvictionResponders)$`)

// walk goes as many levels into what is not set as depth allows.
func (m *mutator) walk(path string, v reflect.Value, depth int) {
	t := v.Type()
	for _, sample := range samples(t) {
		written, _ := json.Marshal(sample)
		m.set(path, "= "+string(written), v, reflect.ValueOf(sample).Convert(t))
	}
	if samples(t) != nil || path == m.skip {
		return
	}
	if t.Kind() != reflect.Struct {
		m.set(path, "removed", v, reflect.Zero(t))
	}
	switch {
	case t.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			own := t != reflect.TypeFor[metav1.ObjectMeta]() || slices.Contains([]string{"Name", "Labels", "Annotations"}, field.Name)
			if own && !leftAlone.MatchString(path+"."+field.Name) {
				m.walk(path+"."+field.Name, value, depth)
			}
		}
	case t.Kind() == reflect.Map:
		m.walkMap(path, v)
	case t.Kind() == reflect.Pointer && !v.IsNil():
		m.walk(path, v.Elem(), depth)
	case t.Kind() == reflect.Slice && v.Len() > 0:
		m.set(path, "with its first item twice", v, reflect.Append(v.Slice3(0, v.Len(), v.Len()), v.Index(0)))
		for i := range v.Len() {
			m.walk(fmt.Sprintf("%s[%d]", path, i), v.Index(i), depth)
		}
	// A volume that has a source is refused with any other, so only the one without is given each.
	case depth > 0 && !isSecondSource(path):
		filled := reflect.New(t.Elem())
		if t.Kind() == reflect.Slice {
			filled = reflect.MakeSlice(t, 1, 1)
		}
		m.set(path, "added empty", v, filled)
		try(v, filled, func() { m.walk(path, v, depth-1) })
	}
}

func isSecondSource(path string) bool {
	volume, source, _ := strings.Cut(path, ".VolumeSource.")
	return source != "" && !strings.Contains(source, ".") && !strings.HasSuffix(volume, "[10]")
}

func (m *mutator) walkMap(path string, v reflect.Value) {
	t := v.Type()
	keys := []string{"Not valid!", "cpu", "example.com/other"}
	for _, key := range v.MapKeys() {
		keys = append(keys, key.String())
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		for _, sample := range samples(t.Elem())[:4] {
			changed := reflect.MakeMap(t)
			for key, value := range v.Seq2() {
				changed.SetMapIndex(key, value)
			}
			changed.SetMapIndex(reflect.ValueOf(key).Convert(t.Key()), reflect.ValueOf(sample).Convert(t.Elem()))
			written, _ := json.Marshal(sample)
			m.set(path+"["+key+"]", "= "+string(written), v, changed)
		}
	}
}

// mutants changes the whole of the Deployment, and of the other kinds all but the pod.
func mutants(t *testing.T) (all []mutant) {
	bases := harness.Parse(t, testutil.Read(t, filepath.Join(testutil.Root(), "internal/admission/valid/testdata/workloads.yaml")))
	for i, m := range []*mutator{
		{object: harness.As[appsv1.Deployment](t, bases[0])},
		{object: harness.As[appsv1.StatefulSet](t, bases[1]), skip: "StatefulSet.Spec.Template.Spec"},
		{object: harness.As[appsv1.DaemonSet](t, bases[2]), skip: "DaemonSet.Spec.Template.Spec"},
		{object: harness.As[batchv1.Job](t, bases[3]), skip: "Job.Spec.Template.Spec"},
		{object: harness.As[batchv1.CronJob](t, bases[4]), skip: "CronJob.Spec.JobTemplate.Spec.Template.Spec"},
	} {
		m.mutants = []mutant{{bases[i].GetKind() + " unchanged", m.object.DeepCopyObject()}}
		m.walk(bases[i].GetKind(), reflect.ValueOf(m.object).Elem(), 1)
		all = append(all, m.mutants...)
	}
	return all
}

// dryRun returns what the server would store, or why it refuses.
func dryRun(t *testing.T, into dynamic.ResourceInterface, object runtime.Object) (stored *harness.Object, refusal string) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err == nil {
		stored, err = into.Create(t.Context(), &harness.Object{Object: content}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	if err == nil {
		return stored, ""
	}
	if !apierrors.IsInvalid(err) && !apierrors.IsForbidden(err) && !apierrors.IsBadRequest(err) {
		t.Errorf("the dry run failed: %v", err)
	}
	return nil, err.Error()
}

// objections returns all that keeps a proof of the object from saying fits, whatever the nodes.
func objections(t *testing.T, object runtime.Object, inv *inventory.Inventory) (all []string) {
	written, _ := json.Marshal(object)
	objects, _, err := load.Manifests(t.Context(), []load.Source{{Path: "mutant.json", Reader: strings.NewReader(string(written))}})
	if err != nil {
		return []string{err.Error()}
	}
	workloads, findings := admission.Read(objects, inv)
	if len(findings) > 0 {
		return []string{findings[0].Message}
	}
	server, _ := admission.New(objects, inv)
	_, notes := server.Admit(workloads[0])
	for _, n := range notes {
		if n.Effect != note.Assumed {
			all = append(all, n.Message)
		}
	}
	return all
}

// beyondDryRun are signs of objections to what the server takes, and a scheduler, a controller or a kubelet then does not.
var beyondDryRun = []string{
	"cannot be read by the scheduler", "invalid node affinity", "which is not modelled", "controller-revision-hash",
	"VolumeClaimTemplates", "spec.serviceName", "spec.jobTemplate.metadata", "driver was removed",
}

// isUnknownTo reports whether a change is to a field that a release's API does not have, for which kubectl refuses the object.
func isUnknownTo(release inventory.Version, change string) bool {
	return release < 31 && strings.Contains(change, "VolumeSource.Image") || release < 32 &&
		strings.Contains(change, "Template.Spec.Resources")
}

// One mutant in 23 is tried, or one in KRM_HARNESS_MUTANTS_EVERY.
func TestValidationAgreesWithADryRun(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Lean())
	inv, _, err := inventory.Load(t.Context(), []load.Source{{Path: "cluster.json", Reader: strings.NewReader(
		c.Kubectl("get", "serviceaccounts", "-o", "json") + `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}}`)}}, nil)
	if err == nil {
		inv, err = inv.WithVersion(c.Version())
	}
	if err != nil {
		t.Fatal(err, c.Version())
	}
	every, _ := strconv.Atoi(os.Getenv("KRM_HARNESS_MUTANTS_EVERY"))
	if every < 1 {
		every = 23
	}
	var tried, refused atomic.Int32
	var group errgroup.Group
	group.SetLimit(4)
	pods := c.Resource("v1", "Pod", "default")
	for i, m := range mutants(t) {
		if i%every != 0 || isUnknownTo(inv.Version(), m.change) {
			continue
		}
		kind := m.object.GetObjectKind().GroupVersionKind()
		workloads := c.Resource(kind.GroupVersion().String(), kind.Kind, "default")
		group.Go(func() error {
			stored, refusal := dryRun(t, workloads, m.object)
			if sent, ok := m.object.(*appsv1.Deployment); ok && refusal == "" {
				template := harness.As[appsv1.Deployment](t, stored).Spec.Template
				compareTemplates(t, m.change, sent.Spec.Template.DeepCopy(), &template, inv.Version())
				_, refusal = dryRun(t, pods, &corev1.Pod{
					TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
					ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: template.Labels, Annotations: template.Annotations}, Spec: template.Spec,
				})
			}
			ours := slices.DeleteFunc(objections(t, m.object, inv), func(objection string) bool {
				return refusal == "" && slices.ContainsFunc(beyondDryRun, func(sign string) bool { return strings.Contains(m.change+objection, sign) })
			})
			if tried.Add(1); refusal != "" {
				refused.Add(1)
			}
			if refusal != "" && len(ours) == 0 {
				t.Errorf("MISSED %s: %.300s", m.change, refusal)
			} else if refusal == "" && len(ours) > 0 {
				t.Errorf("TOO STRICT %s: %s", m.change, ours[0])
			}
			return nil
		})
	}
	_ = group.Wait()
	if t.Logf("Kubernetes %s refused %d of %d mutants", inv.Version(), refused.Load(), tried.Load()); refused.Load() > tried.Load()*9/10 {
		t.Error("nearly all were refused, so the unchanged workloads may be too")
	}
}

// compareTemplates holds our defaults and feature gates to the server's, as an upgrade's digest rests on them.
func compareTemplates(t *testing.T, change string, sent, stored *corev1.PodTemplateSpec, release inventory.Version) {
	inventory.DefaultTemplate(&sent.Spec)
	if valid.DropGated(&sent.Spec, release); inventory.TemplateDigest(sent) != inventory.TemplateDigest(stored) {
		t.Errorf("STORED OTHERWISE %s (-ours +the server's):\n%s", change, cmp.Diff(sent, stored, cmpopts.EquateEmpty()))
	}
}
