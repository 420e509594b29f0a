# Webhooks that add containers to a pod that is marked for them.
#
# A mark is KEY=VALUE, or KEY for any value. Those of a pod are labels or annotations, and so are those of a namespace.
# A proxy's size is the cluster's choice. The limits are the injector's own defaults, where it has any.
- name: Istio
  pod: [sidecar.istio.io/inject=true, istio.io/rev]
  namespace: [istio-injection=enabled, istio.io/rev]
  unless: [sidecar.istio.io/inject=false, istio-injection=disabled]
  containers: [istio-proxy, istio-init, istio-validation]
  limits: cpu=2,memory=1Gi
- name: Linkerd
  pod: [linkerd.io/inject=enabled, linkerd.io/inject=ingress]
  namespace: [linkerd.io/inject=enabled]
  unless: [linkerd.io/inject=disabled, config.linkerd.io/admission-webhooks=disabled]
  containers: [linkerd-proxy, linkerd-init, linkerd-network-validator]
- name: Vault
  pod: [vault.hashicorp.com/agent-inject=true]
  unless: [vault.hashicorp.com/agent-inject=false]
  containers: [vault-agent, vault-agent-init]
  limits: cpu=500m,memory=512Mi
- name: Consul
  pod: [consul.hashicorp.com/connect-inject=true]
  unless: [consul.hashicorp.com/connect-inject=false]
  containers: [consul-dataplane, consul-connect-inject-init]
- name: Kuma
  pod: [kuma.io/sidecar-injection=enabled, kuma.io/sidecar-injection=true]
  namespace: [kuma.io/sidecar-injection=enabled, kuma.io/sidecar-injection=true]
  unless: [kuma.io/sidecar-injection=disabled, kuma.io/sidecar-injection=false]
  containers: [kuma-sidecar, kuma-init]
- name: Dapr
  pod: [dapr.io/enabled=true]
  unless: [dapr.io/enabled=false]
  containers: [daprd]
- name: App Mesh
  pod: [appmesh.k8s.aws/sidecarInjectorWebhook=enabled]
  namespace: [appmesh.k8s.aws/sidecarInjectorWebhook=enabled]
  unless: [appmesh.k8s.aws/sidecarInjectorWebhook=disabled]
  containers: [envoy, proxyinit]
- name: OpenTelemetry
  pod: [sidecar.opentelemetry.io/inject]
  namespace: [sidecar.opentelemetry.io/inject]
  unless: [sidecar.opentelemetry.io/inject=false]
  containers: [otc-container]
- name: Cloud Storage FUSE
  pod: [gke-gcsfuse/volumes=true]
  containers: [gke-gcsfuse-sidecar]
