apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: search
resources:
- deployment.yaml
- smoke.yaml
configMapGenerator:
- name: indexer
  literals:
  - BATCH_SIZE=500
