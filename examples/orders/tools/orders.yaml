# A Dialogflow Tool: an OpenAPI document, and how to sign in to its API.
displayName: orders
description: Place and look up orders.
openApiSpec:
  schemaFile: openapi.yaml
  authentication:
    apiKeyConfig:
      keyName: X-Api-Key
      requestLocation: HEADER
      secretVersionForApiKey: projects/my-project/secrets/orders-key/versions/latest
