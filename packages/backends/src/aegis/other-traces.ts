import {
  type AegisTrace,
  activeTraces,
  isActive,
  labelKey,
  readTrace,
  taskPayload,
  tasksOfType,
  traceNamespace,
  windowEndMs,
} from '@stumper/aegis'
import { waitMs } from '@stumper/runtime'
import { windowsOverlap } from '@stumper/shared'
import { z } from 'zod'
import type { AegisContext } from './context.ts'
import { poolOf } from './settings.ts'
import { faultPhase, occupancyOf } from './trace-reading.ts'

interface TraceUse {
  id: string
  namespace: string | null
  label: string | undefined
}

const listedSchema = z.object({ id: z.string(), type: z.string(), state: z.string(), updated_at: z.coerce.date() })
/** A trace that began this many traces before ours has long left its namespace. */
const olderTracesLookedAt = 50

const injects = ({ type }: { type: string }): boolean => type !== 'DatapackBuild' && type !== 'AlgorithmRun'

/** The other traces on this aegis, and the namespaces that they use. */
export class OtherTraces {
  readonly #context: AegisContext
  readonly #known = new Map<string, TraceUse>()

  constructor(context: AegisContext) {
    this.#context = context
  }

  async #useOf(id: string, signal: AbortSignal): Promise<TraceUse> {
    const { aegis } = this.#context
    const known = this.#known.get(id)
    if (known?.namespace) return known
    const trace = await readTrace(aegis, id, signal)
    const [restart] = trace ? tasksOfType(trace, 'RestartPedestal') : []
    if (!trace || !restart) return { id, namespace: null, label: undefined }
    const labels = (await taskPayload(aegis, restart.id, signal)).inject_payload?.labels
    const label = labels?.find(({ key }) => key === labelKey)?.value
    return { id, namespace: await traceNamespace(aegis, trace, signal), label }
  }

  /** aegis keeps every trace that ever got stuck, and each costs slow reads, so only those that matter are opened. */
  async active(matters: (trace: AegisTrace) => boolean, signal: AbortSignal): Promise<TraceUse[]> {
    const traces = (await activeTraces(this.#context.aegis, signal)).filter(injects)
    for (const id of this.#known.keys()) if (traces.every((trace) => trace.id !== id)) this.#known.delete(id)
    const uses = []
    for (const { id } of traces.filter(matters)) {
      const use = await this.#useOf(id, signal)
      this.#known.set(id, use)
      uses.push(use)
    }
    return uses
  }

  /** A trace that has not moved for a whole deadline is stuck, and would otherwise keep its namespace for ever. */
  async freeNamespaces(system: string, signal: AbortSignal): Promise<string[]> {
    const { aegis, settings } = this.#context
    const uses = await this.active(
      (trace) => aegis.nowMs() - trace.updated_ms < waitMs(settings, 'traceDeadline'),
      signal,
    )
    return poolOf(settings, system).filter((name) => uses.every(({ namespace }) => namespace !== name))
  }

  /** The id of another trace that had our namespace at the same time. */
  async overlappingTrace(ours: AegisTrace, namespace: string, signal: AbortSignal): Promise<string | undefined> {
    const { aegis, settings } = this.#context
    const faultDeadlineMs = waitMs(settings, 'faultDeadline')
    const occupancy = occupancyOf(ours, faultDeadlineMs, await windowEndMs(aegis, ours, signal))
    if (!occupancy || faultPhase(ours) === 'before') return undefined
    let older = -1
    for await (const row of aegis.items('/api/v2/traces', {}, listedSchema, signal)) {
      if (!injects(row)) continue
      if (row.id === ours.id || older >= 0) older++
      if (older >= olderTracesLookedAt) break
      const endedEarlier = row.state !== 'Running' && row.updated_at.getTime() <= occupancy.start_ms
      if (row.id === ours.id || endedEarlier) continue
      if ((await this.#useOf(row.id, signal)).namespace !== namespace) continue
      const other = await readTrace(aegis, row.id, signal)
      const theirs = other && occupancyOf(other, faultDeadlineMs, await windowEndMs(aegis, other, signal))
      const stuck =
        other && isActive(other) && other.updated_ms < occupancy.start_ms - waitMs(settings, 'traceDeadline')
      if (theirs && !stuck && windowsOverlap(theirs, occupancy)) return row.id
    }
    return undefined
  }
}
