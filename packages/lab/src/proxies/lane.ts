/** When bytes that enter a lane at `atMs` may leave it. Infinity holds them until the fault is removed. */
export type Shaper = (atMs: number, bytes: number) => number

export function delayedBy(delayMs: () => number): Shaper {
  return (atMs) => atMs + delayMs()
}

export const blocked: Shaper = () => Number.POSITIVE_INFINITY

/** A token bucket, as tc's tbf: `burstBytes` pass at once after a quiet spell, and the rest at the rate. */
export function throttled(bytesPerSecond: number, burstBytes: number): Shaper {
  const msPerByte = 1000 / bytesPerSecond
  let drainedAtMs = Number.NEGATIVE_INFINITY
  return (atMs, bytes) => {
    drainedAtMs = Math.max(drainedAtMs, atMs) + bytes * msPerByte
    return Math.max(atMs, drainedAtMs - burstBytes * msPerByte)
  }
}

/** One direction between two services, which all of their connections share. */
export class Lane {
  readonly #shapers = new Map<Shaper, (() => void) | undefined>()
  readonly #holding = new Set<Queue>()

  /** Gives the function that removes the fault and lets all held bytes go. */
  shape(shaper: Shaper, onHeld?: () => void): () => void {
    this.#shapers.set(shaper, onHeld)
    return () => {
      this.#shapers.delete(shaper)
      for (const queue of this.#holding) queue.release(Number.POSITIVE_INFINITY)
    }
  }

  get isBlocked(): boolean {
    return this.#shapers.has(blocked)
  }

  /** A queue for one connection. `onEmpty` is called whenever it has let go of all that it held. */
  queue(onEmpty: () => void): Queue {
    const held: { dueMs: number; bytes: number; deliver(): void }[] = []
    let timer: NodeJS.Timeout | undefined
    const queue: Queue = {
      heldBytes: 0,
      push: (bytes, deliver) => {
        if (this.#shapers.size === 0 && held.length === 0) return deliver()
        let dueMs = performance.now()
        for (const [shaper, onHeld] of this.#shapers) {
          const enteredMs = dueMs
          if (Number.isFinite(dueMs)) dueMs = shaper(dueMs, bytes)
          if (dueMs > enteredMs) onHeld?.()
        }
        held.push({ dueMs, bytes, deliver })
        queue.heldBytes += bytes
        this.#holding.add(queue)
        queue.release(performance.now())
      },
      release: (untilMs) => {
        clearTimeout(timer)
        for (let next = held[0]; next && next.dueMs <= untilMs; next = held[0]) {
          held.shift()
          queue.heldBytes -= next.bytes
          next.deliver()
        }
        const waitMs = (held[0]?.dueMs ?? Number.NaN) - performance.now()
        if (Number.isFinite(waitMs)) timer = setTimeout(() => queue.release(performance.now()), Math.ceil(waitMs))
        if (held.length === 0 && this.#holding.delete(queue)) onEmpty()
      },
      discard: () => {
        held.length = 0
        queue.release(0)
      },
    }
    return queue
  }
}

/** Keeps a connection's bytes in order while its lane holds them. */
export interface Queue {
  heldBytes: number
  push(bytes: number, deliver: () => void): void
  release(untilMs: number): void
  discard(): void
}
