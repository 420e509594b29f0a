# Addresses in variables, command lines, ConfigMaps and Secrets. The first warning that picks a host speaks for it.
- group: ""
  kinds: [ConfigMap, Secret, Pod]
  effects:
  - at: $settings
    matches: '\b(?:(?:postgres(?:ql)?|mysql|mariadb|sqlserver|mssql|mongodb|rediss?|valkey|(?:py)?amqps?|sentinel|stomp|nats|kafka|mqtts?|pulsar|clickhouse|neo4j|bolt|smtps?|sftp|ldaps?)(?:\+\w+)?://(?:[^@\s/]*@)?|jdbc:oracle:\w+:\S*?@/*)(?P<name>[\w.-]+)'
    outside: host
    warns: &store it names a database, a queue or a store outside the run, which the run's pods may write to
  # A key such as DB_HOST, or the key host a few lines under one such as redis.
  - at: $settings
    matches: "(?i)(?:\\b|_)(?:db|database|datasource|pg|postgres|mysql|mariadb|mongo|redis|valkey|memcache|cassandra|clickhouse|\
      elastic|opensearch|influx|etcd|zookeeper|kafka|bootstrap|amqp|rabbit|nats|mqtt|pulsar|temporal|smtp|mail|email|minio|s3)\
      [\\w.-]*?(?:\"?: *\\{?\\s*(?:\"?[\\w-]+\"?: +\\S.*\\n\\s+){0,4}?\"?)?\
      (?:hosts?|hostname|servers?|brokers?|addrs?|address(?:es)?|endpoints?|nodes|seeds|connect|ur[li]s?)\
      \"?(?: *[:=]\\s*| )[\\[\"' -]*(?:\\w+://)?(?:[^@\\s/]*@)?(?P<name>[\\w.-]+)(?:[^\\w.(\\[-]|$)"
    except: ^\w*MAIL\w*_ADDRESS=[\w.+-]+@[\w.-]+$
    outside: host
    warns: *store
  # The same under a heading, or under the name of a driver.
  - at: $settings
    matches: '(?i)(?:\[(?:database|db|redis|mysql|client|smtp)\]|(?:adapter|driver|engine|dialect)\W+\S*(?:sql|postgres)\S*)\s*(?:\n *\w.*){0,4}?\n *host *[:=] *["'']?(?P<name>[\w.-]+)'
    outside: host
    warns: *store
  # A connection string, or a database's own client.
  - at: $settings
    matches: '(?i)(?:\b(?:server|host|data source)=(?:tcp:)?)(?P<name>[\w.-]+).*\b(?:database|dbname|initial catalog)='
    outside: host
    warns: *store
  - at: $settings
    matches: '\b(?:psql|pg_dump\w*|pg_restore|mysql\w*|mariadb\w*|mongo\w*|redis-cli) (?:.*? )?(?:-h|--host)[ =]?(?P<name>[\w.-]+)'
    outside: host
    warns: *store
  - at: $settings
    matches: '\.(rds|cache|es)\.amazonaws\.com|sqs\.[\w-]+\.amazonaws\.com|arn:aws:(sns|sqs|dynamodb|kinesis):|\.(database|servicebus|cache|core)\.(azure\.com|windows\.net)|\.(mongodb\.net|confluent\.cloud|aivencloud\.com)|\b(s3a?|gs)://\w|projects/[\w-]+/(topics|subscriptions)/'
    warns: *store
  # A cloud's queue or table by its name alone, unless the object points its client at an emulator's Service.
  - at: $settings
    matches: '(?i)(\b|_)(sqs|sns|pubsub|dynamodb)[_.-]?(queue|topic|subscription|table)\w*"?(=| = |: )["'']?[a-z][a-z0-9.-]{2}'
    if:
    - &noEmulator {at: $settings, matches: '^(AWS_ENDPOINT_URL|PUBSUB_EMULATOR_HOST)=(https?://)?[a-z][a-z0-9-]*:\d', missing: true}
    warns: *store
  - at: $settings
    matches: '^(\w+_)?(QUEUE|TOPIC|SUBSCRIPTION|TABLE|STREAM|DATASET)(_NAME|_ID)?=[a-zA-Z]'
    if: [{at: $settings, matches: '^(AWS_(DEFAULT_)?REGION|(GOOGLE_CLOUD|GCP|GCLOUD)_PROJECT(_ID)?)='}, *noEmulator]
    warns: *store
  - {at: $settings, matches: '^(\w+_)?(AZURE_STORAGE_ACCOUNT(_NAME)?|SNOWFLAKE_ACCOUNT|ALGOLIA_APP(LICATION)?_ID)=\w', warns: *store}
  # A bucket by its name alone, unless the object points its client at a Service, such as the run's own MinIO.
  - at: $settings
    matches: '(?i)(\b|_)(bucket([_.-]?names?)?|s3_bucket_(uploads?|assets|media|backups?|files|public|private))"?(=| = |: )["'']?[a-z][a-z0-9.-]{2}|--([\w.]+-)?bucket(-name)? [a-z]'
    if:
    - at: $settings
      matches: '(?im)(?:(?:\b|_)(?:s3|minio|aws)[\w.-]*?(?:endpoint|endpoint.?url|host)"?(?:=| = |: )["'']?(?:https?://)?[a-z][a-z0-9-]*|endpoint\w*"?(?:=| = |: )["'']?(?:https?://)?[a-z0-9-]*minio[a-z0-9-]*)(?:\.[a-z0-9-]+\.svc[a-z.]*|:\d+)(?:[^\w.@-]|$)'
      missing: true
    warns: *store
  - at: $settings
    matches: '(?i)(?:eureka|nacos|consul)[\w.-]*(?:zone|addr|address|host|url)"?(?:=|: )["'']?(?:\w+://)?(?:[^@\s/]*@)?(?P<name>[\w.-]+)'
    outside: host
    warns: it names a service registry outside the run, where the run's pods may register and take production's traffic
  - at: $settings
    matches: 'hooks\.slack\.com/|events\.(eu\.)?pagerduty\.com|api\.(eu\.)?opsgenie\.com|discord\.com/api/webhooks|webhook\.office\.com|hc-ping\.com'
    warns: it lets the run notify production's channels
  - at: $settings
    matches: 'AKIA[A-Z0-9]{16}|AWS_SECRET_ACCESS_KEY=\w|AZURE_CLIENT_SECRET=\w|AccountKey=|"type": ?"service_account"|k_live_\w|xox[bp]-\d|certificate-authority-data|(TELEGRAM|TWILIO|SENDGRID|MAILGUN|SLACK|DISCORD|PAGERDUTY|GITHUB|GITLAB|CLOUDFLARE|OPENAI|APOLLO)\w*_(TOKEN|KEY)=\w'
    warns: it holds a credential of a cloud account, a cluster or a paid service, which gives the run its rights
  - {at: $settings, matches: '\b(?:ssh|scp|sftp|rsync) (?:.*? )?(?:\w+@(?:[\w-]+:)?)?(?P<name>[a-z][\w-]*(?:\.[\w-]+){2,})[: ]', outside: host, warns: *store}
  - at: $settings
    matches: '(?P<name>[a-z0-9-]+\.[a-z0-9-]+\.svc)\b'
    outside: host
    warns: &service it names a Service in another namespace, which the run's pods may call
  - at: $settings
    matches: '^(DD_ENV|SENTRY_ENVIRONMENT|ELASTIC_APM_ENVIRONMENT|OTEL_RESOURCE_ATTRIBUTES=.*deployment\.environment[\w.]*)=prod'
    warns: its telemetry counts as production's, and can set off its monitors
  # Most public names end in a shorter label than a namespace's.
  - {at: $settings, matches: '[=/ ](?P<name>[a-z][a-z0-9-]*\.[a-z][a-z0-9-]{3,}):\d{2,5}\b', outside: host, warns: *service}
  - at: $settings
    matches: '(?P<name>\b(?:10\.\d+|172\.(?:1[6-9]|2\d|3[01])|192\.168)\.\d+\.\d+):\d'
    outside: host
    warns: it names a private address outside the run, which the run's pods may call
  - at: $settings
    matches: '://(?:[^@\s/]*@)?(?P<name>(?:[\w.-]*[.-])?(?:internal|intranet|corp|prod|production)[.-][\w.-]+|[\w.-]+\.(?:corp|lan)\b)'
    outside: host
    warns: it names an internal or a production host, which the run's pods may call
  # These tools find their target in a login or a profile, so the command line shows no host.
  - at: $settings
    matches: '\b(?:rclone (?:\S+ )*?(?:sync|copy|move|delete|purge)\w* (?:.* )?["'']?[\w-]*:|restic (?:\S+ )*?(?:backup|forget|prune)\b)'
    warns: it can write to production's backup store, and prune it
  - at: $settings
    matches: "(?m)^(?:[^#\\n]*[\\s=;&|(/])?(?:\
      aws (?:--\\S+ (?:\\S+ )?)*[a-z0-9-]+ (?:(?:create|delete|put|update|modify|start|stop|terminate|send|change|batch)-|(?:sync|rm|mv|publish)\\b)|\
      (?:gcloud|az|doctl) (?:[a-z-]+ ){1,5}(?:create|delete|update|deploy|publish|purge|resize|start|stop|rm|rsync|upload)\\b|\
      gsutil (?:-\\w )*(?:rm|mv|rsync)\\b|bq (?:rm|load|mk) |(?:terraform|tofu|pulumi) (?:-\\S+ )*(?:apply|destroy|up)\\b|\
      (?:git|docker|crane|helm) push\\b|\
      (?:rover|apollo|hive|wgc|buf|npm|pact-broker|deck|wrangler|vercel|firebase) (?:[a-z-]+[ :]){0,2}(?:publish|push|deploy|sync)\\b)"
    warns: it runs a tool that changes a cloud account, a repository or a registry
  # The program's own address is production's too, once a command calls it.
  - at: $settings
    matches: '^(?:\w+_)?(?:PUBLIC|EXTERNAL|SITE|APP|ROOT)_?URL=https?://(?P<name>[\w.-]+)'
    if: [{at: $settings, matches: &callsItself '\b(curl|wget) .*\$[({]?(\w+_)?(PUBLIC|EXTERNAL|SITE|APP|ROOT)_?URL\b'}]
    outside: host
    warns: &public it calls the application's public address, which may be production's
  - at: $settings
    matches: *callsItself
    if: [{at: $settings, matches: '^(\w+_)?(PUBLIC|EXTERNAL|SITE|APP|ROOT)_?URL=.', missing: true}]
    warns: *public
  - at: $settings
    matches: 'kubernetes_sd_configs|discovery\.kubernetes "'
    except: own_namespace *[:=] *true
    warns: it finds its targets by asking the cluster, so it may scrape production a second time or alert its Alertmanager
  # Any other URL. The alternatives without a name take what is known to be harmless, so that the last one does not see it:
  # the program's own address; a link, an origin or an identity provider; prose; XML's names; a download; a place that is only read.
  - at: $settings
    matches: "(?i)\
      \\b(?:public|external|ext|(?:gf_server_)?root|site|app)[_.-]?(?:ur[li]|endpoint)[\"']?(?: *[:=] *| )[\"']?https?://|\
      (?:\\b|_)(?:(?:accesscontrol)?(?:allow(?:ed)?)?origin(?:s|list|s_exact|s_prefix)?|cors|issuer|jwks|jwk.?set|oidc|audiences?|redirects?|\
      docs?|documentation|help|support|feedback|terms|privacy|logo|icon|avatar|cdn|home(?:page)?|links?|href|runbook|dashboard|\
      licen[cs]e|(?:git|helm)?repo(?:sitory)?(?:_spec)?|xmlns(?::\\w+)?|schema(?:location)?)[_.-]?(?:ur[li]s?|endpoint)?\
      [\"']?(?: *[:=]| )(?:[\\s\"',\\[-]*https?://[^\\s\"',]+)+|\
      (?:\\b|_)(?:description|summary|message|csp|content-?security-?policy)[\"']?[:= ] *(?:\"(?:[^\"\\\\]|\\\\.)*|.*)|\
      (?:\\bsee|\\breturn 30\\d|\\bgit clone(?: -\\S+)*| #) https?://|\
      \\bsrc=\"https?://|://\\S+\\.(?:dtd|xsd)\\b|\
      \\b(?:curl|wget)(?: +(?:-(?-i:[fsSLkq]+)|https?://\\S+))* +(?:(?-i:-[fsSLk]*O) +https?://|\
      (?:-[fslkq]*o|--output) +(?:[^/\\s-]|/[^d])\\S*(?: +-(?-i:[fsSLkq]+))*(?: +https?://)?)|\
      ://(?:(?:www\\.)?(?:w3\\.org|github\\.com|grafana\\.com|huggingface\\.co)|raw\\.githubusercontent\\.com|metadata\\.google\\.internal)/|\
      \\b(?:file|unix|sqlite|docker|oci|spiffe)://|\
      :\\\\?/\\\\?/(?:[^@\\s/]*@)?(?P<name>[\\w.-]+)"
    except: ^\.docker(configjson|cfg)=
    outside: host
    warns: &calls it names a host outside the run, which may be production's and which the run may call
  # The same without a scheme. Code and file names have dots too, so a name needs a port or a telling key, and must end as a host's does.
  - at: $settings
    matches: '(?:^|[\s"''=,\[])(?P<name>[\w.-]+\.(?:com|net|org|io|cloud|dev|app|internal|corp|lan)|\d+\.\d+\.\d+\.\d+)[: ]\d{2,5}(?:[\s"'',;\]]|$)'
    outside: host
    warns: *calls
  - at: $settings
    matches: "(?im)\
      \\b(?:public|virtual|site|app|cookie|allowed|trusted|bind|listen)[_.-]?(?:hosts?|hostname|addr|address)\\b|\
      (?:hosts?|hostname|addr|address|servers?|endpoints?|upstream|target)[\"']?(?: *[:=]\\s*| +)[\\[\"' -]*(?:dns:/+)?\
      (?P<name>[\\w.-]+\\.(?:com|net|org|io|cloud|internal|corp|lan)|(?:[\\w-]+\\.){2,}(?:dev|app|co|uk|de|fr|nl|eu|cn|jp|ru|br|au|ca)|\
      \\d+\\.\\d+\\.\\d+\\.\\d+)(?::\\d|[\\s\"',;]|$)"
    outside: host
    warns: *calls
  # A variable holds no code, so there any name with a dot will do.
  - at: $settings
    matches: '^[A-Z0-9_]+_(?:HOSTS?|HOSTNAME|ADDR|ADDRESS|ENDPOINT)=(?P<name>[\w.-]+)(?:[:,]|$)'
    except: ^(PUBLIC|VIRTUAL|SITE|APP|COOKIE|BIND|LISTEN)_|^\w*(ALLOWED|TRUSTED)_
    outside: host
    warns: *calls
  # The addresses and secrets that such a name stands for are in the image or in a store. A framework's mode is no such name.
  - at: $settings
    matches: '^[A-Z0-9_]+=(?i:(\S*[^a-z\s])?prod(uction)?([^a-z\s]\S*)?)$'
    except: ^(NODE|RAILS|RACK|MIX|APP|FLASK)_ENV=|^(ASPNETCORE|DOTNET)_ENVIRONMENT=
    warns: &named it names production, by which the program may pick production's addresses, secrets or data
  - {at: $settings, matches: '(?i)(profiles[\s:._]+active|--env|--environment|--stage|--profile)[=: "'']+prod(uction)?\b', warns: *named}
