{{- $annotations := deepCopy .Values.serviceAccount.annotations }}
{{- with .Values.serviceAccount.googleServiceAccount }}
{{- $_ := set $annotations "iam.gke.io/gcp-service-account" . }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "toolgw.metadata" (list . "") | nindent 2 }}
  annotations: {{- toYaml $annotations | nindent 4 }}
automountServiceAccountToken: false
