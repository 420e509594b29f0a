# Fields and annotations of Kubernetes' own kinds. Those of a Pod hold for every pod template, and those of a
# PersistentVolumeClaim for every claim template.
- group: "*"
  effects:
  - {at: "metadata.annotations[external-dns.*hostname]", outside: host, removes: &dns it would point production's DNS name at the run}
  - {at: "metadata.annotations[dns.gardener.cloud/dnsnames]", outside: host, removes: *dns}
  - {at: "metadata.annotations[dns.alpha.kubernetes.io/*ternal]", outside: host, removes: *dns}
  - {at: "metadata.annotations[coredns.io/hostname]", outside: host, removes: *dns}
  - {at: "spec.**.annotations[external-dns.*hostname]", outside: host, if: [&custom {at: apiVersion, matches: '\.'}], removes: *dns}
  - {at: spec.**.*ype, matches: ^(LoadBalancer|NodePort)$, if: [*custom], reaches: its controller exposes a Service outside the cluster}
  - {at: spec.**.loadBalancerIP, matches: ., if: [*custom], reaches: &address its controller claims production's address for a Service}
  - {at: "spec.**.externalIPs[]", if: [*custom], reaches: *address}
  - {at: spec.**.ingress.enabled, matches: ^true$, if: [*custom], reaches: its controller makes an Ingress for production's host}
  - {at: "metadata.annotations[operator.1password.io/item-path]", warns: it reads production's secrets into the run}
  - {at: "metadata.annotations[cert-manager-sync.lestak.sh/*]", removes: it would upload the run's certificate over production's}
  - {at: "metadata.annotations[reflector.v1.k8s.emberstack.com/reflection-*]", removes: &copied it would copy the run's object into other namespaces}
  - {at: "metadata.annotations[replicator.v1.mittwald.de/replicate-to*]", removes: *copied}
  - {at: "metadata.annotations[kubed.appscode.com/sync*]", removes: *copied}
  - {at: "metadata.annotations[propagate.hnc.x-k8s.io/all]", removes: *copied}
  - {at: "metadata.annotations[reflector.v1.k8s.emberstack.com/reflects]", warns: &fills "it copies production's data into the run, if the source allows"}
  - {at: "metadata.annotations[replicator.v1.mittwald.de/replicate-from]", warns: *fills}
  - {at: "metadata.annotations[image.openshift.io/triggers]", removes: it would replace the run's pinned images}
  - {at: "metadata.annotations[notifications.argoproj.io/subscri*]", removes: it would notify production's channels of the run}
  - {at: "metadata.annotations[crossplane.io/external-name]", reaches: "it manages a resource of your cloud account, which a clean-up would delete"}
  - {at: "metadata.annotations[*stash*.com/*blueprint*]", removes: "it would back the run up to production's repository, and prune it"}
  - {at: "metadata.annotations[*.kubestash.com/name]", removes: "it would back the run up to production's repository, and prune it"}
  - {at: "metadata.annotations[synator/sync]", removes: *copied}
  - {at: "metadata.annotations[ad.datadoghq.com/*]", matches: '://(?P<name>[\w.-]+)', outside: host, removes: "it would have the agent check a host outside the run a second time"}
  - {at: "metadata.annotations[co.elastic.monitor*]", removes: "it would add the run to an uptime monitor, which can page whoever is on call"}
  - {at: spec.**.replacement, matches: &prod '(?i)(\b|_)prod(uction)?(\b|_)', if: [*custom], confines: &counted "its telemetry would count as production's, and could set off its monitors", set: {to: '"$NAMESPACE"'}}
  - {at: "metadata.annotations[*opentelemetry.io/*]", matches: *prod, removes: *counted}
  - {at: "metadata.annotations[*datadoghq.com/*]", matches: *prod, removes: *counted}
  - {at: "metadata.annotations[co.elastic.*]", matches: *prod, removes: *counted}
  - {at: "metadata.annotations[*splunk.com/*]", matches: *prod, removes: *counted}
  - {at: "metadata.annotations[*dynatrace.com/*]", matches: *prod, removes: *counted}
  - {at: "metadata.annotations[sumologic.com/*]", matches: *prod, removes: *counted}
  - {at: "metadata.annotations[newrelic.io/*]", matches: *prod, removes: *counted}
  - {at: "metadata.annotations[*.grafana.com/*]", matches: *prod, removes: *counted}
- group: autoscaling
  effects:
  - {at: "spec.metrics[].external", warns: "it scales on a metric from outside the run, which may be production's"}
- group: apps
  effects:
  - {at: "metadata.*[keel.sh/policy]", except: ^never$, removes: it would replace the run's pinned images}
- group: ""
  kind: Service
  effects:
  - {at: "metadata.annotations[cloud.google.com/neg]", matches: '"name"', removes: &joins it would add the run's pods to production's load balancer}
  - {at: "metadata.annotations[service.beta.kubernetes.io/aws-load-balancer-type]", matches: ^(external|nlb-ip)$, removes: it would get a load balancer whatever its type}
  - {at: "metadata.annotations[*autoneg.dev/neg]", removes: *joins}
  - {at: "metadata.annotations[anthos.cft.dev/autoneg]", removes: *joins}
  - {at: "metadata.annotations[consul.hashicorp.com/service-sync]", except: ^false$, confines: &listed it would register the run's pods in Consul under production's name, set: {to: '"false"'}}
  - {at: "metadata.annotations[consul.hashicorp.com/service-name]", confines: *listed, set: {at: "metadata.annotations[consul.hashicorp.com/service-sync]", to: '"false"'}}
  - {at: "metadata.annotations[getambassador.io/config]", removes: it would add routes to the shared edge proxy}
  - {at: "metadata.annotations[tailscale.com/expose]", except: ^false$, removes: &published it would publish the run outside the cluster under production's name}
  - {at: "metadata.annotations[tailscale.com/hostname]", removes: *published}
  - {at: "metadata.annotations[skupper.io/*]", removes: *published}
  - {at: "metadata.annotations[k8s.ngrok.com/url]", removes: *published}
  - {at: "metadata.annotations[cloudflare-operator.io/*]", removes: *published}
  - {at: "metadata.annotations[*.twingate.com]", removes: *published}
  - {at: "metadata.labels[mirror.linkerd.io/exported]", removes: &offered it would offer the run's Service to other clusters}
  - {at: "metadata.annotations[*cilium*/global*]", matches: ^true$, removes: *offered}
  - {at: "metadata.labels[discovery.3scale.net]", matches: ^true$, removes: *published}
  - {at: "metadata.labels[istio.io/global]", matches: ^true$, removes: *offered}
  # Only a kept Service is still a load balancer.
  - {at: spec.loadBalancerIP, matches: ., if: [&balancer {at: spec.type, matches: ^LoadBalancer$}], warns: &takes "it claims the address or the load balancer of production's Service, which a clean-up may delete"}
  - at: metadata.annotations
    matches: '(?i)(load-?balancer-?(ips?|ipv[46]|id|name|ip-addresses|eip-allocations|private-ipv4-addresses)|pip-name|dns-label-name|elb\.id|lbipam[\w.]*/ips|load-balancer[\w.]*/name)":'
    if: [*balancer]
    warns: *takes
  - {at: spec.externalName, outside: host, warns: the run's calls to this Service go to a host outside the run}
- group: ""
  kind: Endpoints
  effects:
  - {at: "subsets[].addresses", warns: the run's calls to this Service go to addresses outside the run}
- group: discovery.k8s.io
  kind: EndpointSlice
  effects:
  - {at: "endpoints[].addresses", warns: the run's calls to this Service go to addresses outside the run}
- group: networking.k8s.io
  kind: Ingress
  effects:
  - {at: "metadata.annotations[kubernetes.io/ingress.*-static-ip-name]", reaches: &address it claims production's address}
  - {at: "metadata.annotations[alb.ingress.kubernetes.io/load-balancer-name]", reaches: *address}
  - {at: "metadata.annotations[alb.ingress.kubernetes.io/frontend-nlb-eip-allocations]", reaches: *address}
  - {at: "metadata.annotations[*/stream-snippet*]", matches: '\blisten\s', reaches: &port it claims a port of the shared ingress controller}
  - {at: "metadata.annotations[*/tcp-service-port]", reaches: *port}
  - {at: "metadata.annotations[alb.ingress.kubernetes.io/group.name]", reaches: &joins "it joins production's load balancer, whose settings and rules it can change"}
  - {at: "metadata.annotations[kubernetes.io/elb.id]", reaches: *joins}
  - {at: "metadata.annotations[*/server-alias*]", outside: host, reaches: &also it also claims these host names}
  - {at: "metadata.annotations[haproxy-ingress.github.io/redirect-from*]", outside: host, reaches: *also}
  - {at: "metadata.annotations[konghq.com/host-aliases]", outside: host, reaches: *also}
  - {at: "metadata.annotations[appgw.ingress.kubernetes.io/hostname-extension]", outside: host, reaches: *also}
  - {at: "metadata.annotations[alb.ingress.kubernetes.io/conditions.*]", matches: host-header, reaches: *also}
  - {at: "metadata.annotations[*snippet*]", matches: '\bserver_name\s+(?P<name>[^;]+)', outside: host, reaches: *also}
  - {at: "metadata.annotations[alb.ingress.kubernetes.io/actions.*]", matches: '(?i)targetGroup(ARN|Name)', reaches: &sends it sends the run's requests to a backend outside the run}
  - {at: "metadata.annotations[*snippet*]", matches: '\bproxy_pass\s+\w+://(?P<name>[\w.-]+)', outside: host, reaches: *sends}
  - {at: "metadata.annotations[cert-manager.io/*-name*]", outside: host, reaches: it orders a certificate for production's name}
  - {at: "metadata.annotations[nginx.ingress.kubernetes.io/mirror-target]", outside: host, removes: it would copy the run's requests to a host outside the run}
  - {at: "metadata.annotations[*.stakater.com/*]", removes: &watched "it would add the run to a dashboard or an uptime monitor, which can page whoever is on call"}
  - {at: "metadata.annotations[uptime*]", removes: *watched}
- group: ""
  kinds: [ConfigMap, Secret]
  effects:
  - {at: metadata.labels.grafana_*, removes: &sidecar "a shared sidecar would load it over production's file of that name, and a clean-up would delete the file"}
  - {at: metadata.labels.loki_rule, removes: *sidecar}
  - {at: "metadata.labels[openpolicyagent.org/*]", removes: it would be loaded into the shared policy engine}
  - {at: "metadata.labels[argocd.argoproj.io/secret-type]", removes: "it holds Argo CD's access to a repository or a cluster, which the run does not need"}
  - {at: "metadata.labels[jenkins.io/credentials-type]", removes: a shared Jenkins would load it over production's credential of that name}
- group: ""
  kind: ServiceAccount
  effects:
  - {at: "metadata.annotations[eks.amazonaws.com/role-arn]", warns: &role "it asks for production's cloud role, which either refuses the run's namespace or gives the run its rights"}
  - {at: "metadata.annotations[iam.gke.io/gcp-service-account]", warns: *role}
  - {at: "metadata.annotations[azure.workload.identity/client-id]", warns: *role}
  - {at: "metadata.annotations[pod-identity.alibabacloud.com/role-name]", warns: *role}
- group: ""
  kind: Pod
  effects:
  - {at: "spec.volumes[].nfs", except: '"readOnly":true', reaches: &shared "it mounts storage that exists outside the run, where it can write to production's files"}
  - {at: "spec.volumes[]", matches: '"(cephfs|glusterfs|azureFile|azureDisk|awsElasticBlockStore|gcePersistentDisk|cinder|rbd|iscsi|fc|portworxVolume|vsphereVolume|flexVolume)":\{', reaches: *shared}
  - {at: "spec.volumes[].csi.driver", except: secrets-store|cert-manager|spiffe|image|datadog, reaches: *shared}
  - {at: "spec.volumes[].hostPath", reaches: "it mounts the node's files, which production's pods may use too"}
  - at: spec.containers[].image
    matches: /(cloudflared|ngrok|frpc|tailscale|twingate/connector|inlets-pro)([:@]|$)
    reaches: it joins production's tunnel with the same credentials, and takes a share of its traffic
  - at: spec.containers[].image
    matches: /(gitlab-runner|actions-runner|buildkite/agent|tfc-agent|drone-runner-\w+|woodpecker-agent|runner-agent|act_runner)([:@]|$)
    reaches: it registers as one of production's runners, and takes its jobs
  - at: spec.containers[].image
    matches: /(external-dns|cluster-autoscaler|terraform|opentofu|atlantis|renovate)([:@]|$)
    reaches: it changes DNS records, infrastructure or repositories as production's copy does
  - at: spec.containers[].image
    matches: /(kube-state-metrics|node-exporter|cadvisor|kubernetes-event-exporter|opencost|x509-certificate-exporter)([:@]|$)
    warns: it reports on production's objects or nodes a second time, which doubles their series and alerts
  - {at: "spec.hostAliases[].ip", outside: host, warns: the run's calls to these names go to an address outside the run}
  - {at: "spec.*ontainers[].lifecycle.*.*.host", outside: host, reaches: &kubelet "it has the kubelet call a host outside the run, past the fence"}
  - {at: "spec.*ontainers[].*Probe.*.host", outside: host, reaches: *kubelet}
  - at: spec.dnsConfig.searches[]
    matches: '^(?P<name>[a-z0-9-]+)\.svc\b'
    outside: namespace
    warns: a short name that the run does not have leads to another namespace's Service
  - {at: spec.hostNetwork, matches: ^true$, reaches: &port "it takes ports of the node, and the traffic that is sent to them"}
  - {at: "spec.*ontainers[].ports[].hostPort", except: ^0$, reaches: *port}
  - {at: "metadata.annotations[iam.amazonaws.com/role]", warns: &role it asks for production's cloud role}
  - {at: metadata.labels.aadpodidbinding, warns: *role}
  - {at: "metadata.annotations[vault.*/*role]", warns: &vault "it logs in to Vault with production's role, which may not trust the run's namespace"}
  - {at: "metadata.annotations[vault.hashicorp.com/agent-inject-secret-*]", warns: *vault}
  - {at: "metadata.annotations[consul.hashicorp.com/connect-inject]", matches: ^true$, reaches: &consul "it registers in Consul under production's name, and takes its traffic"}
  - {at: "metadata.annotations[consul.hashicorp.com/connect-service]", reaches: *consul}
  - {at: "metadata.*[spiffe.io/spiffe-id]", warns: it asks for production's workload identity}
  - {at: "spec.*ontainers[].securityContext.privileged", matches: ^true$, reaches: "it can change the node, which production's pods share"}
  - at: spec.affinity.podAntiAffinity.required*[].namespaceSelector
    except: kubernetes\.io/metadata\.name
    removes: &repels it would keep the pods of other namespaces off its nodes, production's included
  - {at: "spec.affinity.podAntiAffinity.required*[].namespaces[]", outside: namespace, removes: *repels}
  - {at: "metadata.annotations[cni.projectcalico.org/ipAddrs*]", removes: &address it would claim the address of production's pod}
  - {at: "metadata.annotations[cni.projectcalico.org/floatingIPs]", removes: *address}
  - {at: "metadata.annotations[*ovn.kubernetes.io/ip_*]", removes: *address}
  - {at: "metadata.annotations[k8s.v1.cni.cncf.io/networks]", reaches: "it joins a second network, where the fence does not hold"}
  - {at: "metadata.annotations[v1.multus-cni.io/default-network]", reaches: "it joins another network, where the fence does not hold"}
  - {at: "metadata.annotations[cluster-autoscaler.kubernetes.io/safe-to-evict]", matches: ^false$, removes: &stays it would keep the autoscaler from removing or replacing its node}
  - {at: "metadata.annotations[karpenter.sh/do-not-*]", except: ^false$, removes: *stays}
  - at: &env "metadata.labels[tags.datadoghq.com/env]"
    if: [{at: &selected ".spec.selector.matchLabels[tags.datadoghq.com/env]", missing: true}]
    confines: &environment its telemetry would count as that environment's, and could set off its monitors
    set: {to: '"$NAMESPACE"'}
  - {at: *env, if: [{at: *selected}], reaches: *environment}
- group: ""
  kind: PersistentVolumeClaim
  effects:
  - {at: spec.selector, reaches: &existing "it claims an existing volume, which may hold production's data or be taken already"}
  - {at: spec.storageClassName, matches: ^$, if: [{at: spec.volumeName, missing: true}, {at: spec.selector, missing: true}], reaches: *existing}
  - {at: "metadata.annotations[nfs.io/storage-path]", reaches: "it names a directory of the file server, which production's claim may have too"}
  - {at: "metadata.annotations[trident.netapp.io/importOriginalName]", reaches: "it adopts an existing volume, which a clean-up may delete"}
  - {at: spec.dataSource*.name, outside: "*", warns: "its source is not in the base, so the run's claim either stays pending or copies production's data"}
  - {at: "metadata.annotations[volume.beta.kubernetes.io/storage-class]", matches: ^$, reaches: *existing}
# Annotations that do nothing outside a run. An effect for one of these keys still holds.
- group: "*"
  harmlessAnnotations: [
    # Kubernetes, and the hosts that apply a run.
    kubernetes.io/*, "*.kubernetes.io/*", "*.k8s.io/*", "*krm-harness.dev/*", "*helm.sh/*", "*argoproj.io/*", "*fluxcd.io/*", "*kpt.dev/*",
    "*/source-sha", "*/qualification-run",
    "*kapp.k14s.io/*", "*werf.io/*", "*skaffold.dev/*", "*tilt.dev/*",
    # Notes for people, catalogues and linters.
    checksum*, "*checksum", "*hash", "*/owner*", "*/team", "*/contact", "*/description", "*/documentation", "*/docs", "*/runbook",
    "*/repo", "*/repository", "*/version", "*/revision", "*/commit", "*/cost-center", "*/managed-by", "*/note", a8r.io/*, backstage.io/*,
    org.opencontainers.*, artifacthub.io/*, "*kube-linter.io/*", kube-score/*, "*fairwinds.com/*", checkov.io/*, "*kyverno.io/*",
    # Metrics, logs and traces of the run's own pods.
    prometheus.io/*, prometheus.io.*, "*.grafana.com/*", co.elastic.*, fluentbit.io/*, "*opentelemetry.io/*", "*jaegertracing.io/*",
    "*datadoghq.com/*", "*dynatrace.com/*", newrelic.io/*, "*splunk.com/*", sumologic.com/*,
    # Meshes and sidecars, which work by namespace.
    "*istio.io/*", "*linkerd.io/*", "*kuma.io/*", appmesh.k8s.aws/*, dapr.io/*, vault.hashicorp.com/*, "*.banzaicloud.io/*",
    reloader.stakater.com/*, "*.reloader.stakater.com/*", wave.pusher.com/*,
    # How a proxy or a load balancer treats the run's own traffic.
    nginx.org/*, nginx.com/*, haproxy.org/*, haproxy-ingress.github.io/*, konghq.com/*, projectcontour.io/*, k8s.apisix.apache.org/*,
    ingress.cilium.io/*, cloud.google.com/backend-config, beta.cloud.google.com/backend-config, cloud.google.com/app-protocols,
    cloud.google.com/load-balancer-type, cloud.google.com/l4-rbs, cloud.google.com/neg-status, networking.gke.io/*, metallb.*,
    "*cert-manager.io/*", "*.openshift.io/*",
    # Secrets that are made in place, and the options of a cloud role.
    secret-generator.v1.mittwald.de/*, sealedsecrets.bitnami.com/*, eks.amazonaws.com/*, azure.workload.identity/*,
    # When a workload of the run is updated or scaled, and what the server and Rancher note on it.
    keel.sh/*, downscaler/*, deprecated.daemonset.template.generation, field.cattle.io/publicEndpoints,
    # What the cluster's own backup takes.
    "*.velero.io/*", cnpg.io/*]
