# What an upgrade and a drain need. Each value that must not be kept says private.
apiVersion: v1
kind: Node
metadata: {name: n1}
status: {conditions: [{type: Ready, status: "True", message: private}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: by-kubectl
  namespace: shop
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: >-
      {"spec": {"replicas": 3, "selector": {}, "strategy": {"rollingUpdate": {"maxSurge": 0}}, "template": {"spec": {"nodeSelector": {"a": "b"},
      "containers": [{"name": "app", "args": ["private"], "resources": {"requests": {"cpu": "1"}}}]}}}}
spec:
  replicas: 5
  paused: true
  selector: {matchLabels: {app: a}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 2}}
  template:
    metadata: {annotations: {template: private}}
    spec:
      nodeSelector: {a: b, patched: "true"}
      tolerations: [{key: patched, operator: Exists}]
      containers:
      - name: app
        args: [private]
        env: [{name: A, value: private}]
        livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Authorization, value: private}]}}
        lifecycle: {preStop: {exec: {command: [private]}}}
        resources: {requests: {cpu: "2", memory: 1Gi}}
      - {name: patched, resources: {limits: {cpu: 100m}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: by-the-server
  namespace: shop
  managedFields:
  - manager: kustomize-controller
    operation: Apply
    fieldsV1:
      f:spec: {f:selector: {}, f:template: {f:spec: {f:nodeSelector: {}, f:containers: {'k:{"name":"db"}': {.: {}, f:name: {}}}}}}
  - {manager: kubectl-patch, operation: Update, fieldsV1: {f:spec: {f:replicas: {}, f:updateStrategy: {f:rollingUpdate: {f:partition: {}}}}}}
spec:
  replicas: 3
  selector: {matchLabels: {app: db}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 2}}
  template: {spec: {nodeSelector: {a: b}, containers: [{name: db}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: meshed, namespace: shop, annotations: {vault: private}, ownerReferences: [{kind: ReplicaSet, name: r, controller: true}]}
spec:
  nodeName: n1
  schedulerName: default-scheduler
  nodeSelector: {a: b}
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: gpu, operator: Exists}
  topologySpreadConstraints:
  - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
  - {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  initContainers: [{name: proxy, restartPolicy: Always, command: [private], resources: {requests: {cpu: 100m}}}]
  containers: [{name: app, resources: {limits: {cpu: "1"}}}]
  ephemeralContainers: [{name: debug, args: [private]}]
  volumes:
  - {name: a, emptyDir: {}}
  - {name: b, csi: {driver: d, volumeAttributes: {key: private}}}
  - {name: c, gcePersistentDisk: {pdName: disk}}
status: {phase: Pending, message: private, containerStatuses: [{name: app, state: {terminated: {message: private}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: agent-1, namespace: shop, ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]}
spec:
  nodeName: n1
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}}}
  tolerations: [{operator: Exists}]
  containers: [{name: agent}]
---
apiVersion: v1
kind: Pod
metadata: {name: static-n1, namespace: shop, annotations: {kubernetes.io/config.mirror: abc}}
spec: {nodeName: n1, nodeSelector: {a: b}, containers: [{name: static}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: b, namespace: shop}
spec: {maxUnavailable: 1}
status: {expectedPods: 2, conditions: [{type: DisruptionAllowed, status: "False", reason: SyncFailed, message: private}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a, namespace: shop}
spec: {scaleTargetRef: {kind: Deployment, name: by-kubectl}, maxReplicas: 9, metrics: [{type: private}]}
---
apiVersion: v1
kind: Service
metadata: {name: a, namespace: shop, annotations: {key: private}}
spec: {clusterIP: None, ipFamilies: [IPv6, IPv4]}
---
apiVersion: v1
kind: Service
metadata: {name: b, namespace: shop}
spec:
  type: LoadBalancer
  clusterIP: 10.96.0.9
  clusterIPs: [10.96.0.9, "fd00::9"]
  healthCheckNodePort: 30100
  ports: [{name: private, port: 53, nodePort: 30530}, {port: 53, protocol: UDP, nodePort: 30530}, {port: 80}]
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: a, namespace: shop}
spec: {targetRef: {kind: Deployment, name: by-kubectl}, resourcePolicy: {containerPolicies: [{containerName: private}]}}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: only-recommends, namespace: shop}
spec: {targetRef: {kind: Deployment, name: by-kubectl}, updatePolicy: {updateMode: "Off"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: mesh}
webhooks:
- name: inject.mesh.example
  clientConfig: {url: "https://mesh.example/private"}
  namespaceSelector: {matchLabels: {mesh: "on"}}
  objectSelector: {}
  rules: [{operations: [CREATE], apiGroups: [""], resources: [pods]}]
- name: other.mesh.example
  rules: [{operations: ["*"], apiGroups: [""], resources: [pods/exec, services]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: limits}
spec:
  matchConstraints: {namespaceSelector: {matchLabels: {a: b}}, resourceRules: [{operations: ["*"], apiGroups: ["*"], resources: ["*"]}]}
  validations: [{expression: private}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: denies}
spec: {policyName: limits, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {c: d}}}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: warns}
spec: {policyName: limits, validationActions: [Warn]}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: batch}
spec:
  limits: {cpu: "100", nvidia.com/gpu: "0"}
  template:
    metadata: {labels: {pool: batch}, annotations: {key: private}}
    spec: {taints: [{key: batch, effect: NoSchedule}], requirements: [{key: zone, operator: In, values: [a], minValues: 1}]}
status: {resources: {cpu: "8"}, conditions: [{type: Ready, status: "False", message: private}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-autoscaler-status, namespace: kube-system}
data:
  status: |
    time: 2026-01-01 00:00:00 +0000 UTC
    nodeGroups:
    - name: general
      health: {status: Healthy, cloudProviderTarget: 3, minSize: 1, maxSize: 10}
      scaleUp: {status: Backoff, backoffInfo: {errorMessage: private}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, annotations: {linkerd.io/inject: enabled, contact: private}}
