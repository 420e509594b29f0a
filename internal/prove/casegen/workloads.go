package casegen

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func selectorOf(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func container(name string, milliCPU int) corev1.Container {
	return corev1.Container{Name: name, Image: "registry.example/app", Resources: corev1.ResourceRequirements{Requests: cpu(milliCPU)}}
}

func antiAffinity(term corev1.PodAffinityTerm) *corev1.PodAntiAffinity {
	return &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
}

func (g *generator) tier() string { return pick(g, "front", "back") }

func (g *generator) topologyKey() string { return g.key(pick(g, "host", "host", "zone")) }

func (g *generator) ports() []corev1.ContainerPort {
	port := pick[int32](g, 80, 80, 81)
	return []corev1.ContainerPort{{ContainerPort: port, HostPort: port, Protocol: pick(g, "", "", corev1.ProtocolUDP),
		HostIP: pick(g, "", "", "192.0.2.1", "192.0.2.2")}}
}

func (g *generator) workload(app string) any {
	replicas, selector := int32(g.between(1, g.Replicas)), selectorOf("app", app)
	switch roll := g.IntN(100); {
	case g.Spread && g.chance(85):
		return g.spreadDeployment(app, replicas)
	case roll < 56:
		return &appsv1.Deployment{TypeMeta: typeOf("apps/v1", "Deployment"), ObjectMeta: g.meta(app), Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: selector, Strategy: g.deploymentStrategy(), Template: g.template(app, int(replicas),
				appsv1.DefaultDeploymentUniqueLabelKey),
		}}
	case roll < 74:
		return &appsv1.StatefulSet{TypeMeta: typeOf("apps/v1", "StatefulSet"), ObjectMeta: g.meta(app), Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas, Selector: selector, UpdateStrategy: g.statefulSetStrategy(), Template: g.template(app, int(replicas),
				appsv1.ControllerRevisionHashLabelKey),
			PodManagementPolicy: pick(g, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
		}}
	case roll < 87:
		template := g.template(app, len(g.nodes), appsv1.ControllerRevisionHashLabelKey)
		template.Spec.TopologySpreadConstraints = nil
		return &appsv1.DaemonSet{TypeMeta: typeOf("apps/v1", "DaemonSet"), ObjectMeta: g.meta(app), Spec: appsv1.DaemonSetSpec{
			Selector: selector, UpdateStrategy: g.daemonSetStrategy(), Template: template,
		}}
	case roll < 96 || g.Drain:
		template := g.template(app, 1, batchv1.JobNameLabel)
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
		return &batchv1.Job{TypeMeta: typeOf("batch/v1", "Job"), ObjectMeta: g.meta(app), Spec: batchv1.JobSpec{
			Parallelism: new(int32(g.between(1, 2))), Completions: &replicas, Template: template,
		}}
	}
	template := g.template(app, 1, "tier")
	template.Name, template.Namespace = app, g.name
	return &corev1.Pod{TypeMeta: typeOf("v1", "Pod"), ObjectMeta: template.ObjectMeta, Spec: template.Spec}
}

func (g *generator) spreadDeployment(app string, replicas int32) *appsv1.Deployment {
	milliCPU := pick(g, 250, 500, 500, 750, 1000)
	g.pods, g.milliCPU = g.pods+int(replicas), g.milliCPU+int(replicas)*milliCPU
	selector := selectorOf("app", app)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{g.key("pool"): "all"}, Containers: []corev1.Container{container("app",
			milliCPU)}, Tolerations: []corev1.Toleration{dedicated},
		TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
			TopologyKey: g.key("host"), MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector,
			MatchLabelKeys: g.labelKeys(selector, appsv1.DefaultDeploymentUniqueLabelKey, 70),
		}},
	}}
	return &appsv1.Deployment{TypeMeta: typeOf("apps/v1", "Deployment"), ObjectMeta: g.meta(app), Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: selector, Strategy: g.deploymentStrategy(), Template: template,
	}}
}

func allowance(written string) *intstr.IntOrString { return new(intstr.Parse(written)) }

func (g *generator) deploymentStrategy() appsv1.DeploymentStrategy {
	switch roll := g.IntN(100); {
	case roll < 15:
		return appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	case roll < 55:
		return appsv1.DeploymentStrategy{}
	}
	pair := pick(g, [2]string{"0", "1"}, [2]string{"1", "1"}, [2]string{"2", "0"}, [2]string{"50%", "50%"}, [2]string{"0", "10%"},
		[2]string{"100%", "2"})
	return appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: allowance(pair[0]),
		MaxUnavailable: allowance(pair[1])}}
}

func (g *generator) statefulSetStrategy() appsv1.StatefulSetUpdateStrategy {
	strategy := appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType}
	switch roll := g.IntN(100); {
	case roll < 10:
		strategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	case roll < 30:
		strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
	case roll < 45:
		strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: allowance("2")}
	}
	return strategy
}

func (g *generator) daemonSetStrategy() appsv1.DaemonSetUpdateStrategy {
	pair := pick(g, [2]string{"0", "1"}, [2]string{"0", "50%"}, [2]string{"1", "0"}, [2]string{"60%", "0"})
	return appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: allowance(pair[0]),
		MaxUnavailable: allowance(pair[1])}}
}

// template takes the label by which the controller tells its revisions apart.
func (g *generator) template(app string, replicas int, revisionLabel string) corev1.PodTemplateSpec {
	milliCPU := pick(g, 100, 250, 250, 500, 500, 750, 1000)
	g.pods, g.milliCPU = g.pods+replicas, g.milliCPU+replicas*milliCPU
	spec := corev1.PodSpec{
		NodeSelector: map[string]string{g.key("pool"): "all"}, Containers: []corev1.Container{container("app",
			milliCPU)}, Affinity: &corev1.Affinity{},
	}
	if !g.simpler() {
		g.varyResources(&spec, milliCPU)
		g.varyNodes(&spec)
		g.relate(&spec, app, revisionLabel)
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app, "tier": g.tier()}}, Spec: spec}
}

