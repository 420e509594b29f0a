# Autoscalers, rollouts, serving and batch. Each entry starts with its group, on a line of its own.
- group: keda.sh
  kind: ScaledObject
  status: true
  scales: {target: spec.scaleTargetRef, min: spec.minReplicaCount, max: spec.maxReplicaCount, defaultMax: 100}
  follows: ["spec.triggers[].metadata.*"]
  effects:
  - at: spec.triggers[].type
    except: ^(cpu|memory|cron|kubernetes-workload)$
    warns: it scales on a source that may be production's, such as a queue whose messages the run's pods would take
- group: keda.sh
  kind: ScaledJob
  status: true
  pods: {template: spec.jobTargetRef.template, replicas: spec.minReplicaCount, defaultReplicas: 0, maxReplicas: spec.maxReplicaCount}
  follows: ["spec.triggers[].metadata.*"]
  effects:
  - at: spec.triggers[].type
    except: ^(cpu|memory|cron|kubernetes-workload)$
    warns: it scales on a source that may be production's, such as a queue whose messages the run's pods would take
- group: keda.sh
  kind: TriggerAuthentication
  noHealth: true
  effects:
  - {at: spec.podIdentity.provider, except: ^none$, warns: it reads the scaler's source with production's cloud identity}
- group: keda.sh
  kind: ClusterTriggerAuthentication
  scope: cluster
  noHealth: true
- group: http.keda.sh
  kind: HTTPScaledObject
  route: true
  hosts: ["spec.hosts[]"]
  scales: {target: spec.scaleTargetRef, min: spec.replicas.min, max: spec.replicas.max, defaultMax: 100}
- group: autoscaling.k8s.io
  kind: VerticalPodAutoscaler
  effects:
  - at: spec.updatePolicy.updateMode
    except: ^(Off|false)$
    warns: &resizes it changes the requests of pods, so the quota and the proof may not hold
  - {at: spec.updatePolicy.updateMode, missing: true, warns: *resizes}
- group: argoproj.io
  kind: Rollout
  status: true
  complete: true
  pods: {template: spec.template, replicas: spec.replicas}
  effects:
  - at: spec.strategy.canary.trafficRouting.istio.**.name
    matches: \.
    reaches: its controller rewrites the weights of a VirtualService in another namespace
  - at: spec.strategy.canary.trafficRouting.plugins.*.namespace
    outside: namespace
    reaches: its controller rewrites the weights of a route in another namespace
  follows: [spec.strategy.canary.trafficRouting.plugins.*.namespace]
- group: argoproj.io
  kind: AnalysisTemplate
  noHealth: true
  effects:
  - {at: "spec.metrics[].provider.job", reaches: an analysis starts Jobs that the quota and the proof do not count}
- group: argoproj.io
  kinds: [ClusterAnalysisTemplate, ClusterWorkflowTemplate]
  scope: cluster
  noHealth: true
- group: argoproj.io
  kind: Experiment
  status: true
  pods: {each: "spec.templates[]", template: template, replicas: replicas}
- group: argoproj.io
  kinds: [AnalysisRun, Workflow, EventBus]
  status: true
  makesPods: true
- group: argoproj.io
  kind: CronWorkflow
  makesPods: true
- group: argoproj.io
  kind: WorkflowTemplate
  noHealth: true
- group: argoproj.io
  kinds: [EventSource, Sensor]
  status: true
  makesPods: true
  reaches: it takes events from production's sources, or acts on them a second time
- group: flagger.app
  kind: Canary
  status: true
  makesPods: true
  effects:
  - {at: "spec.service.hosts[]", outside: host, reaches: its controller makes a route for this host}
  - {at: spec.analysis.alerts, reaches: it notifies production's channels of the run's analysis}
- group: flagger.app
  kinds: [MetricTemplate, AlertProvider]
  noHealth: true
- group: apps.openshift.io
  kind: DeploymentConfig
  status: true
  pods: {template: spec.template, replicas: spec.replicas}
- group: apps.kruise.io
  kinds: [CloneSet, StatefulSet]
  status: true
  pods: {template: spec.template, replicas: spec.replicas, storage: [{claim: "spec.volumeClaimTemplates[].spec"}]}
- group: apps.kruise.io
  kinds: [DaemonSet, BroadcastJob]
  status: true
  pods: {template: spec.template, perNode: true}
- group: apps.kruise.io
  kind: SidecarSet
  scope: cluster
- group: serving.knative.dev
  kinds: [Service, Configuration]
  status: true
  warns: Knative refuses the run's placement unless its features podspec-affinity and podspec-priorityclassname are enabled
  pods: {template: spec.template, replicas: "spec.template.metadata.annotations[autoscaling.knative.dev/min*cale]"}
- group: serving.knative.dev
  kind: Route
  status: true
- group: serving.knative.dev
  kind: DomainMapping
  status: true
  route: true
