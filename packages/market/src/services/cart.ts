import { z } from 'zod'
import { type Basket, Item, Product, ProductId, StockLevel, UserId } from '../lib/contracts.ts'
import { input, Refusal } from '../lib/errors.ts'
import { Peer } from '../lib/peer.ts'
import { connectRedis } from '../lib/redis.ts'
import { serve } from '../lib/server.ts'
import { log } from '../lib/telemetry.ts'

const redis = connectRedis(1500)
const catalog = new Peer('catalog', { timeoutMs: 2200 })
const inventory = new Peer('inventory', { timeoutMs: 1800, retries: 1 })
const Items = z.array(Item)
const maxItems = 10

/** The newest item comes first, and a full cart forgets its oldest. */
function including(items: Item[], id: number): Item[] {
  const quantity = (items.find((item) => item.id === id)?.quantity ?? 0) + 1
  return [{ id, quantity }, ...items.filter((item) => item.id !== id)].slice(0, maxItems)
}

export class Carts {
  async load(user: string): Promise<Item[]> {
    return Items.parse(JSON.parse((await redis.get(`cart:${user}`)) ?? '[]'))
  }

  /** Gives the number of units now in the cart. */
  async add(user: string, product: number): Promise<number> {
    const [stock] = await inventory.call('GET', `/stock?ids=${product}`, z.array(StockLevel))
    if (!stock?.units) throw new Refusal(409, `product ${product} is out of stock`)
    const items = including(await this.load(user), product)
    await redis.set(`cart:${user}`, JSON.stringify(items), 'EX', 600)
    log.info({ user, product }, 'added to cart')
    return items.reduce((units, { quantity }) => units + quantity, 0)
  }

  /** Prices the cart together with the product that the user is buying now. */
  async basket(user: string, product: number): Promise<Basket> {
    const items = including(await this.load(user), product)
    const products = await catalog.call('GET', `/products?ids=${items.map(({ id }) => id).join(',')}`, z.array(Product))
    const basket = { items, subtotal: 0, grams: 0 }
    for (const { id, quantity } of items) {
      const found = products.find((each) => each.id === id)
      if (!found) throw new Refusal(404, `no product ${id}`)
      basket.subtotal += found.price * quantity
      basket.grams += found.grams * quantity
    }
    return basket
  }
}

const carts = new Carts()
serve({
  GET: { '/carts/:user': ({ params }) => carts.basket(input(UserId, params.user), input(ProductId, params.with)) },
  POST: {
    '/carts/:user/items': async ({ params, body }) => {
      const { product } = input(z.object({ product: ProductId }), body)
      return { units: await carts.add(input(UserId, params.user), product) }
    },
  },
  DELETE: {
    '/carts/:user': async ({ params }) => ({ deleted: await redis.del(`cart:${input(UserId, params.user)}`) }),
  },
})
