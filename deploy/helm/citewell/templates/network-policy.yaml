{{- if and .Values.networkPolicy.enabled (ne .Values.role "remote") }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "citewell.metadata" (dict "root" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "citewell.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- if include "citewell.isRegistered" . }}
    - ports: [{port: {{ int .Values.port }}}]
      from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: {{ quote .Values.site }}
              app.kubernetes.io/component: gateway
    {{- else if include "citewell.listens" . }}
    - ports: [{port: {{ int .Values.port }}}]
      {{- with .Values.networkPolicy.clients }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- if ne .Values.role "custom" }}
    - ports: [{port: {{ int .Values.monitorPort }}}]
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ quote .Values.monitoring.namespace }}
    {{- end }}
{{- end }}
