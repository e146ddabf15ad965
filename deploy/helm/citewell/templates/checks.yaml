{{- /* What values.schema.json cannot say. */}}
{{- with .Values }}
  {{- if gt (int .replicas.min) (int .replicas.max) }}
    {{- fail "replicas.min is above replicas.max." }}
  {{- end }}
  {{- if eq (int .port) (int .monitorPort) }}
    {{- fail "port and monitorPort are the same. The monitor port asks for no token, so give it its own." }}
  {{- end }}
  {{- if and .tenants (not .tenant) (has .role (list "worker" "sync")) }}
    {{- fail "With `tenants`, a worker or sync serves one of them. Set `tenant`, and a `name` of its own." }}
  {{- end }}
  {{- $stores := list .config.store.url_env }}
  {{- range $name, $own := .tenants }}
    {{- if has $own.store.url_env $stores }}
      {{- fail (printf "tenants.%s.store.url_env is in use already. Each tenant needs a database of its own." $name) }}
    {{- end }}
    {{- $stores = append $stores $own.store.url_env }}
  {{- end }}
{{- end }}
