import { createHash } from 'node:crypto'
import { z } from 'zod'
import { Listing, ProductId } from '../lib/contracts.ts'
import { input } from '../lib/errors.ts'
import { Peer } from '../lib/peer.ts'
import { serve } from '../lib/server.ts'

const catalog = new Peer('catalog', { timeoutMs: 1000 })

export class Recommender {
  async recommend(id: number): Promise<Listing[]> {
    const candidates = await catalog.call('GET', `/products/${id}/similar`, z.array(Listing))
    const scored = await Promise.all(
      candidates.map(async (listing) => ({ listing, score: z.number().parse(await this.score(id, listing)) })),
    )
    return scored
      .sort((a, b) => b.score - a.score)
      .slice(0, 4)
      .map(({ listing }) => listing)
  }

  /** Favours dear, light products, shuffled by a hash so that each page shows different ones. */
  async score(viewed: number, { id, listPrice, grams }: Listing): Promise<number> {
    const shuffle = createHash('sha256').update(`${viewed}:${id}`).digest().readUInt8() / 255
    return Math.log(listPrice / grams) + 3 * shuffle
  }
}

const recommender = new Recommender()
serve({ GET: { '/recommendations/:id': ({ params }) => recommender.recommend(input(ProductId, params.id)) } })
