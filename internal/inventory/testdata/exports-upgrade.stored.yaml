apiVersion: krm-harness.dev/v1alpha1
kind: Inventory
metadata:
  name: inventory
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  exported:
  - Pod
  - PodConstraints
  nodes:
  - name: n1
  pods:
  - namespace: shop
    owner: DaemonSet/agent
    violates: restricted
    scopes:
    - BestEffort
    nodes: n1
  - namespace: shop
    owner: Node
    violates: restricted
    scopes:
    - BestEffort
    nodes: n1
  - namespace: shop
    owner: ReplicaSet/r
    requests: cpu=1100m
    limits: cpu=1
    violates: restricted
    emptyDir: true
    disk: true
    containers:
    - name: proxy
      init: true
      sidecar: true
      requests: cpu=100m
    - name: app
      requests: cpu=1
      limits: cpu=1
    constraints:
      nodeSelector:
        a: b
      tolerations:
      - key: gpu
        operator: Exists
      spreads:
      - maxSkew: 1
        topologyKey: zone
        whenUnsatisfiable: DoNotSchedule
    notReady: true
    starting: true
    nodes: n1
  namespaces:
  - name: shop
  namespaceMarks:
  - name: shop
    labels: linkerd.io/inject=enabled
  disruptionBudgets:
  - namespace: shop
    name: b
    spec:
      maxUnavailable: 1
    expected: 2
    syncFailed: true
  running:
  - kind: Deployment
    namespace: shop
    name: by-kubectl
    replicas: 5
    paused: true
    template: c23157cea1ca537b
    containers:
    - app
    - patched
    requests: cpu=2100m,memory=1Gi
    immutable:
      selector: app=a
    applied:
    - replicas
    kept:
      maxUnavailable: 2
      nodeSelector:
        patched: "true"
      tolerations:
      - key: patched
        operator: Exists
      containers:
      - name: app
        requests: memory=1Gi
      - name: patched
        limits: cpu=100m
  - kind: StatefulSet
    namespace: shop
    name: by-the-server
    replicas: 3
    template: 251a0f98a3cb27e0
    containers:
    - db
    immutable:
      podManagementPolicy: OrderedReady
      selector: app=db
      serviceName: ""
      volumeClaimTemplates: 74234e98afe7498f
    kept:
      partition: 2
  autoscalers:
  - namespace: shop
    name: a
    targetKind: Deployment
    target: by-kubectl
    min: 1
    max: 9
  verticalAutoscalers:
  - namespace: shop
    name: a
    targetKind: Deployment
    target: by-kubectl
  services:
  - namespace: shop
    name: a
    type: ClusterIP
    clusterIP: None
    ipFamily: IPv6
  - namespace: shop
    name: b
    type: LoadBalancer
    clusterIP: 10.96.0.9
    secondIP: fd00::9
    nodePorts:
    - 30100
    - 30530
  admitters:
  - kind: MutatingWebhookConfiguration
    name: inject.mesh.example
    mutates: true
    namespaceSelector:
      matchLabels:
        mesh: "on"
  - kind: ValidatingAdmissionPolicy
    name: limits
    namespaceSelector:
      matchLabels:
        a: b
      matchExpressions:
      - key: c
        operator: In
        values:
        - d
  pools:
  - name: general
    autoscaler: cluster-autoscaler
    size: 3
    max: 10
    stalled: true
  - name: batch
    autoscaler: karpenter
    labels: pool=batch
    requirements:
    - key: zone
      operator: In
      values:
      - a
    taints:
    - key: batch
      effect: NoSchedule
    limits: cpu=100,nvidia.com/gpu=0
    used: cpu=8
    stalled: true
  whole: true
