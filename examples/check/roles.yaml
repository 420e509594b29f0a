# What `krm-harness check --live` and `export` read in the namespace platform. Add a list rule for any other kind that you expect.
apiVersion: v1
kind: ServiceAccount
metadata: {name: krm-harness-check, namespace: platform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: krm-harness-check, namespace: platform}
rules:
  - apiGroups: [""]
    resources: [pods, services, configmaps, secrets, serviceaccounts, persistentvolumeclaims, resourcequotas, limitranges]
    verbs: [list]
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [list]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [httproutes, grpcroutes, tcproutes, tlsroutes, udproutes], verbs: [list]}
  - {apiGroups: [route.openshift.io], resources: [routes], verbs: [list]}
  # Optional. Events say why a pod is stuck, and check --live shows the log of one that failed.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # Only for --env. It allows any command in any pod of the namespace.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: krm-harness-check, namespace: platform}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: krm-harness-check}
subjects: [{kind: ServiceAccount, name: krm-harness-check, namespace: platform}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: krm-harness-check}
rules:
  - {apiGroups: [""], resources: [namespaces, nodes], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: krm-harness-check}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: krm-harness-check}
subjects: [{kind: ServiceAccount, name: krm-harness-check, namespace: platform}]
