package live

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
)

// errGarbled is the error of a successful reply that does not hold what was asked for.
var errGarbled = errors.New("the reply is not a Kubernetes API server's")

// Transient reports whether a request that failed so may succeed if it is simply made again.
func Transient(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		code := int(status.Status().Code)
		return code >= http.StatusInternalServerError ||
			slices.Contains([]int{http.StatusRequestTimeout, http.StatusGone, http.StatusTooManyRequests}, code)
	}
	_, unsent := errors.AsType[*url.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	// client-go gives its errors of a credential plugin, and of a body that was cut, no type.
	switch {
	case err == nil, errors.Is(err, context.Canceled), untrusted, lookup != nil && lookup.IsNotFound,
		strings.Contains(err.Error(), "getting credentials"):
		return false
	}
	return unsent || errors.Is(err, errGarbled) || errors.Is(err, errNoList) || errors.Is(err, context.DeadlineExceeded) ||
		strings.Contains(err.Error(), "when reading response body")
}

// retrying repeats a read that fails for a moment. One that ran into its time limit has had its time.
func retrying(ctx context.Context, read func() error) error {
	return retry.OnError(retry.DefaultBackoff, func(err error) bool {
		timeout, _ := errors.AsType[net.Error](err)
		return ctx.Err() == nil && Transient(err) && (timeout == nil || !timeout.Timeout())
	}, read)
}

// expired reports whether a list outlived its snapshot, so that it can only start again.
func expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }
