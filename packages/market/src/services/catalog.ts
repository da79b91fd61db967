import { z } from 'zod'
import { Listing, type Product, ProductId, ProductIds } from '../lib/contracts.ts'
import { query } from '../lib/database.ts'
import { input, messageOf, Refusal } from '../lib/errors.ts'
import { PricingClient } from '../lib/pricing-rpc.ts'
import { connectRedis } from '../lib/redis.ts'
import { serve } from '../lib/server.ts'
import { log, meter } from '../lib/telemetry.ts'

const cache = connectRedis(1000)
const pricing = new PricingClient()
const lookups = meter.createCounter('market.cache.lookups')
const select = 'SELECT id, name, list_price AS "listPrice", grams FROM products'

export class Catalog {
  async listings(ids: number[]): Promise<Listing[]> {
    return query(Listing, `${select} WHERE id = ANY($1)`, [ids])
  }

  /** Reads through the cache, and works without it. */
  async listing(id: number): Promise<Listing> {
    const key = `product:${id}`
    const bypass = (error: unknown): null => {
      log.warn(`the product cache failed: ${messageOf(error)}`)
      return null
    }
    const cached = await cache.get(key).catch(bypass)
    lookups.add(1, { hit: cached !== null })
    if (cached !== null) return Listing.parse(JSON.parse(cached))
    const [listing] = await this.listings([id])
    if (!listing) throw new Refusal(404, `no product ${id}`)
    void cache.set(key, JSON.stringify(listing), 'EX', 20).catch(bypass)
    return listing
  }

  async search(words: string): Promise<Listing[]> {
    return query(Listing, `${select} WHERE words @@ plainto_tsquery('simple', $1) ORDER BY id LIMIT 8`, [words])
  }

  async similar(id: number): Promise<Listing[]> {
    return query(Listing, `${select} WHERE kind = (SELECT kind FROM products WHERE id = $1) AND id <> $1 LIMIT 8`, [id])
  }

  async withPrices(listings: Listing[]): Promise<Product[]> {
    const prices = await pricing.quote(listings.map(({ id, listPrice }) => ({ id, cents: listPrice })))
    return listings.map((listing) => {
      const price = prices.find(({ id }) => id === listing.id)
      if (!price) throw new Error(`product ${listing.id} has no price`)
      return { ...listing, price: price.cents }
    })
  }
}

const catalog = new Catalog()
serve({
  GET: {
    '/products': async ({ params }) => catalog.withPrices(await catalog.listings(input(ProductIds, params.ids))),
    '/products/:id': async ({ params }) => {
      const [product] = await catalog.withPrices([await catalog.listing(input(ProductId, params.id))])
      return product
    },
    '/products/:id/similar': ({ params }) => catalog.similar(input(ProductId, params.id)),
    '/search': ({ params }) => catalog.search(input(z.string(), params.q)),
  },
})
