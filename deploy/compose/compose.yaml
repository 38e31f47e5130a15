# Attestary and all that it depends on, on one machine. Run prepare.sh first; see docs/operations/deployment.md.
name: attestary

x-attestary: &attestary
  image: attestary:local
  # The image is built under `migrate`, and is in no registry.
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-trust: &trust ./private/ca.crt:/trust/ca.crt:ro

x-tls: &tls
  PGSSLMODE: verify-full
  PGSSLROOTCERT: /trust/ca.crt
  SSL_CERT_FILE: /trust/ca.crt
  SSL_CERT_DIR: /etc/ssl/certs

x-storage: &storage
  ATTESTARY_S3_ENDPOINT: https://s3:9000
  ATTESTARY_S3_BUCKET: attestary-files

x-running: &running
  ATTESTARY_MASTER_KEYS: ${MASTER_KEYS:?run prepare.sh}
  ATTESTARY_PUBLIC_URL: https://approvals.localhost:8443
  ATTESTARY_SCANNER: unix:///run/clamd/clamd.sock
  ATTESTARY_METRICS_HOST: 0.0.0.0
  ATTESTARY_METRICS_PORT: "9464"

x-prepared: &prepared
  migrate: {condition: service_completed_successfully}
  s3-setup: {condition: service_completed_successfully}

x-minio: &minio docker.io/pgsty/minio:RELEASE.2026-08-04T00-00-00Z
x-kafka: &kafka docker.io/apache/kafka:4.3.1

