{{/* Room is left for the suffixes of other resources. */}}
{{- define "toolgw.name" -}}
{{- ternary .Release.Name (printf "%s-toolgw" .Release.Name) (contains "toolgw" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "toolgw.selector" -}}
app.kubernetes.io/name: toolgw
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "toolgw.labels" -}}
{{ include "toolgw.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}

{{/* Takes the root context and a suffix for the name. */}}
{{- define "toolgw.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "toolgw.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- include "toolgw.labels" $root | nindent 2 }}
{{- end -}}
