{{- if and .Values.monitoring.podMonitor (not (has .Values.role (list "custom" "remote"))) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "citewell.metadata" (dict "root" . "labels" (deepCopy .Values.monitoring.labels)) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "citewell.selector" . | nindent 6 }}
  podTargetLabels: [app.kubernetes.io/name]
  podMetricsEndpoints:
    - {port: monitor, path: /metrics}
{{- end }}
