import {
  activeTraces,
  isActive,
  labelKey,
  readTrace,
  type Trace,
  taskPayload,
  tasksOfType,
  traceNamespace,
} from '@stumper/aegis'
import { settingsOfSystem } from '@stumper/runtime'
import { z } from 'zod'
import type { AegisLink } from './link.ts'
import { faultPhase, overlaps, tenancyOf } from './trace-reading.ts'

interface Tenant {
  id: string
  namespace: string | null
  label: string | undefined
}

const listedSchema = z.object({ id: z.string(), type: z.string(), state: z.string(), updated_at: z.coerce.date() })
/** A trace that began this many traces before ours has long left its namespace. */
const olderTracesLookedAt = 50

const injects = ({ type }: { type: string }): boolean => type !== 'DatapackBuild' && type !== 'AlgorithmRun'

/** The other traces on this aegis, and the namespaces that they use. */
export class Neighbours {
  readonly #link: AegisLink
  readonly #known = new Map<string, Tenant>()

  constructor(link: AegisLink) {
    this.#link = link
  }

  async #tenantOf(id: string, signal: AbortSignal): Promise<Tenant> {
    const { aegis } = this.#link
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
  async active(matters: (trace: Trace) => boolean, signal: AbortSignal): Promise<Tenant[]> {
    const traces = (await activeTraces(this.#link.aegis, signal)).filter(injects)
    for (const id of this.#known.keys()) if (traces.every((trace) => trace.id !== id)) this.#known.delete(id)
    const tenants = []
    for (const { id } of traces.filter(matters)) {
      const tenant = await this.#tenantOf(id, signal)
      this.#known.set(id, tenant)
      tenants.push(tenant)
    }
    return tenants
  }

  /** A trace that has not moved for a whole deadline is stuck, and would otherwise keep its namespace for ever. */
  async freeNamespaces(system: string, signal: AbortSignal): Promise<string[]> {
    const { settings } = this.#link
    const stuckBeforeMs = Date.now() - settings.STUMPER_TRACE_DEADLINE_S * 1000
    const tenants = await this.active((trace) => trace.updated_ms > stuckBeforeMs, signal)
    const pool = Array.from({ length: settingsOfSystem(settings, system).pool_size }, (_, slot) => `${system}${slot}`)
    return pool.filter((name) => tenants.every(({ namespace }) => namespace !== name))
  }

  /** The id of another trace that had our namespace at the same time. */
  async intruder(ours: Trace, namespace: string, signal: AbortSignal): Promise<string | undefined> {
    const { aegis, settings } = this.#link
    const faultDeadlineMs = settings.STUMPER_FAULT_DEADLINE_S * 1000
    const tenancy = tenancyOf(ours, faultDeadlineMs)
    if (!tenancy || faultPhase(ours) === 'before') return undefined
    let older = -1
    for await (const row of aegis.items('/api/v2/traces', {}, listedSchema, signal)) {
      if (!injects(row)) continue
      if (row.id === ours.id || older >= 0) older++
      if (older >= olderTracesLookedAt) break
      const endedEarlier = row.state !== 'Running' && row.updated_at.getTime() <= tenancy.start_ms
      if (row.id === ours.id || endedEarlier) continue
      if ((await this.#tenantOf(row.id, signal)).namespace !== namespace) continue
      const other = await readTrace(aegis, row.id, signal)
      const theirs = other && tenancyOf(other, faultDeadlineMs)
      const stuck =
        other && isActive(other) && other.updated_ms < tenancy.start_ms - settings.STUMPER_TRACE_DEADLINE_S * 1000
      if (theirs && !stuck && overlaps(theirs, tenancy)) return row.id
    }
    return undefined
  }
}
