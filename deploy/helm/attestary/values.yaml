# No secret is a value: the chart only names Secrets that you make. See docs/operations/deployment.md.

image:
  repository: ""  # Required. Where you pushed the image.
  tag: ""  # By default the chart's appVersion.
  digest: ""  # sha256:…, which then decides.
  pullSecrets: []

hosts:
  app: ""  # Required, such as approvals.acme.example.
  files: ""  # Required. Best under another registered domain, such as acme-files.example.

# The networks of the ingress controller's pods. Required, or the ledger would record the controller's address.
trustedProxies: []

# A ConfigMap whose key ca.crt holds private authorities. For PostgreSQL they replace the public ones.
trustConfigMap: ""

# More ATTESTARY_* settings, without the prefix, for the API, the workers and the jobs. Such as REGION: eu-north.
settings: {}

# Change this to restart every pod after a Secret has changed.
secretsRevision: "1"

secrets:
  # Each has the keys username and password.
  ownerLogin: attestary-db-owner
  apiLogin: attestary-db-api
  workerLogin: attestary-db-worker
  eraserLogin: attestary-db-eraser  # Empty: no erasure is carried out.
  operatorLogin: attestary-db-operator
  kafkaLogin: attestary-kafka
  mailLogin: ""  # Empty: the mail server wants none.
  # Each has the keys accessKeyId and secretAccessKey.
  apiStorage: attestary-s3-api
  workerStorage: attestary-s3-worker
  readerStorage: attestary-s3-reader
  masterKeys: attestary-master-keys  # keys
  backupKeys: attestary-backup-keys  # keys
  api: attestary-api  # secretKey, issuers, and at times otherSecretKey
  drill: attestary-drill  # url

database:
  host: ""  # Required. Its certificate must have this name.
  port: 5432
  name: attestary

storage:
  endpoint: ""  # Required, and https.
  region: us-east-1
  filesBucket: attestary-files
  checkpointsBucket: attestary-checkpoints

kafka:
  bootstrapServers: ""  # Empty: events go only to the feed and to webhooks.
  topic: attestation.events.v1
  saslMechanism: PLAIN
  clientCertificateSecret: ""  # A kubernetes.io/tls Secret, in place of secrets.kafkaLogin.

mail:
  host: ""  # Empty: no mail is sent.
  port: 587
  security: starttls  # Or tls.
  from: ""

otlp:
  endpoint: ""  # https://collector:4318
  headersSecret: ""  # Its key `headers` becomes OTEL_EXPORTER_OTLP_HEADERS.

# clamd has no TLS, so it runs in each worker's pod and is reached through a socket.
scanner:
  image: docker.io/clamav/clamav:1.4.6
  mirror: database.clamav.net
  # Another clamd (tcp://host:3310), to which files travel in clear, or `none`.
  address: ""
  resources:
    requests: {cpu: 100m, memory: 2Gi}
    limits: {memory: 3Gi}

api:
  replicas: 2
  # Requests are still taken this long after SIGTERM, while the ingress controller learns that the pod is going.
  drainSeconds: 10
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}

worker:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 384Mi}
    limits: {memory: 1Gi}

# Files pass through /tmp in clear, so the nodes' disks should be encrypted.
tmpSize: 4Gi
nodeSelector: {}
tolerations: []
podAnnotations: {}

ingress:
  enabled: true
  className: ""
  tlsSecret: attestary-tls  # For both hosts.
  annotations: {}  # Allow bodies of 50 MiB, and send Strict-Transport-Security.

metrics:
  port: 9464
  podMonitor: false  # Needs the Prometheus operator.

jobs:
  backupClaim: attestary-backups  # A PersistentVolumeClaim of yours, so that it outlives the release.
  deadlineSeconds: 21600
  tmpSize: 20Gi  # A drill unpacks every file here.
  resources:
    requests: {cpu: 250m, memory: 384Mi}
    limits: {memory: 1Gi}
  acceptRestores: []  # The ids of restores whose losses `verify` is not to report again.
  # In UTC. An empty one leaves its job out.
  schedules:
    backup: "10 1 * * *"
    drill: ""  # Needs secrets.drill.
    reconcile: "40 2 * * *"
    verify: "10 3 * * 0"

# A pod to restore from, with the backups, the owner's login and every key. Turn it off again afterwards.
recoveryPod: false

networkPolicy:
  enabled: true
  # Who may reach the API's port, and the metrics port.
  ingressFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
  metricsFrom:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  # Each pod gets the rules of what it uses. These limit only the port: add `to` for your network.
  egress:
    dns: [{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}]
    database: [{ports: [{port: 5432}]}]
    storage: [{ports: [{port: 443}]}]
    identity: [{ports: [{port: 443}]}]
    kafka: [{ports: [{port: 9093}]}]
    mail: [{ports: [{port: 587}, {port: 465}]}]
    otlp: [{ports: [{port: 4318}]}]
    scanner: [{ports: [{port: 3310}]}]
    # Webhooks, chats and virus signatures.
    internet:
      - to:
          - ipBlock:
              cidr: 0.0.0.0/0
              except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
          - ipBlock: {cidr: "2000::/3"}
