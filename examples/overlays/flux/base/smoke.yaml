apiVersion: batch/v1
kind: Job
metadata:
  name: smoke
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: smoke
        image: registry.example/search/indexer:main
        args: [self-test]
        resources:
          limits: {cpu: 100m, memory: 128Mi}
