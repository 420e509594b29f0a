package testutil

// Application is one of the corpus, with the lines of a config's spec that it needs to render.
type Application struct{ Name, Path, Spec string }

// Applications are those of the corpus. The last one has a webhook, which would judge the Ingresses of any after it.
var Applications = []Application{
	{"cnpg", "app-cloudnative-pg", "keep: [Cluster]"},
	{"harbor", "app-harbor", "omit: [Ingress]"},
	{"keda", "app-keda-consumer", ""},
	{"shop", "app-microservices-demo", ""},
	{"chart", "app-podinfo-chart", ""},
	{"production", "app-podinfo-production", ""},
	{"webapp", "app-podinfo/webapp", ""},
	{"prometheus", "app-prometheus", "keep: [Prometheus]\nomit: [Role, RoleBinding, PrometheusRule]"},
	{"vllm", "app-vllm", "rules: {does-not-fit: warning}"}, // the nodes have no GPU,
	{"nginx", "app-ingress-nginx", "keep: [ClusterRoleBinding]\nomit: [IngressClass, ValidatingWebhookConfiguration]"},
}
