# Metrics, alerts, logs and traces.
- group: monitoring.coreos.com
  kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
  status: true
  pods:
    podSpec: spec
    replicas: spec.replicas
    times: spec.shards
    resources: [spec.resources, spec.thanos.resources]
    images: [spec.image, spec.thanos.image]
    labels: spec.podMetadata.labels
    storage: [{claim: spec.storage.volumeClaimTemplate.spec}]
  follows: ["spec.alerting.alertmanagers[].namespace"]
  effects:
  - {at: spec.*NamespaceSelector, warns: it takes its targets or rules from other namespaces too}
  - {at: "spec.alerting.alertmanagers[].namespace", outside: namespace, warns: "it sends alerts to production's Alertmanager, which pages whoever is on call"}
  - {at: spec.alertmanagersUrl, warns: "it sends alerts to production's Alertmanager, which pages whoever is on call"}
  - {at: spec.remoteWrite, reaches: it writes series to production's store under production's labels}
  - {at: spec.**.objectStorageConfig, reaches: it uploads blocks to production's bucket}
  - {at: spec.additionalPeers, reaches: "it joins production's Alertmanager cluster, and shares its silences"}
- group: monitoring.coreos.com
  kind: Alertmanager
  warns: it notifies the receivers that production's does
- group: "*monitoring.coreos.com"
  kinds: [ServiceMonitor, PodMonitor]
  noHealth: true
  follows: ["spec.namespaceSelector.matchNames[]"]
  effects:
  - {at: spec.namespaceSelector.any, matches: ^true$, removes: &twice "it would scrape other namespaces a second time, and double their series"}
  - {at: "spec.namespaceSelector.matchNames[]", outside: namespace, removes: *twice}
- group: monitoring.coreos.com
  kinds: [Probe, ScrapeConfig]
  noHealth: true
  reaches: it scrapes production's targets a second time, which doubles their series and alerts
- group: monitoring.coreos.com
  kind: PrometheusRule
  noHealth: true
  effects:
  - {at: "spec.groups[].rules[].alert", reaches: its alerts can page whoever is on call}
  - {at: "spec.groups[].rules[].record", reaches: it records production's series a second time}
- group: monitoring.coreos.com
  kind: AlertmanagerConfig
  noHealth: true
  reaches: it sends the run's alerts to production's receivers
- group: monitoring.googleapis.com
  kind: PodMonitoring
- group: monitoring.googleapis.com
  kind: Rules
  reaches: its alerts can page whoever is on call
- group: monitoring.googleapis.com
  kinds: [ClusterPodMonitoring, ClusterNodeMonitoring, ClusterRules, GlobalRules]
  scope: cluster
- group: operator.victoriametrics.com
  kinds: [VMServiceScrape, VMPodScrape]
  noHealth: true
  follows: ["spec.namespaceSelector.matchNames[]"]
  effects:
  - {at: spec.namespaceSelector.any, matches: ^true$, removes: &twice "it would scrape other namespaces a second time, and double their series"}
  - {at: "spec.namespaceSelector.matchNames[]", outside: namespace, removes: *twice}
- group: operator.victoriametrics.com
  kinds: [VMProbe, VMStaticScrape, VMNodeScrape, VMScrapeConfig]
  noHealth: true
  reaches: it scrapes production's targets a second time, which doubles their series and alerts
- group: operator.victoriametrics.com
  kinds: [VMRule, VMAlertmanagerConfig, VMAlert, VMAlertmanager]
  reaches: its alerts can page whoever is on call
- group: operator.victoriametrics.com
  kind: VMUser
  reaches: it adds a user to the shared proxy, under production's name
- group: operator.victoriametrics.com
  kinds: [VMSingle, VMAgent, VMAlert, VMAlertmanager, VMAuth]
  status: true
  pods: {podSpec: spec, replicas: spec.replicaCount, resources: [spec.resources], labels: spec.podMetadata.labels}
  follows: ["spec.remoteWrite[].url"]
  effects:
  - {at: "spec.remoteWrite[].url", outside: host, reaches: it writes series to production's store under production's labels}
- group: operator.victoriametrics.com
  kind: VMCluster
  status: true
  makesPods: true
- group: grafana.integreatly.org
  makesPods: false
  reaches: it can overwrite what has the same id in a shared Grafana, and a clean-up deletes that
- group: grafana.integreatly.org
  kind: Grafana
  status: true
  pods: {if: [{at: spec.external, missing: true}], template: spec.deployment.spec.template, replicas: spec.deployment.spec.replicas}
  effects:
  - {at: spec.external, reaches: it lets the run's dashboards overwrite those of a Grafana outside the run}
  - {at: spec.ingress, reaches: &route its operator makes a route for production's host}
  - {at: spec.route, reaches: *route}
- group: monitoring.grafana.com
  kind: PodLogs
  noHealth: true
  effects:
  - {at: spec.namespaceSelector, reaches: it collects the logs of other namespaces a second time}
- group: loki.grafana.com
  kinds: [AlertingRule, RecordingRule]
  reaches: its rules can page whoever is on call
- group: loki.grafana.com
  kind: LokiStack
  makesPods: true
  reaches: it writes to production's bucket, and compacts it
- group: tempo.grafana.com
  makesPods: true
  reaches: it can write to production's bucket, and compact it
- group: opentelemetry.io
  kind: OpenTelemetryCollector
  pods: {if: [{at: spec, except: '"mode":"(sidecar|daemonset)"'}], podSpec: spec, replicas: spec.replicas, resources: [spec.resources], images: [spec.image]}
  otherPods:
  - {if: [{at: spec.mode, matches: ^daemonset$}], perNode: true, podSpec: spec, resources: [spec.resources], images: [spec.image]}
  warns: it exports the run's telemetry to where production's goes
- group: opentelemetry.io
  kind: Instrumentation
  noHealth: true
  follows: [spec.exporter.endpoint]
  effects:
  - {at: spec.exporter.endpoint, outside: host, warns: it exports the run's telemetry to where production's goes}
- group: jaegertracing.io
  kind: Jaeger
  status: true
  makesPods: true
  effects:
  - {at: spec.storage.type, except: ^(memory|badger)$, reaches: "it writes to production's trace store, and prunes it"}
- group: datadoghq.com
  reaches: it manages a monitor, a dashboard or an agent of your Datadog account, which can page whoever is on call
- group: datadoghq.com
  kind: DatadogMetric
  warns: it queries Datadog for production's metric
- group: dynatrace.com
  installs: true
- group: coralogix.com
  makesPods: false
  reaches: it manages an alert or a rule of your Coralogix account, which a clean-up deletes
- group: sloth.slok.dev
  kind: PrometheusServiceLevel
  reaches: its alerts can page whoever is on call
- group: pyrra.dev
  kind: ServiceLevelObjective
  reaches: its alerts can page whoever is on call
- group: logging.banzaicloud.io
  kinds: [Flow, Output, SyslogNGFlow, SyslogNGOutput]
  reaches: it sends the run's logs to where production's go
- group: logging.banzaicloud.io
  kinds: [ClusterFlow, ClusterOutput, SyslogNGClusterFlow, SyslogNGClusterOutput]
  reaches: it can route the logs of every namespace
- group: logging.banzaicloud.io
  kinds: [Logging, FluentbitAgent, LoggingRoute]
  scope: cluster
- group: "*.fluent.io"
  reaches: it sends logs to where production's go
