{{/* What each component is given. It gets no secret that it does not use. */}}

{{- define "attestary.secret" -}}
- {name: {{ index . 0 }}, valueFrom: {secretKeyRef: {name: {{ index . 1 | required (print "A Secret must be named for " (index . 0)) | quote }}, key: {{ index . 2 }}}}}
{{- end }}

{{/* Takes the root, the variable and the Secret. The chart writes the address, so that TLS is not left to a Secret. */}}
{{- define "attestary.login" -}}
{{- $values := (index . 0).Values -}}
{{- $setting := index . 1 | trimPrefix "ATTESTARY_" | trimSuffix "_URL" -}}
{{- $authorities := empty $values.trustConfigMap | ternary "/etc/ssl/certs/ca-certificates.crt" "/etc/attestary/trust/ca.crt" -}}
{{ include "attestary.secret" (list (print $setting "_USERNAME") (index . 2) "username") }}
{{ include "attestary.secret" (list (print $setting "_PASSWORD") (index . 2) "password") }}
- name: {{ index . 1 }}
  value: >-
    host={{ required "database.host is required" $values.database.host }} port={{ $values.database.port }}
    dbname={{ $values.database.name }} user='$({{ $setting }}_USERNAME)' password='$({{ $setting }}_PASSWORD)'
    sslmode=verify-full sslrootcert={{ $authorities }} target_session_attrs=primary
{{- end }}

{{- define "attestary.https" -}}
{{- if not (hasPrefix "https://" (last .)) }}{{ fail (print (first .) " must begin with https://") }}{{ end -}}
{{ last . | quote }}
{{- end }}

