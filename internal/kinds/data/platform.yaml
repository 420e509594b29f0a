# Cloud resources, GitOps, CI, policy and backup.
- group: "*.services.k8s.aws"
  scope: namespaced
  status: true
  makesPods: false
  reaches: it manages a resource of your cloud account, which a clean-up would delete
- group: services.k8s.aws
  makesPods: false
  reaches: it adopts a resource of your cloud account, or writes to another namespace
- group: "*.cnrm.cloud.google.com"
  scope: namespaced
  status: true
  makesPods: false
  reaches: it manages a resource of your cloud account, which a clean-up would delete
- group: "*.azure.com"
  scope: namespaced
  status: true
  makesPods: false
  reaches: it manages a resource of your cloud account, which a clean-up would delete
- group: "*.upbound.io"
  scope: cluster
  status: true
  makesPods: false
  reaches: it manages a resource of your cloud account, which a clean-up would delete
- group: "*.crossplane.io"
  scope: cluster
  makesPods: false
  reaches: it manages a resource outside the run, which a clean-up would delete
- group: "*.m.upbound.io"
  scope: namespaced
- group: "*.m.crossplane.io"
  scope: namespaced
- group: protection.crossplane.io
  kind: Usage
  reaches: it blocks the deletion of the resource that it names
- group: services.k8s.aws
  kind: IAMRoleSelector
  scope: cluster
- group: app.terraform.io
  makesPods: false
  reaches: it applies Terraform to your infrastructure, and a clean-up may destroy it
- group: infra.contrib.fluxcd.io
  kind: Terraform
  status: true
  makesPods: true
  reaches: it applies Terraform to your infrastructure, and a clean-up may destroy it
- group: pulumi.com
  reaches: it updates a Pulumi stack, and a clean-up may destroy it
- group: "*.mongodb.com"
  kinds: [AtlasProject, AtlasDeployment, AtlasDatabaseUser, AtlasBackupPolicy, AtlasBackupSchedule, AtlasIPAccessList, AtlasTeam, MongoDBUser]
  reaches: it manages a resource of your MongoDB account, which a clean-up would delete
- group: aiven.io
  makesPods: false
  reaches: it manages a resource of your Aiven account, which a clean-up would delete
- group: "*.oracle.com"
  kinds: [AutonomousDatabase, AutonomousDatabases]
  reaches: it manages a resource of your cloud account, which a clean-up would delete
- group: services.cloud.sap.com
  makesPods: false
  reaches: it manages a service of your cloud account, which a clean-up would delete
- group: "*cluster.x-k8s.io"
  scope: namespaced
  makesPods: false
  reaches: it manages a cluster or its machines, which a clean-up would delete
- group: "*.cluster.x-k8s.io"
  kinds: [VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain, AWSClusterControllerIdentity, AWSClusterRoleIdentity,
    AWSClusterStaticIdentity, ExtensionConfig]
  scope: cluster
- group: kro.run
  kind: ResourceGraphDefinition
  scope: cluster
- group: argoproj.io
  kinds: [Application, ApplicationSet]
  status: true
  installs: true
- group: argoproj.io
  kind: AppProject
  noHealth: true
  reaches: it sets what Argo CD may deploy, and where
- group: argoproj.io
  kind: ArgoCD
  installs: true
- group: kargo.akuity.io
  reaches: it promotes releases, by writing to Git and to Argo CD
- group: helm.toolkit.fluxcd.io
  kind: HelmRelease
  status: true
  installs: true
- group: kustomize.toolkit.fluxcd.io
  kind: Kustomization
  status: true
  installs: true
- group: fluxcd.controlplane.io
  kinds: [FluxInstance, ResourceSet]
  status: true
  installs: true
- group: source.toolkit.fluxcd.io
  kinds: [GitRepository, OCIRepository, HelmChart, Bucket]
  status: true
- group: source.toolkit.fluxcd.io
  kind: HelmRepository
- group: image.toolkit.fluxcd.io
  kinds: [ImageRepository, ImagePolicy]
  status: true
- group: image.toolkit.fluxcd.io
  kind: ImageUpdateAutomation
  status: true
  reaches: it pushes commits to production's repository
- group: notification.toolkit.fluxcd.io
  kind: Alert
  noHealth: true
  reaches: it notifies production's channels, or sets the status of its commits
- group: notification.toolkit.fluxcd.io
  kind: Provider
  noHealth: true
- group: notification.toolkit.fluxcd.io
  kind: Receiver
  status: true
  effects:
  - {at: "spec.resources[].namespace", outside: namespace, reaches: it triggers reconciliations in another namespace}
- group: helm.cattle.io
  kinds: [HelmChart, HelmChartConfig]
  installs: true
- group: fleet.cattle.io
  kinds: [GitRepo, Bundle, HelmOp]
  installs: true
- group: kappctrl.k14s.io
  kind: App
  installs: true
- group: packaging.carvel.dev
  kind: PackageInstall
  installs: true
- group: configsync.gke.io
  kinds: [RootSync, RepoSync]
  installs: true
- group: operators.coreos.com
  kinds: [Subscription, ClusterServiceVersion, CatalogSource]
  status: true
  installs: true
- group: operators.coreos.com
  kind: OperatorGroup
  reaches: it grants operators rights in other namespaces
- group: operator.knative.dev
  installs: true
- group: tekton.dev
  kinds: [Task, Pipeline, StepAction]
  noHealth: true
- group: tekton.dev
  kinds: [TaskRun, PipelineRun]
  status: true
  makesPods: true
  reaches: it runs a pipeline at once, which may publish or deploy
