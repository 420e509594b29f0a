# Valid workloads that set as many fields as can stand together. Tests change one field at a time.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  selector: {matchLabels: {app: web}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template:
    metadata: {labels: {app: web, tier: front}, annotations: {controller.kubernetes.io/pod-deletion-cost: "5"}}
    spec:
      hostAliases: [{ip: 192.0.2.1, hostnames: [db.example]}]
      dnsConfig: {nameservers: [192.0.2.2], searches: [svc.example], options: [{name: ndots, value: "2"}]}
      readinessGates: [{conditionType: example.com/ready}]
      imagePullSecrets: [{name: pull}]
      nodeSelector: {kubernetes.io/os: linux}
      os: {name: linux}
      resourceClaims: [{name: gpu, resourceClaimName: gpu}]
      securityContext:
        runAsUser: 1
        supplementalGroups: [2]
        sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]
        seccompProfile: {type: Localhost, localhostProfile: web.json}
        appArmorProfile: {type: Localhost, localhostProfile: web}
      tolerations: [{key: pool, operator: Equal, value: web, effect: NoExecute, tolerationSeconds: 5}]
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: [tier]}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions: [{key: pool, operator: In, values: [web]}]
              matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]
          preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, preference: {matchExpressions: [{key: pool, operator: In, values: [web]}]}}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: zone, namespaces: [default], labelSelector: {matchExpressions: [{key: app, operator: In, values: [db]}]}, matchLabelKeys: [tier]}
          preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {app: web}}, mismatchLabelKeys: [tier]}}
      initContainers:
      - {name: setup, image: "registry.example/setup"}
      - {name: proxy, image: "registry.example/proxy:1", restartPolicy: Always, startupProbe: {grpc: {port: 9000}}}
      containers:
      - name: app
        image: registry.example/app:1
        ports: [{name: http, containerPort: 80, hostPort: 8080}]
        resources: {requests: {cpu: 100m, memory: 1024Mi}, limits: {memory: 1Gi, hugepages-2Mi: 4Mi, example.com/gpu: 1}, claims: [{name: gpu}]}
        resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
        env:
        - {name: PLAIN, value: text}
        - {name: LABEL, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: MAP, valueFrom: {configMapKeyRef: {name: settings, key: a}}}
        - {name: SECRET, valueFrom: {secretKeyRef: {name: login, key: a}}}
        envFrom: [{prefix: APP_, configMapRef: {name: settings}}, {secretRef: {name: login}}]
        livenessProbe: {httpGet: {port: http, httpHeaders: [{name: Accept, value: text/plain}]}}
        readinessProbe: {tcpSocket: {port: 80}}
        lifecycle: {postStart: {exec: {command: [warm]}}, preStop: {sleep: {seconds: 5}}}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [NET_BIND_SERVICE]}, seccompProfile: {type: RuntimeDefault}}
        volumeMounts: [{name: scratch, mountPath: /tmp, subPath: app}, {name: settings, mountPath: /etc/app, readOnly: true, recursiveReadOnly: IfPossible}]
        volumeDevices: [{name: disk, devicePath: /dev/disk}]
      volumes:
      - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
      - {name: settings, configMap: {name: settings, items: [{key: a, path: a}]}}
      - {name: login, secret: {secretName: login, items: [{key: a, path: a}]}}
      - {name: disk, persistentVolumeClaim: {claimName: disk}}
      - {name: host, hostPath: {path: /var/log}}
      - {name: share, nfs: {server: nfs.example, path: /share}}
      - {name: inline, csi: {driver: files.example}}
      - {name: own, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
      - name: facts
        downwardAPI:
          items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}, {path: memory, resourceFieldRef: {containerName: app, resource: limits.memory}}]
      - name: all
        projected:
          sources:
          - serviceAccountToken: {path: token}
          - configMap: {name: settings, items: [{key: a, path: a}]}
          - secret: {name: login}
          - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
      - {name: unset}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: default}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "db:1", volumeMounts: [{name: data, mountPath: /data}]}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: "agent:1"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: default}
spec:
  completions: 2
  completionMode: Indexed
  successPolicy: {rules: [{succeededCount: 1}]}
  podFailurePolicy:
    rules: [{action: FailJob, onExitCodes: {operator: In, values: [2]}}, {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]
  template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: "migrate:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: default}
spec:
  schedule: "*/5 1-3 * jan MON,fri"
  timeZone: Etc/UTC
  jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: report, image: "report:1"}]}}}}
