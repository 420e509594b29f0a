# Webhooks that add containers to a pod that is marked for them.
#
# A mark is KEY=VALUE, or KEY for any value. Those of a pod are labels or annotations, and so are those of a namespace.
# A proxy's size is the cluster's choice. The limits are the injector's own defaults, where it has any. The sizes are
# the annotations by which a pod sets its own: the requests of CPU and memory, and then their limits.
- name: Istio
  pod: [sidecar.istio.io/inject=true, istio.io/rev]
  namespace: [istio-injection=enabled, istio.io/rev]
  unless: [sidecar.istio.io/inject=false, istio-injection=disabled]
  containers: [istio-proxy, istio-init, istio-validation]
  limits: cpu=2,memory=1Gi
  sizes:
  - sidecar.istio.io/proxyCPU
  - sidecar.istio.io/proxyMemory
  - sidecar.istio.io/proxyCPULimit
  - sidecar.istio.io/proxyMemoryLimit
- name: Linkerd
  pod: [linkerd.io/inject=enabled, linkerd.io/inject=ingress]
  namespace: [linkerd.io/inject=enabled]
  unless: [linkerd.io/inject=disabled, config.linkerd.io/admission-webhooks=disabled]
  containers: [linkerd-proxy, linkerd-init, linkerd-network-validator]
  sizes:
  - config.linkerd.io/proxy-cpu-request
  - config.linkerd.io/proxy-memory-request
  - config.linkerd.io/proxy-cpu-limit
  - config.linkerd.io/proxy-memory-limit
- name: Vault
  pod: [vault.hashicorp.com/agent-inject=true]
  unless: [vault.hashicorp.com/agent-inject=false]
  containers: [vault-agent, vault-agent-init]
  limits: cpu=500m,memory=512Mi
  sizes:
  - vault.hashicorp.com/agent-requests-cpu
  - vault.hashicorp.com/agent-requests-mem
  - vault.hashicorp.com/agent-limits-cpu
  - vault.hashicorp.com/agent-limits-mem
- name: Consul
  pod: [consul.hashicorp.com/connect-inject=true]
  unless: [consul.hashicorp.com/connect-inject=false]
  containers: [consul-dataplane, consul-connect-inject-init]
  sizes:
  - consul.hashicorp.com/sidecar-proxy-cpu-request
  - consul.hashicorp.com/sidecar-proxy-memory-request
  - consul.hashicorp.com/sidecar-proxy-cpu-limit
  - consul.hashicorp.com/sidecar-proxy-memory-limit
- name: Kuma
  pod: [kuma.io/sidecar-injection=enabled, kuma.io/sidecar-injection=true]
  namespace: [kuma.io/sidecar-injection=enabled, kuma.io/sidecar-injection=true]
  unless: [kuma.io/sidecar-injection=disabled, kuma.io/sidecar-injection=false]
  containers: [kuma-sidecar, kuma-init]
- name: Dapr
  pod: [dapr.io/enabled=true]
  unless: [dapr.io/enabled=false]
  containers: [daprd]
  sizes:
  - dapr.io/sidecar-cpu-request
  - dapr.io/sidecar-memory-request
  - dapr.io/sidecar-cpu-limit
  - dapr.io/sidecar-memory-limit
- name: App Mesh
  pod: [appmesh.k8s.aws/sidecarInjectorWebhook=enabled]
  namespace: [appmesh.k8s.aws/sidecarInjectorWebhook=enabled]
  unless: [appmesh.k8s.aws/sidecarInjectorWebhook=disabled]
  containers: [envoy, proxyinit]
  sizes:
  - appmesh.k8s.aws/cpuRequest
  - appmesh.k8s.aws/memoryRequest
  - appmesh.k8s.aws/cpuLimit
  - appmesh.k8s.aws/memoryLimit
- name: OpenTelemetry
  pod: [sidecar.opentelemetry.io/inject]
  namespace: [sidecar.opentelemetry.io/inject]
  unless: [sidecar.opentelemetry.io/inject=false]
  containers: [otc-container]
- name: Cloud Storage FUSE
  pod: [gke-gcsfuse/volumes=true]
  containers: [gke-gcsfuse-sidecar]
  sizes:
  - gke-gcsfuse/cpu-request
  - gke-gcsfuse/memory-request
  - gke-gcsfuse/cpu-limit
  - gke-gcsfuse/memory-limit
