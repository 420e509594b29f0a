package manifest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Decode fills the struct, map or slice that into points at, by its JSON tags,
// and returns a finding for every value of the wrong type. The Go type decides
// how a plain scalar is read: 012 is "012" in a string and 10 in an integer.
// Unknown fields are skipped. No finding quotes a value, except a quantity.
func (f *Field) Decode(into any) []finding.Finding {
	return decoder{invalid: finding.ObjectInvalid}.run(f, into)
}

// DecodeStrict is Decode for a config, where an unknown field is an error too.
func (f *Field) DecodeStrict(into any) []finding.Finding {
	return decoder{invalid: finding.ConfigInvalid, unknown: finding.ConfigUnknownField}.run(f, into)
}

// DecodeNoting is Decode, with a finding of a rule for each unknown field too.
func (f *Field) DecodeNoting(into any, unknown *finding.Rule) []finding.Finding {
	return decoder{invalid: finding.ObjectInvalid, unknown: unknown}.run(f, into)
}

// UnknownFields returns a finding of the rule for each field that the object's GoType lacks.
func (o *Object) UnknownFields(rule *finding.Rule) []finding.Finding {
	findings := o.Get().DecodeNoting(reflect.New(o.GoType()).Interface(), rule)
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Rule != rule.ID })
}

type decoder struct {
	// unknown is nil when unknown fields are skipped.
	invalid, unknown *finding.Rule
	// quote edits the object, so that what was read as a string stays one.
	quote bool
	// unquoted, if set, is for a number or a boolean that has been quoted.
	unquoted *finding.Rule
	findings []finding.Finding
}

func (d decoder) run(f *Field, into any) []finding.Finding {
	d.decode(f, reflect.ValueOf(into).Elem())
	return d.findings
}

func (d *decoder) mismatch(f *Field, want string) {
	got, fix := "text", "write "+want
	switch value := f.Scalar().(type) {
	case bool:
		got = "a boolean"
	case int64, float64:
		got = "a number"
	case string:
		if _, other := resolvePlain(value); other && value != "" {
			got, fix = "quoted text", "remove the quotes, and "+fix
		}
	}
	if f.IsMap() {
		got = "a mapping"
	} else if f.IsList() {
		got = "a list"
	}
	d.findings = append(d.findings, d.invalid.At(f.Place(), fmt.Sprintf("expected %s, found %s", want, got), fix))
}

func (d *decoder) decode(f *Field, v reflect.Value) {
	if !f.Exists() {
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if custom, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		d.decodeCustom(f, custom)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		d.decodeStruct(f, v)
	case reflect.Map:
		d.decodeMap(f, v)
	case reflect.Slice:
		d.decodeSlice(f, v)
	case reflect.Interface:
		if value := f.Value(); value != nil {
			v.Set(reflect.ValueOf(value))
		}
	default:
		d.decodeScalar(f, v)
	}
}

func (d *decoder) decodeScalar(f *Field, v reflect.Value) {
	if v.Kind() == reflect.String {
		if !f.IsScalar() {
			d.mismatch(f, "a string")
			return
		}
		v.SetString(f.node.Value)
		if d.quote && needsQuotes(f.node.Value) {
			// kustomize hands words such as yes to the server as strings.
			if tag := f.node.ShortTag(); (tag == yaml.NodeTagInt || tag == yaml.NodeTagFloat || tag == yaml.NodeTagBool) && d.unquoted != nil {
				d.findings = append(d.findings, d.unquoted.At(f.Place(), "it is not quoted, so the server would refuse the base as it is written", ""))
			}
			keepString(f.node)
		}
		return
	}
	value := f.Scalar()
	if x, ok := value.(float64); ok && x == math.Trunc(x) && math.Abs(x) < 1<<53 {
		value = int64(x) // kubectl sends 2.0 as 2
	}
	switch n, isInt := value.(int64); {
	case v.Kind() == reflect.Bool:
		if b, ok := value.(bool); ok {
			v.SetBool(b)
		} else {
			d.mismatch(f, "true or false")
		}
	case v.CanFloat():
		if x, ok := value.(float64); ok || isInt {
			v.SetFloat(x + float64(n))
		} else {
			d.mismatch(f, "a number")
		}
	case isInt && v.CanInt() && !v.OverflowInt(n):
		v.SetInt(n)
	case isInt && v.CanUint() && n >= 0 && !v.OverflowUint(uint64(n)):
		v.SetUint(uint64(n))
	case isInt:
		d.mismatch(f, fmt.Sprintf("a whole number that fits %d bits", v.Type().Bits()))
	default:
		d.mismatch(f, "a whole number")
	}
}

