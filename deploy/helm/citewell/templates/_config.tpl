{{- /* JSON that is also YAML and TOML, neither of which takes these characters bare. */}}
{{- define "citewell.json" }}
  {{- $text := toJson . }}
  {{- range $code := untilStep 127 160 1 }}{{ $text = replace (printf "%c" $code) (printf "\\u%04x" $code) $text }}{{ end }}
  {{- $text }}
{{- end }}

{{- /* Helm's toToml would write 10 as 10.0. */}}
{{- define "citewell.tomlValue" }}
  {{- $parts := list }}
  {{- if kindIs "map" . }}
    {{- printf "{%s}" (include "citewell.tomlPairs" . | trim | replace "\n" ", ") }}
  {{- else if kindIs "slice" . }}
    {{- range . }}{{ $parts = append $parts (include "citewell.tomlValue" .) }}{{ end }}
    {{- printf "[%s]" (join ", " $parts) }}
  {{- else }}{{ include "citewell.json" . }}
  {{- end }}
{{- end }}

{{- define "citewell.tomlPairs" }}
  {{- range $key, $value := . }}
    {{- if not (kindIs "invalid" $value) }}
      {{- $written := regexMatch "^[\\w-]+$" $key | ternary $key (include "citewell.json" $key) }}
      {{- printf "%s = %s\n" $written (include "citewell.tomlValue" $value) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "citewell.toml" }}
  {{- range $name, $table := . }}
    {{- if kindIs "map" $table }}{{ printf "[%s]\n%s\n" $name (include "citewell.tomlPairs" $table) }}{{ end }}
  {{- end }}
{{- end }}

{{- define "citewell.tenantHome" }}/var/lib/citewell-tenants/{{ . }}{{ end }}

{{- /* The ConfigMap's data: the site's citewell.toml, and each tenant's. */}}
{{- define "citewell.files" }}
  {{- $config := deepCopy .Values.config }}
  {{- $_ := set $config.gateway "registry" "/var/lib/citewell-registry" }}
  {{- if .Values.mtls.enabled }}
    {{- $side := eq .Values.role "gateway" | ternary "gateway" "server" }}
    {{- $_ := set $config "mtls" (dict
      "authority" "/etc/citewell-tls/ca.crt"
      (print $side "_certificate") "/etc/citewell-tls/tls.crt"
      (print $side "_key") "/etc/citewell-tls/tls.key") }}
  {{- end }}
  {{- $files := dict }}
  {{- range $name, $own := .Values.tenants }}
    {{- $_ := merge $config (dict "tenants" (dict $name (dict "home" (include "citewell.tenantHome" $name)))) }}
    {{- $_ := set $files (printf "tenant-%s.toml" $name) (include "citewell.toml" $own) }}
  {{- end }}
  {{- set $files "citewell.toml" (include "citewell.toml" $config) | toYaml }}
{{- end }}
