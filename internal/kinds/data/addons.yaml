# What common add-ons do with their kinds, in the format of a KindCatalog.
- group: apiextensions.crossplane.io
  kinds: [Composition, CompositeResourceDefinition]
  scope: cluster
- group: cilium.io
  kinds: [CiliumClusterwideNetworkPolicy, CiliumClusterwideEnvoyConfig, CiliumEgressGatewayPolicy, CiliumLoadBalancerIPPool]
  scope: cluster
- group: constraints.gatekeeper.sh
  scope: cluster
- group: crd.projectcalico.org
  kinds: [GlobalNetworkPolicy, GlobalNetworkSet]
  scope: cluster
- group: gateway.networking.k8s.io
  kinds: [GatewayClass]
  scope: cluster
- group: karpenter.k8s.aws
  kinds: [EC2NodeClass]
  scope: cluster
- group: karpenter.sh
  kinds: [NodePool]
  scope: cluster
- group: policy.networking.k8s.io
  kinds: [AdminNetworkPolicy, BaselineAdminNetworkPolicy]
  scope: cluster
- group: projectcalico.org
  kinds: [GlobalNetworkPolicy, GlobalNetworkSet]
  scope: cluster
- group: security.openshift.io
  kinds: [SecurityContextConstraints]
  scope: cluster
- group: snapshot.storage.k8s.io
  kinds: [VolumeSnapshotClass, VolumeSnapshotContent]
  scope: cluster
- group: templates.gatekeeper.sh
  kinds: [ConstraintTemplate]
  scope: cluster
- group: gateway.networking.k8s.io
  kinds: [HTTPRoute, GRPCRoute, TCPRoute, TLSRoute, UDPRoute]
  route: true
  hosts: ["spec.hostnames[]"]
- group: route.openshift.io
  kinds: [Route]
  route: true
  hosts: ["spec.host"]
- group: apisix.apache.org
  kinds: [ApisixRoute]
  route: true
- group: configuration.konghq.com
  kinds: [TCPIngress, UDPIngress]
  route: true
- group: elbv2.k8s.aws
  kinds: [TargetGroupBinding]
  route: true
- group: getambassador.io
  kinds: [Mapping, TCPMapping]
  route: true
- group: k8s.nginx.org
  kinds: [VirtualServer, VirtualServerRoute, TransportServer]
  route: true
  hosts: ["spec.host"]
- group: projectcontour.io
  kinds: [HTTPProxy]
  route: true
  hosts: ["spec.virtualhost.fqdn"]
- group: traefik.containo.us
  kinds: [IngressRoute, IngressRouteTCP, IngressRouteUDP]
  route: true
- group: traefik.io
  kinds: [IngressRoute, IngressRouteTCP, IngressRouteUDP]
  route: true
- group: networking.istio.io
  kinds: [VirtualService]
  routeIf: {at: "spec.gateways[]", except: ^mesh$}
- group: argoproj.io
  kinds: [Application, ApplicationSet]
  installs: true
- group: helm.cattle.io
  kinds: [HelmChart]
  installs: true
- group: helm.toolkit.fluxcd.io
  kinds: [HelmRelease]
  installs: true
- group: kustomize.toolkit.fluxcd.io
  kinds: [Kustomization]
  installs: true
- group: operators.coreos.com
  kinds: [Subscription]
  installs: true
- group: cluster.x-k8s.io
  kinds: [Cluster, ClusterClass]
- group: postgresql.cnpg.io
  kinds: [Cluster]
  pods: {replicas: spec.instances}
