{{- if ne .Values.role "remote" }}
{{- $isGateway := eq .Values.role "gateway" }}
{{- $isOwn := ne .Values.role "custom" }}
{{- $annotations := merge (dict "citewell/owner" .Values.owner) .Values.podAnnotations }}
{{- if $isOwn }}
  {{- /* Settings are read at the start, so the checksum rolls the pods when they change. */}}
  {{- $_ := merge $annotations (dict
    "citewell/config-checksum" (include "citewell.files" . | sha256sum)
    "prometheus.io/scrape" "true"
    "prometheus.io/path" "/metrics"
    "prometheus.io/port" (int .Values.monitorPort | toString)) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "citewell.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- if eq (int .Values.replicas.min) (int .Values.replicas.max) }}
  replicas: {{ int .Values.replicas.min }}
  {{- end }}
  {{- if eq .Values.role "sync" }}
  strategy: {type: Recreate}
  {{- else }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  {{- end }}
  selector:
    matchLabels: {{- include "citewell.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "citewell.labels" . | nindent 8 }}
      annotations: {{ include "citewell.json" $annotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The drain, then 25 s for the work in flight, and 10 to spare.
      terminationGracePeriodSeconds: {{ add (int .Values.drainSeconds) 35 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: {{ int .Values.user }}
        runAsGroup: {{ int .Values.user }}
        fsGroup: {{ int .Values.user }}
        seccompProfile: {type: RuntimeDefault}
      {{- with .Values.images.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "citewell.selector" . | nindent 14 }}
      {{- if $isGateway }}
      serviceAccountName: {{ include "citewell.name" . }}
      # Or a new replica would tell its first callers that there are no servers.
      initContainers:
        - {{- include "citewell.mirror" (dict "root" . "name" "first-registry" "args" (list "--once")) | nindent 10 }}
      {{- end }}
      containers:
        - {{- include "citewell.container" . | nindent 10 }}
        {{- if $isGateway }}
        - {{- include "citewell.mirror" (dict "root" . "name" "registry" "args" list) | nindent 10 }}
        {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $isOwn }}
        - {name: home, emptyDir: {}}
        - {name: config, configMap: {name: {{ include "citewell.name" . }}.config}}
        {{- range $number := len .Values.tenants | until }}
        - {name: tenant-{{ $number }}, emptyDir: {}}
        {{- end }}
        {{- end }}
        {{- with include "citewell.certificate" . }}
        - {name: tls, secret: {secretName: {{ quote . }}, defaultMode: 288}}  # 0440
        {{- end }}
        {{- if $isGateway }}
        - {name: registry, emptyDir: {}}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI:
                  items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
        {{- end }}
        {{- range .Values.volumes }}
        - {{ include "citewell.json" . }}
        {{- end }}
{{- end }}
