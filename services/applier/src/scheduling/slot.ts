import { ageMs, backoffMs, Wakeup } from '@stumper/runtime'
import type { PuzzleRef } from '@stumper/shared'
import type { SlotStore } from './slot-store.ts'
import { type SlotClaim, type SlotTable, type SubmitWait, samePuzzle } from './slots.ts'

/** Another replica has the puzzle now. */
export class TakenOver extends Error {}

const lookAgainMs = 500
const longestWaitFactor = 8

export const leftMs = ({ at_ms, for_ms }: SubmitWait): number => for_ms - ageMs(at_ms)

/** One puzzle's claim, as the replica that works on it sees it. */
export class Slot {
  readonly #store: SlotStore
  readonly #ref: PuzzleRef

  constructor(store: SlotStore, ref: PuzzleRef) {
    this.#store = store
    this.#ref = ref
  }

  #isMine = (claim: SlotClaim): boolean => samePuzzle(claim, this.#ref) && claim.replica === this.#store.replica

  /** `change` sees the other claims on the same system. */
  async #change(change: (mine: SlotClaim, siblings: SlotClaim[]) => Partial<SlotClaim>): Promise<SlotClaim> {
    const { claims } = await this.#store.change((table) => {
      const siblings = table.claims.filter((claim) => claim.system === this.#ref.system && !this.#isMine(claim))
      const changed = table.claims.map((claim) =>
        this.#isMine(claim) ? { ...claim, ...change(claim, siblings) } : claim,
      )
      return { ...table, claims: changed }
    })
    const mine = claims.find(this.#isMine)
    if (!mine) throw new TakenOver('another replica has taken this puzzle over')
    return mine
  }

  /** Claims the first of these that no other puzzle has. Null when there is none. */
  async claimNamespace(usable: readonly string[]): Promise<string | null> {
    const claim = await this.#change((_mine, siblings) => ({
      namespace: usable.find((name) => siblings.every((other) => other.namespace !== name)) ?? null,
    }))
    return claim.namespace
  }

  async othersHoldNamespaces(): Promise<boolean> {
    const { claims } = await this.#store.change((table) => table)
    return claims.some((claim) => claim.system === this.#ref.system && claim.namespace && !this.#isMine(claim))
  }

  async noteNamespace(namespace: string | null): Promise<void> {
    await this.#change(() => ({ namespace }))
  }

  /** Runs `send` while no other submit to this system is under way, on any replica. */
  async inTurn<Result>(signal: AbortSignal, send: () => Promise<Result>): Promise<Result> {
    const news = new Wakeup()
    const stopListening = this.#store.onNews(news.call)
    try {
      while (
        !(await this.#change((_mine, siblings) => ({ sending: !siblings.some((other) => other.sending) }))).sending
      ) {
        await news.wait(lookAgainMs, signal)
        signal.throwIfAborted()
      }
    } finally {
      stopListening()
    }
    try {
      return await send()
    } finally {
      await this.endTurn()
    }
  }

  async endTurn(): Promise<void> {
    await this.#change(() => ({ sending: false }))
  }

  #withoutWait = (table: SlotTable): SlotTable => ({
    ...table,
    waits: table.waits.filter((wait) => wait.system !== this.#ref.system),
  })

  /** Whether the system's submits are being held back at this moment. */
  async isHeldBack(): Promise<boolean> {
    const { waits } = await this.#store.change((table) => table)
    return waits.some((wait) => wait.system === this.#ref.system && leftMs(wait) > 0)
  }

  /** Holds the system's submits back on every replica. Gives how long they have been failing. */
  async holdBack(firstWaitMs: number, atLeastMs = 0): Promise<number> {
    const { system } = this.#ref
    const nowMs = Date.now()
    const longestMs = firstWaitMs * longestWaitFactor
    const { waits } = await this.#store.change((table) => {
      // A wait that ran out long ago belongs to an earlier spell, such as one before a pause.
      const wait = table.waits.find((other) => other.system === system && -leftMs(other) < longestMs + 60_000)
      const tries = wait?.tries ?? 0
      const for_ms = Math.max(wait ? leftMs(wait) : 0, atLeastMs, backoffMs(tries, firstWaitMs, longestMs))
      const held = { system, since_ms: wait?.since_ms ?? nowMs, tries: tries + 1, at_ms: nowMs, for_ms }
      return { ...table, waits: [...this.#withoutWait(table).waits, held] }
    })
    return ageMs(waits.find((wait) => wait.system === system)?.since_ms ?? nowMs)
  }

  async endHoldBack(): Promise<void> {
    await this.#store.change(this.#withoutWait)
  }

  async release(): Promise<void> {
    await this.#store.change((table) => ({ ...table, claims: table.claims.filter((claim) => !this.#isMine(claim)) }))
  }
}
