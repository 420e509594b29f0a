//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/admission/valid"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func TestValidationOfOtherObjectsAgreesWithADryRun(t *testing.T) {
	t.Parallel()
	const release inventory.Version = 34
	object := provetest.Object
	service := func(spec string) string { return object("v1", "Service", "s", "spec: {"+spec+"}") }
	ingress := func(host, path string) string {
		return object("networking.k8s.io/v1", "Ingress", "i", "spec: {rules: [{host: '"+host+"', http: {paths: [{"+path+"}]}}]}")
	}
	autoscaler := func(least int) string {
		return object("autoscaling/v2", "HorizontalPodAutoscaler", "h",
			fmt.Sprintf("spec: {minReplicas: %d, maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}", least))
	}
	measured := func(target string) string {
		return strings.Replace(autoscaler(1), "spec: {", "spec: {metrics: [{type: Resource, resource: {name: cpu, "+target+"}}], ", 1)
	}
	classed := func(annotation, spec string) string {
		return object("networking.k8s.io/v1", "Ingress", "i, annotations: {kubernetes.io/ingress.class: "+annotation+"}",
			"spec: {rules: [{host: a.example}], "+spec+"}")
	}
	const backend, port = "backend: {service: {name: s, port: {number: 80}}}", "spec: {ports: [{port: 80}]}"
	mebibyte := strings.Repeat("a", 1<<20)
	cluster, refused := harness.Start(t), 0
	documents := []string{
		object("v1", "Service", "s", port), object("v1", "Service", "a.b", port), object("v1", "Service", "1a", port),
		object("v1", "Service", "s, labels: {v: 1.2+b}", port), object("v1", "ConfigMap", "a.b", ""), object("v1", "ConfigMap", "A", ""),
		object("v1", "Namespace", "a.b", ""), object("rbac.authorization.k8s.io/v1", "Role", "'A:b'", ""),
		service(""), service("clusterIP: None"), service("type: ExternalName, externalName: db.example."), service("type: ExternalName"),
		service("type: Clusterip, ports: [{port: 80}]"), service("ports: [{port: 80, protocol: tcp}]"), service("ports: [{port: 70000}]"),
		service("ports: [{port: 80, name: a_b}]"), service("ports: [{port: 80, name: a-name-of-over-15-letters, targetPort: http}]"),
		service("ports: [{port: 80, targetPort: '8080'}]"), service("ports: [{port: 80}], selector: {a: 'b c'}"),
		service("ports: [{port: 80}], sessionAffinity: clientIP"),
		ingress("*.a.example", "path: /, pathType: Prefix, "+backend), ingress("a.example", "path: /, "+backend),
		ingress("", "pathType: ImplementationSpecific, "+backend), ingress("a.example", "path: api, pathType: Exact, "+backend),
		ingress("a.example:80", "path: /, pathType: Prefix, "+backend), ingress("", "path: /, pathType: Prefix, backend: {service: {name: s}}"),
		object("networking.k8s.io/v1", "Ingress", "i", "spec: {}"), autoscaler(3), autoscaler(4),
		service("ports: [{port: 80}], externalTrafficPolicy: Local"), service("ports: [{port: 80}], loadBalancerSourceRanges: [192.0.2.0/24]"),
		service("ports: [{port: 80}], type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerSourceRanges: [' 192.0.2.0/24']"),
		service("ports: [{port: 80}], type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.1]"),
		classed("a", "ingressClassName: a, tls: [{hosts: ['*.a.example']}]"), classed("b", "ingressClassName: a"),
		classed("a", "tls: [{hosts: ['']}]"), measured("targetAverageUtilization: 80"),
		measured("target: {type: Utilization, averageUtilization: 80}"),
		object("policy/v1", "PodDisruptionBudget", "p", "spec: {minAvailable: 1}"),
		object("policy/v1", "PodDisruptionBudget", "p", "spec: {minAvailable: 1, maxUnavailable: 1}"),
		object("v1", "ConfigMap", "c", "data: {a/b: c}"), object("v1", "ConfigMap", "c", "data: {a: "+mebibyte+"}"),
		object("v1", "ConfigMap", "c", "data: {b: b, a: "+mebibyte+"}"), object("v1", "Secret", "c", "data: {a: "+mebibyte+", b: aaaa}"),
		object("v1", "Secret", "c", "stringData: {a: "+mebibyte+", b: b}"),
	}
	for _, document := range documents {
		problems := valid.Object(provetest.ReadManifests(t, provetest.Source(document))[0], release)
		server := cluster.KubectlProgram().WithStdin(document).Run("create", "--dry-run=server", "--validate=false", "--filename=-")
		if refused += server.Code; (len(problems) > 0) != (server.Code != 0) {
			t.Errorf("%.200s: found %q, and the server says %.300s", document, problems, server.Stdout+server.Stderr)
		}
	}
	if refused == 0 || refused == len(documents) {
		t.Errorf("the server refused %d of %d", refused, len(documents))
	}
}
