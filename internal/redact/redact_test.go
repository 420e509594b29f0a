package redact

import (
	"encoding/base64"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestURLs(t *testing.T) {
	for written, want := range map[string]string{
		"postgres://app:s3cret@db:5432/app":                "postgres://app:***@db:5432/app",
		"redis://:s3cret@cache":                            "redis://:***@cache",
		"https://me@corp:p@ss/w0rd@host/path":              "https://me@corp:***@host/path",
		"amqp://u:12345@host":                              "amqp://u:***@host",
		"http://a:80,http://u:one@b,http://u:two@c":        "http://a:80,http://u:***@b,http://u:***@c",
		`{"url":"https:\/\/u:s3cret@h","mail":"a@b"}`:      `{"url":"https:\/\/u:***@h","mail":"a@b"}`,
		"jdbc:postgresql://db/app?user=a&password=b&x=y":   "jdbc:postgresql://db/app?user=a&password=***&x=y",
		"--dsn=app:s3@cret@tcp(db:3306)/app":               "--dsn=app:***@tcp(db:3306)/app",
		"mysql://app:s3cret@tcp(db)/app":                   "mysql://app:***@tcp(db)/app",
		"jdbc:oracle:thin:app/s3cret@db:1521:x":            "jdbc:oracle:thin:app/***@db:1521:x",
		"next=https%3A%2F%2Fu%3As3cret%40h&a=b%40c":        "next=https%3A%2F%2Fu%3A***%40h&a=b%40c",
		"https://ghp_0123456789abcdefghij@git.example/r":   "https://***@git.example/r",
		"https://0123456789abcdefghij:@git.example/r":      "https://***:@git.example/r",
		"https://someone@git.example/r":                    "",
		"oci://a-long-name-of-a-repository@sha256:ab":      "",
		"app@tcp(db:3306)/app jdbc:oracle:thin:@db:1521/x": "",
		"docker-pullable://host:5000/app@sha256:ab":        "",
		`{"url":"http://host:80","mail":"a@b"}`:            "",
		"ssh://git@host:22/repo and me@example":            "",
		"http://[::1]:80/a@b":                              "",
	} {
		if want == "" {
			want = written
		}
		if got := URLs(written); got != want || URLs(got) != got {
			t.Errorf("URLs(%q) = %q, and then %q; want %q", written, got, URLs(got), want)
		}
	}
}

func TestObjectKeepsOnlyWhetherASecretValueWasEmpty(t *testing.T) {
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	secret := func(data, stringData string, annotations map[string]any) map[string]any {
		return map[string]any{
			"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"annotations": annotations},
			"data": map[string]any{"a": encode(data), "empty": ""}, "stringData": map[string]any{"b": stringData},
		}
	}
	got := secret("first value", "x", map[string]any{"kubectl.kubernetes.io/last-applied-configuration": "{}",
		"backup": "a=" + encode("first value"), "owner": "team"})
	Object(got)
	if diff := cmp.Diff(secret(Marker, Marker, map[string]any{"backup": "a=" + Marker, "owner": "team"}), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestObjectFindsAURLInBinaryData(t *testing.T) {
	data := map[string]any{"url": base64.StdEncoding.EncodeToString([]byte("http://u:s3cret@h"))}
	Object(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "binaryData": data})
	if got := Decode(data["url"].(string)); got != "http://u:***@h" {
		t.Errorf("got %q", got)
	}
}

func TestSecretsHideTheLongestValueWhole(t *testing.T) {
	var s Secrets
	for _, value := range []string{"true", "password-1\n", "password-1-and-more"} {
		s.AddEntry("key", value)
	}
	if got, want := s.Hide("true password-1-and-more password-1"), "true <redacted> <redacted>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
