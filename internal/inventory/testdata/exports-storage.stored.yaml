apiVersion: krm-harness.dev/v1alpha1
kind: Inventory
metadata:
  name: inventory
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  serverVersion: "1.33"
  kubeletVersion: "1.32"
  exported:
  - Pod
  - PodConstraints
  kinds:
  - group: example.com
    kind: Widget
    namespaced: true
  nodes:
  - name: n1
    labels: zone=a
    allocatable: cpu=4
  pods:
  - namespace: shop
    owner: StatefulSet/db
    priority: 100
    violates: restricted
    claims: data-db-0 db-0-scratch
    ephemeral: db-0-scratch
    scopes:
    - BestEffort
    notReady: true
    nodes: n1
  finishedPods:
    shop: 1
  storage:
    classes:
    - name: disk
      provisioner: ebs.csi.aws.com
      default: true
      created: "2026-01-01T00:00:00Z"
      waitForFirstConsumer: true
      allowedTopologies:
      - matchLabelExpressions:
        - key: zone
          values:
          - a
    drivers:
    - name: ebs.csi.aws.com
      attachRequired: true
      storageCapacity: true
    csiNodes:
    - name: n1
      drivers:
      - name: ebs.csi.aws.com
        topologyKeys:
        - zone
        count: 25
    volumes:
    - name: pv-1
      class: disk
      capacity: 1Gi
      accessModes:
      - ReadWriteOnce
      driver: ebs.csi.aws.com
      nodeAffinity:
        nodeSelectorTerms:
        - matchExpressions:
          - key: zone
            operator: In
            values:
            - a
      claim: shop/data-db-0
      phase: Bound
    claims:
    - namespace: shop
      name: data-db-0
      class: disk
      storage: 1Gi
      accessModes:
      - ReadWriteOnce
      volumeName: pv-1
      phase: Bound
    attachments:
    - volume: pv-1
      node: n1
      driver: ebs.csi.aws.com
    capacities:
    - namespace: kube-system
      name: zone-a
      class: disk
      topology:
        matchLabels:
          zone: a
      largest: 10Gi
  running:
  - kind: StatefulSet
    namespace: shop
    name: db
    replicas: 2
    template: 475984601152ab39
    containers:
    - db
    updating: true
    revision: controller-revision-hash=db-2
    immutable:
      podManagementPolicy: OrderedReady
      selector: app=db
      serviceName: db
      volumeClaimTemplates: 74234e98afe7498f
  whole: true
