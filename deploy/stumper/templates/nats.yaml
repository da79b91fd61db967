{{- if not .Values.nats.url }}
{{- $component := dict "root" $ "name" "nats" }}
{{- $bundled := .Values.nats.bundled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "stumper.metadata" $component | nindent 2 }}
data:
  # A power cut must not make the log forget that a fault was sent.
  nats.conf: "jetstream { sync_interval: always }"
---
apiVersion: v1
kind: Service
metadata: {{- include "stumper.metadata" $component | nindent 2 }}
spec:
  selector: {{- include "stumper.selector" $component | nindent 4 }}
  ports:
    - {name: nats, port: 4222, targetPort: nats}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "stumper.metadata" $component | nindent 2 }}
spec:
  serviceName: {{ include "stumper.name" . }}-nats
  replicas: 1
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels: {{- include "stumper.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stumper.labels" $component | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "stumper.pod" . | nindent 6 }}
      containers:
        - name: nats
          image: {{ quote $bundled.image }}
          command: [nats-server]
          args:
            - --config=/etc/stumper/nats.conf
            - --jetstream
            - --store_dir=/data
            - --addr=0.0.0.0
            - --port=4222
            - --http_port=8222
          {{- with .Values.nats.token }}
            - --auth=$(NATS_TOKEN)
          env:
            - {name: NATS_TOKEN, valueFrom: {secretKeyRef: {{ toJson . }}}}
          {{- end }}
          ports:
            - {name: nats, containerPort: 4222}
            - {name: monitor, containerPort: 8222}
          startupProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: {httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}, periodSeconds: 20, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /healthz, port: monitor}, periodSeconds: 10, timeoutSeconds: 5}
          resources: {{ toJson $bundled.resources }}
          {{- include "stumper.confined" . | nindent 10 }}
          volumeMounts:
            - {name: log, mountPath: /data}
            - {name: config, mountPath: /etc/stumper, readOnly: true}
      volumes:
        - {name: config, configMap: {name: {{ include "stumper.name" . }}-nats}}
  volumeClaimTemplates:
    - metadata: {name: log}
      spec: {{- include "stumper.claim" $bundled.storage | nindent 8 }}
{{- if $bundled.networkPolicy }}
---
# Whoever can append to the log can have faults injected.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stumper.metadata" $component | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "stumper.selector" $component | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: nats}]
      from:
        - podSelector:
            matchLabels: {{- include "stumper.release" . | nindent 14 }}
{{- end }}
{{- end }}