- group: triggers.tekton.dev
  kinds: [TriggerBinding, TriggerTemplate]
  noHealth: true
- group: triggers.tekton.dev
  kind: Trigger
  noHealth: true
  reaches: a listener that watches every namespace would start its pipeline a second time
- group: triggers.tekton.dev
  kind: EventListener
  status: true
  makesPods: true
- group: actions.github.com
  makesPods: true
  reaches: it registers runners under production's name, which take its jobs
- group: actions.summerwind.dev
  makesPods: true
  reaches: it registers runners under production's labels, which take its jobs
- group: build.openshift.io
  kind: BuildConfig
  makesPods: true
  effects:
  - {at: spec.output.to.kind, matches: DockerImage, reaches: it pushes an image over production's}
  - {at: spec.output.to.namespace, outside: namespace, reaches: it pushes an image over production's}
- group: image.openshift.io
  kind: ImageStream
  noHealth: true
- group: security.openshift.io
  kind: SecurityContextConstraints
  scope: cluster
  noHealth: true
- group: "*.openshift.io"
  kinds: [Project, ClusterResourceQuota, ConsoleLink, ConsolePlugin, MachineConfig, OAuthClient]
  scope: cluster
- group: chaos-mesh.org
  makesPods: false
  reaches: it injects faults, and those of the kernel, disk or network can touch a node's other pods
  follows: ["spec.**.selector.namespaces[]"]
  effects:
  - {at: "spec.**.selector.namespaces[]", outside: namespace, reaches: &faults it injects faults into pods outside the run}
  - {at: spec.**.selector.pods, reaches: *faults}
  - {at: kind, matches: ^(AWS|GCP|Azure|PhysicalMachine)Chaos$, reaches: it injects faults into machines}
- group: chaos-mesh.org
  kind: RemoteCluster
  scope: cluster
- group: litmuschaos.io
  kind: ChaosEngine
  makesPods: true
  reaches: it injects faults into the pods or nodes that it names
- group: kyverno.io
  kinds: [Policy, CleanupPolicy]
- group: kyverno.io
  kinds: [ClusterPolicy, ClusterCleanupPolicy, GlobalContextEntry]
  scope: cluster
- group: "*kyverno.io"
  kind: PolicyException
  noHealth: true
  reaches: it can exempt the objects of any namespace from a policy
- group: policies.kyverno.io
  kinds: [ValidatingPolicy, MutatingPolicy, GeneratingPolicy, DeletingPolicy, ImageValidatingPolicy]
  scope: cluster
- group: "*.gatekeeper.sh"
  scope: cluster
  makesPods: false
- group: config.gatekeeper.sh
  kind: Config
  reaches: it configures Gatekeeper for the whole cluster
- group: policy.sigstore.dev
  scope: cluster
  makesPods: false
- group: capsule.clastix.io
  kinds: [Tenant, GlobalTenantResource, CapsuleConfiguration, ResourcePool]
  scope: cluster
- group: capsule.clastix.io
  kind: TenantResource
  installs: true
- group: hnc.x-k8s.io
  kind: HNCConfiguration
  scope: cluster
- group: hnc.x-k8s.io
  makesPods: false
  reaches: it makes or joins other namespaces, which a clean-up may delete
- group: nfd.k8s-sigs.io
  kind: NodeFeatureRule
  scope: cluster
- group: nvidia.com
  kinds: [ClusterPolicy, NVIDIADriver]
  scope: cluster
  installs: true
- group: upgrade.cattle.io
  kind: Plan
  makesPods: true
  reaches: it drains and upgrades nodes
- group: core.openfeature.dev
  kinds: [FeatureFlag, FeatureFlagSource]
  noHealth: true
- group: velero.io
  makesPods: false
  reaches: it backs up, restores or deletes by the names of production's namespaces and buckets
- group: k8up.io
  makesPods: true
  reaches: it writes to production's backup repository, and prunes it
- group: "*.appscode.com"
  kinds: [BackupConfiguration, Repository, RestoreSession]
  reaches: it writes to production's backup repository, and prunes it
- group: "*.kio.kasten.io"
  makesPods: false
  reaches: it backs up, restores or retires production's data
- group: volsync.backube
  kinds: [ReplicationSource, ReplicationDestination]
  status: true
  makesPods: true
  warns: it reads production's backup repository
- group: volsync.backube
  kind: ReplicationSource
  reaches: it writes to production's backup repository, and prunes it
- group: snapscheduler.backube
  kind: SnapshotSchedule
  warns: it takes snapshots of the run's volumes, at a cost
- group: snapshot.storage.k8s.io
  kind: VolumeSnapshot
  status: true
  effects:
  - {at: spec.source.volumeSnapshotContentName, reaches: "it claims an existing snapshot, which a clean-up may delete"}
  - {at: spec.source.persistentVolumeClaimName, warns: "it takes a snapshot, at a cost"}
- group: snapshot.storage.k8s.io
  kinds: [VolumeSnapshotClass, VolumeSnapshotContent]
  scope: cluster
- group: kpack.io
  kinds: [Image, Build, Builder]
  makesPods: true
  reaches: it pushes an image over production's
- group: policy.karmada.io
  kind: PropagationPolicy
  reaches: it copies objects to other clusters
- group: work.open-cluster-management.io
  installs: true
- group: app.k8s.io
  kind: Application
  noHealth: true
- group: servicebinding.io
  kind: ServiceBinding
- group: kube-green.com
  kind: SleepInfo
  warns: it scales the run's workloads to zero on a schedule