func (d *decoder) decodeCustom(f *Field, custom json.Unmarshaler) {
	want := "a valid value"
	switch target := custom.(type) {
	case *resource.Quantity:
		d.decodeQuantity(f, target)
		return
	case *intstr.IntOrString:
		if n, ok := f.Int(); ok && n == int64(int32(n)) {
			*target = intstr.FromInt32(int32(n))
			return
		}
		want = "a whole number or a string"
	case *metav1.Time, *metav1.MicroTime:
		want = "an RFC 3339 time"
	}
	if data, err := f.JSON(); err != nil || custom.UnmarshalJSON(data) != nil {
		d.mismatch(f, want)
	}
}

func (d *decoder) decodeQuantity(f *Field, into *resource.Quantity) {
	written := f.String()
	if n, ok := f.Int(); ok {
		written = fmt.Sprint(n)
	}
	parsed, err := quantity.Parse(written)
	if err != nil {
		d.findings = append(d.findings, d.invalid.At(f.Place(), err.Error(), "write a quantity such as 250m, 2 or 512Mi"))
	}
	*into = parsed
}

func (d *decoder) decodeStruct(f *Field, v reflect.Value) {
	if !f.IsMap() {
		d.mismatch(f, "a mapping")
		return
	}
	fields, entry := FieldsOf(v.Type()), new(Field)
	for i := range f.size() {
		*entry = f.at(i)
		if index, ok := fields[entry.key]; ok {
			d.decode(entry, v.FieldByIndex(index))
		} else if d.unknown != nil {
			names := slices.Sorted(maps.Keys(fields))
			fix := "remove it, or use one of " + strings.Join(names, ", ")
			if nearest := text.Nearest(entry.key, names); nearest != "" {
				fix = "rename it to " + nearest
			}
			message := fmt.Sprintf("unknown field %q%s", entry.key, text.Suggest(entry.key, names))
			d.findings = append(d.findings, d.unknown.At(entry.Place(), message, fix))
		}
	}
}

func (d *decoder) decodeMap(f *Field, v reflect.Value) {
	if !f.IsMap() {
		d.mismatch(f, "a mapping")
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(f.node.Content)/2))
	key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for i, entry := range f.Entries() {
		key.SetString(entry.key)
		element.SetZero()
		d.decode(entry, element)
		v.SetMapIndex(key, element)
		if d.quote && needsQuotes(entry.key) {
			keepString(f.node.Content[2*i])
		}
	}
}

func (d *decoder) decodeSlice(f *Field, v reflect.Value) {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		data, err := base64.StdEncoding.DecodeString(f.String())
		if err != nil || !f.IsScalar() {
			d.mismatch(f, "base64")
		} else if d.quote && needsQuotes(f.node.Value) {
			keepString(f.node)
		}
		v.SetBytes(data)
		return
	}
	if !f.IsList() {
		d.mismatch(f, "a list")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(f.node.Content), len(f.node.Content)))
	for i, item := range f.Items() {
		d.decode(item, v.Index(i))
	}
}

var jsonFieldCache sync.Map

// FieldsOf maps a struct's JSON keys, those of embedded structs included, to field indexes. The caller must not change the map.
func FieldsOf(t reflect.Type) map[string][]int {
	if cached, ok := jsonFieldCache.Load(t); ok {
		return cached.(map[string][]int)
	}
	fields := map[string][]int{}
	for i := range t.NumField() {
		field := t.Field(i)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			for key, index := range FieldsOf(field.Type) {
				if fields[key] == nil {
					fields[key] = append([]int{i}, index...)
				}
			}
		case name != "" && name != "-" && field.IsExported():
			fields[name] = []int{i}
		}
	}
	jsonFieldCache.Store(t, fields)
	return fields
}

// FieldType returns the type under a struct's JSON key, less any pointer, or nil.
func FieldType(t reflect.Type, key string) reflect.Type {
	if t == nil || t.Kind() != reflect.Struct || FieldsOf(t)[key] == nil {
		return nil
	}
	if t = t.FieldByIndex(FieldsOf(t)[key]).Type; t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// StructField returns the field of an API struct that a JSON key names.
func StructField(t reflect.Type, key string) (reflect.StructField, bool) {
	index, ok := FieldsOf(t)[key]
	if !ok {
		return reflect.StructField{}, false
	}
	return t.FieldByIndex(index), true
}
