{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $otlp := and .Values.otlp.endpoint "otlp" }}
{{- $scanner := hasPrefix "tcp:" .Values.scanner.address | ternary "scanner" "" }}
{{- $reaches := dict
  "migrate" (list)
  "api" (list "storage" "identity" $otlp)
  "worker" (list "storage" "internet" $otlp $scanner (and .Values.kafka.bootstrapServers "kafka") (and .Values.mail.host "mail")) }}
{{- range $name, $schedule := .Values.jobs.schedules }}
{{- if $schedule }}{{ $_ := set $reaches $name (list "storage") }}{{ end }}
{{- end }}
{{- if .Values.recoveryPod }}{{ $_ := set $reaches "recovery" (list "storage") }}{{ end }}
{{- /* To Kubernetes, an empty list of peers means everyone. */}}
{{- if not $policy.ingressFrom }}{{ fail "networkPolicy.ingressFrom must name who may reach the API" }}{{ end }}
{{- range $name, $targets := $reaches }}
{{- $it := list $ $name }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
  {{- if eq $name "migrate" }}
  # The migration runs before the release's other resources exist.
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation
  {{- end }}
spec:
  podSelector:
    matchLabels:
      {{- include "attestary.selector" $it | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- $ingress := list }}
  {{- if eq $name "api" }}
  {{- $ingress = append $ingress (dict "from" $policy.ingressFrom "ports" (list (dict "port" "http"))) }}
  {{- end }}
  {{- if and $policy.metricsFrom (has $name (list "api" "worker")) }}
  {{- $ingress = append $ingress (dict "from" $policy.metricsFrom "ports" (list (dict "port" "metrics"))) }}
  {{- end }}
  ingress: {{ toJson $ingress }}
  egress:
    {{- range concat (list "dns" "database") (compact $targets) }}
    {{- range get $policy.egress . }}
    - {{ toJson . }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
