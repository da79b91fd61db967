/** Waits, and returns early instead of throwing when the signal aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Wakeup().wait(ms, signal)
}

export interface Polling {
  everyMs: number
  /** A time since the epoch. The last look is taken then. */
  untilMs?: number
  signal?: AbortSignal
}

/** Calls `look` until it returns something. The result is undefined when the time is up or the signal aborts. */
export async function poll<Found>(
  { everyMs, untilMs = Number.POSITIVE_INFINITY, signal }: Polling,
  look: () => Found | undefined | Promise<Found | undefined>,
): Promise<Found | undefined> {
  while (!signal?.aborted) {
    const found = await look()
    if (found !== undefined || Date.now() >= untilMs) return found
    await pause(Math.min(everyMs, untilMs - Date.now()), signal)
  }
  return undefined
}

/** Doubles with each try up to a ceiling, and is spread over its upper half so that replicas fall out of step. */
export function backoffMs(tries: number, firstMs: number, ceilingMs: number): number {
  return Math.min(ceilingMs, firstMs * 2 ** Math.min(tries, 30)) * (0.5 + Math.random() / 2)
}

/** Lets a loop sleep until there is news. A call that comes while the loop is busy is kept for its next wait. */
export class Wakeup {
  #called = false
  #wake: (() => void) | undefined

  readonly call = (): void => {
    this.#called = true
    this.#wake?.()
  }

  async wait(atMostMs: number, signal?: AbortSignal): Promise<void> {
    if (!this.#called && !signal?.aborted) {
      const timer = setTimeout(this.call, Math.min(atMostMs, 2 ** 31 - 1))
      signal?.addEventListener('abort', this.call)
      await new Promise<void>((resolve) => {
        this.#wake = resolve
      })
      clearTimeout(timer)
      signal?.removeEventListener('abort', this.call)
    }
    this.#called = false
    this.#wake = undefined
  }
}

/**
 * Runs `work` under a controller that also aborts with `parent`, and unhooks it afterwards.
 * `AbortSignal.any` would leave an entry on a long-lived parent for every call.
 */
export async function withAbort<Result>(
  parent: AbortSignal,
  work: (controller: AbortController) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController()
  const abort = (): void => controller.abort(parent.reason)
  if (parent.aborted) abort()
  parent.addEventListener('abort', abort)
  try {
    return await work(controller)
  } finally {
    parent.removeEventListener('abort', abort)
  }
}
