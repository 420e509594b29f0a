# What `krm-harness run` and `cleanup` need. A run's namespace is new, so RBAC cannot name it:
# the roles are cluster-wide, and the policy at the end confines their writes to what has the run label.
apiVersion: v1
kind: Namespace
metadata:
  name: krm-harness
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: runner, namespace: krm-harness}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: sweeper, namespace: krm-harness}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: krm-harness-cleanup}
rules:
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, delete]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list, delete]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [get, list, delete]}
# The lock.
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [krm-harness-run], verbs: [get, create, patch, delete]}
# Before Kubernetes 1.33, a clean-up stops the pods first, while they are still fenced.
- {apiGroups: [""], resources: [resourcequotas], resourceNames: [qualification-ceiling], verbs: [get, create, patch]}
- {apiGroups: [""], resources: [pods], verbs: [list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: krm-harness-run}
rules:
# What the proof and the check read.
- {apiGroups: [""], resources: [nodes, persistentvolumes, events], verbs: [list]}
- {apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [list]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments], verbs: [list]}
# What every run makes.
- {apiGroups: [""], resources: [namespaces], verbs: [create, patch]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [create, patch]}
# The kinds of an ordinary base. Add your own.
- apiGroups: [""]
  resources: [resourcequotas, limitranges, serviceaccounts, configmaps, services, persistentvolumeclaims, pods]
  verbs: [get, list, create, patch, delete]
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, create, patch, delete]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list, create, patch, delete]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, create, patch, delete]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, create, patch, delete]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [get, list, create, patch, delete]}
---
# No policy can confine a read, so this role can read every Secret and log of the cluster. Without it a base can
# hold no Secret, spec.secrets can copy none, and the report has no logs and no events,
# whose Secret values it could not hide.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: krm-harness-run-secrets}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get, list, create, patch, delete]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
# Only to adopt a namespace that you have prepared: the run must see that it holds nothing else.
- {apiGroups: ["*"], resources: ["*"], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: krm-harness-cleanup}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: krm-harness-cleanup}
subjects:
- {kind: ServiceAccount, name: runner, namespace: krm-harness}
- {kind: ServiceAccount, name: sweeper, namespace: krm-harness}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: krm-harness-run}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: krm-harness-run}
subjects:
- {kind: ServiceAccount, name: runner, namespace: krm-harness}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: krm-harness-run-secrets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: krm-harness-run-secrets}
subjects:
- {kind: ServiceAccount, name: runner, namespace: krm-harness}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: krm-harness-runs-only}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
  - name: ours
    expression: request.userInfo.username.startsWith('system:serviceaccount:krm-harness:')
  variables:
  - name: subjects
    expression: "namespaceObject != null ? [dyn(namespaceObject)] : [dyn(object), dyn(oldObject)].filter(o, o != null)"
  validations:
  - expression: variables.subjects.all(o, has(o.metadata.labels) && 'krm-harness.dev/qualification-run' in o.metadata.labels)
    message: this account may write only to a run
  - expression: >-
      request.kind.kind != 'Namespace' || object == null ||
      object.metadata.?labels['pod-security.kubernetes.io/enforce'].orValue('') in ['baseline', 'restricted']
    message: a run's namespace must enforce the baseline Pod Security level
  - expression: request.kind.kind != 'PriorityClass' || object == null || object.value <= 0 && !object.?globalDefault.orValue(false)
    message: a run's priority must be at most 0
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: krm-harness-runs-only}
spec:
  policyName: krm-harness-runs-only
  validationActions: [Deny]
