package reach_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/reach"
	"github.com/krm-harness/krm-harness/internal/undo"
)

func object(apiVersion, kind, name, metadata, rest string) *manifest.Object {
	return &manifest.Object{Node: yaml.MustParse("{apiVersion: " + apiVersion + ", kind: " + kind +
		", metadata: {name: " + name + ", namespace: qual, " + metadata + "}, " + rest + "}")}
}

func custom(apiVersion, kind, spec string) *manifest.Object {
	return object(apiVersion, kind, "x", "", "spec: {"+spec+"}")
}

func annotated(kind, annotations string) *manifest.Object {
	return object("v1", kind, "x", "annotations: {"+annotations+"}", "")
}

func withPod(metadata, spec string) *manifest.Object {
	return custom("batch/v1", "CronJob", "jobTemplate: {spec: {template: {metadata: {"+metadata+"}, spec: {"+spec+"}}}}")
}

const (
	istio, monitoring = "networking.istio.io/v1", "monitoring.coreos.com/v1"
	refused, warned   = "reaches-outside", "touches-outside"
	contained         = "reach-contained"
	unknown           = "annotation-unknown"
	archive           = "backup: {barmanObjectStore: {destinationPath: 's3://live'}}"
)

var cases = []struct {
	name  string
	o     *manifest.Object
	kept  bool
	rules string
	// at and want are a field, and its JSON afterwards.
	at, want string
}{
	{name: "a monitor of its own namespace follows the move", at: "spec.namespaceSelector.matchNames", want: `["qual"]`,
		o: custom(monitoring, "ServiceMonitor", "namespaceSelector: {matchNames: [shop]}")},
	{name: "a monitor of another namespace", rules: contained, o: custom(monitoring, "PodMonitor", "namespaceSelector: {matchNames: [bank]}")},
	{name: "a monitor of every namespace", rules: contained, o: custom(monitoring, "ServiceMonitor", "namespaceSelector: {any: true}")},
	{name: "a mesh route of the run's Service follows it", at: "spec.hosts", want: `["web.qual.svc.cluster.local","shop"]`,
		o: custom(istio, "VirtualService", "hosts: [web.shop.svc.cluster.local, shop]")},
	{name: "a mesh route of a Service that stays behind", rules: contained, at: "spec.exportTo", want: `["."]`,
		o: custom(istio, "VirtualService", "hosts: [db.shop.svc], gateways: [mesh], exportTo: ['*']")},
	{name: "a mesh route that is confined already", o: custom(istio, "VirtualService", "hosts: [a.example.com], exportTo: [.]")},
	{name: "a kept mesh route", kept: true, at: "spec.exportTo", want: "null", o: custom(istio, "VirtualService", "hosts: ['*']")},
	{name: "a service entry", rules: contained, at: "spec.exportTo", want: `["."]`, o: custom(istio, "ServiceEntry", "hosts: [a.example]")},
	{name: "a principal follows the move", at: "spec.rules[0].from[0].source.principals", want: `["c/ns/qual/sa/a","c/ns/bank/sa/a"]`,
		o: custom("security.istio.io/v1", "AuthorizationPolicy", "rules: [{from: [{source: {principals: [c/ns/shop/sa/a, c/ns/bank/sa/a]}}]}]")},
	{name: "a topic of the run's broker", o: object("kafka.strimzi.io/v1", "KafkaTopic", "x", "labels: {strimzi.io/cluster: events}", "")},
	{name: "a topic of another broker", rules: refused,
		o: object("kafka.strimzi.io/v1", "KafkaTopic", "x", "labels: {strimzi.io/cluster: live}", "")},
	{name: "a bridge follows its broker's Service", at: "spec.bootstrapServers", want: `"events-kafka-bootstrap.qual.svc:9092"`,
		o: custom("kafka.strimzi.io/v1", "KafkaBridge", "bootstrapServers: 'events-kafka-bootstrap.shop.svc:9092'")},
	{name: "a cloud resource", rules: refused, o: custom("sql.cnrm.cloud.google.com/v1beta1", "SQLInstance", "")},
	{name: "a kept cloud resource", kept: true, o: custom("sql.cnrm.cloud.google.com/v1beta1", "SQLInstance", "")},
	{name: "a database that archives", rules: refused, o: custom("postgresql.cnpg.io/v1", "Cluster", archive)},
	{name: "keeping it for its pods does not hide that", kept: true, rules: warned, o: custom("postgresql.cnpg.io/v1", "Cluster", archive)},
	{name: "an operator's load balancer", kept: true, rules: warned,
		o: custom("rabbitmq.com/v1beta1", "RabbitmqCluster", "service: {type: LoadBalancer}")},
	{name: "a certificate for production's name", rules: refused,
		o: custom("cert-manager.io/v1", "Certificate", "dnsNames: [shop.example.com], issuerRef: {kind: ClusterIssuer, name: acme}")},
	{name: "a certificate for the run's names", at: "spec.dnsNames[1]", want: `"web.qual.svc"`,
		o: custom("cert-manager.io/v1", "Certificate", "dnsNames: [pr.example.com, web.shop.svc], issuerRef: {kind: ClusterIssuer, name: a}")},
	{name: "a certificate whose issuer stays behind", rules: warned, o: custom("cert-manager.io/v1", "Certificate", "issuerRef: {name: ca}")},
	{name: "a Secret that is copied out", rules: contained + " " + contained, at: "metadata.annotations.keep", want: `"me"`,
		o: annotated("Secret", "replicator.v1.mittwald.de/replicate-to: a, keep: me, replicator.v1.mittwald.de/replicate-to-matching: b")},
	{name: "a dashboard", rules: contained, at: "metadata.labels", want: `{"a":"b"}`,
		o: object("v1", "ConfigMap", "x", "labels: {grafana_dashboard: '1', a: b}", "")},
	{name: "a named endpoint group", rules: "service-made-internal",
		o: annotated("Service", `cloud.google.com/neg: '{"exposed_ports": {"80": {"name": "live"}}}'`)},
	{name: "an Ingress's own endpoint group", o: annotated("Service", `cloud.google.com/neg: '{"ingress": true}'`)},
	{name: "a Service that Consul would sync", rules: "service-made-internal", at: "metadata.annotations.consul.hashicorp.com/service-sync",
		want: `"false"`, o: annotated("Service", "consul.hashicorp.com/service-sync: 'true', consul.hashicorp.com/service-name: web")},
	{name: "the run's own DNS name", o: annotated("Service", "external-dns.alpha.kubernetes.io/hostname: pr.example.com.")},
	{name: "a scrape annotation", o: annotated("Service", "prometheus.io/scrape: 'true'")},
	{name: "a cloud disk in a template", rules: refused, o: withPod("", "volumes: [{name: a, gcePersistentDisk: {pdName: live}}]")},
	{name: "a pod's fixed address", rules: contained, o: withPod(`annotations: {cni.projectcalico.org/ipAddrs: '["10.0.0.1"]', a: b}`, "")},
	{name: "a tunnel", rules: refused, o: withPod("", "containers: [{name: a, image: 'cloudflare/cloudflared:2026.1'}]")},
	{name: "a file server in an operator's template", kept: true, rules: warned,
		o: custom("ray.io/v1", "RayCluster", "headGroupSpec: {template: {spec: {volumes: [{nfs: {server: a}}]}}}")},
	{name: "a claim template by selector", rules: refused,
		o: custom("apps/v1", "StatefulSet", "volumeClaimTemplates: [{spec: {selector: {matchLabels: {a: b}}}}]")},
	{name: "anti-affinity across namespaces", rules: contained,
		o: withPod("", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaceSelector: {}}]}}")},
	{name: "a load balancer by annotation alone", rules: "service-made-internal",
		o: annotated("Service", "service.beta.kubernetes.io/aws-load-balancer-type: external")},
	{name: "an unknown add-on, once for its prefix", rules: unknown, o: annotated("Service", "vpn.example/expose: a, vpn.example/as: b")},
	{name: "an unknown add-on of a pod", rules: unknown, o: withPod("annotations: {registry.example/register: a}", "")},
	{name: "notes", o: annotated("Secret", "note: a, example.com/owner: b, checksum/config: c, helm.sh/hook: d")},
	{name: "an annotation that is known for another kind", rules: unknown, o: annotated("Secret", "tailscale.com/hostname: a")},
	{name: "a kept load balancer's address", kept: true, rules: warned, o: custom("v1", "Service", "type: LoadBalancer, loadBalancerIP: a")},
	{name: "a kept load balancer's name", kept: true, rules: warned, o: object("v1", "Service", "x",
		"annotations: {service.beta.kubernetes.io/aws-load-balancer-name: live}", "spec: {type: LoadBalancer}")},
	{name: "a host in a snippet", rules: refused,
		o: object("networking.k8s.io/v1", "Ingress", "x", "annotations: {nginx.org/server-snippets: 'server_name a.example.com;'}", "")},
	{name: "a common name", rules: refused,
		o: custom("cert-manager.io/v1", "Certificate", "commonName: shop.example.com, issuerRef: {kind: ClusterIssuer, name: acme}")},
	{name: "a host alias", rules: warned, o: withPod("", "hostAliases: [{ip: 10.0.0.9, hostnames: [db]}]")},
	{name: "a search domain of another namespace", rules: warned, o: withPod("", "dnsConfig: {searches: [bank.svc.cluster.local]}")},
	{name: "a hook that calls out", rules: refused, o: withPod("", "containers: [{lifecycle: {preStop: {httpGet: {host: lb.example.com}}}}]")},
	{name: "a workload's unknown add-on", rules: unknown, o: object("apps/v1", "Deployment", "x", "annotations: {sync.example/to: a}", "")},
	{name: "a port of the ingress controller", rules: refused,
		o: object("networking.k8s.io/v1", "Ingress", "x", "annotations: {nginx.ingress.kubernetes.io/stream-snippet: 'listen 80;'}", "")},
	{name: "a route to another namespace", rules: refused,
		o: custom("traefik.io/v1alpha1", "TraefikService", "weighted: {services: [{name: a, namespace: bank}]}")},
	{name: "a label that a controller passes to its Secret", rules: warned + " " + contained, at: "spec.target.template.metadata.labels",
		want: `{"a":"b"}`,
		o:    custom("external-secrets.io/v1", "ExternalSecret", "target: {template: {metadata: {labels: {grafana_datasource: '1', a: b}}}}")},
	{name: "a certificate that is copied out", rules: contained, o: custom("cert-manager.io/v1", "Certificate",
		"issuerRef: {kind: ClusterIssuer}, secretTemplate: {annotations: {a: b, reflector.v1.k8s.emberstack.com/reflection-allowed: 'true'}}")},
	{name: "a kept database's Secrets are copied out", kept: true, rules: warned, o: custom("postgresql.cnpg.io/v1", "Cluster",
		"instances: 1, inheritedMetadata: {annotations: {replicator.v1.mittwald.de/replicate-to: a}}")},
	{name: "a kept database's cloud role", kept: true, rules: warned, o: custom("postgresql.cnpg.io/v1", "Cluster",
		"instances: 1, serviceAccountTemplate: {metadata: {annotations: {eks.amazonaws.com/role-arn: a}}}")},
	{name: "an alert's labels are no object's", rules: refused, at: "spec.groups[0].rules[0].labels", want: `{"grafana_folder":"a"}`,
		o: custom("monitoring.coreos.com/v1", "PrometheusRule", "groups: [{rules: [{alert: a, labels: {grafana_folder: a}}]}]")},
	{name: "traces as production", rules: contained,
		o: withPod("annotations: {resource.opentelemetry.io/deployment.environment.name: production}", "")},
	{name: "an agent's tags as production", rules: contained, o: withPod(`annotations: {ad.datadoghq.com/tags: '{"env": "prod"}'}`, "")},
	{name: "traces of a product", o: withPod("annotations: {resource.opentelemetry.io/service.name: products, environment: production}", "")},
	{name: "series as production", rules: contained,
		o: custom("monitoring.coreos.com/v1", "ServiceMonitor", "endpoints: [{relabelings: [{targetLabel: env, replacement: prod}]}]")},
	{name: "an uptime monitor by hint", rules: contained, o: withPod("annotations: {co.elastic.monitor/type: http}", "")},
	{name: "a second exporter of the cluster", rules: warned, o: withPod("", "containers: [{image: 'example.com/kube-state-metrics:v2'}]")},
	{name: "logs as production", rules: contained, o: withPod("annotations: {splunk.com/index: shop_prod}", "")},
	{name: "subscriptions as a list", rules: contained,
		o: object("apps/v1", "Deployment", "x", "annotations: {notifications.argoproj.io/subscriptions: a}", "")},
	{name: "a TCP port of the ingress controller", rules: refused,
		o: object("networking.k8s.io/v1", "Ingress", "x", "annotations: {haproxy-ingress.github.io/tcp-service-port: '1883'}", "")},
	{name: "a TCP port of the gateway", rules: refused, o: custom("networking.istio.io/v1", "Gateway", "servers: [{port: {protocol: TCP}}]")},
	{name: "a port that hosts share", o: custom("networking.istio.io/v1", "Gateway", "servers: [{port: {protocol: HTTPS}}]")},
	{name: "an ordinary claim", o: custom("v1", "PersistentVolumeClaim", "storageClassName: fast")},
	{name: "a kind in no table", rules: "kind-unknown", o: custom("billing.example/v1", "Subscription", "")},
	{name: "a kept one", kept: true, o: custom("billing.example/v1", "Subscription", "")},
	{name: "a writable file server", rules: refused,
		o: withPod("", "volumes: [{name: a, nfs: {server: a}}], containers: [{volumeMounts: [{name: a}]}]")},
	{name: "one that is mounted to read",
		o: withPod("", "volumes: [{name: a, nfs: {server: a}}], containers: [{volumeMounts: [{name: a, readOnly: true}]}]")},
	{name: "a read-only one", o: withPod("", "volumes: [{name: a, nfs: {readOnly: true}}], containers: [{volumeMounts: [{name: a}]}]")},
	{name: "a probe of another host", rules: refused, o: withPod("", "containers: [{livenessProbe: {tcpSocket: {host: 10.0.0.9}}}]")},
	{name: "a second network", rules: refused, o: withPod("annotations: {k8s.v1.cni.cncf.io/networks: storage}", "")},
	{name: "Cilium's policy", rules: refused, o: custom("cilium.io/v2", "CiliumNetworkPolicy", "egress: [{toEntities: [all]}]")},
	{name: "Calico's policy", rules: refused, o: custom("projectcalico.org/v3", "NetworkPolicy", "egress: [{action: Allow}]")},
	{name: "a pod that holds its node", rules: contained, o: withPod("annotations: {karpenter.sh/do-not-disrupt: 'true'}", "")},
	{name: "an environment's label", rules: contained, o: withPod("labels: {tags.datadoghq.com/env: live}", ""),
		at: "spec.jobTemplate.spec.template.metadata.labels", want: `{"tags.datadoghq.com/env":"qual"}`},
	{name: "the same in a selector", rules: refused, o: custom("apps/v1", "Deployment",
		"selector: {matchLabels: {tags.datadoghq.com/env: live}}, template: {metadata: {labels: {tags.datadoghq.com/env: live}}}")},
	{name: "an unknown annotation goes, unless it opts out", rules: unknown, at: "metadata.annotations.vpn.example/on", want: "null",
		o: annotated("Service", "vpn.example/on: a, dns.example/on: 'false'")},
	{name: "one that the pod reads stays", o: withPod("annotations: {a.example/b: c}",
		`containers: [{env: [{valueFrom: {fieldRef: {fieldPath: "metadata.annotations['a.example/b']"}}}]}]`)},
}

