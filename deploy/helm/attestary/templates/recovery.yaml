{{- if .Values.recoveryPod }}
{{- $it := list . "recovery" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "attestary.selector" $it | nindent 6 }}
  template:
    metadata:
      {{- include "attestary.podMetadata" $it | nindent 6 }}
    spec:
      {{- include "attestary.pod" . | nindent 6 }}
      containers:
        - {{ include "attestary.container" $it | indent 10 | trim }}
            - {name: backups, mountPath: /backups}
          command: [sleep, infinity]
          resources: {{ toJson .Values.jobs.resources }}
      volumes:
        {{- include "attestary.volumes" (list . .Values.jobs.tmpSize) | nindent 8 }}
        - {name: backups, persistentVolumeClaim: {claimName: {{ quote .Values.jobs.backupClaim }}}}
{{- end }}
