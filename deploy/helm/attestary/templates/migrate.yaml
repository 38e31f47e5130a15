{{- $it := list . "migrate" -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
  annotations:
    # If it fails, Helm replaces no pod. The job stays, with its log, until the next attempt.
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # A migration gives up when it cannot get a lock, and can be run again.
  backoffLimit: 4
  template:
    metadata:
      {{- include "attestary.podMetadata" $it | nindent 6 }}
    spec:
      {{- include "attestary.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "attestary.container" $it | indent 10 | trim }}
          args: [migrate]
          resources: {{ toJson .Values.jobs.resources }}
      volumes:
        {{- include "attestary.volumes" (list . .Values.tmpSize) | nindent 8 }}
