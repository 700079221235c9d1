# The support bot may place and read orders at store 7, and cannot cancel any.
callers:
  - name: support-bot
    tokenFile: secrets/support-bot.token
    allow: ["orders/createOrder", "orders/get*"]
tools:
  orders:
    timeout: 10s
    rateLimit: {perSecond: 20, burst: 40}
    parameters: {storeId: 7}
