{{- if include "citewell.isRegistered" . }}
{{- $entry := merge (dict "url" (include "citewell.url" .) "owner" .Values.owner) .Values.registry }}
# The gateway's pods copy every ConfigMap with this label into their registry.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "citewell.metadata" (dict "root" . "suffix" ".entry" "labels" (dict "citewell/registry" .Values.site)) | nindent 2 }}
data:
  {{- dict "entry.toml" (include "citewell.toml" (dict (print "servers." .Values.name) $entry)) | toYaml | nindent 2 }}
{{- end }}
