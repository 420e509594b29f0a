# An Application's parameters override the run id, the namespace, the source and the images.
apiVersion: krm-harness.dev/v1alpha1
kind: Qualification
metadata:
  name: indexer-trial
spec:
  namespace: indexer-trial
  sourceSha: 843c4a11660fe38ea61e6960a29d4f4796da6488
  nodes:
    count: 2
  images:
  - name: registry.example/search/indexer
    image: registry.example/search/indexer@sha256:01666ec060466c14b9fa06c613fbac449163f2a2017558fe16526209ab78c6b0
  acceptance: [smoke]
  inventoryFiles: [inventory.yaml]
