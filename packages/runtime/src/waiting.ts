import pRetry, { type FailedAttemptError } from 'p-retry'

/** Waits, and returns early instead of throwing when the signal aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Wakeup().wait(ms, signal)
}

export interface Polling {
  everyMs: number
  /** By the monotonic clock. The last look is taken then. */
  withinMs?: number
  signal?: AbortSignal
}

/** Calls `look` until it returns something. The result is undefined when the time is up or the signal aborts. */
export async function poll<Found>(
  { everyMs, withinMs = Number.POSITIVE_INFINITY, signal }: Polling,
  look: () => Found | undefined | Promise<Found | undefined>,
): Promise<Found | undefined> {
  const untilMs = performance.now() + withinMs
  while (!signal?.aborted) {
    const isLast = performance.now() >= untilMs
    const found = await look()
    if (found !== undefined || isLast) return found
    await pause(Math.min(everyMs, untilMs - performance.now()), signal)
  }
  return undefined
}

export interface Retrying {
  retries: number
  /** The waits double from `firstMs` up to `ceilingMs`, with jitter. */
  firstMs: number
  ceilingMs: number
  signal?: AbortSignal
  /** Whether another try may help. */
  when(error: unknown): boolean | Promise<boolean>
}

/** Tries `work` again after a failure, and throws the last error. */
export function retry<Result>(
  { retries, firstMs, ceilingMs, signal, when }: Retrying,
  work: () => Promise<Result>,
): Promise<Result> {
  const shouldRetry = (error: FailedAttemptError): boolean | Promise<boolean> =>
    error.retriesLeft > 0 && !signal?.aborted && when(error)
  return pRetry(work, { retries, minTimeout: firstMs / 2, maxTimeout: ceilingMs, randomize: true, signal, shouldRetry })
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
  parent: AbortSignal | undefined,
  work: (controller: AbortController) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController()
  const abort = (): void => controller.abort(parent?.reason)
  if (parent?.aborted) abort()
  parent?.addEventListener('abort', abort)
  try {
    return await work(controller)
  } finally {
    parent?.removeEventListener('abort', abort)
  }
}

/** Runs `work` under a signal that aborts with `parent` or after `ms`. Once it has aborted, an error gives way to its reason. */
export function withTimeout<Result>(
  { ms, message, signal: parent }: { ms: number; message: string; signal?: AbortSignal },
  work: (signal: AbortSignal, stopClock: () => void) => Promise<Result>,
): Promise<Result> {
  return withAbort(parent, async (limit) => {
    const timer = setTimeout(() => limit.abort(new Error(message)), ms)
    try {
      limit.signal.throwIfAborted()
      return await work(limit.signal, () => clearTimeout(timer))
    } catch (error) {
      throw limit.signal.aborted ? limit.signal.reason : error
    } finally {
      clearTimeout(timer)
    }
  })
}
