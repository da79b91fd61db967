import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import { withBreaker } from '../lib/breaker.ts'
import {
  Basket,
  Charge,
  Country,
  Order,
  type OrderHistory,
  ProductId,
  Shipment,
  Speed,
  Tracking,
  UserId,
} from '../lib/contracts.ts'
import { execute, query } from '../lib/database.ts'
import { input, Refusal } from '../lib/errors.ts'
import { Peer } from '../lib/peer.ts'
import { publish } from '../lib/queue.ts'
import { connectRedis } from '../lib/redis.ts'
import { serve } from '../lib/server.ts'
import { log, meter } from '../lib/telemetry.ts'

const cart = new Peer('cart', { timeoutMs: 2500 })
const inventory = new Peer('inventory', { timeoutMs: 2000 })
const payment = new Peer('payment', { timeoutMs: 1500, retries: 2 })
const shipping = new Peer('shipping', { timeoutMs: 1500, retries: 1 })
const redis = connectRedis(1500)
const placed = meter.createCounter('market.orders.placed')

const charge = withBreaker('payment', (order: string, amount: number) =>
  payment.call('POST', '/charges', Charge, { order, amount }),
)

const Purchase = z.object({ user: UserId, country: Country, product: ProductId, speed: Speed })
const Reservation = z.object({ reserved: z.int().nonnegative() })
const taxRates: Record<string, number> = { DE: 0.19, FR: 0.2, JP: 0.1 }

export class Orders {
  async place({ user, country, product, speed }: z.infer<typeof Purchase>): Promise<Order> {
    const id = randomUUID()
    const { items, subtotal, grams } = await cart.call('GET', `/carts/${user}?with=${product}`, Basket)
    const [{ reserved }, { tracking, cost }] = await Promise.all([
      inventory.call('POST', '/reservations', Reservation, items),
      shipping.call('POST', '/shipments', Shipment, { order: id, country, grams, speed }),
    ])
    if (reserved !== items.length) throw new Refusal(409, 'an item is out of stock')
    const total = await this.total(subtotal, cost, country)
    const { amount } = await charge(id, total)
    if (amount !== total) throw new Error(`order ${id} was charged ${amount}, and its total is ${total}`)
    await execute('INSERT INTO orders (id, user_id, total, tracking) VALUES ($1, $2, $3, $4)', [
      id,
      user,
      total,
      tracking,
    ])
    await Promise.all([
      publish(redis, 'order-placed', { id, user, total, tracking }),
      cart.call('DELETE', `/carts/${user}`, z.object({ deleted: z.int() })),
    ])
    placed.add(1, { speed })
    log.info({ order: id, user, total }, 'order placed')
    return { id, total, tracking }
  }

  async total(subtotal: number, postage: number, country: string): Promise<number> {
    return Math.round(subtotal * (1 + (taxRates[country] ?? 0))) + postage
  }

  async history(user: string): Promise<OrderHistory> {
    const sql = 'SELECT id, total, tracking FROM orders WHERE user_id = $1 ORDER BY serial DESC LIMIT 5'
    const orders = await query(Order, sql, [user])
    const latest = orders[0] ? await shipping.call('GET', `/shipments/${orders[0].tracking}`, Tracking) : null
    return { orders, latest }
  }
}

const orders = new Orders()
serve({
  GET: { '/orders': ({ params }) => orders.history(input(UserId, params.user)) },
  POST: { '/orders': ({ body }) => orders.place(input(Purchase, body)) },
})
