package render_test

import (
	"strings"
	"testing"
)

var autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "shop/h",
	"spec: {minReplicas: 2, maxReplicas: 10, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")

func TestQuota(t *testing.T) {
	const hard = "ResourceQuota/qualification-ceiling spec.hard."
	as := func(kind, workload string) string { return strings.Replace(workload, "Deployment", kind, 1) }
	unlimited := deployment("web", "", "", "resources: {requests: {cpu: 100m, memory: 1Mi}}")
	const claim = "spec: {resources: {requests: {storage: 1Gi}}}"
	runCases(t, []renderCase{
		{name: "one replica under an HPA from 2 to 10 is sized for 10 and 10 that terminate", base: deployment("web", "replicas: 1", "", "") +
			autoscaler, want: map[string]string{hard + "pods": `"20"`, hard + "limits.cpu": `"2"`}},
		{name: "Recreate has no surge", base: deployment("web", "replicas: 4, strategy: {type: Recreate}", "", ""),
			want: map[string]string{hard + "pods": `"4"`}},
		{name: "a DaemonSet runs on the chosen nodes that it can use", spec: "nodes: {names: [n1, n2, n3]}",
			base: as("DaemonSet", deployment("web", "", "nodeSelector: {zone: a}", "")), want: map[string]string{hard + "pods": `"2"`}},
		{
			name: "a Job counts its parallelism", base: object("batch/v1", "Job", "shop/j",
				"spec: {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: c, image: c@A, SIZED}]}}}"),
			want: map[string]string{hard + "pods": `"3"`},
		},
		{
			name: "a sidecar adds to the pod, and a later init container to the sidecar",
			base: deployment("web", "strategy: {type: Recreate}", "initContainers: [{name: s, image: s@A, restartPolicy: Always, SIZED}, {name: "+
				"i, image: i@A, resources: {limits: {cpu: 1, memory: 1Mi}}}]", ""),
			want: map[string]string{hard + "requests.cpu": "1100m", hard + "requests.memory": "128Mi"},
		},
		{
			name: "claims are counted with their templates",
			base: object("v1", "PersistentVolumeClaim", "shop/c", claim) +
				as("StatefulSet", deployment("db", "replicas: 3, volumeClaimTemplates: [{metadata: {name: d}, "+claim+"}]", "", "")) +
				deployment("web", "", "volumes: [{name: e, ephemeral: {volumeClaimTemplate: {"+claim+"}}}]", ""),
			want: map[string]string{hard + "persistentvolumeclaims": `"6"`},
		},
		{name: "an unset dimension is left out", base: unlimited, findings: []string{"quota-unbounded Deployment/web"},
			want: map[string]string{hard + "limits.cpu": "null", hard + "requests.cpu": "200m"}},
		{
			name: "a LimitRange's defaults count as set", base: unlimited +
				object("v1", "LimitRange", "shop/l", "spec: {limits: [{type: Container, default: {cpu: 1, memory: 1Gi}}]}"),
			want: map[string]string{hard + "limits.cpu": `"2"`},
		},
		{name: "overrides replace computed values", spec: "quota: {pods: 5, cpu: 1, secrets: 0}", base: web,
			want: map[string]string{hard + "pods": `"5"`, hard + "cpu": `"1"`, hard + "requests.cpu": "null", hard + "secrets": `"0"`}},
		{
			name: "overrides that are too small", spec: "quota: {pods: 2, memory: 1Mi, count/deployments.apps: 0, configmaps: " +
				"0}", base: deployment("web", "replicas: 2", "", ""),
			findings: []string{"quota-too-small spec.quota.pods", "quota-too-small spec.quota.memory",
				"quota-too-small spec.quota.count/deployments.apps", "quota-too-small spec.quota.configmaps"},
			says: []string{"rollout needs 3 pods (web: 2 replicas + 1 surge), the quota allows 2", "raise spec.quota.pods to 3"},
		},
		{
			name: "an override of a dimension that a container leaves unset", spec: "quota: {limits.cpu: 100}", base: unlimited,
			findings: []string{"quota-too-small spec.quota.limits.cpu", "quota-unbounded Deployment/web"},
		},
	})
}
