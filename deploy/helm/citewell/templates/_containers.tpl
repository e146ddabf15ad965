{{- define "citewell.args" }}
  {{- $url := include "citewell.url" . }}
  {{- $args := get (dict
    "server" (list "serve" .Values.name "--http" "--url" $url)
    "gateway" (list "gateway")
    "api" (list "api" "--no-worker" "--url" $url)
    "chat" (list "ui" "--no-browser")
    "worker" (list "worker")
    "sync" (list "sync" "--no-wait" "--every" .Values.every)) .Values.role }}
  {{- with .Values.registry.audience }}{{ $args = concat $args (list "--audience" .) }}{{ end }}
  {{- if include "citewell.listens" . }}{{ $args = concat $args (list "--port" (int .Values.port)) }}{{ end }}
  {{- $home := .Values.tenant | empty | ternary "/var/lib/citewell" (include "citewell.tenantHome" .Values.tenant) }}
  {{- concat $args (list
    "--host" "0.0.0.0"
    "--monitor-port" (int .Values.monitorPort)
    "--drain-seconds" (int .Values.drainSeconds)
    "--home" $home) .Values.args | toStrings | include "citewell.json" }}
{{- end }}

{{- define "citewell.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "citewell.container" -}}
{{- $isCustom := eq .Values.role "custom" }}
{{- $ready := dict "httpGet" (dict "path" "/healthz" "port" "monitor") }}
{{- $alive := dict "httpGet" (dict "path" "/livez" "port" "monitor") }}
{{- if $isCustom }}
  {{- $alive = dict "tcpSocket" (dict "port" "http") }}
  {{- /* The kubelet has no client certificate. */}}
  {{- $ready = and .Values.healthPath (not (include "citewell.certificate" .)) | empty
    | ternary $alive (dict "httpGet" (dict "path" .Values.healthPath "port" "http")) }}
{{- end -}}
name: main
image: {{ include "citewell.image" . }}
imagePullPolicy: {{ .Values.images.pullPolicy }}
{{- if $isCustom }}
command: {{ include "citewell.json" .Values.command }}
args: {{ include "citewell.json" .Values.args }}
{{- else }}
command: [citewell]
args: {{ include "citewell.args" . }}
{{- end }}
env: {{ include "citewell.env" . }}
ports:
  {{- if include "citewell.listens" . }}
  - {name: http, containerPort: {{ int .Values.port }}}
  {{- end }}
  {{- if not $isCustom }}
  - {name: monitor, containerPort: {{ int .Values.monitorPort }}}
  {{- end }}
startupProbe:
  {{- toYaml $alive | nindent 2 }}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: {{ div (int .Values.startSeconds) 2 }}
readinessProbe:
  {{- toYaml $ready | nindent 2 }}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 2
# It does not look at the back end, as a restart would not bring that back.
livenessProbe:
  {{- toYaml $alive | nindent 2 }}
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
resources: {{ toJson .Values.resources }}
{{ include "citewell.restricted" . }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if not $isCustom }}
  - {name: home, mountPath: /var/lib/citewell}
  - {name: config, mountPath: /var/lib/citewell/citewell.toml, subPath: citewell.toml, readOnly: true}
  {{- range $number, $name := keys .Values.tenants | sortAlpha }}
  - {name: tenant-{{ $number }}, mountPath: {{ include "citewell.tenantHome" $name }}}
  - {name: config, mountPath: {{ include "citewell.tenantHome" $name }}/citewell.toml, subPath: tenant-{{ $name }}.toml, readOnly: true}
  {{- end }}
  {{- end }}
  {{- if eq .Values.role "gateway" }}
  - {name: registry, mountPath: /var/lib/citewell-registry, readOnly: true}
  {{- end }}
  {{- if include "citewell.certificate" . }}
  - {name: tls, mountPath: /etc/citewell-tls, readOnly: true}
  {{- end }}
  {{- range .Values.volumeMounts }}
  - {{ include "citewell.json" . }}
  {{- end }}
{{- end }}

{{- /* Takes the root, a name and further arguments. Only this container holds a token for Kubernetes. */}}
{{- define "citewell.mirror" -}}
name: {{ .name }}
image: {{ include "citewell.image" .root }}
imagePullPolicy: {{ .root.Values.images.pullPolicy }}
command: [python, -m, citewell.app.registry_mirror]
args: {{ concat (list "--site" .root.Values.site "--account" "/var/run/citewell-account" "--home" "/etc/citewell") .args | toJson }}
resources:
  requests: {cpu: 10m, memory: 96Mi}
  limits: {memory: 192Mi}
{{ include "citewell.restricted" . }}
volumeMounts:
  - {name: config, mountPath: /etc/citewell, readOnly: true}
  - {name: account, mountPath: /var/run/citewell-account, readOnly: true}
  - {name: registry, mountPath: /var/lib/citewell-registry}
{{- end }}
