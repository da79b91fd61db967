import { puzzleRowSchema, type RowFilter } from '@stumper/operations/table'
import { z } from 'zod'
import { IndexLost, type StateFolder } from '../state-directory/state-folder.ts'

const indexedRoundSchema = z.object({
  round: z.number(),
  campaign: z.string(),
  at: z.string(),
  simulated: z.boolean(),
  /** Where the round's and its puzzles' events stand in the log. */
  seqs: z.array(z.number()),
  rows: z.array(puzzleRowSchema),
})
export type IndexedRound = z.infer<typeof indexedRoundSchema>

const shardSchema = z.array(indexedRoundSchema)
const roundsPerShard = 16
const shardOf = (round: number): number => Math.floor(round / roundsPerShard)
const fileOf = (shard: number): string => `rounds-${shard}.json`

/** Text that the JSON of a passing row must hold. A leaf's `family` stands straight after its `app`. */
function requiredTexts({ campaign, outcome, difficulty, hard, service: app, family, opponent }: RowFilter): string[] {
  const parts = [{ campaign }, { outcome }, { difficulty }, { hard }, { app, family }, { opponent }]
  return parts.map((part) => JSON.stringify(part).slice(1, -1)).filter(Boolean)
}

/** The rounds on disk, a few to a file, so that a page of a long campaign reads only what it shows. */
export class RoundIndex {
  readonly #folder: StateFolder
  readonly #unsaved = new Map<number, IndexedRound[]>()

  constructor(folder: StateFolder) {
    this.#folder = folder
  }

  async #shard(shard: number, texts: readonly string[] = []): Promise<IndexedRound[]> {
    const unsaved = this.#unsaved.get(shard)
    if (unsaved) return unsaved
    const bytes = await this.#folder.readPrivate(fileOf(shard))
    if (!texts.every((text) => bytes?.includes(text))) return []
    try {
      return bytes ? shardSchema.parse(JSON.parse(bytes.toString())) : []
    } catch (error) {
      await this.#folder.clearPrivate()
      throw new IndexLost(`${fileOf(shard)} is damaged`, { cause: error })
    }
  }

  async get(round: number): Promise<IndexedRound | undefined> {
    return (await this.#shard(shardOf(round))).find((entry) => entry.round === round)
  }

  async put(entry: IndexedRound): Promise<void> {
    const shard = shardOf(entry.round)
    const others = (await this.#shard(shard)).filter(({ round }) => round !== entry.round)
    this.#unsaved.set(
      shard,
      [...others, entry].sort((a, b) => b.round - a.round),
    )
  }

  async save(): Promise<void> {
    for (const [shard, rounds] of this.#unsaved) {
      await this.#folder.writePrivate(fileOf(shard), JSON.stringify(rounds))
      this.#unsaved.delete(shard)
    }
  }

  /** The rounds numbered below `before`, the newest first. Those that plainly cannot pass `filter` may be left out. */
  async *newestFirst(before = Number.POSITIVE_INFINITY, filter: RowFilter = {}): AsyncGenerator<IndexedRound> {
    const texts = requiredTexts(filter)
    const saved = (await this.#folder.listPrivate()).flatMap((name) => /^rounds-(-?\d+)\.json$/.exec(name)?.[1] ?? [])
    const shards = [...new Set([...saved.map(Number), ...this.#unsaved.keys()])].sort((a, b) => b - a)
    for (const shard of shards)
      if (shard <= shardOf(before)) yield* (await this.#shard(shard, texts)).filter(({ round }) => round < before)
  }
}
