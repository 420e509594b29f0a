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
