{{- define "citewell.name" -}}
{{ .Values.site }}-{{ .Values.name }}
{{- end }}

{{- define "citewell.selector" -}}
app.kubernetes.io/part-of: {{ quote .Values.site }}
app.kubernetes.io/name: {{ quote .Values.name }}
{{- end }}

{{- define "citewell.labels" -}}
{{ include "citewell.selector" . }}
app.kubernetes.io/component: {{ .Values.role }}
app.kubernetes.io/instance: {{ quote .Release.Name }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- /* Takes the root, and optionally a suffix, labels and annotations. */}}
{{- define "citewell.metadata" -}}
name: {{ include "citewell.name" .root }}{{ .suffix | default "" }}
namespace: {{ quote .root.Release.Namespace }}
labels: {{- include "citewell.labels" .root | fromYaml | merge (.labels | default dict) | toYaml | nindent 2 }}
annotations: {{ merge (dict "citewell/owner" .root.Values.owner) (.annotations | default dict) | include "citewell.json" }}
{{- end }}

{{- define "citewell.image" -}}
{{ get (pick .Values.images "full" "slim") .Values.image | default .Values.image | quote }}
{{- end }}

{{- /* These three are empty for "no". */}}
{{- define "citewell.isRegistered" }}{{ if has .Values.role (list "server" "custom" "remote") }}yes{{ end }}{{ end }}
{{- define "citewell.listens" }}{{ if not (has .Values.role (list "worker" "sync" "remote")) }}yes{{ end }}{{ end }}
{{- define "citewell.certificate" }}
  {{- if not .Values.mtls.enabled }}
  {{- else if eq .Values.role "gateway" }}{{ .Values.mtls.gatewaySecret }}
  {{- /* The gateway shows no certificate to a shared server. */}}
  {{- else if and (has .Values.role (list "server" "custom")) (not .Values.registry.shared) }}{{ .Values.mtls.serverSecret }}
  {{- end }}
{{- end }}

{{- /* The address by which it is called. */}}
{{- define "citewell.url" }}
  {{- if eq .Values.role "gateway" }}{{ .Values.config.gateway.url }}
  {{- else if eq .Values.role "chat" }}
    {{- dig "chat" "url" "" .Values.config.auth | required "The chat needs its address. Set config.auth.chat.url." }}
  {{- else if eq .Values.role "api" }}{{ required "The API needs its address. Set apiUrl." .Values.apiUrl }}
  {{- else if eq .Values.role "remote" }}{{ .Values.url }}
  {{- else }}
    {{- $scheme := include "citewell.certificate" . | empty | ternary "http" "https" }}
    {{- printf "%s://%s.%s.svc:%d%s" $scheme (include "citewell.name" .) .Release.Namespace (int .Values.port) .Values.path }}
  {{- end }}
{{- end }}
