import { blueprint, type SimulatedOperation, type SimulatedService, type SystemModel } from '@stumper/sandbox/simulator'

const { Blueprint, cached, call, consumer, grpc, http, sql } = blueprint

/** market checks each result, so a wrong one fails the request. Its methods are named as its system file names them. */
const methods = (...names: string[]): Pick<SimulatedOperation, 'methods'> => ({
  methods: names.map((name) => {
    const [owner = '', method = ''] = name.split('.')
    return { class: owner, method, hasSpan: false, returns: 'any', wrongResult: 'throws' }
  }),
})

/**
 * market for the simulator, from reading its source: the same calls, time-outs, retries and fallbacks. Nothing here is
 * fitted to the lab's results.
 */
export function marketModel(): SystemModel {
  const plan = new Blueprint()
  const node = (app: string): SimulatedService =>
    plan.service(app, {
      jvm: true,
      cpuLimitCores: 1,
      memoryLimitMib: 16_384,
      callsPerConnection: app === 'pricing' ? undefined : 15,
    })
  const [postgres, redis] = [plan.service('postgres', { workers: 1, callsPerConnection: 20 }), plan.service('redis')]
  const query = (statement: string) => sql(postgres, statement, { timeoutMs: 1500, requestBytes: 200 })
  const command = () => sql(redis, 'get', { system: 'redis', workMs: 0.2, timeoutMs: 1500, requestBytes: 60 })
  const within = (timeoutMs: number, retries = 0) => ({ timeoutMs, retries })

  const accounts = node('accounts')
  const user = http(accounts, 'GET /users/:id', 1, [query('select users')], methods('Accounts.find'))
  const logIn = http(accounts, 'POST /logins', 3, [query('select users')], methods('Accounts.find', 'Accounts.hash'))

  const inventory = node('inventory')
  const stock = http(inventory, 'GET /stock', 1, [query('select stock')], methods('Warehouse.levels'))
  const reserve = http(inventory, 'POST /reservations', 1, [query('update stock')], methods('Warehouse.reserve'))

  const quoting = [query('select promotions'), call(stock, within(1800))]
  const quote = grpc(node('pricing'), 'Pricing/Quote', 1, quoting, methods('Pricing.quote', 'Pricing.salePrice'))

  const catalog = node('catalog')
  const [listings, priced] = [query('select products'), call(quote, within(2000))]
  const products = http(catalog, 'GET /products', 1, [listings, priced], methods('Catalog.withPrices'))
  const listing = { ...cached(redis, 0.2, [listings]), timeoutMs: 1000, requestBytes: 60 }
  const product = http(
    catalog,
    'GET /products/:id',
    1,
    [listing, priced],
    methods('Catalog.listing', 'Catalog.withPrices'),
  )
  const similar = http(catalog, 'GET /products/:id/similar', 1, [listings])
  const search = http(catalog, 'GET /search', 1, [listings], methods('Catalog.search'))

  const scoring = methods('Recommender.recommend', 'Recommender.score')
  const recommend = http(node('recommendations'), 'GET /recommendations/:id', 1, [call(similar, within(1000))], scoring)

  const cart = node('cart')
  const pricingCart = [command(), call(products, within(2200))]
  const basket = http(cart, 'GET /carts/:user', 1, pricingCart, methods('Carts.basket', 'Carts.load'))
  const adding = [call(stock, within(1800, 1)), command(), command()]
  const add = http(cart, 'POST /carts/:user/items', 1, adding, methods('Carts.add', 'Carts.load'))
  const empty = http(cart, 'DELETE /carts/:user', 1, [command()])

  const charging = methods('Payments.charge', 'Payments.authorize')
  const charge = http(node('payment'), 'POST /charges', 13, [query('insert payments')], charging)
  const shipping = node('shipping')
  const book = http(shipping, 'POST /shipments', 9, [], methods('Carrier.rate', 'Carrier.book'))
  const track = http(shipping, 'GET /shipments/:code', 6, [], methods('Carrier.track'))
  const mailing = consumer(node('mailer'), 'order-placed', 7, [command(), call(user, within(1500, 1))])
  Object.assign(mailing, methods('Mailer.confirm', 'Mailer.compose'))

  const orders = node('orders')
  const looking = [query('select orders'), call(track, within(1500, 1))]
  const history = http(orders, 'GET /orders', 1, looking, methods('Orders.history'))
  const placing = [
    call(basket, within(2500)),
    call(reserve, within(2000)),
    call(book, within(1500, 1)),
    call(charge, within(1500, 2)),
    query('insert orders'),
    command(),
    call(mailing, { detached: true }),
    call(empty, within(2500)),
  ]
  const place = http(orders, 'POST /orders', 2, placing, methods('Orders.place', 'Orders.total'))

  const gateway = node('gateway')
  const related = call(recommend, { ...within(800), fallback: [] })
  const page = methods('Storefront.render')
  const productPage = methods('Storefront.render', 'Storefront.productPage')
  const entrances = [
    http(gateway, 'GET /products/:id', 1, [call(product, within(2500, 1)), related], productPage),
    http(gateway, 'GET /search', 1, [call(search, within(2500, 1))], page),
    http(gateway, 'GET /orders', 1, [call(user, within(2000, 1)), call(history, within(3500))], page),
    http(gateway, 'POST /cart', 1, [call(add, within(3000))]),
    http(
      gateway,
      'POST /checkout',
      1,
      [call(logIn, within(2000, 1)), call(place, within(3500))],
      methods('Storefront.checkOut'),
    ),
  ]
  // A request is little more than its headers.
  for (const { operations } of plan.services.values()) for (const operation of operations) operation.requestBytes = 200
  return {
    system: 'market',
    entrance: gateway.app,
    appLabelKey: 'app',
    points: [],
    workloads: [...plan.services.values()],
    services: plan.services,
    mix: entrances.map((operation) => ({ operation, weight: 1 })),
  }
}
