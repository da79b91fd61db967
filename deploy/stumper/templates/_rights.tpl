{{/* The namespaces of all systems, as a JSON list. */}}
{{- define "stumper.namespaces" -}}
{{- $namespaces := list -}}
{{- range .Values.systems }}{{ $namespaces = concat $namespaces (.namespaces | default list) }}{{ end -}}
{{- toJson (uniq $namespaces | default list) -}}
{{- end -}}

{{/* The backends whose rights are given namespace by namespace, as a JSON list. */}}
{{- define "stumper.namespacedBackends" -}}
{{- with .Values.kubernetes }}{{ toJson (ternary (without .backends "aegis") .backends .watchAllNamespaces | default list) }}{{ end -}}
{{- end -}}

{{/* These two take (dict "backends" <list> "allowedFaults" <list>). */}}
{{- define "stumper.rights.planner" }}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list]}
{{- end -}}

{{- define "stumper.rights.applier" -}}
{{- $backends := .backends -}}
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
{{- if has "kernel" .allowedFaults }}{{ $kinds = append $kinds "kernelchaos" }}{{ end }}
{{- if has "host" .allowedFaults }}{{ $kinds = append $kinds "physicalmachinechaos" }}{{ end }}
- {apiGroups: [chaos-mesh.org], resources: {{ toJson $kinds }}, verbs: [get, list, create, delete]}
{{- end }}
{{- if has "litmus" $backends }}
- {apiGroups: [""], resources: [pods], verbs: [list]}
- {apiGroups: [litmuschaos.io], resources: [chaosengines], verbs: [get, list, create, patch, delete]}
- {apiGroups: [litmuschaos.io], resources: [chaosresults], verbs: [get, delete]}
- {apiGroups: [litmuschaos.io], resources: [chaosexperiments], verbs: [get]}
{{- end }}
{{- end -}}
