# A fleet on PostgreSQL, with Secrets and a ConfigMap of your own.
store: {existingSecret: toolgw-store}
admin: {existingSecret: toolgw-admin}
secrets: {existingSecret: toolgw-secrets}
tools: {existingConfigMap: toolgw-tools}
otlpEndpoint: http://collector:4318
autoscaling: {enabled: true}
serviceMonitor: {enabled: true}
networkPolicy:
  egress:
    - ports: [{port: 443}, {port: 5432}, {port: 4318}, {port: 53, protocol: UDP}]
