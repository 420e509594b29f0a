# Databases, queues and stores.
- group: postgresql.cnpg.io
  kind: Cluster
  status: true
  pods:
    replicas: spec.instances
    resources: [spec.resources]
    images: [spec.imageName]
    nodeAffinity: spec.affinity.nodeAffinity
    nodeSelector: spec.affinity.nodeSelector
    tolerations: spec.affinity.tolerations
    priorityClassName: spec.priorityClassName
    labels: spec.inheritedMetadata.labels
    storage:
    - {size: spec.storage.size, class: spec.storage.storageClass}
    - {size: spec.walStorage.size, class: spec.walStorage.storageClass}
  effects:
  - {at: spec.backup.barmanObjectStore, reaches: &archive "it archives to production's backup store, and prunes it by its retention policy"}
  - {at: "spec.plugins[].parameters.barmanObjectName", reaches: *archive}
  - {at: spec.externalClusters, warns: it copies data from a database outside the run}
- group: postgresql.cnpg.io
  kind: Pooler
  pods: {if: [{at: spec.template.spec}], template: spec.template, replicas: spec.instances}
  otherPods:
  - {if: [{at: spec.template.spec, missing: true}], replicas: spec.instances}
- group: postgresql.cnpg.io
  kinds: [Backup, ScheduledBackup]
  reaches: it stores backups of the run, which outlive it
- group: postgresql.cnpg.io
  kinds: [Database, Publication]
  status: true
- group: postgresql.cnpg.io
  kind: Subscription
  status: true
  reaches: it takes a replication slot on the publishing database, and a clean-up may drop production's
- group: postgresql.cnpg.io
  kind: ImageCatalog
  noHealth: true
- group: postgresql.cnpg.io
  kind: ClusterImageCatalog
  scope: cluster
  noHealth: true
- group: barmancloud.cnpg.io
  kind: ObjectStore
  reaches: it names production's backup store, which its retention policy prunes
