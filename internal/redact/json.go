package redact

import "github.com/go-json-experiment/json/jsontext"

// CopyJSON is Object for the next object of a stream, which is no Secret or ConfigMap.
// It builds no maps, and so is several times as fast.
func CopyJSON(to *jsontext.Encoder, from *jsontext.Decoder) error { return copyValue(to, from, "") }

// copyValue gets the value's path only as far as that can lead to something to drop.
func copyValue(to *jsontext.Encoder, from *jsontext.Decoder, path string) error {
	kind := from.PeekKind()
	if kind == '"' {
		return copyString(to, from)
	}
	err := copyToken(to, from)
	if kind != '{' && kind != '[' {
		return err
	}
	for err == nil && from.PeekKind() != '}' && from.PeekKind() != ']' {
		if kind == '[' {
			err = copyValue(to, from, elsewhere)
		} else {
			err = copyMember(to, from, path)
		}
	}
	if err != nil {
		return err
	}
	return copyToken(to, from)
}

const elsewhere = "*"

func copyMember(to *jsontext.Encoder, from *jsontext.Decoder, path string) error {
	token, err := from.ReadToken()
	if err != nil {
		return err
	}
	below := elsewhere
	if path != elsewhere {
		switch key := token.String(); {
		case path == "metadata" && key == "managedFields", path == "annotations" && IsCopy(key):
			_, err := from.ReadValue()
			return err
		case path == "" && key == "metadata", path == "metadata" && key == "annotations":
			below = key
		}
	}
	if err := to.WriteToken(token); err != nil {
		return err
	}
	return copyValue(to, from, below)
}

func copyString(to *jsontext.Encoder, from *jsontext.Decoder) error {
	token, err := from.ReadToken()
	if err != nil {
		return err
	}
	return to.WriteToken(jsontext.String(URLs(token.String())))
}

func copyToken(to *jsontext.Encoder, from *jsontext.Decoder) error {
	token, err := from.ReadToken()
	if err != nil {
		return err
	}
	return to.WriteToken(token)
}
