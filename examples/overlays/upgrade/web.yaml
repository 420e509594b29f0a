# The next release asks for half the CPU. It would install and roll out on empty
# nodes, but its first pod has to start beside the old ones, which leave 1 CPU.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: app
        image: registry.example/web:2
        resources:
          requests: {cpu: 1500m, memory: 2Gi}
