# This is safe in Git because it is empty. Give it no data, not even an empty
# value: applying that again would overwrite the token.
apiVersion: v1
kind: Secret
metadata:
  name: worker-credential
  labels:
    krm-harness.dev/credential-target: prepared
  annotations:
    argocd.argoproj.io/sync-options: ServerSideApply=true
    kustomize.toolkit.fluxcd.io/ssa: IfNotPresent
type: Opaque
