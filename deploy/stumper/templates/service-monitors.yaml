{{- if .Values.serviceMonitor.enabled }}
{{- /* The console asks for its token on /metrics, and the others must not be sent it. */}}
{{- range $name, $components := dict "console" (list "console") "workers" (list "planner" "applier" "verifier" "grader") }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "stumper.metadata" (dict "root" $ "name" $name) | nindent 2 }}
    {{- with $.Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "stumper.release" $ | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: {{ toJson $components }}}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ quote $.Values.serviceMonitor.interval }}
      {{- if eq $name "console" }}
      authorization: {credentials: {{ toJson $.Values.console.token }}}
      {{- end }}
{{- end }}
{{- end }}
