{{- $it := list . "worker" -}}
{{- $scans := not .Values.scanner.address -}}
{{- $clamd := .Files.Get "files/clamd.conf" -}}
{{- $freshclam := .Files.Get "files/freshclam.conf" | replace "database.clamav.net" .Values.scanner.mirror -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.worker.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "attestary.selector" $it | nindent 6 }}
  template:
    metadata:
      {{- include "attestary.podMetadata" $it | nindent 6 }}
        attestary/scanner-configuration: {{ print $clamd $freshclam | sha256sum | quote }}
    spec:
      {{- include "attestary.pod" . | nindent 6 }}
      {{- include "attestary.spread" $it | nindent 6 }}
      terminationGracePeriodSeconds: 20
      {{- if $scans }}
      # Starts from the image's signatures, so that a mirror that is down keeps no worker from starting.
      initContainers:
        - name: signatures
          image: {{ quote .Values.scanner.image }}
          command: [cp, -R, /var/lib/clamav/., /signatures]
          securityContext:
            {{- include "attestary.confined" . | nindent 12 }}
            runAsUser: 100
          resources: {{ toJson .Values.scanner.resources }}
          volumeMounts:
            - {name: signatures, mountPath: /signatures}
      {{- end }}
      containers:
        - {{ include "attestary.container" $it | indent 10 | trim }}
            {{- if $scans }}
            - {name: clamd-socket, mountPath: /run/clamd}
            {{- end }}
            {{- if .Values.kafka.clientCertificateSecret }}
            - {name: kafka, mountPath: /etc/attestary/kafka, readOnly: true}
            {{- end }}
          args: [worker]
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          resources: {{ toJson .Values.worker.resources }}
          startupProbe:
            httpGet: {path: /health/live, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health/live, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
        {{- if $scans }}
        {{- range list "clamd" "freshclam" }}
        - name: {{ . }}
          image: {{ quote $.Values.scanner.image }}
          securityContext:
            {{- include "attestary.confined" . | nindent 12 }}
            runAsUser: 100
          {{- if eq . "clamd" }}
          command: [clamd, --config-file, /config/clamd.conf]
          resources: {{ toJson $.Values.scanner.resources }}
          {{- else }}
          command: [freshclam, --daemon, --foreground, --config-file, /config/freshclam.conf]
          # It loads each new set of signatures once, to test it.
          resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {{ toJson $.Values.scanner.resources.limits }}}
          {{- end }}
          volumeMounts:
            - {name: signatures, mountPath: /var/lib/clamav}
            - {name: scanner-config, mountPath: /config, readOnly: true}
            - {name: scanner-tmp, mountPath: /tmp, subPath: {{ . }}}
            {{- if eq . "clamd" }}
            - {name: clamd-socket, mountPath: /run/clamd}
            {{- end }}
        {{- end }}
        {{- end }}
      volumes:
        {{- include "attestary.volumes" (list . .Values.tmpSize) | nindent 8 }}
        {{- with .Values.kafka.clientCertificateSecret }}
        - {name: kafka, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if $scans }}
        - {name: clamd-socket, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        - {name: signatures, emptyDir: {sizeLimit: 2Gi}}
        - {name: scanner-tmp, emptyDir: {sizeLimit: {{ .Values.tmpSize }}}}
        - {name: scanner-config, configMap: {name: {{ include "attestary.name" (list . "scanner") }}}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "attestary.metadata" (list . "scanner") | nindent 2 }}
data:
  clamd.conf: {{ quote $clamd }}
  freshclam.conf: {{ quote $freshclam }}
{{- end }}
