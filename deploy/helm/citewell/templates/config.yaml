{{- if not (has .Values.role (list "custom" "remote")) }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "citewell.metadata" (dict "root" . "suffix" ".config") | nindent 2 }}
data: {{- include "citewell.files" . | nindent 2 }}
{{- end }}
