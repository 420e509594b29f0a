# Deletes the runs whose --ttl has passed, each hour. Apply roles.yaml first, and name an image that you built from the Dockerfile.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sweep
  namespace: krm-harness
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 900
      template:
        spec:
          serviceAccountName: sweeper
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            seccompProfile: {type: RuntimeDefault}
          containers:
          - name: sweep
            image: registry.example/krm-harness:latest
            args: [cleanup, --expired]
            resources:
              requests: {cpu: 50m, memory: 64Mi}
              limits: {memory: 256Mi}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
