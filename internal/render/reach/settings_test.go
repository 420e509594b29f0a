package reach_test

import (
	"strconv"
	"strings"
	"testing"
)

func TestASettingThatNamesSomethingOutsideWarnsOnce(t *testing.T) {
	for want, texts := range map[string][]string{
		warned: {
			"http://orders.pay.svc.cluster.local", "proxy_pass http://orders.payments:8080;", "KAFKA_BROKERS=kafka.events.svc.cluster.local:9092",
			"redis:\n  port: 6379\n  host: cache.example.com", `{"db": {"host": "pg.example.com"}}`, "--etcd-endpoints 10.2.3.4:2379",
			"jdbc:oracle:thin:@ora.example.com:1521/a", "postgresql+asyncpg://pg.example.com/a", "Server=tcp:sql.example.com;Database=a",
			"S3_BUCKET=uploads", "EUREKA_DEFAULTZONE=http://eureka.example.com/", "curl -X POST https://shop.example.com/charge",
			"adapter: postgresql\n  host: pg.example.com", "[database]\ntype = a\nhost = pg.example.com", "https://pay.internal.example.com",
			"rsync -a /data nas.example.com:/a", `{"type": "service_account"}`, "SQS_QUEUE_NAME=orders",
			"pyamqp://u:p@mq.example.com//", "TELEGRAM_BOT_TOKEN=1",
			"bucketnames: chunks", `bucket = "uploads"`, "backup --s3-bucket live", "S3_BUCKET_UPLOADS=live",
			"S3_BUCKET=live\nS3_ENDPOINT=https://minio.example.com:9000", "bucket: live\nendpoint: collector:4317",
			"S3_ENDPOINT=http://web:9000\nSQS_QUEUE=orders",
			"rclone -v sync /data live:assets", "restic forget --prune", "aws --region a rds delete-db-snapshot", "aws s3 sync . $TARGET",
			"gcloud compute snapshots delete a", "az cdn endpoint purge", "cd a && git push origin", "set -e\nterraform apply",
			"rover subgraph publish shop@current", "npx hive schema:publish a.graphql", "deck gateway sync", "APOLLO_KEY=a",
			`curl -X POST "$APP_URL/charge"`, "alertmanagers: [{kubernetes_sd_configs: [{role: pod}]}]",
			"https://api.example.com/v1", "wget -qO- https://api.example.com/purge", "upstream a { server api.example.com:443; }",
			"[server]\nhost = a.example.com", "java -Dspring.profiles.active=prod",
			strings.Repeat("a: b\n", 9) + "redis:\n  a: b\n  c: d\n  host: cache.example.com\n",
		},
		"": {
			"https://kubernetes.default.svc", "http://web.qual.svc:80", "web-0.web:8080", "FEEDBACK_URL=https://example.com", "0.0.0.0:8080",
			"db_host = os.getenv('A')", "DB_HOST=${HOST}", "10.0.0.0/8",
			"curl http://localhost/ready", "curl -Lo a https://example.com/a", "record: seconds_bucket:rate5m", "at main.go:12",
			"http://metadata.google.internal/", "a: b\n# url: postgres://db.example.com", `<a xmlns="http://example.com/ns">`,
			"runbook_url: https://wiki.example.com/a", "git clone https://git.example.com/a",
			"s3:\n  bucket: a-b\n  endpoint: shop-minio.qual.svc:9000", "buckets: linear", "MINIO_DEFAULT_BUCKETS=uploads", "rclone sync /a /b",
			"kubernetes_sd_configs: [{namespaces: {own_namespace: true}}]",
			"aws sts get-caller-identity", "# then git push", "git pull", "rover subgraph check", "npm run start", "terraform validate",
		},
	} {
		for _, text := range texts {
			if got := contain(t, object("v1", "ConfigMap", "x", "", "data: {a: "+strconv.Quote(text)+"}"), false); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestAVariableIsReadByItsName(t *testing.T) {
	for variables, want := range map[string]string{
		"PAYMENTS_HOST: pay.example.test": warned,
		"PUBLIC_URL: 'https://shop.example.com', CORS_ORIGINS: 'https://a.example.com,https://b.example.com'": "",
		"APP_URL: 'https://shop.example.com', run: 'curl $(APP_URL)/a'":                                       warned,
		"APP_URL: 'http://web', run: 'curl $(APP_URL)/a'":                                                     "",
		"MAIL_FROM_ADDRESS: shop@example.com":                                                                 "",
		"CONFIG_PROFILE: prod":                                                                                warned,
		"NODE_ENV: production":                                                                                "",
		"AWS_REGION: eu-west-1, ORDERS_TABLE: orders":                                                         warned,
		"AWS_REGION: eu-west-1, ORDERS_TABLE: orders, AWS_ENDPOINT_URL: 'http://web:4566'":                    "",
	} {
		if got := contain(t, object("v1", "ConfigMap", "x", "", "data: {"+variables+"}"), false); got != want {
			t.Errorf("%s: got %q, want %q", variables, got, want)
		}
	}
}
