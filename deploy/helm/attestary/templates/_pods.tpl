{{/* Templates that take a list get the root first, and then the component's name. */}}

{{- define "attestary.name" -}}
{{- $root := first . -}}
{{- $release := $root.Release.Name -}}
{{- /* A CronJob's name may have 52 characters. */ -}}
{{ contains "attestary" $release | ternary $release (print $release "-attestary") | trunc 42 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "attestary.selector" -}}
app.kubernetes.io/name: attestary
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "attestary.metadata" -}}
name: {{ include "attestary.name" . }}
labels:
  {{- include "attestary.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "attestary.podMetadata" -}}
{{- $values := (first .).Values -}}
labels:
  {{- include "attestary.selector" . | nindent 2 }}
annotations:
  attestary/secrets-revision: {{ $values.secretsRevision | quote }}
  {{- with $values.podAnnotations }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- define "attestary.pod" -}}
automountServiceAccountToken: false
# A Service named attestary-api would otherwise become variables that look like settings.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "attestary.confined" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* Ends in the list of mounts, so that a caller can add to it. */}}
{{- define "attestary.container" -}}
{{- $root := first . -}}
{{- $image := $root.Values.image -}}
name: {{ last . }}
image: "{{ required "image.repository is required" $image.repository }}:{{ $image.tag | default $root.Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}"
securityContext:
  {{- include "attestary.confined" . | nindent 2 }}
env:
  {{- include "attestary.environment" . | nindent 2 }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if $root.Values.trustConfigMap }}
  - {name: trust, mountPath: /etc/attestary/trust, readOnly: true}
  {{- end }}
{{- end }}

{{/* Takes the root and the size of /tmp. */}}
{{- define "attestary.volumes" -}}
- {name: tmp, emptyDir: {sizeLimit: {{ last . }}}}
{{- with (first .).Values.trustConfigMap }}
- {name: trust, configMap: {name: {{ quote . }}}}
{{- end }}
{{- end }}

{{- define "attestary.spread" -}}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "attestary.selector" $ | nindent 8 }}
  {{- end }}
{{- end }}
