package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
)

func TestCopyJSONHidesWhatObjectHides(t *testing.T) {
	const pod = `{"metadata":{"managedFields":[{"manager":"s3cret"}],"labels":{"managedFields":"kept"},"annotations":{
		"kubectl.kubernetes.io/last-applied-configuration":"s3cret","url":"http:\/\/u:s3cret\u0040h"}},
		"spec":{"n":[1.5,true,null,[]],"metadata":{"managedFields":"kept"},"args":["--dsn=app:s3cret@tcp(db)/app"]}}`
	var out bytes.Buffer
	var got, want map[string]any
	err := CopyJSON(jsontext.NewEncoder(&out), jsontext.NewDecoder(strings.NewReader(pod)))
	if err = errors.Join(err, json.Unmarshal(out.Bytes(), &got), json.Unmarshal([]byte(pod), &want)); err != nil {
		t.Fatal(err)
	}
	Object(want)
	if diff := cmp.Diff(want, got); diff != "" || strings.Contains(out.String(), "s3cret") {
		t.Errorf("(-want +got):\n%s\n%s", diff, &out)
	}
	for end := range len(pod) {
		if CopyJSON(jsontext.NewEncoder(&out), jsontext.NewDecoder(strings.NewReader(pod[:end]))) == nil {
			t.Errorf("%q passed for a whole object", pod[:end])
		}
	}
}
