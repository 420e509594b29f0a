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
  - PriorityClass
  nodes:
  - name: worker-1
    labels: kubernetes.io/hostname=worker-1,pool=general,zone=a
    allocatable: cpu=3900m,memory=16Gi,nvidia.com/gpu=1,pods=110
  - name: worker-2
    labels: kubernetes.io/hostname=worker-2,pool=batch,zone=b
    allocatable: cpu=2,memory=7812500Ki,pods=110
    taints:
    - key: dedicated
      value: "012"
      effect: NoExecute
    conditions:
    - Cordoned
    - NotReady
    - DiskPressure
  pods:
  - namespace: shop
    name: pod-4
    requests: cpu=8
    violates: restricted
    elsewhere: 1
  - namespace: shop
    owner: ReplicaSet/web-5d4f
    labels: app=web
    requests: cpu=250m,memory=1Gi
    limits: memory=1Gi
    violates: restricted
    nodes: worker-1*2
  - namespace: trial
    name: pod-3
    labels: app=guard,krm-harness.dev/qualification-run=run-1
    priorityClassName: low
    violates: baseline
    scopes:
    - BestEffort
    hostPorts:
    - port: 8080
      protocol: TCP
    antiAffinity:
    - labelSelector:
        matchLabels:
          app: "on"
      topologyKey: zone
    deleting: true
    nodes: worker-2
  finishedPods:
    shop: 1
  namespaces:
  - name: shop
    labels: pod-security.kubernetes.io/enforce=baseline
  priorityClasses:
  - name: low
    value: -10
    preemptionPolicy: Never
  runtimeClasses:
  - name: vm
    overhead:
      podFixed:
        cpu: 250m
  serviceAccounts:
  - shop/default
  limitRanges:
  - namespace: shop
    name: defaults
    limits:
    - type: Container
      default:
        cpu: 500m
  quotas:
  - namespace: shop
    name: ceiling
    spec:
      hard:
        pods: "10"
    used:
      pods: "3"
  disruptionBudgets:
  - namespace: shop
    name: web
    spec:
      minAvailable: 50%
      selector:
        matchLabels:
          app: web
  whole: true
