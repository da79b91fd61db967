{{/* The namespaces of all systems, as a JSON list. */}}
{{- define "stumper.namespaces" -}}
{{- $namespaces := list -}}
{{- range .Values.systems }}{{ $namespaces = concat $namespaces (.namespaces | default list) }}{{ end -}}
{{- toJson (uniq $namespaces | default list) -}}
{{- end -}}

{{- define "stumper.rights.planner" }}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list]}
{{- end -}}

{{- define "stumper.rights.applier" -}}
{{- $backends := .Values.kubernetes.backends -}}
{{- include "stumper.rights.planner" . }}
{{- if has "aegis" $backends }}
- apiGroups: [chaos-mesh.org]
  resources: [podchaos, networkchaos, dnschaos, stresschaos, timechaos, httpchaos, jvmchaos, runtimemutatorchaos]
  verbs: [list, watch]
{{- end }}
{{- if without $backends "aegis" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [stumper], verbs: [get, patch]}
{{- end }}
{{- if has "chaos-mesh" $backends }}
{{- $kinds := list "podchaos" "networkchaos" "dnschaos" "stresschaos" "iochaos" "blockchaos" "timechaos" "httpchaos" "jvmchaos" }}
{{- if has "kernel" .Values.kubernetes.allowedFaults }}{{ $kinds = append $kinds "kernelchaos" }}{{ end }}
{{- if has "host" .Values.kubernetes.allowedFaults }}{{ $kinds = append $kinds "physicalmachinechaos" }}{{ end }}
- {apiGroups: [chaos-mesh.org], resources: {{ toJson $kinds }}, verbs: [get, list, create, delete]}
{{- end }}
{{- if has "litmus" $backends }}
- {apiGroups: [litmuschaos.io], resources: [chaosengines], verbs: [get, list, create, patch, delete]}
- {apiGroups: [litmuschaos.io], resources: [chaosresults], verbs: [get, delete]}
- {apiGroups: [litmuschaos.io], resources: [chaosexperiments], verbs: [get]}
{{- end }}
{{- end -}}
