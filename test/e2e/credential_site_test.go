//go:build e2e

package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/credential"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// credentialMark starts every token. Its length is a multiple of three, so it
// also has one spelling in base64.
const credentialMark = "MARKED-t0ken-0f-a-run"

func TestCredential(t *testing.T) {
	t.Parallel()
	c := harness.Start(t)
	c.AddNode("node")
	example := c.Kubectl("kustomize", testutil.Root("examples/overlays/credential"))
	for _, test := range []struct {
		name string
		run  func(*credentialSite)
	}{
		{"delivers, rotates and discards, each once", credentialLifecycle},
		{"roles allow no more than their commands", credentialRoles},
		{"applying the manifests again keeps the delivery", credentialSurvivesApply},
		{"a rendered base takes deliveries, and check sees half of one", credentialRendered},
		{"an old delivery cannot be replayed", credentialReplay},
		{"a drifted or missing target is refused", credentialDrift},
		{"a bad stage or another cluster is refused", credentialBadStage},
		{"discard says when a finalizer keeps the token", credentialFinalizer},
		{"stages are limited and listed in pages", credentialLimit},
		{"an earlier token is not taken for an id", credentialEarlierToken},
		{"a server that quotes the token is not repeated", credentialEcho},
		{"a fault at any request is mended by running again", credentialFaults},
		{"requests time out and retries end", credentialBounds},
		{"eight rotations have one winner", credentialRotationRace},
		{"a slow publisher leaves a later rotation alone", credentialSlowPublisher},
		{"discard and publish never both succeed", credentialDiscardRace},
		{"a replaced stage is not deleted", credentialReplacedStage},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(newCredentialSite(t, c.For(t), example)) })
	}
}

// credentialSite is a copy of the example in namespaces of its own. The program
// reaches it through a proxy, with only the example's Roles.
type credentialSite struct {
	*testing.T
	cluster   *harness.Cluster
	manifests string
	spec      v1alpha1.CredentialDeliverySpec
	config    string
	users     map[string]*rest.Config

	proxy             *credentialProxy
	stager, publisher harness.Program
	// direct sets scenes quickly, as an administrator and past the proxy.
	direct *credential.Client
}

var credentialSites atomic.Int32

