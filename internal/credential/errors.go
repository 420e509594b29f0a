package credential

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Conflict means that the facts disagree: drift, a wrong predecessor or a lost
// race. Any other error from a Client means that something was unavailable.
type Conflict struct{ message string }

func (c *Conflict) Error() string { return c.message }

func conflictf(format string, args ...any) error { return &Conflict{fmt.Sprintf(format, args...)} }

// requestError describes a failed request without the server's own words:
// admission policies, webhooks and decoders all may quote the Secret they saw.
type requestError struct {
	action string
	cause  error
}

func (e *requestError) Unwrap() error { return e.cause }

func (e *requestError) Error() string { return "cannot " + e.action + ": " + e.reason() }

func (e *requestError) reason() string {
	const again = "it is safe to run the command again"
	if status, ok := errors.AsType[*apierrors.StatusError](e.cause); ok {
		code := int(status.Status().Code)
		advice, known := adviceByStatus[code]
		if !known {
			advice = again
		}
		return fmt.Sprintf("the server answered %d %s; %s", code, http.StatusText(code), advice)
	}
	if failure, ok := errors.AsType[net.Error](e.cause); ok && failure.Timeout() {
		return "no answer within --request-timeout; " + again
	}
	if failure, ok := errors.AsType[*url.Error](e.cause); ok {
		return fmt.Sprintf("%v; %s", failure.Err, again)
	}
	return "the server's answer was cut short or unreadable; " + again
}

const adviceOnAdmission = "look for an admission policy or webhook that refuses it (the server's text is withheld, " +
	"since it may quote a token)"

var adviceByStatus = map[int]string{
	http.StatusBadRequest:          adviceOnAdmission,
	http.StatusUnauthorized:        "check the kubeconfig's credentials",
	http.StatusForbidden:           "check your Roles and the namespace's quota, then " + adviceOnAdmission,
	http.StatusNotFound:            "check the names in the config, and that the manifests are applied",
	http.StatusUnprocessableEntity: adviceOnAdmission,
}
