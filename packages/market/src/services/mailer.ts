import { dollars, OrderPlaced, User } from '../lib/contracts.ts'
import { roundTrip } from '../lib/outside.ts'
import { Peer } from '../lib/peer.ts'
import { consume } from '../lib/queue.ts'
import { connectRedis } from '../lib/redis.ts'
import { log } from '../lib/telemetry.ts'

const accounts = new Peer('accounts', { timeoutMs: 1500, retries: 1 })
// The consumer blocks on this connection for a second at a time.
const redis = connectRedis(2000)

export class Mailer {
  async confirm(order: OrderPlaced): Promise<void> {
    const firstTime = await redis.set(`mailed:${order.id}`, '1', 'EX', 60, 'NX')
    if (!firstTime) return
    const user = await accounts.call('GET', `/users/${order.user}`, User)
    const mail = await this.compose(user, order)
    if (!mail.startsWith('To: ')) throw new Error(`the mail for order ${order.id} has no recipient`)
    await roundTrip(6)
    log.info({ order: order.id, bytes: Buffer.byteLength(mail) }, 'confirmation sent')
  }

  async compose({ name, email }: User, { id, total, tracking }: OrderPlaced): Promise<string> {
    const text = `Thank you, ${name}. We charged ${dollars(total)}, and your parcel is ${tracking}.`
    return [`To: ${email}`, `Subject: Order ${id}`, '', text].join('\r\n')
  }
}

const mailer = new Mailer()
void consume(redis, 'order-placed', (body) => mailer.confirm(OrderPlaced.parse(body)))
log.info('waiting for orders')
