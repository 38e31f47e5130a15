{{- range list "api" "worker" }}
{{- $it := list $ . }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  # While the database is down no API pod is ready, and that must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "attestary.selector" $it | nindent 6 }}
{{- if $.Values.metrics.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "attestary.selector" $it | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- end }}
