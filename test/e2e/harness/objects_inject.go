package harness

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// InjectProxies serves a webhook on loopback that adds a container named linkerd-proxy, of so much CPU, to each pod that has
// the annotation linkerd.io/inject. It returns once the server calls it.
func (c *Cluster) InjectProxies(cpu string) {
	c.t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: fmt.Appendf(nil, `[{"op": "add", "path": "/spec/containers/-", "value": {"name": "linkerd-proxy", "image": "proxy",
				"resources": {"requests": {"cpu": %[1]q, "memory": "16Mi"}, "limits": {"cpu": %[1]q, "memory": "16Mi"}}}}]`, cpu),
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	c.t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	c.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: proxies}
webhooks:
- name: proxies.example.com
  clientConfig: {url: %q, caBundle: %s}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
  matchConditions: [{name: marked, expression: "has(object.metadata.annotations) && 'linkerd.io/inject' in object.metadata.annotations"}]
  sideEffects: None
  timeoutSeconds: 30
  admissionReviewVersions: [v1]`, server.URL, base64.StdEncoding.EncodeToString(certificate)))
	probe := Parse(c.t, "{apiVersion: v1, kind: Pod, metadata: {name: probe, annotations: {linkerd.io/inject: enabled}}, "+
		"spec: {containers: [{name: a, image: a}]}}")[0]
	Eventually(c.t, "the webhook", func() error {
		stored, err := c.Resource("v1", "Pod", "default").Create(c.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && len(As[corev1.Pod](c.t, stored).Spec.Containers) == 1 {
			return errNotYet
		}
		return err
	})
}
