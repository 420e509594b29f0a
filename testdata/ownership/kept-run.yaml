# The marks of a kept run whose record names no namespace. RUN stands for its id, which is also its namespace's name.
apiVersion: v1
kind: Namespace
metadata:
  name: RUN
  labels: {krm-harness.dev/qualification-run: RUN, pod-security.kubernetes.io/enforce: baseline}
  annotations:
    krm-harness.dev/render: '{"sources":["shop"],"nodes":["n1","n2"]}'
    krm-harness.dev/applied-kinds: ConfigMap.v1. PriorityClass.v1.scheduling.k8s.io ResourceQuota.v1.
    krm-harness.dev/expires: "2100-01-01T00:00:00Z"
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: qualification-ceiling
  namespace: RUN
  labels: {krm-harness.dev/qualification-run: RUN}
spec:
  hard: {pods: "2"}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: RUN
  labels: {krm-harness.dev/qualification-run: RUN}
value: -1000
preemptionPolicy: Never
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dropped
  namespace: RUN
  labels: {krm-harness.dev/qualification-run: RUN}
