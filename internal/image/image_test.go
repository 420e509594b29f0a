package image

import (
	"testing"

	"github.com/distribution/reference"
)

func TestARepositoryIsSpeltAsDockerDoes(t *testing.T) {
	for _, ref := range []string{
		"redis", "redis:7", "library/redis", "docker.io/redis", "docker.io/library/redis:7", "index.docker.io/library/redis", "docker.io",
		"docker.io/library/a/b", "docker.io/bitnami/redis", "localhost:5000/library/redis", "r.example/library/redis", "docker.io:5000/redis",
	} {
		named, err := reference.ParseNormalizedNamed(ref)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := Repository(ref), reference.FamiliarName(named); got != want {
			t.Errorf("%s: got %s, want %s", ref, got, want)
		}
	}
}
