{{- if and (ne .Values.role "remote") (gt (int .Values.replicas.max) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "citewell.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: 1
  # While a back end is down no pod is ready, which must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "citewell.selector" . | nindent 6 }}
{{- if lt (int .Values.replicas.min) (int .Values.replicas.max) }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "citewell.metadata" (dict "root" .) | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "citewell.name" . }}
  minReplicas: {{ int .Values.replicas.min }}
  maxReplicas: {{ int .Values.replicas.max }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int .Values.replicas.cpuPercent }}}
{{- end }}
{{- end }}
