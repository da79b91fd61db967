import { backoffMs, pause, withAbort } from '@stumper/runtime'
import { isRefusal, type Kubernetes } from './kubernetes.ts'
import type { Collection, KubeObject } from './objects.ts'

export interface Observer {
  labelSelector?: string
  /** A watch that has said nothing for this long may be dead, so the collection is listed again. */
  quietMs: number
  seen(object: KubeObject, gone: boolean): void
  failed(error: unknown): void
}

/** Lists and watches until the signal aborts or the CRD proves missing. Without the right to watch, it polls. */
export async function observe(
  kubernetes: Kubernetes,
  at: Collection,
  { labelSelector, quietMs, seen, failed }: Observer,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; !signal.aborted; ) {
    const wentQuiet = await withAbort(signal, async (round) => {
      const selection = { labelSelector, signal: round.signal }
      let quiet: NodeJS.Timeout | undefined
      try {
        const { items, version } = await kubernetes.snapshot(at, selection)
        for (const item of items) seen(item, false)
        quiet = setTimeout(() => round.abort(), quietMs)
        for await (const { type, object } of kubernetes.watch(at, version, selection)) {
          quiet.refresh()
          seen(object, type === 'DELETED')
        }
      } catch (error) {
        if (isRefusal(error, 404)) return undefined
        if (!round.signal.aborted) failed(error)
      } finally {
        clearTimeout(quiet)
      }
      return round.signal.aborted
    })
    if (wentQuiet === undefined) return
    failures = wentQuiet ? 0 : failures + 1
    if (failures > 0) await pause(backoffMs(failures, 100, quietMs), signal)
  }
}
