// Package image reads container image references.
package image

import (
	"cmp"
	_ "crypto/sha256" // a digest parses only if its algorithm is linked in
	_ "crypto/sha512"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
)

// Split cuts a reference into its parts as written. It takes any text, since a
// base may hold a placeholder where an image belongs.
func Split(ref string) (repository, tag, digest string) {
	repository, digest, _ = strings.Cut(ref, "@")
	if colon := strings.LastIndexByte(repository, ':'); colon > strings.LastIndexByte(repository, '/') {
		repository, tag = repository[:colon], repository[colon+1:]
	}
	return repository, tag, digest
}

// Repository returns a reference's repository in one spelling, so that redis
// and docker.io/library/redis:7 have the same.
func Repository(ref string) string {
	repository, _, _ := Split(ref)
	if host, path, _ := strings.Cut(repository, "/"); host == "docker.io" || host == "index.docker.io" {
		repository = cmp.Or(path, host)
	}
	if name, official := strings.CutPrefix(repository, "library/"); official && !strings.Contains(name, "/") {
		return name
	}
	return repository
}

// CheckPinned returns why a reference does not name an image by digest.
func CheckPinned(ref string) error {
	if ref == "" {
		return errors.New("no image is named")
	}
	named, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		// Text before an @ that is no digest may be a pasted password.
		if user, rest, ok := strings.Cut(ref, "@"); ok && strings.Contains(user, ":") && strings.Contains(rest, "/") {
			return errors.New("the image reference holds credentials, which belong in an image pull Secret")
		}
		return fmt.Errorf("%.200q is not an image reference with a digest", ref)
	}
	if _, ok := named.(reference.Digested); !ok {
		return fmt.Errorf("image %s is not pinned by digest", ref)
	}
	return nil
}

// IsValid reports whether a runtime would accept the reference.
func IsValid(ref string) bool {
	_, err := reference.ParseNormalizedNamed(ref)
	return err == nil
}

// Failure says why a registry gave no digest for a reference.
type Failure struct{ Ref, Reason string }

func (f Failure) Error() string { return "image " + f.Ref + ": " + f.Reason }

// Resolver maps references to REPOSITORY@DIGEST. Its error joins a Failure for each one that the map lacks.
type Resolver func(refs []string) (map[string]string, error)

// Pin asks once for the valid ones among some references. The function that it returns adds the digest to one of them,
// and keeps its tag, from which operators and people read the version.
func (resolve Resolver) Pin(refs []string) func(ref string) (string, error) {
	valid := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(refs))), func(ref string) bool { return !IsValid(ref) })
	pinned, err := resolve(valid)
	failures := map[string]error{}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			if f, ok := errors.AsType[Failure](one); ok {
				failures[f.Ref] = f
			}
		}
	}
	return func(ref string) (string, error) {
		if _, _, digest := Split(pinned[ref]); CheckPinned(pinned[ref]) == nil {
			return ref + "@" + digest, nil
		}
		return ref, cmp.Or(failures[ref], fmt.Errorf("image %s got no digest: %w", ref, cmp.Or(err, errors.New("none was given"))))
	}
}
