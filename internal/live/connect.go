// Package live is the only package that opens a connection.
package live

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // for a kubeconfig with an auth-provider
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/krm-harness/krm-harness/internal/text"
)

// DefaultTimeout bounds a request when the user does not say otherwise.
const DefaultTimeout = 30 * time.Second

// Options are kubectl's flags of the same names. Any may be empty.
type Options struct {
	Kubeconfig string
	Context    string
	// RequestTimeout is a duration or a number of seconds. 0 means no limit.
	RequestTimeout string
}

// Connection reaches one cluster.
type Connection struct {
	Config  *rest.Config
	Dynamic dynamic.Interface
	// Namespace is the context's namespace, or "default".
	Namespace string
	// Context is the name of the kubeconfig's context, or "in-cluster".
	Context string

	// ahead is how far the API server's clock is ahead of this machine's.
	ahead atomic.Int64
}

// Connect finds the cluster as kubectl does: from the given kubeconfig, else
// from KUBECONFIG, ~/.kube/config or a pod's service account. It sends no request.
func Connect(options Options) (*Connection, error) {
	// client-go logs to stderr, at times with parts of a response. The zero logger discards.
	klog.SetLogger(klog.Logger{})

	timeout, err := options.timeout()
	if err != nil {
		return nil, err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	// A migration would write to the user's home directory.
	rules.MigrationRules = nil
	// Without ClusterDefaults, an empty config is an error and not localhost:8080.
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: options.Context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: pass --kubeconfig or set KUBECONFIG, and pass --context if " +
			"the file has no current context")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", withoutContent(err))
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	raw, err := loader.RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", withoutContent(err))
	}
	config.Timeout = timeout
	config.UserAgent = "krm-harness"
	config.WarningHandlerWithContext = rest.NoWarnings{}
	// The default of five requests a second would make an export crawl.
	config.QPS, config.Burst = 50, 300
	conn := &Connection{Config: config, Namespace: namespace, Context: cmp.Or(options.Context, raw.CurrentContext, "in-cluster")}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return ownAnswers{next, &conn.ahead} })
	if conn.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, fmt.Errorf("using the kubeconfig: %w", err)
	}
	return conn, nil
}

var unparsable = text.Pattern(`error loading config file ("[^"]*"): (?:yaml: (line \d+):)?`)

// withoutContent drops a parser's message, which may quote a token.
func withoutContent(err error) error {
	m := unparsable().FindStringSubmatch(err.Error())
	if m == nil || strings.HasSuffix(err.Error(), "permission denied") {
		return err
	}
	return fmt.Errorf("%s is not a valid kubeconfig file: `kubectl config view` says what is wrong with it", strings.TrimSpace(m[1]+" "+m[2]))
}

func (o Options) timeout() (time.Duration, error) {
	if o.RequestTimeout == "" {
		return DefaultTimeout, nil
	}
	timeout, err := clientcmd.ParseTimeout(o.RequestTimeout)
	if err != nil || timeout < 0 {
		return 0, fmt.Errorf("--request-timeout %s: write a duration such as 10s or 2m, or 0 for no limit", o.RequestTimeout)
	}
	return timeout, nil
}
