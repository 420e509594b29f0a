package credential

import (
	"bytes"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

var exampleSpec = v1alpha1.CredentialDeliverySpec{
	ClusterUID: "00000000-0000-0000-0000-000000000000", Namespace: "workers", StageNamespace: "workers-staging",
	Secret: "worker-credential", Key: "credential.token", Deployment: "worker",
}

func exampleRequest() Request {
	return Request{ID: "6f1c2a9e-3b7d-4c58-9a10-5e2d8f4b7c63", Credential: "key-2", Previous: "key-1", Generation: "7",
		Token: []byte("example-token")}
}

// wantError checks that err says something, or with nothing to say that it is nil.
func wantError(t *testing.T, err error, said string) {
	t.Helper()
	if (err == nil) != (said == "") || (err != nil && !strings.Contains(err.Error(), said)) {
		t.Errorf("got error %v, want %q", err, said)
	}
}

func TestRequestValidation(t *testing.T) {
	for _, test := range []struct {
		name string
		edit func(*Request)
		want string
	}{
		{"a token at the limit is taken", func(r *Request) { r.Token = bytes.Repeat([]byte("x"), MaxTokenBytes) }, ""},
		{"one byte more is too large", func(r *Request) { r.Token = bytes.Repeat([]byte("x"), MaxTokenBytes+1) }, "limit of 64 KiB"},
		{"no token", func(r *Request) { r.Token = nil }, "token is empty"},
		{"an echo of an unset variable is empty", func(r *Request) { r.Token = []byte("\r\n") }, "token is empty"},
		{"no credential", func(r *Request) { r.Credential = "" }, "--credential is empty"},
		{"a credential cannot replace itself", func(r *Request) { r.Previous = r.Credential }, "--previous equals --credential"},
		{"a delivery cannot replace itself", func(r *Request) { r.Previous = strings.ToUpper(r.ID) }, "--previous equals --id"},
		{"text cannot steer a terminal", func(r *Request) { r.Generation = "a\x1b[2J" }, "--generation must be one printable line"},
		{"text that JSON would alter", func(r *Request) { r.Credential = "a\xff" }, "--credential must be one printable line"},
		{"long text", func(r *Request) { r.Previous = strings.Repeat("x", 257) }, "at most 256 bytes"},
		{"the token given as an id", func(r *Request) { r.Credential, r.Token = "abc", []byte("abc\n") }, "--credential holds the token"},
		{"the token within other text", func(r *Request) { r.Generation, r.Token = "is 0123456789abcdef!", []byte("0123456789abcdef") },
			"--generation holds the token"},
		{"a token that is a UUID given as --id", func(r *Request) { r.Token = []byte(strings.ToUpper(r.ID) + "\n") }, "--id is the token"},
		{"a short token within an id is chance", func(r *Request) { r.Token = []byte("key") }, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := exampleRequest()
			test.edit(&r)
			wantError(t, r.Validate(), test.want)
		})
	}
}

func TestAStoredIntentOutlivesTheRulesForNewRequests(t *testing.T) {
	r := exampleRequest()
	r.Token = []byte(r.ID)
	_, err := openIntent(r.intent(TargetDigest(exampleSpec)).encode(), r.Token)
	wantError(t, err, "")
}

func TestAnIDHasOneSpelling(t *testing.T) {
	id := exampleRequest().ID
	if got, err := ParseID(strings.ToUpper(id)); got != id || err != nil {
		t.Errorf("upper case gave %q, %v", got, err)
	}
	for _, other := range []string{"", "key-1", "urn:uuid:" + id, "{" + id + "}", strings.ReplaceAll(id, "-", "")} {
		if _, err := ParseID(other); err == nil {
			t.Errorf("%q was accepted", other)
		}
	}
}

func TestDigestsKeepDomainsAndFieldsApart(t *testing.T) {
	seen := map[string]bool{}
	for _, input := range [][]string{{"token", "ab", "c"}, {"token", "a", "bc"}, {"token", "abc"}, {"token", "abc", ""}, {"target", "abc"},
		{"tokenabc"}} {
		sum := digest(input[0], input[1:]...)
		if seen[sum] {
			t.Errorf("%q has the digest of an earlier input", input)
		}
		seen[sum] = true
	}
}
