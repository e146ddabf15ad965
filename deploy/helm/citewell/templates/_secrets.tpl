{{- /* The variables that a table's keys name, at any depth, each followed by a space. */}}
{{- define "citewell.variablesIn" }}
  {{- range $key, $value := . }}
    {{- if kindIs "map" $value }}{{ include "citewell.variablesIn" $value }}
    {{- else if and (hasSuffix "_env" $key) $value }}{{ print $value " " }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Takes a config and one of `needs`. A need for something that is not set up comes to nothing. */}}
{{- define "citewell.variablesFor" }}
  {{- $store := .config.store | default dict }}
  {{- $graph := .config.graph | default dict }}
  {{- $auth := .config.auth | default dict }}
  {{- $tables := dict
    "store" $store
    "graph" $graph
    "graph-reader" (pick $graph "reader_url_env")
    "auth" (pick $auth "secret_env")
    "gateway-client" .config.gateway
    "chat-client" $auth.chat
    "databricks-client" $auth.databricks
    "grants" $auth.grants
    "embeddings" .config.embeddings
    "model" .config.model
    "databases" .config.databases
    "connectors" .config.connectors }}
  {{- range $name, $grant := $auth.grants }}
    {{- $_ := merge $tables (dict (print $grant.type "-grants") (dict $name $grant)) }}
  {{- end }}
  {{- if eq .need (upper .need) }}{{ print .need " " }}
  {{- else }}{{ get $tables .need | default dict | include "citewell.variablesIn" }}
  {{- end }}
{{- end }}

{{- define "citewell.env" }}
  {{- $configs := list .Values.config }}
  {{- if .Values.tenant }}
    {{- $configs = get .Values.tenants .Values.tenant | required (printf "The tenant '%s' is not among `tenants`." .Values.tenant) | list }}
  {{- else if ne .Values.role "gateway" }}{{ $configs = concat $configs (values .Values.tenants) }}
  {{- end }}
  {{- $variables := list }}
  {{- range $config := $configs }}
    {{- range $need := $.Values.needs }}
      {{- $variables = include "citewell.variablesFor" (dict "config" $config "need" $need) | splitList " " | concat $variables }}
    {{- end }}
  {{- end }}
  {{- $env := list }}
  {{- range $variable := compact $variables | uniq | sortAlpha }}
    {{- $at := get $.Values.secrets $variable | required (printf "%s needs the variable %s. Say under `secrets` where it is kept." $.Values.name $variable) }}
    {{- $env = append $env (dict "name" $variable "valueFrom" (dict "secretKeyRef" (dict "name" $at.secret "key" $at.key))) }}
  {{- end }}
  {{- range $variable, $value := .Values.env }}
    {{- if hasKey $.Values.secrets $variable }}{{ fail (printf "env.%s is a secret, given by value. Name it in `needs`." $variable) }}{{ end }}
    {{- /* Kubernetes would expand $(NAME). */}}
    {{- $env = append $env (dict "name" $variable "value" (replace "$" "$$" $value)) }}
  {{- end }}
  {{- include "citewell.json" $env }}
{{- end }}
