{{- range $name := list "planner" "applier" "verifier" "grader" "console" }}
{{- $component := dict "root" $ "name" $name }}
{{- $own := get $.Values $name }}
{{- $settings := include "stumper.settings" $component | fromJson }}
{{- $fullName := printf "%s-%s" (include "stumper.name" $) $name }}
{{- $sources := ternary $.Values.systems dict (eq $name "planner") }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "stumper.metadata" $component | nindent 2 }}
automountServiceAccountToken: {{ include "stumper.usesKubernetes" $component | default "false" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "stumper.metadata" $component | nindent 2 }}
spec:
  selector: {{- include "stumper.selector" $component | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "stumper.metadata" $component | nindent 2 }}
spec:
  {{- if hasKey $own "replicas" }}
  replicas: {{ $own.replicas }}
  {{- else }}
  replicas: 1
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- include "stumper.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stumper.labels" $component | nindent 8 }}
    spec:
      serviceAccountName: {{ $fullName }}
      {{- include "stumper.pod" $ | nindent 6 }}
      containers:
        - name: {{ $name }}
          image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, {{ $name }}]
          ports:
            - {name: http, containerPort: 8080}
          env:
            {{- range $variable, $value := $settings.plain }}
            {{- if ne (toString $value) "" }}
            {{- /* As JSON, a large number stays digits. "$$" keeps Kubernetes from expanding "$(NAME)". */}}
            - {name: {{ quote $variable }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | quote }}}
            {{- end }}
            {{- end }}
            {{- range $variable, $reference := $settings.secret }}
            {{- with $reference }}
            - {name: {{ quote $variable }}, valueFrom: {secretKeyRef: {{ toJson . }}}}
            {{- end }}
            {{- end }}
            {{- range $variable, $reference := $settings.files }}
            {{- if $reference }}
            - {name: {{ $variable }}, value: /secrets/{{ $variable }}}
            {{- end }}
            {{- end }}
          {{- /* A service reads its snapshot and the events after it before it listens. */}}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources: {{ toJson $own.resources }}
          {{- include "stumper.confined" $ | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if compact (values $settings.files) }}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            {{- end }}
            {{- if eq $name "console" }}
            - {name: state, mountPath: /state}
            {{- end }}
            {{- range $system, $source := $sources }}
            {{- if $source.sourceVolume }}
            - {name: source-{{ $system }}, mountPath: {{ quote $source.sourceDir }}, readOnly: true}
            {{- end }}
            {{- end }}
            {{- range $own.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if compact (values $settings.files) }}
        - name: secrets
          projected:
            sources:
              {{- range $variable, $reference := $settings.files }}
              {{- with $reference }}
              - secret: {name: {{ quote .name }}, items: [{key: {{ quote .key }}, path: {{ $variable }}}]}
              {{- end }}
              {{- end }}
        {{- end }}
        {{- if eq $name "console" }}
        - {name: state, persistentVolumeClaim: {claimName: {{ $fullName }}}}
        {{- end }}
        {{- range $system, $source := $sources }}
        {{- with $source.sourceVolume }}
        - {{ merge (dict "name" (printf "source-%s" $system)) . | toJson }}
        {{- end }}
        {{- end }}
        {{- range $own.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "stumper.metadata" (dict "root" $ "name" "console") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec: {{- include "stumper.claim" .Values.console.storage | nindent 2 }}
