import { limitsOfWorkload, type SimulatedOperation, type SimulatedStep, type SystemModel } from '../model.ts'
import { manifestPointsOf } from './catalog.ts'
import { Blueprint, cached, call, consumer, grpc, http, java, sql } from './parts.ts'

/**
 * An online shop, written from its stores up to its entrance. Operations that no request reaches are there on purpose:
 * they give the catalog its cold tables, unused routes and methods that are never called.
 */
export function shop(): SystemModel {
  const plan = new Blueprint()
  const jvm = (app: string, workers = 32) => plan.service(app, { jvm: true, workers })
  const native = (app: string, workers = 32) => plan.service(app, { workers })
  const optional: { fallback: SimulatedStep[] } = { fallback: [] }

  const catalogDb = plan.service('catalog-db', { cpuLimitCores: 2, workers: 2 })
  const ordersDb = plan.service('orders-db', { cpuLimitCores: 2, workers: 4 })
  const accountsDb = plan.service('accounts-db', { cpuLimitCores: 2, workers: 4 })
  const redis = native('redis')

  const rates = native('exchange-rates')
  const latestRates = http(rates, 'GET /rates/latest', 3)
  const currency = native('currency')
  const convert = grpc(currency, 'Currency/Convert', 1, [
    cached(redis, 0.7, [call(latestRates, { retries: 2, timeoutMs: 1500 })]),
  ])
  const taxRules = jvm('tax-rules')
  const rulesFor = http(
    taxRules,
    'GET /rules/{region}',
    3,
    [sql(catalogDb, 'select tax_rule')],
    java(taxRules, 'RuleController.forRegion', ['RuleBook.rateCode', 'string', 'replied']),
  )
  const tax = jvm('tax', 3)
  const computeTax = http(
    tax,
    'POST /tax/compute',
    4,
    [call(rulesFor, { reads: 'strictly' })],
    java(tax, 'TaxController.compute', ['TaxCalculator.roundCents', 'int', 'replied']),
  )
  const promotions = jvm('promotions')
  http(
    promotions,
    'POST /coupons/import',
    30,
    [sql(catalogDb, 'insert coupon_batch')],
    java(promotions, 'CouponController.importBatch'),
  )
  const discounts = http(
    promotions,
    'GET /promotions/active',
    4,
    [sql(catalogDb, 'select promotion')],
    java(promotions, 'PromotionController.active', ['PromotionMatcher.bestCode', 'string', 'unnoticed']),
  )
  // Two workers serve browsing and checkout alike, so a slow dependency of one stalls the other.
  const pricing = jvm('pricing', 2)
  const price = http(
    pricing,
    'GET /prices/{sku}',
    4,
    [sql(catalogDb, 'select price'), call(convert)],
    java(pricing, 'PriceController.price', ['PriceBook.listPrice', 'int', 'replied']),
  )
  const quote = http(
    pricing,
    'POST /quotes',
    6,
    [call(discounts, { timeoutMs: 300, ...optional }), call(computeTax, { retries: 1 })],
    java(pricing, 'QuoteController.quote', 'QuoteBuilder.addLines', ['QuoteBuilder.signature', 'string', 'throws']),
  )

  const warehouse = jvm('warehouse')
  const shelf = http(
    warehouse,
    'GET /shelves/{sku}',
    3,
    [sql(ordersDb, 'select shelf', { times: 2 })],
    java(warehouse, 'ShelfController.find', ['ShelfIndex.countUnits', 'int', 'replied']),
  )
  const inventory = native('inventory', 2)
  const stock = grpc(inventory, 'Inventory/Check', 2, [
    cached(redis, 0.5, [call(shelf, { retries: 2, timeoutMs: 2000 })]),
  ])
  const reserve = grpc(inventory, 'Inventory/Reserve', 3, [call(shelf), sql(ordersDb, 'update stock')])
  const images = native('images')
  const thumbnails = http(images, 'GET /thumbnails/{sku}', 5, [], { replyKb: 24 })
  const catalog = jvm('catalog', 6)
  const product = http(
    catalog,
    'GET /products/{sku}',
    5,
    [cached(redis, 0.85, [sql(catalogDb, 'select product', { workMs: 12, times: 3 })]), call(price)],
    java(catalog, 'ProductController.get', ['ProductMapper.slug', 'string', 'unnoticed']),
  )
  const categories = http(
    catalog,
    'GET /categories',
    4,
    [sql(catalogDb, 'select category')],
    java(catalog, 'CategoryController.list'),
  )
  http(
    catalog,
    'DELETE /products/{sku}',
    6,
    [sql(catalogDb, 'delete product')],
    java(catalog, 'ProductController.retire'),
  )
  const ranking = native('ranking')
  const rank = grpc(ranking, 'Ranking/Rank', 8)
  const searchIndex = native('search-index')
  const lookUp = http(searchIndex, 'POST /index/query', 9, [], { replyKb: 12 })
  const search = native('search', 4)
  // Without its index, search scans the database that the catalog and pricing depend on.
  const scan = [sql(catalogDb, 'select product', { workMs: 900 })]
  const find = http(search, 'GET /search', 4, [
    call(lookUp, { timeoutMs: 400, fallback: scan }),
    call(rank, { timeoutMs: 500, ...optional }),
  ])
  const reviews = jvm('reviews')
  http(
    reviews,
    'POST /reviews/{id}/flag',
    4,
    [sql(catalogDb, 'insert review_flag')],
    java(reviews, 'ModerationController.flag'),
  )
  const reviewsOf = http(
    reviews,
    'GET /reviews/{sku}',
    5,
    [sql(catalogDb, 'select review')],
    java(reviews, 'ReviewController.list'),
  )
  const recommendations = native('recommendations')
  const related = grpc(recommendations, 'Recommendations/Related', 7, [call(rank)])
  const ads = native('ads')
  const banner = grpc(ads, 'Ads/Banner', 3, [], { baselineError: { share: 0.03, status: 503 } })

  const keys = native('key-store')
  const signingKey = http(keys, 'GET /keys/current', 1)
  const auth = jvm('auth', 4)
  const verify = http(auth, 'POST /tokens/verify', 3, [call(signingKey, { times: 0.5, reads: 'strictly' })], {
    ...java(auth, 'TokenController.verify', ['TokenCodec.subject', 'string', 'replied']),
    clockToleranceMs: 30_000,
  })
  const accounts = jvm('accounts')
  const profile = http(
    accounts,
    'GET /accounts/{id}',
    4,
    [sql(accountsDb, 'select account'), sql(accountsDb, 'select address')],
    java(accounts, 'AccountController.get', ['AddressBook.postcode', 'string', 'replied']),
  )
  const login = http(auth, 'POST /sessions', 25, [call(profile), sql(accountsDb, 'insert session')], {
    ...java(auth, 'SessionController.create', 'PasswordHasher.matches'),
    baselineError: { share: 0.03, status: 401 },
  })
  const cart = native('cart', 4)
  const viewCart = http(cart, 'GET /carts/{id}', 2, [cached(redis, 0.9, [sql(ordersDb, 'select cart')]), call(quote)])
  const addToCart = http(cart, 'POST /carts/{id}/items', 3, [call(stock), sql(ordersDb, 'insert cart')])

  const riskModel = native('risk-model')
  const score = grpc(riskModel, 'Risk/Score', 12)
  const fraud = jvm('fraud')
  const screen = http(
    fraud,
    'POST /screenings',
    5,
    [call(profile), call(score, { retries: 1, timeoutMs: 3000 })],
    java(fraud, 'ScreeningController.screen', ['VelocityRule.countRecent', 'int', 'throws']),
  )
  const ledger = jvm('ledger')
  const book = http(
    ledger,
    'POST /entries',
    4,
    [sql(ordersDb, 'insert ledger_entry', { times: 2 })],
    java(ledger, 'EntryController.book', ['Journal.nextNumber', 'int', 'replied']),
  )
  const cardGateway = native('card-gateway')
  const authorize = http(cardGateway, 'POST /authorizations', 40, [], { baselineError: { share: 0.02, status: 503 } })
  const payments = jvm('payments', 2)
  const charge = http(
    payments,
    'POST /charges',
    6,
    [call(screen), call(authorize, { retries: 2, timeoutMs: 2500 }), call(book)],
    java(payments, 'ChargeController.charge', ['IdempotencyKeys.keyOf', 'string', 'throws']),
  )
  const cards = http(payments, 'GET /cards', 3, [sql(accountsDb, 'select card')], java(payments, 'CardController.list'))
  http(
    payments,
    'POST /refunds',
    6,
    [call(book), sql(ordersDb, 'insert refund')],
    java(payments, 'RefundController.refund'),
  )
  const carriers = native('carriers')
  const tariff = http(carriers, 'GET /tariffs', 10)
  const shipping = native('shipping')
  const estimate = grpc(shipping, 'Shipping/Estimate', 3, [call(tariff, { times: 2, reads: 'strictly' })])
  const mailer = native('mailer')
  const sendMail = http(mailer, 'POST /messages', 15)
  const notifications = native('notifications')
  const confirm = consumer(notifications, 'order-placed', 3, [call(sendMail, { retries: 2 })])
  const orders = jvm('orders', 4)
  const history = http(
    orders,
    'GET /orders',
    5,
    [sql(ordersDb, 'select orders'), sql(ordersDb, 'select order_line', { times: 3 })],
    java(orders, 'OrderController.history', ['OrderMapper.statusLabel', 'string', 'unnoticed']),
  )
  const place = http(
    orders,
    'POST /orders',
    8,
    [call(reserve), call(charge), sql(ordersDb, 'insert orders'), call(confirm, { detached: true })],
    java(orders, 'OrderController.place', ['OrderNumbers.next', 'string', 'replied']),
  )
  const reports = jvm('reports')
  http(
    reports,
    'GET /reports/sales',
    80,
    [call(history), sql(ordersDb, 'select sales_summary')],
    java(reports, 'ReportController.sales'),
  )
  const checkout = native('checkout')
  const placeOrder = grpc(checkout, 'Checkout/PlaceOrder', 5, [call(viewCart), call(estimate), call(place)])

  const storefront = plan.service('storefront', { cpuLimitCores: 1, workers: 128 })
  const extra = (to: SimulatedOperation) => call(to, { timeoutMs: 200, ...optional })
  const page = (weight: number, name: string, ...steps: SimulatedStep[]) => ({
    weight,
    operation: http(storefront, name, 4, steps, { replyKb: 16 }),
  })
  const mix = [
    page(5, 'GET /product/{sku}', call(product), call(stock), extra(reviewsOf), extra(related)),
    page(4, 'GET /', call(categories), call(thumbnails), extra(banner)),
    page(4, 'GET /search', call(find)),
    page(3, 'POST /cart', call(verify), call(addToCart)),
    page(3, 'GET /cart', call(viewCart)),
    page(3, 'GET /account', call(verify), call(history), call(cards)),
    page(2.5, 'POST /login', call(login, { reads: 'relays' })),
    page(2.5, 'POST /checkout', call(verify), call(placeOrder)),
  ]

  const points = manifestPointsOf('shop', [...plan.services.values()])
  const loadGenerator = native('loadgenerator').app
  const workloads = [...plan.services.values()].map(limitsOfWorkload)
  return {
    system: 'shop',
    entrance: storefront.app,
    loadGenerator,
    appLabelKey: 'app',
    points,
    workloads,
    services: plan.services,
    mix,
  }
}
