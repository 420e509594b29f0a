package live

import (
	"net/http"
	"sync/atomic"
	"time"
)

// clock follows the API server's, by the Date of its answers.
type clock struct{ ahead atomic.Int64 }

// Now is the time by the API server's clock, and up to a second behind it. Before the first answer it is this machine's.
func (c *Connection) Now() time.Time {
	return time.Now().Add(time.Duration(c.clock.ahead.Load())).Round(0)
}

func (c *clock) follow(next http.RoundTripper) http.RoundTripper { return dated{next, c} }

type dated struct {
	next  http.RoundTripper
	clock *clock
}

// WrappedRoundTripper lets client-go reach the transport below, to close its connections.
func (t dated) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t dated) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	// A failure may be a proxy's answer, with the proxy's time.
	if err == nil && response.StatusCode < http.StatusMultipleChoices {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			t.clock.ahead.Store(int64(time.Until(date)))
		}
	}
	return response, err
}
