# Tools from a ConfigMap, their keys from Secret Manager through Workload Identity.
tools:
  files:
    orders.yaml: |
      displayName: orders
      description: Look up orders.
      openApiSpec:
        authentication:
          apiKeyConfig:
            keyName: X-Api-Key
            requestLocation: HEADER
            secretVersionForApiKey: projects/my-project/secrets/orders-key/versions/latest
        textSchema: |
          openapi: 3.0.3
          info: {title: Orders, version: "1"}
          servers: [{url: "https://orders.example.com/v1"}]
          paths:
            /orders/{orderId}:
              get:
                operationId: getOrder
                parameters: [{name: orderId, in: path, required: true, schema: {type: string}}]
                responses: {"200": {description: The order}}
settings:
  defaults: {timeout: 10s, maxResponseBytes: 20000000}
serviceAccount:
  googleServiceAccount: toolgw@my-project.iam.gserviceaccount.com
