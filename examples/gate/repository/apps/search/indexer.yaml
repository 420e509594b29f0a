apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  replicas: ${REPLICAS:=1}
  selector:
    matchLabels:
      app: indexer
  template:
    metadata:
      labels:
        app: indexer
    spec:
      containers:
      - name: app
        image: registry.example/search/indexer:4.0
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {cpu: 100m, memory: 128Mi}
