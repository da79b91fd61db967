import { createHash } from 'node:crypto'
import { z } from 'zod'
import { Cents, Charge } from '../lib/contracts.ts'
import { execute } from '../lib/database.ts'
import { input, Refusal, UpstreamError } from '../lib/errors.ts'
import { roundTrip } from '../lib/outside.ts'
import { serve } from '../lib/server.ts'
import { log } from '../lib/telemetry.ts'

const Payment = z.object({ order: z.uuid(), amount: Cents })

export class Payments {
  /** Safe to repeat: an order is charged once. */
  async charge(order: string, amount: number): Promise<z.infer<typeof Charge>> {
    const charge = Charge.parse({ amount, authorization: await this.authorize(order, amount) })
    const sql = 'INSERT INTO payments (order_id, amount, code) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING'
    await execute(sql, [order, amount, charge.authorization])
    log.info({ order, amount }, 'card charged')
    return charge
  }

  /** Stands in for the card network, which is busy for 1% of calls and declines 3% of cards. */
  async authorize(order: string, amount: number): Promise<string> {
    await roundTrip(12)
    if (Math.random() < 0.01) throw new UpstreamError('the card network is busy')
    const digest = createHash('sha256').update(`${order}:${amount}`).digest()
    if (digest.readUInt16BE(30) % 100 < 3) throw new Refusal(402, 'card declined')
    return digest.toString('hex', 0, 8)
  }
}

const payments = new Payments()
serve({
  POST: {
    '/charges': ({ body }) => {
      const { order, amount } = input(Payment, body)
      return payments.charge(order, amount)
    },
  },
})
