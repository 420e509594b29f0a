{apiVersion: krm-harness.dev/v1alpha1, kind: Discovery, metadata: {name: server}, serverVersion: v1.33.4-eks-4f2a, kinds: [{group: example.com, kind: Widget, namespaced: true}]}
---
apiVersion: v1
kind: Node
metadata: {name: n1, labels: {zone: a}}
status: {allocatable: {cpu: "4"}, conditions: [{type: Ready, status: "True"}], nodeInfo: {kubeletVersion: v1.32.1}}
---
apiVersion: v1
kind: Pod
metadata: {name: db-0, namespace: shop, ownerReferences: [{kind: StatefulSet, name: db, controller: true}]}
spec:
  nodeName: n1
  priority: 100
  containers: [{name: db, env: [{name: PASSWORD, value: private}]}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}, {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {}}}}]
status: {phase: Running, conditions: [{type: Ready, status: "False"}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: done, namespace: shop}, spec: {containers: [{name: job}]}, status: {phase: Succeeded}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop, generation: 2}
spec:
  replicas: 2
  serviceName: db
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1", env: [{name: PASSWORD, value: private}]}]}}
status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, updateRevision: db-2}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: disk, creationTimestamp: "2026-01-01T00:00:00Z", annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/aws-ebs
parameters: {kmsKeyId: private}
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: ebs.csi.aws.com}, spec: {storageCapacity: true}}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: n1}
spec: {drivers: [{name: ebs.csi.aws.com, nodeID: private, topologyKeys: [zone], allocatable: {count: 25}}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv-1}
spec:
  storageClassName: disk
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: ebs.csi.aws.com, volumeHandle: private, volumeAttributes: {token: private}}
  claimRef: {namespace: shop, name: data-db-0}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
status: {phase: Bound}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-0, namespace: shop}
spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: pv-1}
status: {phase: Bound}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: csi-1}
spec: {attacher: ebs.csi.aws.com, nodeName: n1, source: {persistentVolumeName: pv-1}}
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: zone-a, namespace: kube-system}
storageClassName: disk
nodeTopology: {matchLabels: {zone: a}}
capacity: 10Gi
