{{/* STUMPER_SYSTEMS. */}}
{{- define "stumper.systems" -}}
{{- $systems := dict -}}
{{- range $name, $system := .Values.systems -}}
  {{- $settings := dict -}}
  {{- range $from, $to := dict "sourceDir" "source_dir" "entrance" "entrance" "poolSize" "pool_size" "cap" "cap" -}}
    {{- with get $system $from }}{{ $_ := set $settings $to . }}{{ end -}}
  {{- end -}}
  {{- $_ := set $systems $name $settings -}}
{{- end -}}
{{- toJson $systems -}}
{{- end -}}

{{/*
One service's settings, as JSON: "plain" values, "secret" references, and "files", which are secrets that it reads
from a path. Takes (dict "root" $ "name" <service>).
*/}}
{{- define "stumper.settings" -}}
{{- $values := .root.Values -}}
{{- $own := get $values .name -}}
{{- $nats := $values.nats -}}
{{- $plain := dict
  "STUMPER_HOST" "0.0.0.0"
  "STUMPER_PORT" 8080
  "STUMPER_LOG_LEVEL" $values.logLevel
  "STUMPER_SYSTEMS" (include "stumper.systems" .root)
  "STUMPER_LOG_REPLICAS" $nats.logReplicas
  "NATS_URL" ($nats.url | default (printf "nats://%s-nats:4222" (include "stumper.name" .root)))
  "NATS_USER" $nats.user -}}
{{- $secret := dict "NATS_TOKEN" $nats.token "NATS_PASSWORD" $nats.password -}}
{{- $files := dict "NATS_CREDS" $nats.creds "NATS_CA" $nats.caCert -}}

{{- if $values.aegis.server -}}
  {{- with $values.aegis -}}
    {{- $_ := merge $plain (dict "AEGIS_SERVER" .server "AEGIS_CHAOS_SERVER" .chaosServer "AEGIS_PROJECT" .project) -}}
    {{- $_ := merge $secret (dict "AEGIS_KEY_ID" .keyId "AEGIS_KEY_SECRET" .keySecret) -}}
    {{- $_ := set $files "AEGIS_CA_CERT" .caCert -}}
  {{- end -}}
{{- end -}}

{{- with $values.clickhouse -}}
  {{- $_ := merge $plain (dict "CLICKHOUSE_URL" .url "CLICKHOUSE_DATABASE" .database "CLICKHOUSE_USER" .user) -}}
  {{- $_ := set $secret "CLICKHOUSE_PASSWORD" .password -}}
{{- end -}}

{{- if include "stumper.usesKubernetes" . -}}
  {{- $_ := set $plain "STUMPER_KUBECONFIG" "in-cluster" -}}
  {{- if without $values.kubernetes.backends "aegis" -}}
    {{- $allowed := list -}}
    {{- range $name, $system := $values.systems -}}
      {{- range $system.namespaces }}{{ $allowed = append $allowed (printf "%s=%s" $name .) }}{{ end -}}
    {{- end -}}
    {{- $_ := set $plain "STUMPER_ALLOWED_NAMESPACES" (join "," $allowed) -}}
    {{- $_ := set $plain "STUMPER_ALLOWED_FAULTS" (join "," $values.kubernetes.allowedFaults) -}}
  {{- end -}}
{{- end -}}

{{- if eq .name "console" -}}
  {{- $_ := merge $plain (dict "STUMPER_STATE_DIR" "/state" "STUMPER_CONSOLE_HOSTS" (join "," $own.hosts)) -}}
  {{- /* For commands that are run in its pod, which would otherwise start a second console on the same folder. */ -}}
  {{- $_ := set $plain "STUMPER_CONSOLE_URL" "http://127.0.0.1:8080" -}}
  {{- $_ := set $secret "STUMPER_CONSOLE_TOKEN" $own.token -}}
{{- end -}}

{{- range list $values $own -}}
  {{- range $name, $value := .env }}{{ $_ := set $plain $name $value }}{{ $_ := unset $secret $name }}{{ end -}}
  {{- range $name, $value := .secretEnv }}{{ $_ := set $secret $name $value }}{{ $_ := unset $plain $name }}{{ end -}}
{{- end -}}
{{- toJson (dict "plain" $plain "secret" $secret "files" $files) -}}
{{- end -}}

{{- define "stumper.usesKubernetes" -}}
{{- if and .root.Values.kubernetes.backends (has .name (list "planner" "applier")) }}true{{ end -}}
{{- end -}}
