package workload

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

const required = "requiredDuringSchedulingIgnoredDuringExecution"

// Faults gathers values that the API server would refuse.
type Faults struct{ Findings []finding.Finding }

// Add notes one.
func (v *Faults) Add(f *manifest.Field, message, fix string) {
	v.Findings = append(v.Findings, finding.ObjectInvalid.At(f.Place(), message, fix))
}

// reader reads workloads as a release of Kubernetes does.
type reader struct {
	Faults
	release inventory.Version
}

func (v *reader) decode(f *manifest.Field, into any) bool {
	findings := f.Decode(into)
	v.Findings = append(v.Findings, findings...)
	return len(findings) == 0
}

// version refuses the beta APIs of workloads, the last of which Kubernetes 1.25 removed.
func (v *reader) version(o *manifest.Object) {
	served := "apps/v1"
	switch o.Kind() {
	case Job, CronJob:
		served = "batch/v1"
	case Pod, "ReplicationController":
		served = "v1"
	}
	if o.APIVersion() != served {
		v.Add(o.Get("apiVersion"), fmt.Sprintf("Kubernetes does not serve a %s as %s", o.Kind(), o.APIVersion()), "use "+served)
	}
}

func (v *reader) count(f *manifest.Field, value *int32, fallback int) int {
	if value == nil {
		return fallback
	}
	if *value < 0 {
		v.Add(f, fmt.Sprintf("%d is negative", *value), "write 0 or more")
	}
	return max(int(*value), 0)
}

// OneOf holds a field to a list of words. An empty word allows its absence.
func (v *Faults) OneOf(f *manifest.Field, words ...string) bool {
	if slices.Contains(words, f.String()) {
		return true
	}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	v.Add(f, fmt.Sprintf("%q is not a valid %s%s", f.String(), f.Key(), text.Suggest(f.String(), words)),
		"use one of "+strings.Join(words, ", "))
	return false
}

func (v *reader) strategy(f *manifest.Field, other string, update Update) Update {
	v.OneOf(f.Get("type"), "", "RollingUpdate", other)
	if f.Get("type").String() != other {
		return Rolling
	}
	if rolling := f.Get("rollingUpdate"); rolling.Exists() && f.Object().Kind() != DaemonSet {
		v.Add(rolling, "rollingUpdate cannot be set when the type is "+other, "remove rollingUpdate")
	}
	return update
}

func (v *reader) allowances(w *Workload, f *manifest.Field, surge, unavailable *intstr.IntOrString) {
	before := len(v.Findings)
	read := func(key string, value, into *intstr.IntOrString) {
		if value == nil {
			return
		}
		n, err := intstr.GetScaledValueFromIntOrPercent(value, 100, true)
		if bounded := value.Type == intstr.String && (key == "maxUnavailable" || w.Kind == DaemonSet); err != nil || n < 0 || bounded && n > 100 {
			v.Add(f.Get(key), fmt.Sprintf("%q is not a valid %s", value, key), "write an unquoted number of pods, or a percentage such as 25%")
		}
		*into = *value
	}
	read("maxSurge", surge, &w.surge)
	read("maxUnavailable", unavailable, &w.unavailable)
	if len(v.Findings) == before && isZero(w.surge) && isZero(w.unavailable) {
		v.Add(f.Get("maxUnavailable"), "maxUnavailable cannot be 0 when there is no surge", "set maxUnavailable: 1")
	}
}
