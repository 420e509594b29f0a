// Package valid finds what a release's API server refuses in a workload, its pod or a claim. Its checks are pure.
// They quote names, and never a value that could be a secret.
package valid

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// at is a field that is being checked.
type at struct {
	path     *field.Path
	release  inventory.Version
	problems *[]string
}

func start(root string, release inventory.Version) at {
	return at{field.NewPath(root), release, new([]string)}
}

func (a at) in(key string, more ...string) at {
	a.path = a.path.Child(key, more...)
	return a
}

func (a at) item(key string, i int) at {
	a.path = a.path.Child(key).Index(i)
	return a
}

// want notes a problem unless ok holds, and returns ok.
func (a at) want(ok bool, format string, args ...any) bool {
	if !ok {
		*a.problems = append(*a.problems, a.path.String()+" "+fmt.Sprintf(format, args...))
	}
	return ok
}

func (a at) required(value string) bool { return a.want(value != "", "is missing") }

// syntax is a rule of the API machinery, and its name.
type syntax struct {
	faults func(string) []string
	is     string
}

var (
	dnsLabel  = syntax{validation.IsDNS1123Label, "at most 63 lower-case letters, digits and dashes"}
	dnsName   = syntax{validation.IsDNS1123Subdomain, "at most 253 lower-case letters, digits, dashes and dots"}
	qualified = syntax{validation.IsQualifiedName, "a name such as a label has"}
	labelText = syntax{validation.IsValidLabelValue, "a label's value"}
	portName  = syntax{validation.IsValidPortName, "at most 15 lower-case letters, digits and dashes"}
	dataKey   = syntax{validation.IsConfigMapKey, "letters, digits, dashes, underscores and dots"}
	address   = syntax{func(ip string) []string {
		if len(validation.IsValidIPForLegacyField(nil, ip, false, nil)) > 0 {
			return []string{"invalid"}
		}
		return nil
	}, "an IP address"}
)

func (a at) is(s syntax, value string) {
	if a.required(value) {
		a.want(len(s.faults(value)) == 0, "is %.80q, and must be %s", value, s.is)
	}
}

func (a at) isIfSet(s syntax, value string) {
	if value != "" {
		a.is(s, value)
	}
}

func oneOf[T ~string](a at, value T, words ...T) {
	if !slices.Contains(words, value) {
		a.want(false, "is %.80q, and must be one of %q", value, slices.DeleteFunc(words, func(word T) bool { return word == "" }))
	}
}

func oneOfIfSet[T ~string](a at, value *T, words ...T) {
	if value != nil {
		oneOf(a, *value, words...)
	}
}

// within passes a number that is not set.
func within[T int32 | int64](a at, value *T, least, most int64) {
	if value != nil {
		a.want(int64(*value) >= least, "is %d, and must be at least %d", *value, least)
		a.want(int64(*value) <= most, "is %d, and must be at most %d", *value, most)
	}
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		return *pointer
	}
	return value
}

// exactlyOne checks a struct whose fields are alternatives.
func (a at) exactlyOne(union any) {
	set := 0
	for _, alternative := range reflect.ValueOf(union).Fields() {
		if !alternative.IsZero() {
			set++
		}
	}
	a.want(set == 1, "sets %d of its alternatives, and must set one", set)
}

// seen holds the values of a list that must differ.
type seen map[string]bool

func (s seen) once(a at, value string) {
	a.want(!s[value], "repeats %.80q", value)
	s[value] = true
}

func (a at) noBacksteps(p string) {
	a.want(!slices.Contains(strings.Split(p, "/"), ".."), "must not contain ..")
}

func (a at) relative(p string) {
	a.want(!path.IsAbs(p), "must be a relative path")
	a.noBacksteps(p)
}

func (a at) library(errs field.ErrorList) {
	for _, err := range errs {
		a.want(false, "is not valid: %s", err.ErrorBody())
	}
}

func (a at) selector(s *metav1.LabelSelector) {
	a.library(metavalidation.ValidateLabelSelector(s, metavalidation.LabelSelectorValidationOptions{}, a.path))
}

func (a at) metadata(labels, annotations map[string]string) {
	a.in("labels").library(metavalidation.ValidateLabels(labels, a.path))
	a.in("annotations").library(apivalidation.ValidateAnnotations(annotations, a.path))
}

// found returns the problems in an order that no map decides.
func (a at) found() []string { return slices.Compact(slices.Sorted(slices.Values(*a.problems))) }
