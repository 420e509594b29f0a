apiVersion: v1
kind: Namespace
metadata:
  name: qual
  labels:
    krm-harness.dev/qualification-run: run
    pod-security.kubernetes.io/enforce: baseline
  annotations:
    krm-harness.dev/render: '{"sources":["shop"],"nodes":["n1","n2"],"omitted":["omit:Ingress"]}'
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: qualification-ceiling
  namespace: qual
  labels:
    krm-harness.dev/qualification-run: run
  annotations:
    krm-harness.dev/quota-sum: 99c455ef7f7a8bfb
spec:
  hard:
    limits.cpu: 400m
    limits.memory: 256Mi
    persistentvolumeclaims: "0"
    pods: "4"
    requests.cpu: 400m
    requests.memory: 256Mi
    services.loadbalancers: "0"
    services.nodeports: "0"
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: run
  labels:
    krm-harness.dev/qualification-run: run
value: -1000
globalDefault: false
preemptionPolicy: Never
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: qual, labels: {krm-harness.dev/qualification-run: run}, annotations: {krm-harness.dev/undo: '[{"at":"/spec/template/spec/containers/name=app/image","sum":"9acfc4ca","was":"app:1"},{"at":"/spec/template/spec/containers/name=app/resources/limits/cpu","sum":"4bc12d1b"},{"at":"/spec/template/spec/containers/name=app/resources/limits/memory","sum":"e8633fd8"},{"at":"/spec/template/spec/containers/name=app/resources/requests/cpu","sum":"4bc12d1b"},{"at":"/spec/template/spec/containers/name=app/resources/requests/memory","sum":"e8633fd8"},{"at":"/spec/replicas","sum":"d4735e3a"},{"at":"/spec/template/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/-","sum":"cdd92b2b 41635a40"},{"at":"/spec/template/spec/topologySpreadConstraints/-","sum":"d6c5b1ef"}]'}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web, krm-harness.dev/qualification-run: run}, annotations: {krm-harness.dev/source-sha: cccccccccccccccccccccccccccccccccccccccc}}
    spec:
      containers:
      - {name: app, image: "app@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", args: ["--peer=web.qual:80"], resources: {limits: {cpu: 100m, memory: 64Mi}, requests: {cpu: 100m, memory: 64Mi}}}
      priorityClassName: run
      preemptionPolicy: Never
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - n1
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - n2
      topologySpreadConstraints:
      - maxSkew: 1
        minDomains: 2
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: web}}
        matchLabelKeys:
        - pod-template-hash
  replicas: 2
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: qual, labels: {krm-harness.dev/qualification-run: run}, annotations: {krm-harness.dev/undo: '[{"at":"/spec/type","sum":"618dfd75","was":"NodePort"},{"at":"/spec/ports/0/nodePort","was":30080}]'}}
spec: {type: ClusterIP, selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: qual, labels: {krm-harness.dev/qualification-run: run}, annotations: {krm-harness.dev/undo: '[{"at":"/spec/template/spec/containers/name=app/image","sum":"9acfc4ca","was":"app:1"},{"at":"/spec/template/spec/containers/name=app/resources/limits/cpu","sum":"4bc12d1b"},{"at":"/spec/template/spec/containers/name=app/resources/limits/memory","sum":"e8633fd8"},{"at":"/spec/template/spec/containers/name=app/resources/requests/cpu","sum":"4bc12d1b"},{"at":"/spec/template/spec/containers/name=app/resources/requests/memory","sum":"e8633fd8"},{"at":"/spec/template/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/-","sum":"cdd92b2b 41635a40"}]'}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - {name: app, image: "app@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", resources: {limits: {cpu: 100m, memory: 64Mi}, requests: {cpu: 100m, memory: 64Mi}}}
      priorityClassName: run
      preemptionPolicy: Never
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - n1
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - n2
    metadata:
      labels:
        krm-harness.dev/qualification-run: run
      annotations:
        krm-harness.dev/source-sha: cccccccccccccccccccccccccccccccccccccccc
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reader-run
  labels: {krm-harness.dev/qualification-run: run}
  annotations:
    krm-harness.dev/undo: '[{"at":"/metadata/name","sum":"d5cd8e05","was":"reader"},{"at":"/metadata/labels/rbac.authorization.k8s.io~1aggregate-to-view","was":"true"},{"at":"/metadata/labels/rbac.authorization.k8s.io~1aggregate-to-edit","was":"true"}]'
