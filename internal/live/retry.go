package live

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilwait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

// errGarbled is the error of a successful reply that does not hold what was asked for.
var errGarbled = errors.New("the reply does not come from a Kubernetes API server")

// cutShort is in client-go's error for a body that did not arrive whole.
const cutShort = "error when reading response body"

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
		strings.Contains(err.Error(), cutShort)
}

type patient struct{}

// Patiently returns a context whose requests outlast a restart of the API server.
func Patiently(ctx context.Context) context.Context { return context.WithValue(ctx, patient{}, true) }

// retrying repeats a request that fails for a moment. One that ran into its time limit has had its time.
func retrying(ctx context.Context, request func() error) error {
	backoff := retry.DefaultBackoff
	if ctx.Value(patient{}) != nil {
		// About 15 seconds in all, in pauses that an interrupt can wait for.
		backoff = utilwait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.2, Steps: 24}
	}
	refreshed := false
	return retry.OnError(backoff, func(err error) bool {
		// client-go gets a new token after a 401, and does not send the request again.
		if apierrors.IsUnauthorized(err) && !refreshed {
			refreshed = true
			return true
		}
		timeout, _ := errors.AsType[net.Error](err)
		return ctx.Err() == nil && Transient(err) && (timeout == nil || !timeout.Timeout())
	}, request)
}

// Poll asks until done says so, and returns false if the limit passes first. It goes on past a transient error.
func Poll(ctx context.Context, limit time.Duration, done func() (bool, error)) (finished bool, err error) {
	deadline := time.Now().Add(limit)
	pauses := utilwait.Backoff{Duration: 100 * time.Millisecond, Factor: 1.5, Cap: time.Second, Steps: math.MaxInt}
	stopped := pauses.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		finished, err = done()
		return finished || !time.Now().Before(deadline) || err != nil && !Transient(err), nil
	})
	return finished, cmp.Or(stopped, err)
}

// expired reports whether a list outlived its snapshot, so that it can only start again.
func expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }
