// Package registry is the only package that talks to an image registry.
package registry

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/errgroup"

	"github.com/krm-harness/krm-harness/internal/image"
)

const (
	atOnce       = 8
	timePerImage = time.Minute
)

// Resolve maps each reference to REPOSITORY@DIGEST, with the repository as it was written. It logs in with Docker's
// credentials. The digest of an index is the index's, so that each node still pulls its own platform. A reference that
// has a digest is not looked up. The error has a line for each image that failed, and the map has the others.
func Resolve(ctx context.Context, refs []string) (map[string]string, error) {
	// One puller logs in to each repository once.
	puller, err := remote.NewPuller(remote.WithAuthFromKeychain(keychain{}), remote.WithUserAgent("krm-harness"))
	if err != nil {
		return nil, err
	}
	refs = slices.Compact(slices.Sorted(slices.Values(refs)))
	pins, errs := make([]string, len(refs)), make([]error, len(refs))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, ref := range refs {
		group.Go(func() error {
			pins[i], errs[i] = resolve(ctx, puller, ref)
			return nil
		})
	}
	_ = group.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	pinned := map[string]string{}
	for i, ref := range refs {
		if errs[i] == nil {
			pinned[ref] = pins[i]
		}
	}
	return pinned, errors.Join(errs...)
}

func resolve(ctx context.Context, puller *remote.Puller, ref string) (string, error) {
	repository, _, digest := image.Split(ref)
	parsed, err := name.ParseReference(ref)
	if err != nil || !image.IsValid(ref) {
		// CheckPinned knows how to say so without quoting a pasted password.
		return "", fmt.Errorf("%w: name a repository and a tag, or pin it with --image NAME=REF", cmp.Or(image.CheckPinned(ref), errNoReference))
	}
	if digest != "" {
		return repository + "@" + digest, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timePerImage)
	defer cancel()
	// Docker Hub counts a GET against its limit of pulls, and a HEAD not.
	descriptor, err := puller.Head(ctx, parsed)
	// Some registries refuse a HEAD, or answer it with no digest.
	if answer, refused := errors.AsType[*transport.Error](err); err != nil && (!refused || answer.StatusCode == http.StatusMethodNotAllowed) {
		var whole *remote.Descriptor
		if whole, err = puller.Get(ctx, parsed); err == nil {
			descriptor = &whole.Descriptor
		}
	}
	if err != nil {
		return "", image.Failure{Ref: ref, Reason: explain(parsed, err)}
	}
	return repository + "@" + descriptor.Digest.String(), nil
}

// Platforms returns those that an image is built for, such as linux/amd64, or nil if its registry does not say.
func Platforms(ctx context.Context, ref string) (platforms []string) {
	ctx, cancel := context.WithTimeout(ctx, timePerImage)
	defer cancel()
	parsed, err := name.ParseReference(ref)
	if err != nil {
		return nil
	}
	found, err := remote.Get(parsed, remote.WithContext(ctx), remote.WithAuthFromKeychain(keychain{}), remote.WithUserAgent("krm-harness"))
	if err != nil {
		return nil
	}
	if index, err := v1.ParseIndexManifest(bytes.NewReader(found.Manifest)); err == nil && found.MediaType.IsIndex() {
		for _, entry := range index.Manifests {
			// An entry with no platform may run anywhere.
			if entry.Platform == nil {
				return nil
			}
			platforms = append(platforms, entry.Platform.OS+"/"+entry.Platform.Architecture)
		}
	} else if single, err := found.Image(); err == nil {
		if config, err := single.ConfigFile(); err == nil && config.OS != "" {
			platforms = []string{config.OS + "/" + config.Architecture}
		}
	}
	return platforms
}

var (
	errNoReference = errors.New("an image's name is not a valid reference")
	errCredentials = errors.New("unreadable credentials")
)

// keychain is Docker's, less its errors, which may quote the config file or a helper's output.
type keychain struct{}

func (keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	authenticator, err := authn.DefaultKeychain.Resolve(target)
	if err != nil {
		return nil, errCredentials
	}
	return authenticator, nil
}

// explain never quotes the registry, whose words may repeat a credential.
func explain(ref name.Reference, err error) string {
	const orPin = ", or pin it with --image NAME=REF"
	host := ref.Context().RegistryStr()
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		switch answer.StatusCode {
		case http.StatusNotFound:
			return fmt.Sprintf("%s has no tag %s of it: push the build, or correct the tag", host, ref.Identifier())
		case http.StatusUnauthorized, http.StatusForbidden:
			return fmt.Sprintf("%s refused the login, or hides a repository that does not exist: check the name, and run `docker login %[1]s`", host)
		}
		return fmt.Sprintf("%s answered %d %s: try again%s", host, answer.StatusCode, http.StatusText(answer.StatusCode), orPin)
	}
	if errors.Is(err, errCredentials) {
		return fmt.Sprintf("Docker's credentials for %s cannot be read: correct config.json, or put its credential helper on PATH", host)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Sprintf("cannot reach %s (%v): check the name and the network%s", host, failure.Err, orPin)
	}
	if failure, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("cannot trust %s (%v): name its authority's certificate in SSL_CERT_FILE%s", host, failure.Err, orPin)
	}
	return fmt.Sprintf("%s gave no digest for it in time: check that it is a registry%s", host, orPin)
}
