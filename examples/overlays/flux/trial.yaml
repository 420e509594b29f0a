# Flux's objects for one pull request. The workflow puts its name in place of RUN_ID.
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: RUN_ID
  namespace: flux-system
spec:
  interval: 1m
  url: oci://registry.example/search/indexer-trial
  ref:
    tag: RUN_ID
---
# Never set targetNamespace: Flux would rename the run's Namespace to it, adopt that namespace, and later delete it.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: RUN_ID
  namespace: flux-system
spec:
  sourceRef: {kind: OCIRepository, name: RUN_ID}
  path: ./run
  interval: 10m
  prune: true
  wait: true
  timeout: 10m
---
# The tests start once the run is healthy at the same commit.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: RUN_ID-tests
  namespace: flux-system
spec:
  dependsOn: [{name: RUN_ID}]
  sourceRef: {kind: OCIRepository, name: RUN_ID}
  path: ./tests
  interval: 10m
  prune: true
  wait: true
  timeout: 10m