services:
  migrate:
    <<: *attestary
    build: ../..
    pull_policy: build
    command: [migrate]
    environment:
      <<: *tls
      ATTESTARY_DATABASE_URL: postgresql://attestary_owner:${OWNER_PASSWORD:?}@postgres/attestary
    volumes: [*trust, /tmp]
    networks: [data]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *attestary
    command: [serve, --host, 0.0.0.0, --workers, "2"]
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      <<: [*tls, *storage, *running]
      ATTESTARY_DATABASE_URL: postgresql://api_a:${API_PASSWORD:?}@postgres/attestary
      ATTESTARY_S3_ACCESS_KEY_ID: attestary-api
      ATTESTARY_S3_SECRET_ACCESS_KEY: ${S3_API_SECRET:?}
      ATTESTARY_SECRET_KEY: ${SECRET_KEY:?}
      ATTESTARY_OTHER_SECRET_KEY: ${OTHER_SECRET_KEY:-}
      ATTESTARY_FILES_ORIGIN: https://files.localhost:8443
      ATTESTARY_TRUSTED_PROXIES: 172.29.84.2
      ATTESTARY_ISSUERS: >-
        [{"issuer": "https://id.localhost:8444/realms/attestary", "audience": "attestary", "profile": "keycloak",
        "client": {"id": "attestary-pages", "secret": "${CLIENT_SECRET:?}", "label": "Keycloak"}}]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
      start_period: 60s
    volumes: [*trust, /tmp]
    networks: [edge, data]
    depends_on: *prepared

  worker:
    <<: *attestary
    command: [worker]
    restart: unless-stopped
    environment:
      <<: [*tls, *storage, *running]
      ATTESTARY_DATABASE_URL: postgresql://worker_a:${WORKER_PASSWORD:?}@postgres/attestary
      ATTESTARY_ERASER_DATABASE_URL: postgresql://eraser_a:${ERASER_PASSWORD:?}@postgres/attestary
      ATTESTARY_S3_ACCESS_KEY_ID: attestary-worker
      ATTESTARY_S3_SECRET_ACCESS_KEY: ${S3_WORKER_SECRET:?}
      ATTESTARY_CHECKPOINT_S3_BUCKET: attestary-checkpoints
      ATTESTARY_KAFKA_BOOTSTRAP_SERVERS: kafka:9093
      ATTESTARY_KAFKA_SECURITY_PROTOCOL: SASL_SSL
      ATTESTARY_KAFKA_SASL_USERNAME: attestary
      ATTESTARY_KAFKA_SASL_PASSWORD: ${KAFKA_PASSWORD:?}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/health/live')"]
      start_period: 60s
    volumes: [*trust, /tmp, "clamd-socket:/run/clamd"]
    networks: [data, outside]
    depends_on: *prepared

  backup:
    <<: *attestary
    profiles: [tools]
    command: [backup, /backups]
    environment:
      <<: [*tls, *storage]
      ATTESTARY_DATABASE_URL: postgresql://operator_a:${OPERATOR_PASSWORD:?}@postgres/attestary
      ATTESTARY_S3_ACCESS_KEY_ID: attestary-reader
      ATTESTARY_S3_SECRET_ACCESS_KEY: ${S3_READER_SECRET:?}
      ATTESTARY_BACKUP_KEYS: ${BACKUP_KEYS:?}
    volumes: [*trust, /tmp, "backups:/backups"]
    networks: [data]

  proxy:
    image: docker.io/library/caddy:2.11.7
    restart: unless-stopped
    ports: ["127.0.0.1:8443:8443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "./private/proxy:/tls:ro"]
    networks:
      edge: {ipv4_address: 172.29.84.2}

  postgres:
    image: docker.io/library/postgres:18.4-trixie
    restart: unless-stopped
    # PostgreSQL takes a key only if no one else can read it.
    entrypoint:
      - sh
      - -c
      - >-
        install -o postgres -m 600 /tls/private.key /run/server.key &&
        exec docker-entrypoint.sh postgres -c hba_file=/etc/pg_hba.conf
        -c ssl=on -c ssl_cert_file=/tls/public.crt -c ssl_key_file=/run/server.key
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?}
      API_PASSWORD: ${API_PASSWORD:?}
      WORKER_PASSWORD: ${WORKER_PASSWORD:?}
      ERASER_PASSWORD: ${ERASER_PASSWORD:?}
      OPERATOR_PASSWORD: ${OPERATOR_PASSWORD:?}
    healthcheck:
      # Over TCP, which stays closed until the logins have been made.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 3s
      retries: 40
    volumes:
      - postgres:/var/lib/postgresql
      - ./private/postgres:/tls:ro
      - ./pg_hba.conf:/etc/pg_hba.conf:ro
      - ../policies/postgres.sql:/docker-entrypoint-initdb.d/attestary.sql:ro
    networks: [data]

  kafka:
    image: *kafka
    restart: unless-stopped
    entrypoint:
      - sh
      - -c
      - >-
        /opt/kafka/bin/kafka-storage.sh format --ignore-formatted --cluster-id YXR0ZXN0YXJ5LWthZmthMQ
        --config /kafka.properties && exec /opt/kafka/bin/kafka-server-start.sh /kafka.properties
    environment:
      PRODUCER_PASSWORD: ${KAFKA_PASSWORD:?}
      CONSUMER_PASSWORD: ${KAFKA_CONSUMER_PASSWORD:?}
    volumes: ["kafka:/var/lib/kafka/data", "./private/kafka:/tls:ro", "./kafka.properties:/kafka.properties:ro"]
    networks: [data]

  kafka-setup:
    image: *kafka
    restart: on-failure
    network_mode: service:kafka
    entrypoint: [sh, -c, "PATH=/opt/kafka/bin:$$PATH sh /policies/kafka-acls.sh --bootstrap-server 127.0.0.1:9092"]
    environment: {REPLICAS: "1", IN_SYNC_REPLICAS: "1", CONSUMER: consumer}
    volumes: ["../policies:/policies:ro"]

  s3:
    image: *minio
    restart: unless-stopped
    command: [server, /data, --certs-dir, /tls]
    environment:
      MINIO_ROOT_USER: root
      MINIO_ROOT_PASSWORD: ${S3_ROOT_SECRET:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    # File by file, because the server makes a folder beside them.
    volumes: ["s3:/data", "./private/s3/public.crt:/tls/public.crt:ro", "./private/s3/private.key:/tls/private.key:ro"]
    networks: [data]

  s3-setup:
    image: *minio
    entrypoint: [sh, /s3-setup.sh]
    environment:
      MC_HOST_s3: https://root:${S3_ROOT_SECRET:?}@s3:9000
      SSL_CERT_FILE: /trust/ca.crt
      S3_API_SECRET: ${S3_API_SECRET:?}
      S3_WORKER_SECRET: ${S3_WORKER_SECRET:?}
      S3_READER_SECRET: ${S3_READER_SECRET:?}
    volumes: [*trust, "./s3-setup.sh:/s3-setup.sh:ro", "../policies:/policies:ro"]
    networks: [data]
    depends_on: [s3]

  # clamd has no TLS, so files reach it through a socket that only the worker shares.
  clamav:
    image: docker.io/clamav/clamav:1.4.6
    restart: unless-stopped
    entrypoint:
      - sh
      - -c
      - >-
        chown clamav /run/clamd && { freshclam --daemon --foreground --config-file /config/freshclam.conf & } &&
        exec clamd --config-file /config/clamd.conf
    init: true
    healthcheck:
      test: [CMD, clamdscan, --config-file, /config/clamd.conf, --ping, "1"]
      start_period: 5m
    volumes: ["signatures:/var/lib/clamav", "clamd-socket:/run/clamd", "../helm/attestary/files:/config:ro"]
    networks: [outside]

  keycloak:
    image: quay.io/keycloak/keycloak:26.7.5
    restart: unless-stopped
    command: [start, --import-realm]
    ports: ["127.0.0.1:8444:8444"]
    environment:
      KC_DB: dev-file
      KC_CACHE: local
      KC_HOSTNAME: https://id.localhost:8444
      KC_HTTPS_PORT: "8444"
      KC_HTTPS_CERTIFICATE_FILE: /tls/public.crt
      KC_HTTPS_CERTIFICATE_KEY_FILE: /tls/private.key
      KC_BOOTSTRAP_ADMIN_USERNAME: keycloak
      KC_BOOTSTRAP_ADMIN_PASSWORD: ${KEYCLOAK_PASSWORD:?}
      CLIENT_SECRET: ${CLIENT_SECRET:?}
      FIRST_PASSWORD: ${FIRST_PASSWORD:?}
    volumes:
      - keycloak:/opt/keycloak/data
      - ./realm.json:/opt/keycloak/data/import/attestary-realm.json:ro
      - ./private/keycloak:/tls:ro
    networks:
      # The issuer must have one address, for the browser and for the API.
      edge: {aliases: [id.localhost]}

networks:
  edge:
    ipam:
      config: [{subnet: 172.29.84.0/24, ip_range: 172.29.84.128/25}]
  data: {internal: true}
  outside: {}

volumes: {postgres: {}, kafka: {}, s3: {}, signatures: {}, clamd-socket: {}, keycloak: {}, backups: {}}
