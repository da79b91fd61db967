{{/* Short enough that a StatefulSet's revision label still fits in 63 characters. */}}
{{- define "stumper.name" -}}
{{- ternary .Release.Name (printf "%s-stumper" .Release.Name) (contains "stumper" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "stumper.release" -}}
app.kubernetes.io/name: stumper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* These three take (dict "root" $ "name" <component>). */}}
{{- define "stumper.selector" -}}
{{ include "stumper.release" .root }}
app.kubernetes.io/component: {{ .name }}
{{- end -}}

{{- define "stumper.labels" -}}
{{ include "stumper.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end -}}

{{- define "stumper.metadata" -}}
name: {{ include "stumper.name" .root }}-{{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- include "stumper.labels" . | nindent 2 }}
{{- end -}}
