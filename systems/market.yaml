# A small web shop: eleven traced services and two stores. Its source is in packages/market.
apiVersion: stumper/v1
kind: System
name: market
entrance: gateway
# At this load no JavaScript gets hot, so V8 runs without its optimiser and its threads, which saves memory.
services:
  gateway:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/gateway.js]
    port: { protocol: http }
    health: { path: /health }
    peers: [accounts, cart, catalog, orders, recommendations]
    env:
      ACCOUNTS_URL: http://${peers.accounts}
      CART_URL: http://${peers.cart}
      CATALOG_URL: http://${peers.catalog}
      ORDERS_URL: http://${peers.orders}
      RECOMMENDATIONS_URL: http://${peers.recommendations}
    methods:
      ../dist/market/gateway.js: [Storefront.render, Storefront.productPage, Storefront.checkOut]
  accounts:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/accounts.js]
    port: { protocol: http }
    health: { path: /health }
    peers: [postgres]
    env:
      DATABASE_URL: postgres://market@${peers.postgres}/market?sslmode=disable
    methods:
      ../dist/market/accounts.js: [Accounts.find, Accounts.hash]
  cart:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/cart.js]
    port: { protocol: http }
    health: { path: /health }
    peers: [catalog, inventory, redis]
    env:
      CATALOG_URL: http://${peers.catalog}
      INVENTORY_URL: http://${peers.inventory}
      REDIS_URL: redis://${peers.redis}
    methods:
      ../dist/market/cart.js: [Carts.add, Carts.load, Carts.basket]
  catalog:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/catalog.js]
    port: { protocol: http }
    health: { path: /health }
    peers: [pricing, postgres, redis]
    env:
      PRICING_ADDRESS: ${peers.pricing}
      DATABASE_URL: postgres://market@${peers.postgres}/market?sslmode=disable
      REDIS_URL: redis://${peers.redis}
    methods:
      ../dist/market/catalog.js: [Catalog.listing, Catalog.search, Catalog.withPrices]
  inventory:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/inventory.js]
    port: { protocol: http }
    health: { path: /health }
    peers: [postgres]
    env:
      DATABASE_URL: postgres://market@${peers.postgres}/market?sslmode=disable
    methods:
      ../dist/market/inventory.js: [Warehouse.levels, Warehouse.reserve]
  mailer:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/mailer.js]
    peers: [accounts, redis]
    env:
      ACCOUNTS_URL: http://${peers.accounts}
      REDIS_URL: redis://${peers.redis}
    methods:
      ../dist/market/mailer.js: [Mailer.confirm, Mailer.compose]
  orders:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/orders.js]
    port: { protocol: http }
    health: { path: /health }
    peers: [cart, inventory, payment, shipping, postgres, redis]
    env:
      CART_URL: http://${peers.cart}
      INVENTORY_URL: http://${peers.inventory}
      PAYMENT_URL: http://${peers.payment}
      SHIPPING_URL: http://${peers.shipping}
      DATABASE_URL: postgres://market@${peers.postgres}/market?sslmode=disable
      REDIS_URL: redis://${peers.redis}
    methods:
      ../dist/market/orders.js: [Orders.place, Orders.total, Orders.history]
  payment:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/payment.js]
    port: { protocol: http }
    health: { path: /health }
    peers: [postgres]
    env:
      DATABASE_URL: postgres://market@${peers.postgres}/market?sslmode=disable
    methods:
      ../dist/market/payment.js: [Payments.charge, Payments.authorize]
  pricing:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/pricing.js]
    port: { protocol: grpc }
    peers: [inventory, postgres]
    env:
      INVENTORY_URL: http://${peers.inventory}
      DATABASE_URL: postgres://market@${peers.postgres}/market?sslmode=disable
    methods:
      ../dist/market/pricing.js: [Pricing.quote, Pricing.salePrice]
  recommendations:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/recommendations.js]
    port: { protocol: http }
    health: { path: /health }
    peers: [catalog]
    env:
      CATALOG_URL: http://${peers.catalog}
    methods:
      ../dist/market/recommendations.js: [Recommender.recommend, Recommender.score]
  shipping:
    command: [node, --no-opt, --single-threaded, --max-semi-space-size=2, ../dist/market/shipping.js]
    port: { protocol: http }
    health: { path: /health }
    env:
      OTEL_LOGS_EXPORTER: none # it logs only to stdout
    methods:
      ../dist/market/shipping.js: [Carrier.rate, Carrier.book, Carrier.track]
  postgres:
    # V8's optimising WebAssembly compiler would cost more CPU and memory than it saves.
    command: [node, --liftoff-only, --max-semi-space-size=2, ../dist/market/postgres.js]
    port: { protocol: tcp }
    store: true
    env:
      CACHE_DIR: ../node_modules/.cache/market
  redis:
    command: [node, --max-semi-space-size=1, ../dist/market/redis.js]
    port: { protocol: tcp }
    store: true
load:
  rate: 12
  requests:
    # There are 200 products, so a few of these are for an unknown one.
    - { method: GET, path: "/products/${int:1-204}", weight: 1 }
    - { method: GET, path: "/search?q=${one:red|green|blue|black|white}+${one:lamp|chair|kettle|rug|clock}", weight: 1 }
    - { method: GET, path: "/orders?user=u${int:1-50}", weight: 1 }
    - { method: POST, path: /cart, weight: 1, json: { user: "u${int:1-50}", product: "${int:1-200}" } }
    - method: POST
      path: /checkout
      weight: 1
      json: { user: "u${int:1-50}", password: letmein, product: "${int:1-200}", speed: "${one:slow|fast}" }
