import { type Leaf, leafOfSpec, nullableList, type Windows } from '@stumper/shared'
import { z } from 'zod'
import type { Aegis } from './client.ts'
import { undefinedIfMissing } from './errors.ts'
import { type datapackTimesSchema, taskPayload } from './tasks.ts'
import { type AegisTrace, tasksOfType } from './traces.ts'
import { epochMs, labelsSchema } from './wire.ts'

export interface Injection {
  id: number
  /** Also the name of its datapack. */
  name: string
  state: string
  built: boolean
  trace_id: string
  at_ms: number
  system: string | null
  namespace: string | null
  /** As they were asked for. A row's own `fault_type` always reads PodKill. */
  leaves: Leaf[]
  windows: Windows | null
  tags: string[]
}

export interface TraceDatapack {
  id: number
  name: string
  windows: Windows
  built: boolean
}

const rowSchema = z.object({
  id: z.number(),
  name: z.string(),
  state: z.string(),
  trace_id: z.string().nullish(),
  pre_duration: z.number().default(0),
  start_time: epochMs.nullish(),
  end_time: epochMs.nullish(),
  engine_config: nullableList(z.record(z.string(), z.unknown())),
  labels: labelsSchema,
  created_at: epochMs,
})

/** `pre_duration` is in minutes. */
function windowsOf({ pre_duration, start_time, end_time }: z.infer<typeof datapackTimesSchema>): Windows {
  return {
    normal: { start_ms: start_time - pre_duration * 60_000, end_ms: start_time },
    abnormal: { start_ms: start_time, end_ms: end_time },
  }
}

const textOf = (value: unknown): string | null => (typeof value === 'string' && value ? value : null)

export async function readInjection(aegis: Aegis, id: number, signal?: AbortSignal): Promise<Injection> {
  const row = await aegis.get(`/api/v2/injections/${id}`, rowSchema, signal)
  const { pre_duration, start_time, end_time, engine_config: specs } = row
  return {
    id,
    name: row.name,
    state: row.state,
    built: /^(build_success|detector_)/.test(row.state),
    trace_id: row.trace_id || row.name,
    at_ms: row.created_at,
    system: textOf(specs[0]?.system) ?? textOf(specs[0]?.system_type),
    namespace: textOf(specs[0]?.namespace),
    leaves: specs.flatMap((spec) => leafOfSpec(spec) ?? []),
    windows: start_time && end_time ? windowsOf({ pre_duration, start_time, end_time }) : null,
    tags: row.labels.filter(({ key }) => key === 'tag').map(({ value }) => value),
  }
}

/** One for each build chain, oldest first. A batch may have two: its first leaf's, and then its own. */
export async function traceDatapacks(aegis: Aegis, trace: AegisTrace, signal?: AbortSignal): Promise<TraceDatapack[]> {
  const datapacks: TraceDatapack[] = []
  for (const task of tasksOfType(trace, 'BuildDatapack')) {
    const { datapack } = await taskPayload(aegis, task.id, signal)
    if (!datapack) continue
    const row = await readInjection(aegis, datapack.id, signal).catch(undefinedIfMissing)
    datapacks.push({ id: datapack.id, name: datapack.name, windows: windowsOf(datapack), built: row?.built ?? false })
  }
  return datapacks
}

/** When the fault's window ends, on aegis's clock. aegis begins a kill's build seconds into the window. */
export async function windowEndMs(aegis: Aegis, trace: AegisTrace, signal?: AbortSignal): Promise<number | undefined> {
  const build = tasksOfType(trace, 'BuildDatapack').at(-1)
  return build && (await taskPayload(aegis, build.id, signal)).datapack?.end_time
}

export type RecentInjection = Pick<Injection, 'trace_id' | 'at_ms' | 'leaves' | 'windows' | 'namespace'> & {
  injection_id: number
}

/** The list does not say which system a row belongs to, so each row costs a request. */
const mostRowsRead = 1000

/** The project's newest injections on a system, until they hold `leafCount` leaves. Oldest first, each trace once. */
export async function recentInjections(
  aegis: Aegis,
  system: string,
  leafCount: number,
  signal?: AbortSignal,
): Promise<RecentInjection[]> {
  const path = `/api/v2/projects/${await aegis.projectId(signal)}/injections`
  const found: RecentInjection[] = []
  /** The newest first, as many as hold the leaves. */
  const enough = (): RecentInjection[] | undefined => {
    let leaves = 0
    const last = found.findIndex((row) => {
      leaves += row.leaves.length
      return leaves >= leafCount
    })
    return last < 0 ? undefined : found.slice(0, last + 1)
  }
  let rowsRead = 0
  for await (const { id, updated_at } of aegis.items(
    path,
    {},
    z.object({ id: z.number(), updated_at: epochMs }),
    signal,
  )) {
    // The list goes by the last change, so an old row with a new label comes early. No row is newer than its last change.
    if (updated_at < (enough()?.at(-1)?.at_ms ?? 0) || ++rowsRead > mostRowsRead) break
    const row = await readInjection(aegis, id, signal).catch(undefinedIfMissing)
    if (!row || ![row.system, row.system?.replace(/\d+$/, '')].includes(system)) continue
    const { trace_id, at_ms, leaves, windows, namespace } = row
    if (found.every((other) => other.trace_id !== trace_id))
      found.push({ trace_id, injection_id: id, at_ms, leaves, windows, namespace })
    found.sort((a, b) => b.at_ms - a.at_ms || b.injection_id - a.injection_id)
  }
  return (enough() ?? found).reverse()
}
