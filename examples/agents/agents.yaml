# Two CES agents for the tool in examples/orders/tools.
agents:
  - displayName: support
    description: Answers questions about orders.
    instruction: Look the order up. Hand anyone who wants to buy over to sales.
    childAgents: [projects/local/locations/global/apps/default/agents/sales]
    toolsets:
      - {toolset: orders, toolIds: [getOrder]}
    afterToolCallbacks:
      - description: Keeps the customer's contact details from the model.
        pythonCode: |
          def after_tool_callback(tool, input, callback_context, tool_response):
              order = tool_response["200"]
              return {"200": {key: value for key, value in order.items() if key not in ("email", "phone")}}

  - displayName: sales
    description: Places orders.
    instruction: Confirm the product and the quantity, then place the order.
    toolsets:
      - {toolset: orders, toolIds: [createOrder]}
    beforeToolCallbacks:
      - description: Holds back a large order until the session says that it is approved.
        pythonCode: |
          def before_tool_callback(tool, input, callback_context):
              # The input is validated after this callback, so it may be anything here.
              order = input.get("requestBody")
              if not isinstance(order, dict):
                  return None
              if isinstance(order.get("sku"), str):
                  order["sku"] = order["sku"].upper()
              quantity = order.get("quantity")
              if isinstance(quantity, (int, float)) and quantity > 10 and not callback_context.variables.get("approved"):
                  return {"refused": "An order of more than 10 needs a manager's approval."}
    afterToolCallbacks:
      - description: Remembers the order for later calls.
        pythonCode: |
          def after_tool_callback(tool, input, callback_context, tool_response):
              callback_context.variables["lastOrder"] = tool_response["201"]["id"]
