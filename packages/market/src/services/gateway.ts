import { z } from 'zod'
import { withBreaker } from '../lib/breaker.ts'
import {
  Credentials,
  dollars,
  Listing,
  Order,
  OrderHistory,
  Product,
  ProductId,
  Speed,
  User,
  UserId,
} from '../lib/contracts.ts'
import { input, messageOf } from '../lib/errors.ts'
import { Peer } from '../lib/peer.ts'
import { serve } from '../lib/server.ts'
import { log } from '../lib/telemetry.ts'

const accounts = new Peer('accounts', { timeoutMs: 2000, retries: 1 })
const cart = new Peer('cart', { timeoutMs: 3000 })
const catalog = new Peer('catalog', { timeoutMs: 2500, retries: 1 })
const orders = new Peer('orders', { timeoutMs: 3500 })
const recommendations = new Peer('recommendations', { timeoutMs: 800 })

const recommend = withBreaker('recommendations', (id: number) =>
  recommendations.call('GET', `/recommendations/${id}`, z.array(Listing)),
)

const Addition = z.object({ user: UserId, product: ProductId })
const Checkout = Credentials.extend({ product: ProductId, speed: Speed })
const Page = z.string().startsWith('<!doctype html>')

const escapeHtml = (text: string): string => text.replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`)

export class Storefront {
  async productPage(id: number): Promise<string> {
    const [product, related] = await Promise.all([
      catalog.call('GET', `/products/${id}`, Product),
      recommend(id).catch((error: unknown) => {
        log.warn(`showing no recommendations: ${messageOf(error)}`)
        return []
      }),
    ])
    return this.render(product.name, [dollars(product.price), ...related.map(({ name }) => `See also: ${name}`)])
  }

  async searchPage(words: string): Promise<string> {
    const found = await catalog.call('GET', `/search?q=${encodeURIComponent(words)}`, z.array(Listing))
    return this.render(
      `Results for ${words}`,
      found.map(({ name, listPrice }) => `${name}, ${dollars(listPrice)}`),
    )
  }

  async ordersPage(id: string): Promise<string> {
    const user = await accounts.call('GET', `/users/${id}`, User)
    const history = await orders.call('GET', `/orders?user=${id}`, OrderHistory)
    const lines = history.orders.map(({ tracking, total }) => `${tracking}, ${dollars(total)}`)
    return this.render(`${user.name}'s orders`, [...lines, `Latest parcel: ${history.latest?.status ?? 'none'}`])
  }

  async addToCart({ user, product }: z.infer<typeof Addition>): Promise<{ units: number }> {
    return cart.call('POST', `/carts/${user}/items`, z.object({ units: z.int().positive() }), { product })
  }

  async checkOut({ user, password, product, speed }: z.infer<typeof Checkout>): Promise<Order> {
    const { country } = await accounts.call('POST', '/logins', User, { user, password })
    return orders.call('POST', '/orders', Order, { user, country, product, speed })
  }

  async render(title: string, lines: string[]): Promise<string> {
    const items = lines.map((line) => `<li>${escapeHtml(line)}</li>`).join('')
    return `<!doctype html><title>${escapeHtml(title)}</title><h1>${escapeHtml(title)}</h1><ul>${items}</ul>`
  }
}

const storefront = new Storefront()
serve({
  GET: {
    '/products/:id': async ({ params }) => Page.parse(await storefront.productPage(input(ProductId, params.id))),
    '/search': async ({ params }) => Page.parse(await storefront.searchPage(input(z.string().max(100), params.q))),
    '/orders': async ({ params }) => Page.parse(await storefront.ordersPage(input(UserId, params.user))),
  },
  POST: {
    '/cart': ({ body }) => storefront.addToCart(input(Addition, body)),
    '/checkout': ({ body }) => storefront.checkOut(input(Checkout, body)),
  },
})
