apiVersion: krm-harness.dev/v1alpha1
kind: Inventory
metadata:
  name: inventory
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  serverVersion: "1.34"
  exported:
  - CSIDriver
  - CSINode
  - CSIStorageCapacity
  - DaemonSet
  - Deployment
  - HorizontalPodAutoscaler
  - Job
  - LimitRange
  - MutatingWebhookConfiguration
  - Namespace
  - PersistentVolume
  - PersistentVolumeClaim
  - Pod
  - PodConstraints
  - PodDisruptionBudget
  - PriorityClass
  - ResourceQuota
  - RuntimeClass
  - Service
  - ServiceAccount
  - StatefulSet
  - StorageClass
  - ValidatingAdmissionPolicy
  - ValidatingAdmissionPolicyBinding
  - ValidatingWebhookConfiguration
  - VolumeAttachment
  nodes:
  - name: gen-a1
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=gen-a1,kubernetes.io/os=linux,node.kubernetes.io/instance-type=m6i.2xlarge,pool=gen,topology.ebs.csi.aws.com/zone=eu-west-1a,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1a
    allocatable: cpu=7910m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  - name: gen-a2
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=gen-a2,kubernetes.io/os=linux,node.kubernetes.io/instance-type=m6i.2xlarge,pool=gen,topology.ebs.csi.aws.com/zone=eu-west-1a,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1a
    allocatable: cpu=7910m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  - name: gen-b1
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=gen-b1,kubernetes.io/os=linux,node.kubernetes.io/instance-type=m6i.2xlarge,pool=gen,topology.ebs.csi.aws.com/zone=eu-west-1b,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1b
    allocatable: cpu=7910m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  - name: gen-b2
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=gen-b2,kubernetes.io/os=linux,node.kubernetes.io/instance-type=m6i.2xlarge,pool=gen,topology.ebs.csi.aws.com/zone=eu-west-1b,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1b
    allocatable: cpu=7910m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  - name: gen-c1
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=gen-c1,kubernetes.io/os=linux,node.kubernetes.io/instance-type=m6i.2xlarge,pool=gen,topology.ebs.csi.aws.com/zone=eu-west-1c,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1c
    allocatable: cpu=7910m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  - name: gen-c2
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=gen-c2,kubernetes.io/os=linux,node.kubernetes.io/instance-type=m6i.2xlarge,pool=gen,topology.ebs.csi.aws.com/zone=eu-west-1c,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1c
    allocatable: cpu=7910m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  - name: gpu-a1
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=gpu-a1,kubernetes.io/os=linux,node.kubernetes.io/instance-type=g5.2xlarge,nvidia.com/gpu.present=true,pool=gpu,topology.ebs.csi.aws.com/zone=eu-west-1a,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1a
    allocatable: cpu=7910m,ephemeral-storage=90Gi,memory=29Gi,nvidia.com/gpu=1,pods=58
    taints:
    - key: nvidia.com/gpu
      value: "true"
      effect: NoSchedule
  - name: gpu-b1
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=gpu-b1,kubernetes.io/os=linux,node.kubernetes.io/instance-type=g5.2xlarge,nvidia.com/gpu.present=true,pool=gpu,topology.ebs.csi.aws.com/zone=eu-west-1b,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1b
    allocatable: cpu=7910m,ephemeral-storage=90Gi,memory=29Gi,nvidia.com/gpu=1,pods=58
    taints:
    - key: nvidia.com/gpu
      value: "true"
      effect: NoSchedule
  - name: mem-a1
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=mem-a1,kubernetes.io/os=linux,node.kubernetes.io/instance-type=r6i.xlarge,pool=mem,topology.ebs.csi.aws.com/zone=eu-west-1a,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1a
    allocatable: cpu=3920m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  - name: mem-b1
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=mem-b1,kubernetes.io/os=linux,node.kubernetes.io/instance-type=r6i.xlarge,pool=mem,topology.ebs.csi.aws.com/zone=eu-west-1b,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1b
    allocatable: cpu=3920m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  - name: mem-c1
    labels: kubernetes.io/arch=amd64,kubernetes.io/hostname=mem-c1,kubernetes.io/os=linux,node.kubernetes.io/instance-type=r6i.xlarge,pool=mem,topology.ebs.csi.aws.com/zone=eu-west-1c,topology.kubernetes.io/region=eu-west-1,topology.kubernetes.io/zone=eu-west-1c
    allocatable: cpu=3920m,ephemeral-storage=90Gi,memory=29Gi,pods=58
  pods:
  - namespace: kube-system
    owner: DaemonSet/aws-node
    labels: app=aws-node
    requests: cpu=50m,memory=64Mi
    limits: memory=64Mi
    priorityClassName: system-node-critical
    priority: 2000001000
    nodes: gen-a1 gen-a2 gen-b1 gen-b2 gen-c1 gen-c2 gpu-a1 gpu-b1 mem-a1 mem-b1 mem-c1
  - namespace: kube-system
    owner: DaemonSet/ebs-csi-node
    labels: app=ebs-csi-node
    requests: cpu=30m,memory=120Mi
    limits: memory=120Mi
    priorityClassName: system-node-critical
    priority: 2000001000
    nodes: gen-a1 gen-a2 gen-b1 gen-b2 gen-c1 gen-c2 gpu-a1 gpu-b1 mem-a1 mem-b1 mem-c1
  - namespace: kube-system
    owner: DaemonSet/kube-proxy
    labels: app=kube-proxy
    requests: cpu=100m,memory=64Mi
    limits: memory=64Mi
    priorityClassName: system-node-critical
    priority: 2000001000
    nodes: gen-a1 gen-a2 gen-b1 gen-b2 gen-c1 gen-c2 gpu-a1 gpu-b1 mem-a1 mem-b1 mem-c1
  - namespace: kube-system
    owner: DaemonSet/nvidia-device-plugin
    labels: app=nvidia-device-plugin
    requests: cpu=50m,memory=64Mi
    limits: memory=64Mi
    priorityClassName: system-node-critical
    priority: 2000001000
    nodes: gpu-a1 gpu-b1
  - namespace: kube-system
    owner: ReplicaSet/coredns-6d8f9c7b5
    labels: app=coredns
    requests: cpu=100m,memory=170Mi
    limits: memory=170Mi
    priorityClassName: system-cluster-critical
    priority: 2000000000
    nodes: gen-a1 gen-b1
  - namespace: ml
    owner: ReplicaSet/embedder-6d8f9c7b5
    labels: app=embedder
    requests: cpu=3,memory=12Gi,nvidia.com/gpu=1
    limits: memory=12Gi,nvidia.com/gpu=1
    constraints:
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
    nodes: gpu-a1
  - namespace: monitoring
    owner: DaemonSet/fluent-bit
    labels: app=fluent-bit
    requests: cpu=100m,memory=128Mi
    limits: memory=128Mi
    nodes: gen-a1 gen-a2 gen-b1 gen-b2 gen-c1 gen-c2 gpu-a1 gpu-b1 mem-a1 mem-b1 mem-c1
  - namespace: monitoring
    owner: DaemonSet/node-exporter
    labels: app=node-exporter
    requests: cpu=100m,memory=64Mi
    limits: memory=64Mi
    hostPorts:
    - port: 9100
      protocol: TCP
    nodes: gen-a1 gen-a2 gen-b1 gen-b2 gen-c1 gen-c2 gpu-a1 gpu-b1 mem-a1 mem-b1 mem-c1
  - namespace: payments
    owner: ReplicaSet/ledger-6d8f9c7b5
    labels: app=ledger
    requests: cpu=1,memory=4Gi
    limits: memory=4Gi
    priorityClassName: prod-high
    priority: 100000
    antiAffinity:
    - labelSelector:
        matchLabels:
          app: ledger
      topologyKey: kubernetes.io/hostname
    nodes: gen-a1 gen-a2 gen-b1 gen-c1
  - namespace: search
    owner: StatefulSet/opensearch
    labels: app=opensearch
    requests: cpu=1500m,memory=16Gi
    limits: memory=16Gi
    priorityClassName: prod-high
    priority: 100000
    antiAffinity:
    - labelSelector:
        matchLabels:
          app: opensearch
      topologyKey: topology.kubernetes.io/zone
    nodes: mem-a1 mem-b1 mem-c1
  - namespace: teams
    name: bare
    labels: app=bare
    scopes:
    - BestEffort
    nodes: gen-a1
  - namespace: teams
    owner: ReplicaSet/pdb-zero-59cc6dd594
    labels: app=pdb-zero,pod-template-hash=59cc6dd594
    scopes:
    - BestEffort
    nodes: gen-a1 gen-b2
  - namespace: teams
    owner: ReplicaSet/pinned-5dd557f874
    labels: app=pinned,pod-template-hash=5dd557f874
    constraints:
      nodeSelector:
        kubernetes.io/hostname: mem-c1
    scopes:
    - BestEffort
    nodes: mem-c1
  - namespace: teams
    owner: ReplicaSet/singleton-68bb6f7bcb
    labels: app=singleton,pod-template-hash=68bb6f7bcb
    scopes:
    - BestEffort
    nodes: gen-a1
  - namespace: teams
    owner: StatefulSet/one-zone
    labels: app=one-zone,apps.kubernetes.io/pod-index=0,controller-revision-hash=one-zone-8559cffb7c,statefulset.kubernetes.io/pod-name=one-zone-0
    claims: d-one-zone-0
    constraints:
      nodeSelector:
        topology.kubernetes.io/zone: eu-west-1a
    scopes:
    - BestEffort
    nodes: gen-a1
  - namespace: teams
    owner: StatefulSet/one-zone
    labels: app=one-zone,apps.kubernetes.io/pod-index=1,controller-revision-hash=one-zone-8559cffb7c,statefulset.kubernetes.io/pod-name=one-zone-1
    claims: d-one-zone-1
    constraints:
      nodeSelector:
        topology.kubernetes.io/zone: eu-west-1a
    scopes:
    - BestEffort
    nodes: gen-a2
  - namespace: web
    owner: ReplicaSet/bff-6d8f9c7b5
    labels: app=bff
    requests: cpu=250m,memory=1Gi
    limits: memory=1Gi
    nodes: gen-a1 gen-a2 gen-b1*2 gen-c1 gen-c2*3
  - namespace: web
    owner: ReplicaSet/frontend-6d8f9c7b5
    labels: app=frontend
    requests: cpu=500m,memory=1536Mi
    limits: memory=1536Mi
    nodes: gen-a1*3 gen-a2*2 gen-b1*5 gen-b2*3 gen-c1*3 gen-c2*2
  - namespace: web
    owner: ReplicaSet/reports-6d8f9c7b5
    labels: app=reports
    requests: cpu=750m,memory=3Gi
    limits: memory=3Gi
    priorityClassName: batch-low
    priority: -10
    nodes: gen-a1 gen-a2*2 gen-b2*3 gen-c1*2 gen-c2*3
  namespaces:
  - name: default
    labels: kubernetes.io/metadata.name=default
  - name: kube-node-lease
    labels: kubernetes.io/metadata.name=kube-node-lease
  - name: kube-public
    labels: kubernetes.io/metadata.name=kube-public
  - name: kube-system
    labels: kubernetes.io/metadata.name=kube-system
  - name: ml
    labels: kubernetes.io/metadata.name=ml
  - name: monitoring
    labels: kubernetes.io/metadata.name=monitoring
  - name: payments
    labels: kubernetes.io/metadata.name=payments
  - name: search
    labels: kubernetes.io/metadata.name=search
  - name: teams
    labels: kubernetes.io/metadata.name=teams
  - name: web
    labels: kubernetes.io/metadata.name=web
  priorityClasses:
  - name: batch-low
    value: -10
    preemptionPolicy: PreemptLowerPriority
  - name: prod-high
    value: 100000
    preemptionPolicy: PreemptLowerPriority
  - name: system-cluster-critical
    value: 2000000000
    preemptionPolicy: PreemptLowerPriority
  - name: system-node-critical
    value: 2000001000
    preemptionPolicy: PreemptLowerPriority
  runtimeClasses:
  - name: nvidia
  serviceAccounts:
  - default/default
  - kube-node-lease/default
  - kube-public/default
  - kube-system/default
  - kube-system/lean
  - ml/default
  - monitoring/default
  - payments/default
  - search/default
  - teams/default
  - web/default
  disruptionBudgets:
  - namespace: payments
    name: ledger
    spec:
      minAvailable: 3
      selector:
        matchLabels:
          app: ledger
    expected: 4
  - namespace: teams
    name: pdb-zero
    spec:
      selector:
        matchLabels:
          app: pdb-zero
      maxUnavailable: 0
    expected: 2
  - namespace: teams
    name: singleton
    spec:
      minAvailable: 1
      selector:
        matchLabels:
          app: singleton
    expected: 1
  storage:
    classes:
    - name: gp3
      provisioner: ebs.csi.aws.com
      default: true
      created: "2027-01-02T15:15:54Z"
      waitForFirstConsumer: true
      expandable: true
    drivers:
    - name: ebs.csi.aws.com
      attachRequired: true
    csiNodes:
    - name: gen-a1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: gen-a2
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: gen-b1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: gen-b2
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: gen-c1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: gen-c2
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: gpu-a1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: gpu-b1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: mem-a1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: mem-b1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    - name: mem-c1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - topology.ebs.csi.aws.com/zone
        count: 25
    volumes:
    - name: pvc-758fc1d2-f3b1-444a-84d4-22c3675ee49c
      class: gp3
      capacity: 1Gi
      accessModes:
      - ReadWriteOnce
      driver: ebs.csi.aws.com
      nodeAffinity:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.ebs.csi.aws.com/zone
            operator: In
            values:
            - eu-west-1a
      claim: teams/d-one-zone-0
      phase: Bound
    - name: pvc-799ed195-2518-4df1-955d-f52b3d5929cf
      class: gp3
      capacity: 1Gi
      accessModes:
      - ReadWriteOnce
      driver: ebs.csi.aws.com
      nodeAffinity:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.ebs.csi.aws.com/zone
            operator: In
            values:
            - eu-west-1a
      claim: teams/d-one-zone-1
      phase: Bound
    claims:
    - namespace: teams
      name: d-one-zone-0
      class: gp3
      storage: 1Gi
      accessModes:
      - ReadWriteOnce
      volumeName: pvc-758fc1d2-f3b1-444a-84d4-22c3675ee49c
      phase: Bound
    - namespace: teams
      name: d-one-zone-1
      class: gp3
      storage: 1Gi
      accessModes:
      - ReadWriteOnce
      volumeName: pvc-799ed195-2518-4df1-955d-f52b3d5929cf
      phase: Bound
    attachments:
    - volume: pvc-758fc1d2-f3b1-444a-84d4-22c3675ee49c
      node: gen-a1
      driver: ebs.csi.aws.com
    - volume: pvc-799ed195-2518-4df1-955d-f52b3d5929cf
      node: gen-a2
      driver: ebs.csi.aws.com
  running:
  - kind: StatefulSet
    namespace: teams
    name: one-zone
    replicas: 2
    template: ad8c9015d7eec575
    containers:
    - a
    immutable:
      podManagementPolicy: OrderedReady
      selector: app=one-zone
      serviceName: one-zone
      volumeClaimTemplates: e92401cb8df42b91
    applied:
    - replicas
  - kind: Deployment
    namespace: teams
    name: pdb-zero
    replicas: 2
    template: 21613c451a672bfc
    containers:
    - a
    immutable:
      selector: app=pdb-zero
    applied:
    - replicas
  - kind: Deployment
    namespace: teams
    name: pinned
    replicas: 1
    template: 57eb4338554e9fe6
    containers:
    - a
    immutable:
      selector: app=pinned
    applied:
    - replicas
  - kind: Deployment
    namespace: teams
    name: singleton
    replicas: 1
    template: 21f89555dd38398c
    containers:
    - a
    immutable:
      selector: app=singleton
    applied:
    - replicas
  services:
  - namespace: default
    name: kubernetes
    type: ClusterIP
    clusterIP: 127.2.0.1
    ipFamily: IPv4
  whole: true
