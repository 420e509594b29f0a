# One trial for each open pull request with the label trial. Closing it deletes the trial.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: indexer-trials
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - pullRequest:
      github:
        api: https://git.example/
        owner: search
        repo: indexer
        labels: [trial]
        tokenRef: {secretName: github-token, key: token}
      requeueAfterSeconds: 60
  template:
    metadata:
      # Each name has the repository's in it, since two repositories both have a pull request 7.
      name: qual-indexer-{{.number}}
      finalizers: [resources-finalizer.argocd.argoproj.io]
    spec:
      project: trials
      source:
        repoURL: https://git.example/search/indexer.git
        targetRevision: "{{.head_sha}}"
        path: examples/overlays/argocd/app
        plugin:
          name: krm-harness
          parameters:
          - {name: run-id, string: "qual-indexer-{{.number}}"}
          - {name: namespace, string: "qual-indexer-{{.number}}"}
          - {name: source-sha, string: "{{.head_sha}}"}
      destination:
        name: in-cluster
        namespace: qual-indexer-{{.number}}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        # A failed test would else run five more times.
        retry: {limit: 0}
        syncOptions: [FailOnSharedResource=true, ApplyOutOfSyncOnly=true]