- group: acid.zalan.do
  kind: postgresql
  status: true
  pods:
    replicas: spec.numberOfInstances
    resources: [spec.resources, "spec.sidecars[].resources"]
    images: [spec.dockerImage, "spec.sidecars[].image"]
    nodeAffinity: spec.nodeAffinity
    tolerations: spec.tolerations
    priorityClassName: spec.podPriorityClassName
    storage: [{size: spec.volume.size, class: spec.volume.storageClass}]
  effects:
  - {at: spec.enable*LoadBalancer, matches: ^true$, reaches: it makes a load balancer with a DNS name}
  - {at: spec.enableLogicalBackup, matches: ^true$, reaches: it stores backups of the run in the operator's bucket}
  - {at: spec.clone, reaches: it copies production's data}
  - {at: spec.standby, reaches: it copies production's data}
- group: postgres-operator.crunchydata.com
  kind: PostgresCluster
  status: true
  pods:
    each: spec.instances[]
    replicas: replicas
    resources: [resources]
    images: [.spec.image]
    affinity: affinity
    tolerations: tolerations
    priorityClassName: priorityClassName
    labels: metadata.labels
    storage: [{claim: dataVolumeClaimSpec}, {claim: walVolumeClaimSpec}]
  effects:
  - {at: "spec.backups.pgbackrest.repos[]", matches: '"(s3|gcs|azure)":', reaches: "it archives to production's backup store, and expires its backups"}
- group: pgv2.percona.com
  kind: PerconaPGCluster
  status: true
  pods:
    each: spec.instances[]
    replicas: replicas
    resources: [resources]
    images: [.spec.image]
    affinity: affinity
    tolerations: tolerations
    priorityClassName: priorityClassName
    storage: [{claim: dataVolumeClaimSpec}]
  effects:
  - {at: "spec.backups.pgbackrest.repos[]", matches: '"(s3|gcs|azure)":', reaches: "it archives to production's backup store, and expires its backups"}
- group: pxc.percona.com
  kind: PerconaXtraDBCluster
  status: true
  pods:
    each: spec.pxc
    replicas: size
    resources: [resources]
    images: [image]
    nodeSelector: nodeSelector
    tolerations: tolerations
    priorityClassName: priorityClassName
    labels: labels
    storage: [{claim: volumeSpec.persistentVolumeClaim}]
  effects:
  - {at: spec.backup.storages, matches: '"(s3|azure)":', reaches: "it writes to production's backup store, and prunes it"}
- group: psmdb.percona.com
  kind: PerconaServerMongoDB
  status: true
  pods:
    each: spec.replsets[]
    replicas: size
    resources: [resources]
    images: [.spec.image]
    nodeSelector: nodeSelector
    tolerations: tolerations
    priorityClassName: priorityClassName
    labels: labels
    storage: [{claim: volumeSpec.persistentVolumeClaim}]
  effects:
  - {at: spec.backup.storages, matches: '"(s3|gcs|azure)":', reaches: "it writes to production's backup store, and prunes it"}
- group: "*.percona.com"
  kinds: [PerconaXtraDBClusterBackup, PerconaServerMongoDBBackup, PerconaPGBackup, PerconaServerMySQLBackup]
  status: true
  makesPods: true
  reaches: it writes a backup to production's store, which a clean-up may delete
- group: mongodbcommunity.mongodb.com
  kind: MongoDBCommunity
  status: true
  pods:
    replicas: spec.members
    template: spec.statefulSet.spec.template
    storage: [{claim: "spec.statefulSet.spec.volumeClaimTemplates[].spec"}]
- group: mongodb.com
  kind: MongoDB
  status: true
  pods: {replicas: spec.members, template: spec.podSpec.podTemplate}
  reaches: it takes over a project in Ops Manager, which a clean-up empties
- group: mysql.oracle.com
  kind: InnoDBCluster
  status: true
  pods: {replicas: spec.instances, podSpec: spec.podSpec, labels: spec.podLabels, storage: [{claim: spec.datadirVolumeClaimTemplate}]}
  effects:
  - {at: spec.backupSchedules, reaches: "it stores backups of the run, which outlive it"}
- group: k8s.mariadb.com
  kind: MariaDB
  status: true
  pods:
    replicas: spec.replicas
    resources: [spec.resources]
    images: [spec.image]
    nodeAffinity: spec.affinity.nodeAffinity
    nodeSelector: spec.nodeSelector
    tolerations: spec.tolerations
    priorityClassName: spec.priorityClassName
    labels: spec.podMetadata.labels
    storage: [{size: spec.storage.size, class: spec.storage.storageClassName}]
- group: k8s.mariadb.com
  kinds: [Database, User, Grant, SqlJob, Restore, Backup, PhysicalBackup]
  status: true
  reaches: it changes a database server outside the run, and a clean-up drops what it made
  unless: {at: spec.mariaDbRef.name, names: MariaDB}
  follows: [spec.mariaDbRef.namespace]
  effects:
  - {at: spec.mariaDbRef.namespace, outside: namespace, reaches: it changes a database server in another namespace}
  - {at: spec.storage.s3, reaches: "it writes to production's backup store, and prunes it"}
- group: k8s.mariadb.com
  kinds: [SqlJob, Restore, Backup, PhysicalBackup, MaxScale]
  makesPods: true
- group: redis.redis.opstreelabs.in
  kinds: [Redis, RedisReplication, RedisSentinel]
  pods:
    replicas: spec.clusterSize
    resources: [spec.kubernetesConfig.resources]
    images: [spec.kubernetesConfig.image, spec.redisExporter.image]
    affinity: spec.affinity
    nodeSelector: spec.nodeSelector
    tolerations: spec.tolerations
    priorityClassName: spec.priorityClassName
    storage: [{claim: spec.storage.volumeClaimTemplate.spec}]
- group: redis.redis.opstreelabs.in
  kind: RedisCluster
  makesPods: true
- group: databases.spotahome.com
  kind: RedisFailover
  pods: {name: redis, podSpec: spec.redis, replicas: spec.redis.replicas, defaultReplicas: 3, resources: [spec.redis.resources], images: [spec.redis.image]}
  otherPods:
  - {name: sentinel, podSpec: spec.sentinel, replicas: spec.sentinel.replicas, defaultReplicas: 3, resources: [spec.sentinel.resources], images: [spec.sentinel.image]}
- group: dragonflydb.io
  kind: Dragonfly
  status: true
  pods: {podSpec: spec, replicas: spec.replicas, resources: [spec.resources], images: [spec.image]}
  effects:
  - {at: spec.snapshot.dir, matches: "://", reaches: it overwrites production's snapshots}
- group: elasticsearch.k8s.elastic.co
  kind: Elasticsearch
  status: true
  pods:
    each: spec.nodeSets[]
    replicas: count
    defaultReplicas: 0
    template: podTemplate
    images: [.spec.image]
    storage: [{claim: "volumeClaimTemplates[].spec"}]
  effects:
  - {at: spec.remoteClusters, warns: it connects to clusters outside the run}
- group: "*.k8s.elastic.co"
  kinds: [Kibana, ApmServer, EnterpriseSearch, ElasticMapsServer, Logstash]
  status: true
  pods: {replicas: spec.count, defaultReplicas: 0, template: spec.podTemplate, images: [spec.image]}
- group: "*.k8s.elastic.co"
  kinds: [Beat, Agent]
  status: true
  pods: {each: spec.daemonSet, template: podTemplate, perNode: true, images: [.spec.image]}
  otherPods:
  - {each: spec.deployment, template: podTemplate, replicas: replicas, images: [.spec.image]}
- group: "*.k8s.elastic.co"
  kinds: [Kibana, ApmServer, EnterpriseSearch, ElasticMapsServer, Logstash, Beat, Agent]
  follows: [spec.*Ref.namespace, "spec.*Refs[].namespace"]
  effects:
  - {at: spec.*Ref.namespace, outside: namespace, reaches: &writes it writes to an Elasticsearch in another namespace}
  - {at: "spec.*Refs[].namespace", outside: namespace, reaches: *writes}
- group: opensearch.opster.io
  kind: OpenSearchCluster
  status: true
  pods:
    each: spec.nodePools[]
    replicas: replicas
    resources: [resources]
    images: [.spec.general.image]
    affinity: affinity
    nodeSelector: nodeSelector
    tolerations: tolerations
    priorityClassName: priorityClassName
    labels: labels
- group: kafka.strimzi.io
  kind: Kafka
  status: true
  pods:
    name: kafka
    each: spec.kafka
    if: [{at: replicas}, {at: ".metadata.annotations[strimzi.io/node-pools]", missing: true}]
    replicas: replicas
    resources: [resources]
    images: [image]
    affinity: template.pod.affinity
    tolerations: template.pod.tolerations
    priorityClassName: template.pod.priorityClassName
    labels: template.pod.metadata.labels
    storage: &storage [{size: storage.size, class: storage.class}, {size: "storage.volumes[].size", class: "storage.volumes[].class"}]
  otherPods:
  - name: zookeeper
    each: spec.zookeeper
    replicas: replicas
    resources: [resources]
    images: [image]
    affinity: template.pod.affinity
    tolerations: template.pod.tolerations
    priorityClassName: template.pod.priorityClassName
    labels: template.pod.metadata.labels
    storage: *storage
  - name: entity-operator
    each: spec.entityOperator
    if: [{at: "*Operator"}]
    resources: [topicOperator.resources, userOperator.resources]
    images: [topicOperator.image, userOperator.image]
    affinity: template.pod.affinity
    tolerations: template.pod.tolerations
    priorityClassName: template.pod.priorityClassName
    labels: template.pod.metadata.labels
  follows: [spec.entityOperator.*.watchedNamespace]
  effects:
  - {at: "spec.kafka.listeners[].type", matches: ^(loadbalancer|nodeport|ingress|route)$, reaches: it exposes its brokers outside the cluster}
  - {at: spec.entityOperator.*.watchedNamespace, outside: namespace, reaches: it manages the topics or users of another namespace}
- group: kafka.strimzi.io
  kinds: [KafkaNodePool, KafkaConnect, KafkaMirrorMaker2, KafkaBridge]
  status: true
  pods:
    replicas: spec.replicas
    resources: [spec.resources]
    images: [spec.image]
    affinity: spec.template.pod.affinity
    tolerations: spec.template.pod.tolerations
    priorityClassName: spec.template.pod.priorityClassName
    labels: spec.template.pod.metadata.labels
    storage: [{size: spec.storage.size, class: spec.storage.class}, {size: "spec.storage.volumes[].size", class: "spec.storage.volumes[].class"}]
  follows: [spec.bootstrapServers]
- group: kafka.strimzi.io
  kind: KafkaConnect
  effects:
  - {at: spec.bootstrapServers, outside: host, reaches: "it joins production's Connect group, and takes over its tasks"}
  - {at: spec.build.output.image, reaches: it pushes an image over production's}
- group: kafka.strimzi.io
  kinds: [KafkaMirrorMaker2, KafkaConnector]
  status: true
  reaches: it reads from and writes to the systems that production's does
- group: kafka.strimzi.io
  kinds: [KafkaTopic, KafkaUser, KafkaRebalance]
  status: true
  reaches: it changes a Kafka cluster outside the run, and a clean-up deletes the topic or user
  unless: {at: "metadata.labels[strimzi.io/cluster]", names: Kafka}
- group: platform.confluent.io
  reaches: it can manage topics, schemas or roles of a Kafka cluster outside the run, which a clean-up deletes
- group: cluster.redpanda.com
  kind: Redpanda
  status: true
  makesPods: true
- group: cluster.redpanda.com
  kinds: [Topic, User, Schema]
  status: true
  reaches: it changes a Redpanda cluster outside the run, and a clean-up deletes what it manages
  unless: {at: spec.cluster.clusterRef.name, names: Redpanda}
- group: rabbitmq.com
  kind: RabbitmqCluster
  status: true
  pods:
    replicas: spec.replicas
    resources: [spec.resources]
    images: [spec.image]
    affinity: spec.affinity
    tolerations: spec.tolerations
    storage: [{size: spec.persistence.storage, class: spec.persistence.storageClassName}]
- group: rabbitmq.com
  kinds: [Queue, Exchange, Binding, User, Vhost, Permission, TopicPermission, Policy, OperatorPolicy, SuperStream]
  status: true
  reaches: it changes a broker outside the run, and a clean-up deletes what it manages
  unless: {at: spec.rabbitmqClusterReference.name, names: RabbitmqCluster}
  follows: [spec.rabbitmqClusterReference.namespace]
  effects:
  - {at: spec.rabbitmqClusterReference.namespace, outside: namespace, reaches: it changes a broker in another namespace}
- group: rabbitmq.com
  kinds: [Shovel, Federation, SchemaReplication]
  status: true
  reaches: it takes messages from a broker outside the run
- group: jetstream.nats.io
  makesPods: false
  reaches: it manages a stream, a consumer or a bucket of a shared NATS server, which a clean-up deletes
- group: resource.streamnative.io
  makesPods: false
  reaches: it manages a part of a Pulsar cluster, which a clean-up deletes
- group: minio.min.io
  kind: Tenant
  status: true
  pods:
    each: spec.pools[]
    replicas: servers
    resources: [resources]
    images: [.spec.image]
    affinity: affinity
    nodeSelector: nodeSelector
    tolerations: tolerations
    priorityClassName: .spec.priorityClassName
    labels: labels
    storage: [{claim: volumeClaimTemplate.spec}]
- group: clickhouse.altinity.com
  kind: ClickHouseInstallation
  status: true
  makesPods: true
  effects:
  - {at: "spec.configuration.zookeeper.nodes[].host", outside: host, reaches: it joins the replicas of production's tables}
  follows: ["spec.configuration.zookeeper.nodes[].host"]
- group: k8ssandra.io
  kind: K8ssandraCluster
  status: true
  makesPods: true
  effects:
  - {at: spec.medusa, reaches: "it writes to production's backup store, and prunes it"}
- group: cassandra.datastax.com
  kind: CassandraDatacenter
  status: true
  pods: {replicas: spec.size, resources: [spec.resources], images: [spec.serverImage], nodeSelector: spec.nodeSelector, tolerations: spec.tolerations}
  effects:
  - {at: spec.additionalSeeds, reaches: it joins a Cassandra cluster outside the run}
- group: scylla.scylladb.com
  kind: ScyllaCluster
  status: true
  pods: {each: "spec.datacenter.racks[]", replicas: members, resources: [resources], nodeAffinity: placement.nodeAffinity, tolerations: placement.tolerations}
  effects:
  - {at: spec.externalSeeds, reaches: it joins a ScyllaDB cluster outside the run}
  - {at: spec.backups, reaches: "it writes to production's backup store, and prunes it"}
- group: crdb.cockroachlabs.com
  kind: CrdbCluster
  status: true
  pods: {replicas: spec.nodes, resources: [spec.resources], images: [spec.image.name], nodeSelector: spec.nodeSelector}
- group: pingcap.com
  kind: TidbCluster
  status: true
  makesPods: true
  effects:
  - {at: spec.cluster.namespace, outside: namespace, reaches: it joins a TiDB cluster in another namespace}
- group: db.atlasgo.io
  status: true
  makesPods: true
  reaches: it migrates the schema of the database that its URL names
- group: kinda.rocks
  kinds: [Database, DbUser]
  reaches: it manages a database of a shared server, which a clean-up may drop
- group: db.movetokube.com
  makesPods: false
  reaches: it manages a database or a role of a shared server, which a clean-up may drop
- group: temporal.io
  kinds: [TemporalNamespace, TemporalSchedule]
  reaches: it changes a Temporal cluster outside the run
  unless: {at: spec.clusterRef.name, names: TemporalCluster}
- group: temporal.io
  kind: TemporalCluster
  makesPods: true
  reaches: it migrates and shares the database of production's Temporal cluster
- group: objectbucket.io
  kind: ObjectBucketClaim
  status: true
  reaches: it makes a bucket in the shared object store
  effects:
  - {at: spec.bucketName, reaches: "it claims production's bucket by name, which a clean-up may delete"}
- group: ceph.rook.io
  reaches: it changes the cluster's shared storage
- group: longhorn.io
  reaches: it changes the cluster's shared storage
- group: dapr.io
  kind: Component
  noHealth: true
  follows: ["spec.metadata[].value"]
  effects:
  - at: spec.type
    except: in-memory$|^secretstores\.kubernetes$|^middleware\.|^bindings\.cron$
    warns: it connects the run to the store or broker that its metadata names, under production's app id
- group: dapr.io
  kinds: [Configuration, Resiliency, Subscription]
  noHealth: true
- group: dapr.io
  kind: Configuration
  effects:
  - at: spec.nameResolution.configuration.selfRegister
    matches: ^true$
    reaches: it registers the run's pods in Consul under production's app id, and they take its traffic
- group: opensearch.opster.io
  kinds: [OpensearchUser, OpensearchRole, OpensearchUserRoleBinding, OpensearchTenant, OpensearchActionGroup, OpensearchIndexTemplate,
    OpensearchComponentTemplate, OpenSearchISMPolicy]
  reaches: it changes an OpenSearch cluster outside the run, and a clean-up deletes what it manages
  unless: {at: spec.opensearchCluster.name, names: OpenSearchCluster}
- group: stackconfigpolicy.k8s.elastic.co
  kind: StackConfigPolicy
  warns: it configures each Elasticsearch that its selector picks
- group: "*.schemahero.io"
  reaches: it migrates the schema of the database that it names
- group: objectstorage.k8s.io
  kinds: [BucketClaim, BucketAccess]
  reaches: it makes a bucket, or access to one, in the shared object store
  effects:
  - {at: spec.existingBucketName, reaches: "it claims production's bucket by name, which a clean-up may delete"}