func newCredentialSite(t *testing.T, c *harness.Cluster, example string) *credentialSite {
	t.Helper()
	localize := strings.NewReplacer("workers", fmt.Sprint("site", credentialSites.Add(1)), uuid.Nil.String(), c.UID()).Replace
	s := &credentialSite{T: t, cluster: c, manifests: localize(example), users: map[string]*rest.Config{}}
	config := localize(testutil.Read(t, testutil.Root("examples/overlays/credential/delivery.yaml")))
	var delivery v1alpha1.CredentialDelivery
	s.must(yaml.Unmarshal([]byte(config), &delivery))
	s.spec, s.config = delivery.Spec, testutil.Write(t, t.TempDir(), "delivery.yaml", config)
	c.Apply(s.manifests)
	for _, name := range []string{"stager", "publisher"} {
		s.users[name] = c.ServiceAccountConfig(s.spec.StageNamespace, name)
	}
	var err error
	s.direct, err = credential.Open(t.Context(), c.Dynamic, s.spec)
	s.must(err)
	s.connect()
	// The binding that was applied last is the last to reach the authorizer.
	harness.Eventually(t, "the Roles", func() error {
		if result := s.run(s.stager, "", "list"); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	t.Cleanup(s.checkMetadataForTokens)
	return s
}

func (s *credentialSite) connect() {
	s.proxy = newCredentialProxy(s.T, s.cluster.Config)
	s.stager = harness.Binary(s.T).WithKubeconfig(s.proxy.kubeconfig(s.T, s.users["stager"]))
	s.publisher = harness.Binary(s.T).WithKubeconfig(s.proxy.kubeconfig(s.T, s.users["publisher"]))
}

// rival returns the same site behind a proxy of its own.
func (s *credentialSite) rival() *credentialSite {
	rival := *s
	rival.connect()
	return &rival
}

func (s *credentialSite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// credentialRotation returns a new delivery that replaces the given credential.
func credentialRotation(previous string) credential.Request {
	id := uuid.NewString()
	return credential.Request{ID: id, Credential: "key-" + id[:8], Previous: previous, Token: []byte(credentialMark + id)}
}

// staged returns a new delivery that is staged already.
func (s *credentialSite) staged(previous string) credential.Request {
	s.Helper()
	r := credentialRotation(previous)
	_, err := s.direct.Stage(s.Context(), r)
	s.must(err)
	return r
}

// published returns a new delivery that is published already.
func (s *credentialSite) published(previous string) credential.Request {
	s.Helper()
	r := s.staged(previous)
	_, err := s.direct.Publish(s.Context(), r.ID)
	s.must(err)
	return r
}

func (s *credentialSite) args(command string, flags ...string) []string {
	return append([]string{"credential", command, "--config", s.config}, flags...)
}

// run holds every command of every test to printing no token.
func (s *credentialSite) run(program harness.Program, stdin, command string, flags ...string) harness.Result {
	s.Helper()
	result := program.WithStdin(stdin).Run(s.args(command, flags...)...)
	s.checkForTokens("the output of "+command, result.Stdout+result.Stderr)
	return result
}

func credentialStageFlags(r credential.Request) []string {
	return []string{"--id", r.ID, "--credential", r.Credential, "--previous", r.Previous, "--generation", r.Generation, "--token-file", "-"}
}

func (s *credentialSite) stage(r credential.Request) harness.Result {
	s.Helper()
	return s.run(s.stager, string(r.Token), "stage", credentialStageFlags(r)...)
}

func (s *credentialSite) publish(r credential.Request) harness.Result {
	s.Helper()
	return s.run(s.publisher, "", "publish", "--id", r.ID)
}

func (s *credentialSite) discard(r credential.Request) harness.Result {
	s.Helper()
	return s.run(s.publisher, "", "discard", "--id", r.ID)
}

func (s *credentialSite) checkForTokens(where, content string) {
	s.Helper()
	if strings.Contains(content, credentialMark) || strings.Contains(content, base64.StdEncoding.EncodeToString([]byte(credentialMark))) {
		s.Errorf("a token is in %s:\n%s", where, content)
	}
}

func (s *credentialSite) checkMetadataForTokens() {
	for _, namespace := range []string{s.spec.Namespace, s.spec.StageNamespace} {
		export := s.cluster.Kubectl("get", "secrets,deployments,replicasets,pods,events", "-n", namespace, "-o", "json")
		for _, object := range harness.Parse(s.T, export) {
			delete(object.Object, "data")
			s.checkForTokens(object.GetKind()+"/"+object.GetName(), fmt.Sprint(object.Object))
		}
	}
}

func (s *credentialSite) wantExit(got harness.Result, code int, said string) {
	s.Helper()
	if got.Code != code || !strings.Contains(got.Stderr, said) {
		s.Fatalf("got %+v, want exit %d and %q on stderr", got, code, said)
	}
}

// wantWrites checks the writes since the last call, or since the proxy's last hook.
func (s *credentialSite) wantWrites(want ...string) {
	s.Helper()
	if diff := cmp.Diff(want, s.proxy.writes()); diff != "" {
		s.Fatalf("writes (-want +got):\n%s", diff)
	}
	s.proxy.watch(nil)
}

// wantRefused runs a command that must fail and change nothing.
func (s *credentialSite) wantRefused(command func(credential.Request) harness.Result, r credential.Request, code int, said string) {
	s.Helper()
	s.proxy.watch(nil)
	s.wantExit(command(r), code, said)
	s.wantWrites()
}

// wantCurrent checks that the Secret and the template are both on a delivery.
func (s *credentialSite) wantCurrent(r credential.Request) {
	s.Helper()
	secret := harness.As[corev1.Secret](s.T, s.secret())
	template := harness.As[appsv1.Deployment](s.T, s.deployment()).Spec.Template
	want := []string{string(r.Token), r.ID, r.ID, secret.Annotations[v1alpha1.CredentialPublicationAnnotation]}
	got := []string{
		string(secret.Data[s.spec.Key]), secret.Annotations[v1alpha1.CredentialDeliveryAnnotation],
		template.Annotations[v1alpha1.CredentialDeliveryAnnotation], template.Annotations[v1alpha1.CredentialPublicationAnnotation],
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Fatalf("token, the Secret's delivery, the template's delivery and publication (-want +got):\n%s", diff)
	}
}

func (s *credentialSite) secret() *harness.Object {
	return s.cluster.Get("v1", "Secret", s.spec.Namespace, s.spec.Secret)
}

func (s *credentialSite) deployment() *harness.Object {
	return s.cluster.Get("apps/v1", "Deployment", s.spec.Namespace, s.spec.Deployment)
}

// stageOf returns a delivery's stage, or nil.
func (s *credentialSite) stageOf(r credential.Request) *harness.Object {
	s.Helper()
	stage, err := s.cluster.Resource("v1", "Secret", s.spec.StageNamespace).Get(s.Context(), "credential-stage-"+r.ID, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.must(err)
	return stage
}

// recreate deletes the example's Secret or Deployment, and applies it again.
func (s *credentialSite) recreate(object *harness.Object) {
	s.Helper()
	s.cluster.Delete(object)
	s.restore(object.GetKind())
}

func (s *credentialSite) restore(kind string) {
	s.Helper()
	for _, object := range harness.Parse(s.T, s.manifests) {
		if object.GetKind() == kind {
			s.cluster.ApplyObjects(object)
		}
	}
}
