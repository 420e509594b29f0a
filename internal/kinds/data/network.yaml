# Gateways, ingress controllers, meshes, DNS and network policy.
- group: gateway.networking.k8s.io
  kinds: [HTTPRoute, GRPCRoute, TLSRoute, TCPRoute, UDPRoute]
  status: true
  route: true
  hosts: ["spec.hostnames[]"]
  follows: ["spec.rules[].**.backendRefs[].namespace", "spec.rules[].**.backendRef.namespace"]
  effects:
  - {at: "spec.rules[].**.backendRef.namespace", outside: namespace, reaches: it sends the run's requests to another namespace}
  - {at: "spec.rules[].backendRefs[].namespace", outside: namespace, reaches: it sends the run's requests to another namespace}
- group: gateway.networking.k8s.io
  kind: Gateway
  status: true
  tlsHosts: ["spec.listeners[].hostname"]
  reaches: its controller makes a load balancer, and may start proxies that the quota does not count
  effects:
  - {at: spec.addresses, reaches: it claims an address that production's Gateway holds}
  - {at: "spec.listeners[].hostname", outside: host, reaches: "it claims production's host name, for which DNS records and certificates may be made"}
  - {at: spec.infrastructure.annotations, matches: "(?i)ips?\"|ipv4|eip-|balancer-name|pip-name|hostname", reaches: it claims production's address}
- group: gateway.networking.k8s.io
  kind: ListenerSet
  reaches: it adds listeners to a Gateway that production shares
- group: gateway.networking.x-k8s.io
  kind: XListenerSet
  reaches: it adds listeners to a Gateway that production shares
- group: gateway.networking.k8s.io
  kind: GatewayClass
  scope: cluster
  status: true
- group: gateway.networking.k8s.io
  kind: ReferenceGrant
  noHealth: true
- group: gateway.networking.k8s.io
  kind: BackendTLSPolicy
- group: gateway.envoyproxy.io
  kinds: [BackendTrafficPolicy, ClientTrafficPolicy, SecurityPolicy, EnvoyExtensionPolicy, EnvoyPatchPolicy, Backend]
- group: gateway.envoyproxy.io
  kind: Backend
  effects:
  - {at: "spec.endpoints[].*.*", outside: host, reaches: it sends the run's requests to a host outside the run}
- group: gateway.envoyproxy.io
  kinds: [EnvoyProxy, HTTPRouteFilter]
  noHealth: true
- group: gateway.nginx.org
  kinds: [ClientSettingsPolicy, ObservabilityPolicy, UpstreamSettingsPolicy]
- group: route.openshift.io
  kind: Route
  status: true
  route: true
  hosts: [spec.host]
- group: traefik.io
  kinds: [IngressRoute, IngressRouteTCP, IngressRouteUDP]
  route: true
  noHealth: true
  hosts: ["spec.routes[].match"]
  tlsHosts: ["spec.tls.domains[].main", "spec.tls.domains[].sans[]"]
  follows: ["spec.routes[].services[].namespace", "spec.routes[].middlewares[].namespace"]
- group: traefik.containo.us
  kinds: [IngressRoute, IngressRouteTCP, IngressRouteUDP]
  route: true
  noHealth: true
  hosts: ["spec.routes[].match"]
  tlsHosts: ["spec.tls.domains[].main", "spec.tls.domains[].sans[]"]
  follows: ["spec.routes[].services[].namespace", "spec.routes[].middlewares[].namespace"]
- group: traefik.io
  kinds: [Middleware, MiddlewareTCP, ServersTransport, ServersTransportTCP, TraefikService, TLSOption, TLSStore]
  noHealth: true
- group: traefik.containo.us
  kinds: [Middleware, MiddlewareTCP, ServersTransport, TraefikService, TLSOption, TLSStore]
  noHealth: true
- group: traefik.io
  kinds: [TLSOption, TLSStore]
  effects:
  - {at: metadata.name, matches: ^default$, reaches: Traefik drops the cluster's default when two namespaces define it}
- group: traefik.containo.us
  kinds: [TLSOption, TLSStore]
  effects:
  - {at: metadata.name, matches: ^default$, reaches: Traefik drops the cluster's default when two namespaces define it}
- group: traefik.io
  kinds: [IngressRoute, IngressRouteTCP, IngressRouteUDP, TraefikService]
  effects:
  - {at: "spec.**.services[].namespace", outside: namespace, reaches: &sends it sends the run's requests to another namespace}
  - {at: spec.mirroring.**.namespace, outside: namespace, reaches: *sends}
- group: projectcontour.io
  kind: HTTPProxy
  status: true
  route: true
  hosts: [spec.virtualhost.fqdn]
- group: projectcontour.io
  kinds: [TLSCertificateDelegation, ExtensionService]
- group: k8s.nginx.org
  kinds: [VirtualServer, VirtualServerRoute, TransportServer]
  route: true
  hosts: [spec.host]
- group: k8s.nginx.org
  kind: Policy
- group: getambassador.io
  reaches: it configures the shared edge proxy from any namespace
- group: getambassador.io
  kinds: [Mapping, TCPMapping]
  route: true
  hosts: [spec.hostname, spec.host]
  follows: [spec.service]
- group: getambassador.io
  kind: Host
  route: true
  hosts: [spec.hostname]
- group: apisix.apache.org
  reaches: it configures the shared gateway from any namespace
- group: apisix.apache.org
  kind: ApisixClusterConfig
  scope: cluster
- group: apisix.apache.org
  kind: ApisixRoute
  route: true
- group: apisix.apache.org
  kinds: [ApisixUpstream, ApisixPluginConfig]
  effects:
  - {at: "spec.externalNodes[].name", outside: host, reaches: it sends the run's requests to a host outside the run}
- group: configuration.konghq.com
  kinds: [TCPIngress, UDPIngress]
  route: true
- group: configuration.konghq.com
  kinds: [KongPlugin, KongIngress, KongUpstreamPolicy]
  noHealth: true
  effects:
  - {at: metadata.labels.global, matches: ^true$, removes: it would apply to every route of the gateway}
- group: configuration.konghq.com
  kinds: [KongConsumer, KongConsumerGroup]
  reaches: its name is unique in the gateway, and a duplicate stops Kong from taking any configuration
- group: configuration.konghq.com
  kinds: [KongClusterPlugin, KongVault, KongLicense]
  scope: cluster
- group: gateway.solo.io
  kinds: [VirtualService, RouteTable]
  route: true
  hosts: ["spec.virtualHost.domains[]"]
- group: elbv2.k8s.aws
  kind: TargetGroupBinding
  route: true
- group: eks.amazonaws.com
  kind: TargetGroupBinding
  route: true
- group: elbv2.k8s.aws
  kind: IngressClassParams
  plural: ingressclassparams
  scope: cluster
- group: vpcresources.k8s.aws
  kind: SecurityGroupPolicy
  noHealth: true
  reaches: the run's pods get production's security groups
- group: cloud.google.com
  kind: BackendConfig
  noHealth: true
- group: cloud.google.com
  kind: ComputeClass
  scope: cluster
- group: networking.gke.io
  kinds: [FrontendConfig, HealthCheckPolicy, GCPBackendPolicy, GCPGatewayPolicy, FQDNNetworkPolicy]
  noHealth: true
- group: networking.gke.io
  kind: FQDNNetworkPolicy
  reaches: &opens it can allow traffic that the run's fence denies
- group: networking.gke.io
  kind: ManagedCertificate
  tlsHosts: ["spec.domains[]"]
  warns: it orders a certificate from the cloud, which is issued only once DNS leads to the run
- group: networking.gke.io
  kinds: [MultiClusterIngress, MultiClusterService, ServiceAttachment]
  reaches: it makes a load balancer that other clusters or networks use
- group: net.gke.io
  kind: ServiceExport
  warns: it offers the run's Service to other clusters
- group: multicluster.x-k8s.io
  kind: ServiceExport
  warns: it offers the run's Service to other clusters
- group: networking.istio.io
  kind: VirtualService
  noHealth: true
  routeIf: {at: "spec.gateways[]", except: ^mesh$}
  hosts: ["spec.hosts[]"]
  follows: ["spec.hosts[]", spec.**.destination.host, spec.**.mirror.host, spec.**.sourceNamespace]
  effects:
  - at: spec.hosts[]
    outside: host
    if: [{at: "spec.gateways", missing: true}]
    confines: &meshWide it would reroute every namespace's calls to this host
    set: &ownNamespace {at: spec.exportTo, to: '["."]'}
  - {at: "spec.hosts[]", outside: host, if: [{at: spec.gateways, matches: '^\[("mesh")?\]$'}], confines: *meshWide, set: *ownNamespace}
  - at: spec.exportTo[]
    outside: namespace
    except: ^[*~]$
    if: [{at: spec.gateways, missing: true}]
    confines: it is exported to a namespace outside the run
    set: *ownNamespace
- group: networking.istio.io
  kind: DestinationRule
  noHealth: true
  follows: [spec.host]
  effects:
  - {at: spec.host, outside: host, confines: it would set how other namespaces call this host, set: &own {at: spec.exportTo, to: '["."]'}}
  - {at: "spec.exportTo[]", outside: namespace, except: "^[*~]$", confines: it is exported to a namespace outside the run, set: *own}
- group: networking.istio.io
  kind: ServiceEntry
  noHealth: true
  effects:
  - {at: spec.hosts, confines: it would define these hosts for the whole mesh, set: {at: spec.exportTo, to: '["."]'}}
- group: networking.istio.io
  kind: Gateway
  noHealth: true
  route: true
  hosts: ["spec.servers[].hosts[]"]
  effects:
  - {at: "spec.servers[].port.protocol", except: '(?i)^(http|grpc|tls)', reaches: "it claims a whole port of the shared gateway, whatever its hosts"}
- group: networking.istio.io
  kinds: [Sidecar, EnvoyFilter, ProxyConfig, WorkloadEntry, WorkloadGroup]
  noHealth: true
- group: networking.istio.io
  kind: WorkloadEntry
  warns: the run's calls to its Service also go to a machine outside the run
- group: security.istio.io
  kinds: [PeerAuthentication, RequestAuthentication, AuthorizationPolicy]
  noHealth: true
  follows: ["spec.rules[].from[].source.*amespaces[]", "spec.rules[].from[].source.*rincipals[]"]
- group: telemetry.istio.io
  kind: Telemetry
  noHealth: true
- group: extensions.istio.io
  kind: WasmPlugin
  noHealth: true
- group: install.istio.io
  kind: IstioOperator
  installs: true
- group: linkerd.io
  kind: ServiceProfile
  noHealth: true
  effects:
  - {at: metadata.name, outside: host, warns: "it is named for a Service outside the run, so it does not apply to the run's own"}
- group: policy.linkerd.io
  kinds: [Server, ServerAuthorization, AuthorizationPolicy, MeshTLSAuthentication, NetworkAuthentication, HTTPLocalRateLimitPolicy, HTTPRoute]
  noHealth: true
- group: consul.hashicorp.com
  makesPods: false
  reaches: it writes an entry of Consul's shared configuration, which a clean-up deletes
- group: kuma.io
  makesPods: false
  reaches: its policy can apply to the whole mesh
- group: kuma.io
  kinds: [Mesh, MeshGateway, MeshGatewayRoute, CircuitBreaker, ExternalService, FaultInjection, HealthCheck, ProxyTemplate, RateLimit,
    Retry, Timeout, TrafficLog, TrafficPermission, TrafficRoute, TrafficTrace, VirtualOutbound, Zone]
  scope: cluster
- group: appmesh.k8s.aws
  kind: Mesh
  scope: cluster
- group: appmesh.k8s.aws
  makesPods: false
  reaches: it manages a part of a shared App Mesh, which a clean-up deletes
- group: externaldns.k8s.io
  kind: DNSEndpoint
  hosts: ["spec.endpoints[].dnsName"]
  effects:
  - {at: "spec.endpoints[].dnsName", outside: host, reaches: "it sets a public DNS record, which a clean-up deletes"}
- group: cloudflare-operator.io
  makesPods: false
  reaches: it sets public DNS records, which a clean-up deletes
- group: networking.cfargotunnel.com
  reaches: it joins production's tunnel, and sets public DNS records
- group: "*.k8s.ngrok.com"
  reaches: it publishes an endpoint under production's domain
- group: tailscale.com
  scope: cluster
- group: k8gb.absa.oss
  kind: Gslb
  reaches: it adds the run to production's global DNS balancing
- group: metallb.io
  makesPods: false
  reaches: it changes which addresses the cluster announces
- group: k8s.cni.cncf.io
  kind: NetworkAttachmentDefinition
  noHealth: true
  reaches: the run's pods join a network outside the cluster's, where the fence does not hold
- group: cilium.io
  scope: cluster
  makesPods: false
- group: cilium.io
  kinds: [CiliumNetworkPolicy, CiliumGatewayClassConfig]
  noHealth: true
  follows: ["spec*.**[*io.kubernetes.pod.namespace]"]
- group: cilium.io
  kind: CiliumNetworkPolicy
  reaches: *opens
- group: cilium.io
  kinds: [CiliumEnvoyConfig, CiliumLocalRedirectPolicy, CiliumNodeConfig]
  reaches: it can redirect traffic, or configure nodes, beyond its namespace
- group: cilium.io
  kind: TracingPolicyNamespaced
  noHealth: true
- group: "*projectcalico.org"
  scope: cluster
  makesPods: false
- group: "*projectcalico.org"
  kinds: [StagedNetworkPolicy, StagedKubernetesNetworkPolicy]
  noHealth: true
- group: "*projectcalico.org"
  kinds: [NetworkPolicy, NetworkSet]
  noHealth: true
  reaches: *opens
- group: policy.networking.k8s.io
  scope: cluster
  makesPods: false
