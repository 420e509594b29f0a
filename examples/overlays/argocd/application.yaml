apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: indexer-trial
  namespace: argocd
  # Deleting the Application deletes the run.
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: trials
  source:
    repoURL: https://git.example/search/indexer.git
    targetRevision: main
    path: examples/overlays/argocd/app
    plugin:
      name: krm-harness
      parameters:
      - name: run-id
        string: run-12
      - name: namespace
        string: qual-12
      - name: source-sha
        string: $ARGOCD_APP_REVISION
      - name: images
        map:
          registry.example/search/indexer: registry.example/search/indexer@sha256:1e81270f1a47dce22a2e4985250c74b2e3374443734f1492b03ea2cd2af4ec48
  destination:
    name: in-cluster
    namespace: qual-12
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions: [FailOnSharedResource=true, ApplyOutOfSyncOnly=true]
