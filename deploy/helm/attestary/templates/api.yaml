{{- $it := list . "api" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.api.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "attestary.selector" $it | nindent 6 }}
  template:
    metadata:
      {{- include "attestary.podMetadata" $it | nindent 6 }}
    spec:
      {{- include "attestary.pod" . | nindent 6 }}
      {{- include "attestary.spread" $it | nindent 6 }}
      # After the drain, running requests get 20 s.
      terminationGracePeriodSeconds: {{ add .Values.api.drainSeconds 30 }}
      containers:
        - {{ include "attestary.container" $it | indent 10 | trim }}
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          resources: {{ toJson .Values.api.resources }}
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # Not the database: a restart cures no outage, and forgets the issuers' keys.
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
      volumes:
        {{- include "attestary.volumes" (list . .Values.tmpSize) | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
spec:
  selector:
    {{- include "attestary.selector" $it | nindent 4 }}
  # The metrics port asks for no token, so it is in no Service.
  ports:
    - {name: http, port: 80, targetPort: http}
{{- if .Values.ingress.enabled }}
{{- $hosts := list .Values.hosts.app .Values.hosts.files }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - {hosts: {{ toJson $hosts }}, secretName: {{ quote .Values.ingress.tlsSecret }}}
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "attestary.name" $it }}, port: {name: http}}
    {{- end }}
{{- end }}
