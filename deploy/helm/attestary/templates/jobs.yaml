{{- /* By default it starts a process for each of the node's cores, which the memory limit would not hold. */ -}}
{{- $verify := list "audit" "verify" "--processes" "2" -}}
{{- range .Values.jobs.acceptRestores }}{{ $verify = concat $verify (list "--accept-restore" .) }}{{ end -}}
{{- $commands := dict
  "backup" (list "backup" "/backups")
  "drill" (list "recovery" "drill" "/backups")
  "reconcile" (list "reconcile" "--format" "json")
  "verify" $verify -}}
{{- range $name, $schedule := .Values.jobs.schedules }}
{{- if not (hasKey $commands $name) }}{{ fail (print "jobs.schedules has no job named " $name) }}{{ end }}
{{- if $schedule }}
{{- $it := list $ $name }}
{{- $usesBackups := has $name (list "backup" "drill") }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "attestary.metadata" $it | nindent 2 }}
spec:
  schedule: {{ quote $schedule }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The others fail for what they find, and would find it again.
      backoffLimit: {{ eq $name "backup" | ternary 2 0 }}
      activeDeadlineSeconds: {{ int $.Values.jobs.deadlineSeconds }}
      template:
        metadata:
          {{- include "attestary.podMetadata" $it | nindent 10 }}
        spec:
          {{- include "attestary.pod" $ | nindent 10 }}
          restartPolicy: Never
          containers:
            - {{ include "attestary.container" $it | indent 14 | trim }}
                {{- if $usesBackups }}
                - {name: backups, mountPath: /backups, readOnly: {{ eq $name "drill" }}}
                {{- end }}
              args: {{ get $commands $name | toJson }}
              resources: {{ toJson $.Values.jobs.resources }}
          volumes:
            {{- include "attestary.volumes" (list $ $.Values.jobs.tmpSize) | nindent 12 }}
            {{- if $usesBackups }}
            - {name: backups, persistentVolumeClaim: {claimName: {{ quote $.Values.jobs.backupClaim }}}}
            {{- end }}
{{- end }}
{{- end }}