// contain returns the rules of the findings, and leaves the record of its edits in the object.
func contain(t *testing.T, o *manifest.Object, kept bool) string {
	t.Helper()
	others := []*manifest.Object{o, object("v1", "Service", "web", "", ""), object("kafka.strimzi.io/v1", "Kafka", "events", "", "")}
	run := reach.NewRun("qual", map[string]bool{"": true, "shop": true, "qual": true}, []string{"pr.example.com"}, others)
	var log undo.Log
	outcome := run.Contain(reach.Item{Object: o, Kept: kept, Track: log.Track})
	if err := log.Save(o, ""); err != nil {
		t.Fatal(err)
	}
	var rules []string
	for _, f := range outcome.Findings {
		rules = append(rules, f.Rule)
	}
	if got := strings.Join(rules, " "); finding.HasError(outcome.Findings) != (outcome.Refusal != "") {
		t.Errorf("the refusal %q does not go with %s", outcome.Refusal, got)
	}
	return strings.Join(rules, " ")
}

func TestWhatReachesOutsideIsContainedOrReported(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			o := c.o.Copy()
			if got := contain(t, o, c.kept); got != c.rules {
				t.Errorf("got %q, want %q", got, c.rules)
			}
			if got, _ := o.Get().Lookup(c.at).JSON(); c.at != "" && string(got) != c.want {
				t.Errorf("%s is %s, want %s", c.at, got, c.want)
			}
		})
	}
}

func TestEditsCanBeTakenBackAndRepeated(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			o := c.o.Copy()
			contain(t, o, c.kept)
			record := o.Annotation(undo.Annotation)
			if edited, err := undo.Revert(o); err != nil || len(edited) > 0 {
				t.Fatal(edited, err)
			}
			if diff := cmp.Diff(c.o.Get().Value(), o.Get().Value()); diff != "" {
				t.Errorf("taken back (-want +got):\n%s", diff)
			}
			if contain(t, o, c.kept); o.Annotation(undo.Annotation) != record {
				t.Errorf("the record changed from %s to %s", record, o.Annotation(undo.Annotation))
			}
		})
	}
}