{{- define "attestary.environment" -}}
{{- $root := first . -}}
{{- $component := last . -}}
{{- $values := $root.Values -}}
{{- $secrets := $values.secrets -}}
{{- $login := get (dict "migrate" $secrets.ownerLogin "recovery" $secrets.ownerLogin "api" $secrets.apiLogin "worker" $secrets.workerLogin) $component -}}
{{- $isJob := not (has $component (list "migrate" "recovery" "api" "worker")) -}}
{{ include "attestary.login" (list $root "ATTESTARY_DATABASE_URL" ($isJob | ternary $secrets.operatorLogin $login)) }}
{{- if ne $component "migrate" }}
{{- if $values.trustConfigMap }}
- {name: SSL_CERT_FILE, value: /etc/attestary/trust/ca.crt}
- {name: SSL_CERT_DIR, value: /etc/ssl/certs}
{{- end }}
{{- $storage := $isJob | ternary $secrets.readerStorage (eq $component "api" | ternary $secrets.apiStorage $secrets.workerStorage) }}
- {name: ATTESTARY_S3_ENDPOINT, value: {{ include "attestary.https" (list "storage.endpoint" $values.storage.endpoint) }}}
- {name: ATTESTARY_S3_REGION, value: {{ quote $values.storage.region }}}
- {name: ATTESTARY_S3_BUCKET, value: {{ quote $values.storage.filesBucket }}}
{{ include "attestary.secret" (list "ATTESTARY_S3_ACCESS_KEY_ID" $storage "accessKeyId") }}
{{ include "attestary.secret" (list "ATTESTARY_S3_SECRET_ACCESS_KEY" $storage "secretAccessKey") }}
{{- if ne $component "api" }}
- {name: ATTESTARY_CHECKPOINT_S3_BUCKET, value: {{ quote $values.storage.checkpointsBucket }}}
{{- end }}
{{- if ne $component "backup" }}
{{ include "attestary.secret" (list "ATTESTARY_MASTER_KEYS" $secrets.masterKeys "keys") }}
{{- end }}
{{- if has $component (list "backup" "drill" "recovery") }}
{{ include "attestary.secret" (list "ATTESTARY_BACKUP_KEYS" $secrets.backupKeys "keys") }}
{{- end }}
{{- if eq $component "drill" }}
{{ include "attestary.secret" (list "ATTESTARY_DRILL_DATABASE_URL" $secrets.drill "url") }}
{{- end }}
{{- if eq $component "recovery" }}
{{- range list "api" "worker" "operator" }}
{{ include "attestary.login" (list $root (print (upper .) "_URL") (get $secrets (print . "Login"))) }}
{{- end }}
{{- else if not $isJob }}
{{ include "attestary.running" $root }}
{{ include (print "attestary." $component "Environment") $root }}
{{- end }}
{{- range $name, $value := $values.settings }}
{{- /* YAML's numbers arrive as floats, and a large one would be written as 1e+06. */}}
- {name: ATTESTARY_{{ $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{- define "attestary.running" -}}
- {name: ATTESTARY_PUBLIC_URL, value: "https://{{ required "hosts.app is required" .Values.hosts.app }}"}
- {name: ATTESTARY_SCANNER, value: {{ .Values.scanner.address | default "unix:///run/clamd/clamd.sock" | quote }}}
- {name: ATTESTARY_METRICS_HOST, value: 0.0.0.0}
- {name: ATTESTARY_METRICS_PORT, value: {{ quote .Values.metrics.port }}}
{{- with .Values.otlp.endpoint }}
- {name: ATTESTARY_OTLP_ENDPOINT, value: {{ include "attestary.https" (list "otlp.endpoint" .) }}}
{{- if $.Values.trustConfigMap }}
- {name: OTEL_EXPORTER_OTLP_CERTIFICATE, value: /etc/attestary/trust/ca.crt}
{{- end }}
{{- with $.Values.otlp.headersSecret }}
{{ include "attestary.secret" (list "OTEL_EXPORTER_OTLP_HEADERS" . "headers") }}
{{- end }}
{{- end }}
{{- end }}

{{- define "attestary.apiEnvironment" -}}
{{- if eq .Values.hosts.app .Values.hosts.files }}{{ fail "hosts.files must differ from hosts.app" }}{{ end -}}
- {name: ATTESTARY_FILES_ORIGIN, value: "https://{{ required "hosts.files is required" .Values.hosts.files }}"}
- {name: ATTESTARY_TRUSTED_PROXIES, value: {{ join "," .Values.trustedProxies | required "trustedProxies is required" | quote }}}
- {name: ATTESTARY_DRAIN_SECONDS, value: {{ quote .Values.api.drainSeconds }}}
{{ include "attestary.secret" (list "ATTESTARY_SECRET_KEY" .Values.secrets.api "secretKey") }}
- name: ATTESTARY_OTHER_SECRET_KEY
  valueFrom: {secretKeyRef: {name: {{ quote .Values.secrets.api }}, key: otherSecretKey, optional: true}}
{{ include "attestary.secret" (list "ATTESTARY_ISSUERS" .Values.secrets.api "issuers") }}
{{- end }}

{{- define "attestary.workerEnvironment" -}}
{{- $secrets := .Values.secrets -}}
{{- with $secrets.eraserLogin }}
{{ include "attestary.login" (list $ "ATTESTARY_ERASER_DATABASE_URL" .) }}
{{- end }}
{{- with .Values.kafka }}{{ if .bootstrapServers }}
- {name: ATTESTARY_KAFKA_BOOTSTRAP_SERVERS, value: {{ quote .bootstrapServers }}}
- {name: ATTESTARY_KAFKA_TOPIC, value: {{ quote .topic }}}
{{- if .clientCertificateSecret }}
- {name: ATTESTARY_KAFKA_SECURITY_PROTOCOL, value: SSL}
- {name: ATTESTARY_KAFKA_SSL_CERT_FILE, value: /etc/attestary/kafka/tls.crt}
- {name: ATTESTARY_KAFKA_SSL_KEY_FILE, value: /etc/attestary/kafka/tls.key}
{{- else }}
- {name: ATTESTARY_KAFKA_SECURITY_PROTOCOL, value: SASL_SSL}
- {name: ATTESTARY_KAFKA_SASL_MECHANISM, value: {{ quote .saslMechanism }}}
{{ include "attestary.secret" (list "ATTESTARY_KAFKA_SASL_USERNAME" $secrets.kafkaLogin "username") }}
{{ include "attestary.secret" (list "ATTESTARY_KAFKA_SASL_PASSWORD" $secrets.kafkaLogin "password") }}
{{- end }}
{{- end }}{{ end }}
{{- with .Values.mail }}{{ if .host }}
{{- if not (has .security (list "starttls" "tls")) }}{{ fail "mail.security must be starttls or tls" }}{{ end }}
- {name: ATTESTARY_SMTP_HOST, value: {{ quote .host }}}
- {name: ATTESTARY_SMTP_PORT, value: {{ quote .port }}}
- {name: ATTESTARY_SMTP_SECURITY, value: {{ .security }}}
- {name: ATTESTARY_SMTP_MAIL_FROM, value: {{ required "mail.from is required with mail.host" .from | quote }}}
{{- with $secrets.mailLogin }}
{{ include "attestary.secret" (list "ATTESTARY_SMTP_USERNAME" . "username") }}
{{ include "attestary.secret" (list "ATTESTARY_SMTP_PASSWORD" . "password") }}
{{- end }}
{{- end }}{{ end }}
{{- end }}
