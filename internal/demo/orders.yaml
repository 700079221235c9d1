openapi: 3.0.3
info:
  title: Orders
  version: "1"
  description: Orders and stock of a chain of coffee shops.
paths:
  /stores/{storeId}/orders:
    parameters:
      - $ref: "#/components/parameters/storeId"
    post:
      operationId: createOrder
      summary: Place an order at a store
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sku, quantity]
              additionalProperties: false
              properties:
                sku: {type: string, pattern: "^[A-Z]{3}-[0-9]+$", description: The product's code, example: ABC-1}
                quantity: {type: integer, minimum: 1, maximum: 100}
                note: {type: string, maxLength: 200}
      responses:
        "201": {description: The new order, content: {application/json: {}}}
        "409": {description: The product is out of stock}
    get:
      operationId: listOrders
      summary: List a store's latest orders
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50}}
      responses:
        "200": {description: "The orders, newest first", content: {application/json: {}}}
  /orders/{orderId}:
    parameters:
      - {name: orderId, in: path, required: true, schema: {type: string, example: ord_1}}
    get:
      operationId: getOrder
      summary: Look up one order
      responses:
        "200": {description: The order, content: {application/json: {}}}
        "404": {description: There is no such order}
    delete:
      operationId: cancelOrder
      summary: Cancel an order
      responses:
        "204": {description: The order is cancelled}
        "404": {description: There is no such order}
  /stock/{sku}:
    get:
      operationId: getStock
      summary: Ask the warehouse how many of a product are left
      description: The warehouse is slow, and now and then unavailable.
      parameters:
        - {name: sku, in: path, required: true, schema: {type: string, pattern: "^[A-Z]{3}-[0-9]+$", example: ABC-1}}
      responses:
        "200": {description: The count, content: {application/json: {}}}
components:
  parameters:
    storeId: {name: storeId, in: path, required: true, schema: {type: integer, minimum: 1, example: 7}}