// relate adds constraints between pods.
func (g *generator) relate(spec *corev1.PodSpec, app, revisionLabel string) {
	if g.chance(22) {
		spec.Affinity.PodAntiAffinity = antiAffinity(g.term(app, revisionLabel))
	}
	if g.chance(14) {
		terms := []corev1.PodAffinityTerm{g.term(app, revisionLabel)}
		if g.chance(15) {
			terms = append(terms, g.term(app, revisionLabel))
		}
		spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
	}
	for _, key := range []string{"host", "zone"} {
		if g.chance(20) {
			spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, g.spread(g.key(key), app, revisionLabel))
		}
	}
}

func (g *generator) varyResources(spec *corev1.PodSpec, milliCPU int) {
	resources := &spec.Containers[0].Resources
	switch roll := g.IntN(100); {
	case roll < 10:
		*resources = corev1.ResourceRequirements{Limits: cpu(milliCPU)}
	case roll < 22:
		resources.Requests[corev1.ResourceMemory] = resource.MustParse(pick(g, "1Gi", "1500Mi"))
	case roll < 30:
		resources.Limits = corev1.ResourceList{gpu: count(1)}
	case roll < 38:
		sidecar, setup := container("sidecar", 250), container("setup", pick(g, 500, 1000))
		sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		spec.InitContainers = pick(g, []corev1.Container{sidecar, setup}, []corev1.Container{setup, sidecar})
	case roll < 43:
		spec.Resources = &corev1.ResourceRequirements{Requests: cpu(milliCPU + 250)}
	case roll < 46:
		spec.Resources, *resources = &corev1.ResourceRequirements{Limits: cpu(milliCPU)}, corev1.ResourceRequirements{}
	case roll < 51:
		spec.RuntimeClassName = &g.name
	case roll < 55:
		*resources = corev1.ResourceRequirements{}
	}
	switch roll := g.IntN(100); {
	case roll < 8:
		spec.Containers[0].Ports = g.ports()
	case roll < 11:
		spec.HostNetwork, spec.Containers[0].Ports = true, []corev1.ContainerPort{{ContainerPort: 80}}
	}
}

func (g *generator) varyNodes(spec *corev1.PodSpec) {
	if g.chance(25) {
		spec.Tolerations = []corev1.Toleration{dedicated}
	}
	if g.NodeNames && g.chance(5) {
		spec.NodeName = pick(g, g.nodes...)
	}
	if !g.chance(22) {
		return
	}
	requirement := func(key string, op corev1.NodeSelectorOperator, values ...string) []corev1.NodeSelectorRequirement {
		return []corev1.NodeSelectorRequirement{{Key: key, Operator: op, Values: values}}
	}
	var terms []corev1.NodeSelectorTerm
	for range g.between(1, 2) {
		terms = append(terms, pick(g,
			corev1.NodeSelectorTerm{MatchFields: requirement("metadata.name", pick(g, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn),
				pick(g, g.nodes...))},
			corev1.NodeSelectorTerm{MatchExpressions: requirement(g.key("zone"), pick(g, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), "x")},
			corev1.NodeSelectorTerm{MatchExpressions: requirement(g.key("zone"),
				pick(g, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist))},
			corev1.NodeSelectorTerm{MatchExpressions: pick(g, requirement(g.key("rank"), corev1.NodeSelectorOpGt, "0"),
				requirement(g.key("rank"), corev1.NodeSelectorOpLt, "2"))},
		))
	}
	required := &corev1.NodeSelector{NodeSelectorTerms: terms}
	spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}
}

func (g *generator) selector(app string) *metav1.LabelSelector {
	return pick(g, selectorOf("app", app), selectorOf("app", app), selectorOf("app", app), selectorOf("app", pick(g, g.apps...)),
		selectorOf("tier", g.tier()))
}

// labelKeys never names a key of the selector, which the API server would refuse.
func (g *generator) labelKeys(selector *metav1.LabelSelector, key string, percent int) []string {
	if _, used := selector.MatchLabels[key]; used || !g.chance(percent) {
		return nil
	}
	return []string{key}
}

func (g *generator) term(app, revisionLabel string) corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: g.topologyKey(), LabelSelector: g.selector(app)}
	if term.MatchLabelKeys = g.labelKeys(term.LabelSelector, revisionLabel, 30); term.MatchLabelKeys == nil {
		term.MismatchLabelKeys = g.labelKeys(term.LabelSelector, "app", 25)
	}
	switch roll := g.IntN(100); {
	case roll < 12:
		term.Namespaces = []string{g.name, g.otherNamespace()}
	case roll < 24:
		term.NamespaceSelector = selectorOf(g.key("team"), pick(g, "run", "run", "other"))
	}
	return term
}

func (g *generator) spread(key, app, revisionLabel string) corev1.TopologySpreadConstraint {
	c := corev1.TopologySpreadConstraint{
		TopologyKey: key, MaxSkew: pick[int32](g, 1, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: g.selector(app),
		NodeAffinityPolicy: pick(g, nil, nil, new(corev1.NodeInclusionPolicyIgnore)), NodeTaintsPolicy: pick(g, nil, nil,
			new(corev1.NodeInclusionPolicyHonor)),
	}
	c.MatchLabelKeys = g.labelKeys(c.LabelSelector, revisionLabel, 45)
	if g.chance(30) {
		c.MinDomains = new(int32(g.between(2, 3)))
	}
	return c
}
