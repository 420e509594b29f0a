# What `krm-harness prove --live` reads. It needs no Secret, and writes nothing.
apiVersion: v1
kind: Namespace
metadata:
  name: krm-harness
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gate, namespace: krm-harness}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: krm-harness-gate}
rules:
- apiGroups: [""]
  resources: [nodes, pods, namespaces, limitranges, resourcequotas, serviceaccounts, services, persistentvolumes, persistentvolumeclaims]
  verbs: [list]
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list]}
- {apiGroups: [batch], resources: [jobs], verbs: [list]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments], verbs: [list]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, validatingadmissionpolicies,
    validatingadmissionpolicybindings, mutatingadmissionpolicies, mutatingadmissionpolicybindings]
  verbs: [list]
- {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list]}
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: krm-harness-gate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: krm-harness-gate}
subjects:
- {kind: ServiceAccount, name: gate, namespace: krm-harness}
