{{- if include "citewell.listens" . }}
{{- /* A running question lives in one process of the chat. Ingress controllers bypass the Service's own affinity. */}}
{{- $isSticky := eq .Values.role "chat" }}
{{- $forTraefik := $isSticky | ternary (dict "traefik.ingress.kubernetes.io/service.sticky.cookie" "true") dict }}
apiVersion: v1
kind: Service
metadata: {{- include "citewell.metadata" (dict "root" . "annotations" $forTraefik) | nindent 2 }}
spec:
  selector: {{- include "citewell.selector" . | nindent 4 }}
  sessionAffinity: {{ $isSticky | ternary "ClientIP" "None" }}
  ports:
    - {name: http, port: {{ int .Values.port }}, targetPort: http}
{{- if .Values.ingress.enabled }}
{{- $host := (include "citewell.url" . | urlParse).hostname | lower }}
{{- $annotations := deepCopy .Values.ingress.annotations }}
{{- if $isSticky }}
  {{- $_ := merge $annotations (dict "nginx.ingress.kubernetes.io/affinity" "cookie" "nginx.ingress.kubernetes.io/affinity-mode" "persistent") }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "citewell.metadata" (dict "root" . "annotations" $annotations) | nindent 2 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ .Values.ingress.tlsSecret | default (printf "%s-ingress" (include "citewell.name" .)) | quote }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "citewell.name" . }}
                port: {name: http}
{{- end }}
{{- end }}
