{{- /* What the values schema cannot say in a message that helps. */ -}}
{{- $_ := required "Set image.repository to where you pushed the image that the Dockerfile builds." .Values.image.repository -}}
{{- $_ := required "Set clickhouse.url to the HTTP address of the ClickHouse that holds the traces." .Values.clickhouse.url -}}
{{- $_ := required "Set console.token to {name, key} of a Secret. The console listens beyond loopback only with a token." (.Values.console.token).name -}}
{{- if .Values.aegis.server -}}
  {{- if not (or (and .Values.aegis.keyId .Values.aegis.keySecret) .Values.secretEnv.AEGIS_PASSWORD .Values.secretEnv.AEGIS_TOKEN .Values.env.AEGIS_TOKEN_FILE .Values.env.AEGIS_TOKEN_COMMAND) -}}
    {{- fail "Give a way to sign in to aegis: env.AEGIS_USERNAME with secretEnv.AEGIS_PASSWORD, or aegis.keyId and aegis.keySecret. A secret is {name, key} of a Secret." -}}
  {{- end -}}
{{- else if not (without .Values.kubernetes.backends "aegis") -}}
  {{- fail "Nothing could inject a fault. Set aegis.server, or add chaos-mesh or litmus to kubernetes.backends." -}}
{{- end -}}
{{- if and (include "stumper.namespacedBackends" . | fromJsonArray) (not (include "stumper.namespaces" . | fromJsonArray)) -}}
  {{- fail "kubernetes.backends gives rights only in named namespaces. List them in systems.<name>.namespaces." -}}
{{- end -}}
{{- if and .Values.kubernetes.watchAllNamespaces (not (has "aegis" .Values.kubernetes.backends)) -}}
  {{- fail "kubernetes.watchAllNamespaces is for the backend aegis. Add that to kubernetes.backends." -}}
{{- end -}}
{{- with .Values.nats -}}
  {{- if and (not .url) (or (gt (int .logReplicas) 1) .user .password .creds .caCert) -}}
    {{- fail "The bundled NATS is one server, with at most a token. Set nats.url to use logReplicas, user, password, creds or caCert." -}}
  {{- end -}}
{{- end -}}