- group: eventing.knative.dev
  kinds: [Broker, Trigger]
  status: true
  follows: [spec.**.ref.namespace, spec.**.uri]
  effects:
  - {at: spec.**.ref.namespace, outside: namespace, reaches: it delivers the run's events to another namespace}
  - {at: spec.brokerRef.namespace, outside: namespace, reaches: it takes the events of a broker in another namespace}
  - {at: "metadata.annotations[kafka.eventing.knative.dev/external.topic]", reaches: it writes to a Kafka topic that is not the run's}
- group: messaging.knative.dev
  kinds: [Channel, InMemoryChannel, Subscription]
  status: true
  follows: [spec.**.ref.namespace, spec.**.uri]
  effects:
  - {at: spec.**.ref.namespace, outside: namespace, reaches: it delivers the run's events to another namespace}
- group: sources.knative.dev
  kinds: [PingSource, SinkBinding, ApiServerSource, ContainerSource, KafkaSource]
  status: true
  follows: [spec.**.ref.namespace, spec.sink.uri, spec.subject.namespace]
  effects:
  - {at: spec.sink.ref.namespace, outside: namespace, reaches: it delivers the run's events to another namespace}
  - {at: spec.consumerGroup, reaches: "it joins production's consumer group, and takes its messages"}
- group: sources.knative.dev
  kinds: [ApiServerSource, ContainerSource]
  makesPods: true
- group: serving.kserve.io
  kind: InferenceService
  status: true
  pods:
    name: predictor
    podSpec: spec.predictor
    replicas: spec.predictor.minReplicas
    maxReplicas: spec.predictor.maxReplicas
    resources: [spec.predictor.*.resources]
    images: [spec.predictor.*.image]
    labels: spec.predictor.labels
  otherPods:
  - name: transformer
    if: [{at: spec.transformer}]
    podSpec: spec.transformer
    replicas: spec.transformer.minReplicas
    maxReplicas: spec.transformer.maxReplicas
    labels: spec.transformer.labels
  - name: explainer
    if: [{at: spec.explainer}]
    podSpec: spec.explainer
    replicas: spec.explainer.minReplicas
    maxReplicas: spec.explainer.maxReplicas
    resources: [spec.explainer.*.resources]
    images: [spec.explainer.*.image]
    labels: spec.explainer.labels
- group: serving.kserve.io
  kind: ServingRuntime
  noHealth: true
- group: serving.kserve.io
  kinds: [ClusterServingRuntime, ClusterStorageContainer]
  scope: cluster
  noHealth: true
- group: ray.io
  kind: RayCluster
  status: true
  pods: {name: head, template: spec.headGroupSpec.template}
  otherPods:
  - {name: worker, each: "spec.workerGroupSpecs[]", template: template, replicas: replicas, defaultReplicas: 0, times: numOfHosts, maxReplicas: maxReplicas}
- group: ray.io
  kind: RayJob
  status: true
  pods: {name: head, each: spec.rayClusterSpec.headGroupSpec, template: template}
  otherPods:
  - {name: worker, each: "spec.rayClusterSpec.workerGroupSpecs[]", template: template, replicas: replicas, defaultReplicas: 0, times: numOfHosts, maxReplicas: maxReplicas}
- group: ray.io
  kind: RayService
  status: true
  pods: {name: head, template: spec.rayClusterConfig.headGroupSpec.template}
  otherPods:
  - {name: worker, each: "spec.rayClusterConfig.workerGroupSpecs[]", template: template, replicas: replicas, defaultReplicas: 0, times: numOfHosts, maxReplicas: maxReplicas}
- group: kubeflow.org
  kinds: [PyTorchJob, TFJob, MPIJob, XGBoostJob, PaddleJob, JAXJob]
  status: true
  pods: {each: spec.*ReplicaSpecs.*, template: template, replicas: replicas}
- group: kubeflow.org
  kind: Notebook
  pods: {podSpec: spec.template.spec}
- group: kubeflow.org
  kind: Profile
  scope: cluster
- group: jobset.x-k8s.io
  kind: JobSet
  status: true
  pods: {each: "spec.replicatedJobs[]", template: template.spec.template, replicas: replicas, times: template.spec.parallelism}
- group: leaderworkerset.x-k8s.io
  kind: LeaderWorkerSet
  status: true
  pods:
    if: [{at: spec.leaderWorkerTemplate.leaderTemplate, missing: true}]
    template: spec.leaderWorkerTemplate.workerTemplate
    replicas: spec.replicas
    times: spec.leaderWorkerTemplate.size
  otherPods:
  - {name: leader, each: spec.leaderWorkerTemplate, if: [{at: leaderTemplate}], template: leaderTemplate, replicas: .spec.replicas}
  - {name: worker, each: spec.leaderWorkerTemplate, if: [{at: leaderTemplate}], template: workerTemplate, defaultReplicas: 0}
- group: batch.volcano.sh
  kind: Job
  status: true
  pods: {each: "spec.tasks[]", template: template, replicas: replicas}
- group: kueue.x-k8s.io
  kind: LocalQueue
  reaches: the run's jobs draw on a ClusterQueue's quota, which production shares
- group: kueue.x-k8s.io
  kinds: [ClusterQueue, ResourceFlavor, WorkloadPriorityClass, AdmissionCheck, Cohort, Topology]
  scope: cluster
- group: sparkoperator.k8s.io
  kinds: [SparkApplication, ScheduledSparkApplication]
  status: true
  makesPods: true
- group: flink.apache.org
  kinds: [FlinkDeployment, FlinkSessionJob]
  status: true
  makesPods: true
  effects:
  - {at: spec.flinkConfiguration.*ir, matches: "://", except: "^file:", reaches: it writes checkpoints or leader state where production's job does}
- group: kubevirt.io
  kinds: [VirtualMachine, VirtualMachineInstance, VirtualMachineInstanceReplicaSet]
  status: true
  makesPods: true
- group: cdi.kubevirt.io
  kind: DataVolume
  status: true
  makesPods: true
- group: k6.io
  kinds: [TestRun, K6]
  makesPods: true
  warns: its script sends load to whatever it names
- group: karpenter.sh
  scope: cluster
  makesPods: false
- group: karpenter.k8s.aws
  scope: cluster
  makesPods: false
