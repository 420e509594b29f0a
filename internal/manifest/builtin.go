package manifest

import "reflect"

// StructField returns the field of an API struct that a JSON key names.
func StructField(t reflect.Type, key string) (reflect.StructField, bool) {
	index, ok := jsonFields(t)[key]
	if !ok {
		return reflect.StructField{}, false
	}
	return t.FieldByIndex(index), true
}
