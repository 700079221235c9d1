apiVersion: v1
kind: Service
metadata: {{- include "toolgw.metadata" (list . "") | nindent 2 }}
spec:
  selector: {{- include "toolgw.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
    - {name: ops, port: 9090, targetPort: ops}
