# Certificates, secrets and identity.
- group: cert-manager.io
  kind: Certificate
  status: true
  hosts: ["spec.dnsNames[]", spec.commonName]
  follows: ["spec.dnsNames[]", spec.commonName]
  effects:
  - at: spec.dnsNames[]
    outside: host
    except: \.(svc|local|internal)$
    if: [{at: spec.issuerRef.kind, matches: Cluster}]
    reaches: &orders it orders a certificate for production's name, which can add a route or a DNS record and use up the issuer's rate limit
  - {at: spec.commonName, outside: host, except: '\.(svc|local|internal)$| ', if: [{at: spec.issuerRef.kind, matches: Cluster}], reaches: *orders}
  - at: spec.issuerRef.name
    outside: Issuer
    if: [{at: spec.issuerRef, except: Cluster|Origin|PCA|CAS|Step}]
    warns: its Issuer is not in the base, so the run never gets the certificate
- group: cert-manager.io
  kind: Issuer
  status: true
  effects:
  - {at: spec.acme, reaches: "it orders real certificates, which count against the rate limits of their names"}
  - {at: spec.vault, reaches: &signs "it signs with production's authority, if the run may log in at all"}
  - {at: spec.venafi, reaches: *signs}
- group: cert-manager.io
  kind: CertificateRequest
  status: true
  reaches: it has a certificate signed for the names in its request
- group: cert-manager.io
  kind: ClusterIssuer
  scope: cluster
  status: true
- group: trust.cert-manager.io
  scope: cluster
  status: true
  makesPods: false
- group: policy.cert-manager.io
  kind: CertificateRequestPolicy
  scope: cluster
- group: awspca.cert-manager.io
  makesPods: false
  reaches: it signs with production's authority, at a cost for each certificate
- group: bitnami.com
  kind: SealedSecret
  effects:
  - at: spec.encryptedData
    if: [{at: metadata, except: 'sealedsecrets\.bitnami\.com/cluster-wide":"?true'}]
    warns: it is sealed for its namespace, so the run never gets the Secret
  - {at: "metadata.annotations[sealedsecrets.bitnami.com/cluster-wide]", matches: ^true$, warns: the run gets production's secret}
- group: external-secrets.io
  kind: ExternalSecret
  status: true
  warns: it reads production's secrets into the run, if its store lets it
- group: external-secrets.io
  kind: SecretStore
  status: true
  warns: it logs in to production's secret store, which may not trust the run's namespace
- group: external-secrets.io
  kind: PushSecret
  status: true
  reaches: it overwrites a secret in production's store, and a clean-up may delete it
- group: external-secrets.io
  kinds: [ClusterSecretStore, ClusterExternalSecret, ClusterPushSecret]
  scope: cluster
  status: true
- group: generators.external-secrets.io
  noHealth: true
  makesPods: false
  reaches: it makes credentials with production's identity
- group: generators.external-secrets.io
  kinds: [Password, UUID, Fake, SSHKey]
  noHealth: true
- group: secrets-store.csi.x-k8s.io
  kind: SecretProviderClass
  noHealth: true
  warns: it reads production's secrets into the run, if its provider lets it
- group: secrets.hashicorp.com
  kinds: [VaultStaticSecret, HCPVaultSecretsApp, VaultAuth, HCPAuth]
  warns: it uses production's role in Vault, which may not trust the run's namespace
- group: secrets.hashicorp.com
  kinds: [VaultDynamicSecret, VaultPKISecret]
  reaches: it has Vault make a user or a certificate with production's role
- group: secrets.hashicorp.com
  kinds: [VaultConnection, VaultAuthGlobal, SecretTransformation]
- group: redhatcop.redhat.io
  reaches: it changes Vault or other namespaces, and a clean-up deletes what it manages
- group: redhatcop.redhat.io
  kinds: [GroupConfig, NamespaceConfig, UserConfig]
  scope: cluster
- group: secrets.doppler.com
  kind: DopplerSecret
  warns: it reads production's secrets
  follows: [spec.managedSecret.namespace]
  effects:
  - {at: spec.managedSecret.namespace, outside: namespace, reaches: it writes a Secret in another namespace}
- group: secrets.infisical.com
  kinds: [InfisicalSecret, InfisicalDynamicSecret]
  warns: it reads production's secrets
  follows: [spec.managed*.**.secretNamespace]
  effects:
  - {at: spec.managed*.**.secretNamespace, outside: namespace, reaches: it writes a Secret in another namespace}
- group: secrets.infisical.com
  kind: InfisicalPushSecret
  reaches: it overwrites a secret in production's store, and a clean-up may delete it
- group: onepassword.com
  kind: OnePasswordItem
  warns: it reads production's secrets into the run
- group: spv.no
  kind: AzureKeyVaultSecret
  warns: it reads production's secrets into the run
- group: isindir.github.com
  kind: SopsSecret
  warns: it decrypts production's secrets into the run
- group: secretgenerator.mittwald.de
  kinds: [StringSecret, BasicAuth, SSHKeyPair]
- group: clustersecret.io
  kind: ClusterSecret
  scope: cluster
- group: aadpodidentity.k8s.io
  makesPods: false
  reaches: it binds a cloud identity to pods by a label, in any namespace
- group: k8s.keycloak.org
  kind: Keycloak
  status: true
  pods: {replicas: spec.instances, resources: [spec.resources], images: [spec.image], affinity: spec.scheduling.affinity, tolerations: spec.scheduling.tolerations}
  follows: [spec.db.host]
  effects:
  - {at: spec.db.host, outside: host, reaches: it migrates and shares the database of production's Keycloak}
  - {at: spec.hostname.hostname, outside: host, reaches: its operator makes an Ingress for this host}
- group: k8s.keycloak.org
  kind: KeycloakRealmImport
  status: true
  makesPods: true
- group: v1.edp.epam.com
  makesPods: false
  reaches: it manages a client, a realm or a user in Keycloak, which a clean-up deletes
- group: keycloak.org
  reaches: it manages a client, a realm or a user in Keycloak, which a clean-up deletes
- group: hydra.ory.sh
  kind: OAuth2Client
  reaches: it manages a client of the shared OAuth server, which a clean-up deletes
- group: resources.teleport.dev
  makesPods: false
  reaches: it manages a part of Teleport, which a clean-up deletes
- group: spire.spiffe.io
  scope: cluster
- group: rbacmanager.reactiveops.io
  kind: RBACDefinition
  scope: cluster
