package registry

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	server "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

const password = "correct-horse-battery"

// privateRegistry holds shop/web:1, an index, and returns its host and that digest.
func privateRegistry(t *testing.T) (host, digest string) {
	t.Helper()
	store := server.New(server.Logger(log.New(io.Discard, "", 0)))
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "wrong password "+given, http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	host = listener.Listener.Addr().String()
	index, err := random.Index(16, 1, 2)
	if err != nil {
		t.Fatal(err)
	}
	tag, _ := name.NewTag(host + "/shop/web:1")
	if err := remote.WriteIndex(tag, index, remote.WithAuth(&authn.Basic{Username: "ci", Password: password})); err != nil {
		t.Fatal(err)
	}
	hash, _ := index.Digest()
	return host, hash.String()
}

func useDockerConfig(t *testing.T, content string) {
	dir := t.TempDir()
	testutil.Write(t, dir, "config.json", content)
	t.Setenv("HOME", dir)
	t.Setenv("DOCKER_CONFIG", dir)
}

func login(host, auth string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(auth)))
}

func TestAnIndexStaysAnIndexAndADigestIsNotLookedUp(t *testing.T) {
	host, digest := privateRegistry(t)
	useDockerConfig(t, login(host, "ci:"+password))
	web, absent := host+"/shop/web", host+"/shop/absent"
	got, err := Resolve(t.Context(), []string{web + ":1", absent + ":2@" + digest, web + ":1"})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{web + ":1": web + "@" + digest, absent + ":2@" + digest: absent + "@" + digest}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFailureNamesTheImageAndTheFixAndNoCredential(t *testing.T) {
	host, _ := privateRegistry(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	web := host + "/shop/web"
	for _, c := range []struct{ name, config, ref, want string }{
		{"a missing tag", login(host, "ci:"+password), web + ":2", web + ":2: " + host + " has no tag 2"},
		{"no login", "{}", web + ":1", "docker login " + host},
		{"a wrong password", login(host, "ci:"+password+"!"), web + ":1", web + ":1: " + host + " refused the login"},
		{"a damaged config", login(host, password), web + ":1", "correct config.json"},
		{"nothing listens", "{}", closed.Listener.Addr().String() + "/web:1", "cannot reach"},
		{"a pasted password", "{}", "ci:" + password + "@" + web + ":1", "holds credentials"},
		{"a placeholder", "{}", "${IMAGE}", `"${IMAGE}" is not an image reference`},
	} {
		t.Run(c.name, func(t *testing.T) {
			useDockerConfig(t, c.config)
			got, err := Resolve(t.Context(), []string{c.ref})
			if err == nil || len(got) > 0 || !strings.Contains(err.Error(), c.want) || testutil.Leaks(err.Error(), password) {
				t.Errorf("got %v and %v, want an error with %q", got, err, c.want)
			}
		})
	}
}

func TestARegistryThatGivesHeadNoDigestIsAskedForTheManifest(t *testing.T) {
	useDockerConfig(t, "{}")
	for _, status := range []int{http.StatusOK, http.StatusMethodNotAllowed} {
		store, pushed := server.New(server.Logger(log.New(io.Discard, "", 0))), new(atomic.Bool)
		listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if pushed.Load() && r.Method == http.MethodHead {
				w.WriteHeader(status)
				return
			}
			store.ServeHTTP(w, r)
		}))
		t.Cleanup(listener.Close)
		index, _ := random.Index(16, 1, 2)
		tag, _ := name.NewTag(listener.Listener.Addr().String() + "/web:1")
		if err := remote.WriteIndex(tag, index); err != nil {
			t.Fatal(err)
		}
		pushed.Store(true)
		hash, _ := index.Digest()
		if got, err := Resolve(t.Context(), []string{tag.String()}); !strings.HasSuffix(got[tag.String()], "@"+hash.String()) {
			t.Errorf("after a HEAD with %d: got %v, %v", status, got, err)
		}
	}
}

func TestPlatformsComeFromAnIndexOrAConfig(t *testing.T) {
	useDockerConfig(t, "{}")
	listener := httptest.NewServer(server.New(server.Logger(log.New(io.Discard, "", 0))))
	defer listener.Close()
	tag := func(version string) name.Tag {
		parsed, _ := name.NewTag(listener.Listener.Addr().String() + "/web:" + version)
		return parsed
	}
	single, _ := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64"})
	index := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: single, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "arm64"}}})
	if err := errors.Join(remote.Write(tag("single"), single), remote.WriteIndex(tag("index"), index)); err != nil {
		t.Fatal(err)
	}
	for version, want := range map[string][]string{"single": {"linux/amd64"}, "index": {"linux/arm64"}, "absent": nil} {
		if got := Platforms(t.Context(), tag(version).String()); !cmp.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", version, got, want)
		}
	}
}
