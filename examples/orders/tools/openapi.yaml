openapi: 3.0.3
info: {title: Orders, version: "1"}
servers:
  - url: https://orders.example.com/v1
paths:
  /stores/{storeId}/orders:
    post:
      operationId: createOrder
      summary: Place an order at a store
      parameters:
        - {name: storeId, in: path, required: true, schema: {type: integer, minimum: 1}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sku, quantity]
              additionalProperties: false
              properties:
                sku: {type: string, pattern: "^[A-Z]{3}-[0-9]+$"}
                quantity: {type: integer, minimum: 1, maximum: 100}
      responses:
        "201": {description: The new order}
  /orders/{orderId}:
    parameters:
      - {name: orderId, in: path, required: true, schema: {type: string, pattern: "^ord_[0-9]+$"}}
    get:
      operationId: getOrder
      summary: Look up one order
      responses:
        "200": {description: The order}
    delete:
      operationId: cancelOrder
      summary: Cancel an order
      responses:
        "204": {description: The order is cancelled}
