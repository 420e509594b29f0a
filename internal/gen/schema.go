package main

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

var configKinds = []reflect.Type{
	reflect.TypeFor[v1alpha1.Qualification](), reflect.TypeFor[v1alpha1.StatusModel](),
	reflect.TypeFor[v1alpha1.CredentialDelivery](), reflect.TypeFor[v1alpha1.Inventory](), reflect.TypeFor[v1alpha1.KindCatalog](),
}

// choices lists the values of the fields, as Type.Field, that editors should offer.
var choices = map[string][]any{
	"QualificationSpec.PodSecurity": {"baseline", "restricted", "privileged"},
	"KindEntry.Scope":               {v1alpha1.ScopeCluster, v1alpha1.ScopeNamespaced},
	"NodeChoice.Spread":             {v1alpha1.SpreadRequired, v1alpha1.SpreadNone},
	"SettingEntry.Format":           {"https-url", "sha256-digest", "dns-label"},
	"PodField.Format":               {"text", "json"},
	"StatusClaims.Forbid": {
		v1alpha1.ForbidExposure, v1alpha1.ForbidHostNetwork, v1alpha1.ForbidHostPort,
		v1alpha1.ForbidHostPath, v1alpha1.ForbidPrivileged, v1alpha1.ForbidResources,
	},
}

// builder makes one kind's schema. The library's own inference is not used,
// since it reads descriptions from tags and knows nothing of our decoder.
type builder struct {
	comments    comments
	definitions map[string]*jsonschema.Schema
	problems    []error
}

func (c comments) schemaOf(kind reflect.Type) (*jsonschema.Schema, error) {
	b := &builder{comments: c, definitions: map[string]*jsonschema.Schema{}}
	s := b.object(kind)
	// Draft 7 is the latest that editors' YAML support agrees on.
	s.Schema, s.Title, s.Description = "http://json-schema.org/draft-07/schema#", kind.Name(), c[kind.Name()]
	s.Properties["apiVersion"].Enum = []any{v1alpha1.APIVersion}
	s.Properties["kind"].Enum = []any{kind.Name()}
	s.Definitions = b.definitions
	return s, errors.Join(b.problems...)
}

func (b *builder) schema(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[v1alpha1.Quantity](), reflect.TypeFor[resource.Quantity](), reflect.TypeFor[intstr.IntOrString]():
		return &jsonschema.Schema{Types: []string{"string", "number"}}
	case reflect.TypeFor[metav1.Time]():
		return &jsonschema.Schema{Type: "string"}
	case reflect.TypeFor[map[string]v1alpha1.Severity]():
		return b.rules()
	}
	switch t.Kind() {
	case reflect.Pointer:
		return b.schema(t.Elem())
	case reflect.Struct:
		return b.object(t)
	case reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: b.schema(t.Elem())}
	case reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: b.mapValue(t.Elem())}
	case reflect.String:
		return &jsonschema.Schema{Type: "string"}
	case reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return &jsonschema.Schema{Type: "integer"}
	case reflect.Interface:
		return &jsonschema.Schema{}
	}
	b.problems = append(b.problems, fmt.Errorf("no schema is defined for the type %s", t))
	return &jsonschema.Schema{}
}

// anyScalar is for text of the user's own, where the decoder keeps 8080 or true as written.
func anyScalar() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
}

func (b *builder) mapValue(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[string]():
		return anyScalar()
	case reflect.TypeFor[*string]():
		return &jsonschema.Schema{Types: append(anyScalar().Types, "null")}
	}
	return b.schema(t)
}

func closedObject() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
}

func (b *builder) object(t reflect.Type) *jsonschema.Schema {
	s, fields := closedObject(), manifest.FieldsOf(t)
	s.PropertyOrder = slices.SortedFunc(maps.Keys(fields), func(x, y string) int { return slices.Compare(fields[x], fields[y]) })
	for _, key := range s.PropertyOrder {
		index, owner := fields[key], t
		if len(index) > 1 {
			owner = t.FieldByIndex(index[:len(index)-1]).Type
		}
		field := t.FieldByIndex(index)
		property := b.property(owner, field, key)
		if tag := field.Tag.Get("json"); !strings.Contains(tag, ",omitempty") && !strings.Contains(tag, ",omitzero") {
			s.Required = append(s.Required, key)
		} else if property.Type == "array" || property.Type == "object" {
			// A key whose entries are all commented out holds null.
			property.Type, property.Types = "", []string{property.Type, "null"}
		}
		s.Properties[key] = property
	}
	return s
}

func (b *builder) property(owner reflect.Type, field reflect.StructField, key string) *jsonschema.Schema {
	s, name := b.schema(field.Type), owner.Name()+"."+field.Name
	// What Kubernetes defines needs no description of ours.
	if owner.PkgPath() != configKinds[0].PkgPath() || owner == reflect.TypeFor[v1alpha1.TypeMeta]() ||
		owner == reflect.TypeFor[v1alpha1.ObjectMeta]() {
		return s
	}
	switch {
	case field.Type == reflect.TypeFor[*string]():
		s = anyScalar()
	case s.Items != nil && choices[name] != nil:
		s.Items.Enum = choices[name]
	default:
		s.Enum = choices[name]
	}
	rest, documented := strings.CutPrefix(b.comments[name], field.Name)
	if !documented {
		b.problems = append(b.problems, fmt.Errorf("v1alpha1.%s needs a doc comment that starts with its name", name))
	}
	s.Description = key + rest
	return s
}

// rules offers the ids whose severity can be changed.
func (b *builder) rules() *jsonschema.Schema {
	s := closedObject()
	for _, rule := range finding.Rules() {
		if !rule.Fixed {
			s.Properties[rule.ID] = &jsonschema.Schema{
				Description: rule.Summary,
				Enum:        []any{v1alpha1.SeverityError, v1alpha1.SeverityWarning, v1alpha1.SeverityIgnore},
			}
		}
	}
	s.Type, s.Types = "", []string{"object", "null"}
	b.definitions["rules"] = s
	// Draft 7 ignores a description that stands beside a reference.
	return &jsonschema.Schema{AllOf: []*jsonschema.Schema{{Ref: "#/definitions/rules"}}}
}
