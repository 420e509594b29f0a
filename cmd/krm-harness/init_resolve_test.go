package main

import (
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestInitResolvesDigestsOrNamesTheImageThatHasNone(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/shop/web"
	index, _ := random.Index(16, 1, 2)
	tag, _ := name.NewTag(repository + ":1")
	if err := remote.WriteIndex(tag, index); err != nil {
		t.Fatal(err)
	}
	digest, _ := index.Digest()
	example := testutil.Root("examples", "overlays", "minimal")
	for version, want := range map[string]string{":1": repository + ":1@" + digest.String(), ":2": repository + ":2"} {
		base := strings.Replace(testutil.Read(t, example+"/base/web.yaml"), "registry.example/shop/web:latest", repository+version, 1)
		if !strings.Contains(base, repository) {
			t.Fatal("the example's image has changed")
		}
		got := execute(t, base, "init", "--resolve", "--inventory", example+"/cluster.yaml", "-")
		if pushed := version == ":1"; (got.code == 0) != pushed || (got.stdout != "") != pushed ||
			!strings.Contains(got.stdout+got.stderr, want) {
			t.Errorf("want %s, got %+v", want, got)
		}
	}
}
