{{- define "stumper.pod" -}}
{{- /* Kubernetes would otherwise set variables such as STUMPER_PORT for each Service in the namespace. */ -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" }}
{{- with $value }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "stumper.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "stumper.claim" -}}
accessModes: [ReadWriteOnce]
resources:
  requests: {storage: {{ .size }}}
{{- with .className }}
storageClassName: {{ quote . }}
{{- end }}
{{- end -}}
