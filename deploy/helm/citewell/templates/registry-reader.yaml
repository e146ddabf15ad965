{{- if eq .Values.role "gateway" }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "citewell.metadata" (dict "root" .) | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "citewell.metadata" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "citewell.metadata" (dict "root" .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "citewell.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "citewell.name" . }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}
