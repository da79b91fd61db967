{{- $backends := include "stumper.namespacedBackends" . | fromJsonArray }}
{{- $scopes := list }}
{{- if $backends }}
{{- range include "stumper.namespaces" . | fromJsonArray }}
{{- $scopes = append $scopes (dict "kind" "Role" "namespace" . "backends" $backends "allowedFaults" $.Values.kubernetes.allowedFaults) }}
{{- end }}
{{- end }}
{{- if .Values.kubernetes.watchAllNamespaces }}
{{- $scopes = append $scopes (dict "kind" "ClusterRole" "backends" (list "aegis")) }}
{{- end }}
{{- range $scope := $scopes }}
{{- range $service := list "planner" "applier" }}
{{- $account := printf "%s-%s" (include "stumper.name" $) $service }}
{{- /* Outside the release's namespace, another release may have the same name. */}}
{{- $metadata := dict
  "name" (printf "%s:%s" $.Release.Namespace $account)
  "labels" (include "stumper.labels" (dict "root" $ "name" $service) | fromYaml) }}
{{- $metadata = merge $metadata (pick $scope "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope.kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- include (printf "stumper.rights.%s" $service) $scope }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope.kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $scope.kind }}, name: {{ quote $metadata.name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
