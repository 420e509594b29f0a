package live

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ForeignAnswer is the error of a request that something other than the API server answered.
type ForeignAnswer struct{ Code int }

func (e *ForeignAnswer) Error() string {
	return fmt.Sprintf("the answer, %d %s, is not the API server's own: look for a proxy or a load balancer in the way",
		e.Code, http.StatusText(e.Code))
}

// ownAnswers lets through an answer that states a fact only if the API server gave it. client-go takes any 404 for
// "it does not exist", and any 200 to a DELETE for "it is deleted". It also follows the server's clock, by the Date of its answers.
type ownAnswers struct {
	next  http.RoundTripper
	ahead *atomic.Int64
}

// Now is the time by the API server's clock, and up to a second behind it. Before the first answer it is this machine's.
func (c *Connection) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())).Round(0) }

// WrappedRoundTripper lets client-go reach the transport below, to close its connections.
func (t ownAnswers) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t ownAnswers) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	code := response.StatusCode
	// A failure may be a proxy's answer, with the proxy's time.
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil && code < http.StatusMultipleChoices {
		t.ahead.Store(int64(time.Until(date)))
	}
	deleted := request.Method == http.MethodDelete && code/100 == 2
	if !deleted && code != http.StatusNotFound && code != http.StatusConflict && code != http.StatusGone {
		return response, nil
	}
	defer response.Body.Close()
	const largestObject = 16 << 20
	body, err := io.ReadAll(io.LimitReader(response.Body, largestObject))
	if err != nil {
		return nil, err
	}
	// A deletion is answered with a Status or with the object.
	if kind := kindOfAnswer(body); kind == "" || !deleted && kind != "Status" {
		return nil, &ForeignAnswer{code}
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// kindOfAnswer returns "" for a body that is no Kubernetes object, in JSON or protobuf.
func kindOfAnswer(body []byte) string {
	if message, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00")); isProtobuf {
		var envelope runtime.Unknown
		if envelope.Unmarshal(message) != nil {
			return ""
		}
		return envelope.Kind
	}
	var head metav1.TypeMeta
	if json.Unmarshal(body, &head) != nil || head.APIVersion == "" {
		return ""
	}
	return head.Kind
}
