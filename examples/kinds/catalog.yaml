apiVersion: krm-harness.dev/v1alpha1
kind: KindCatalog
metadata:
  name: platform
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  kinds:
  - group: platform.example.com
    kind: FeatureFlags
    noHealth: true
  - group: platform.example.com
    kind: Worker
    pods: {template: spec.template, replicas: spec.replicas}
    complete: true
    health:
      current: status.readyReplicas == spec.replicas
      failed: status.phase == 'Failed'
  - group: billing.example.com
    reaches: it changes a customer's account, and a clean-up closes it
