import { z } from 'zod'
import { ProductId, StockLevel } from '../lib/contracts.ts'
import { query } from '../lib/database.ts'
import { Peer } from '../lib/peer.ts'
import { type Price, servePricing } from '../lib/pricing-rpc.ts'

const inventory = new Peer('inventory', { timeoutMs: 1800 })
const Promotion = z.object({ id: ProductId, percent: z.int() })
const overstock = 90

export class Pricing {
  async quote(listPrices: Price[]): Promise<Price[]> {
    if (listPrices.length === 0) return []
    const ids = listPrices.map(({ id }) => id)
    const [promotions, stock] = await Promise.all([
      query(Promotion, 'SELECT product_id AS id, percent FROM promotions WHERE product_id = ANY($1)', [ids]),
      inventory.call('GET', `/stock?ids=${ids.join(',')}`, z.array(StockLevel)),
    ])
    return Promise.all(
      listPrices.map(async ({ id, cents }) => {
        const percent = promotions.find((each) => each.id === id)?.percent ?? 0
        const units = stock.find((each) => each.id === id)?.units ?? 0
        return { id, cents: await this.salePrice(cents, percent, units) }
      }),
    )
  }

  /** Overstocked products get a further 5% off. */
  async salePrice(listPrice: number, percentOff: number, unitsInStock: number): Promise<number> {
    return Math.round((listPrice * (100 - percentOff - (unitsInStock > overstock ? 5 : 0))) / 100)
  }
}

const pricing = new Pricing()
servePricing((listPrices) => pricing.quote(listPrices))
