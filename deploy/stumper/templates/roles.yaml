{{- if .Values.kubernetes.backends }}
{{- range $namespace := include "stumper.namespaces" . | fromJsonArray }}
{{- range $name := list "planner" "applier" }}
{{- $account := printf "%s-%s" (include "stumper.name" $) $name }}
{{- $labels := include "stumper.labels" (dict "root" $ "name" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $account }}
  namespace: {{ quote $namespace }}
  labels: {{- $labels | nindent 4 }}
rules: {{- include (printf "stumper.rights.%s" $name) $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $account }}
  namespace: {{ quote $namespace }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $account }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end }}
