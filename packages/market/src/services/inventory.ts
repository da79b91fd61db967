import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { Item, ProductIds, StockLevel } from '../lib/contracts.ts'
import { execute, query } from '../lib/database.ts'
import { input, messageOf } from '../lib/errors.ts'
import { serve } from '../lib/server.ts'
import { inSpan } from '../lib/spans.ts'
import { log } from '../lib/telemetry.ts'

export class Warehouse {
  async levels(ids: number[]): Promise<StockLevel[]> {
    return query(StockLevel, 'SELECT product_id AS id, units FROM stock WHERE product_id = ANY($1)', [ids])
  }

  /** Gives the number of items that were in stock. */
  async reserve(items: Item[]): Promise<number> {
    return execute(
      `UPDATE stock SET units = units - quantity FROM unnest($1::int[], $2::int[]) AS wanted (id, quantity)
       WHERE product_id = id AND units >= quantity`,
      [items.map(({ id }) => id), items.map(({ quantity }) => quantity)],
    )
  }

  async restock(): Promise<number> {
    return execute('UPDATE stock SET units = units + 60 WHERE units < 40')
  }
}

const warehouse = new Warehouse()
serve({
  GET: { '/stock': ({ params }) => warehouse.levels(input(ProductIds, params.ids)) },
  POST: { '/reservations': async ({ body }) => ({ reserved: await warehouse.reserve(input(z.array(Item), body)) }) },
})

async function keepStocked(): Promise<never> {
  for (;;) {
    await sleep(500)
    await inSpan('restock', { root: true }, async () => {
      const products = await warehouse.restock()
      if (products > 0) log.info({ products }, 'restocked')
    }).catch((error: unknown) => log.error(`restocking failed: ${messageOf(error)}`))
  }
}
void keepStocked()
