import { type Detector, nullableList } from '@stumper/shared'
import { z } from 'zod'
import type { Aegis } from './client.ts'
import { detectorOf } from './detector.ts'
import { AegisAnswered } from './errors.ts'
import { labelKey, projectIdForWrite } from './submissions.ts'
import { type AegisTrace, tasksOfType } from './traces.ts'
import { epochMs } from './wire.ts'

export interface Execution {
  id: number
  algorithm: string
  version: string
  state: 'initial' | 'failed' | 'success'
  trace_id: string
  datapack_id: number
  /** Services, the likeliest first. */
  causes: string[]
  /** Of the detector's own run, once that has succeeded. */
  detector: Detector | undefined
}

const rankedSchema = z.object({ level: z.string(), result: z.string(), rank: z.number() })
const rowSchema = z.object({
  id: z.number(),
  state: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['initial', 'failed', 'success'])),
  trace_id: z.string().default(''),
  algorithm_name: z.string().default(''),
  algorithm_version: z.string().default(''),
  datapack_id: z.number().nullish(),
  updated_at: epochMs,
  detector_results: nullableList(z.object({ span_name: z.string(), issues: z.string() })),
  granularity_results: nullableList(rankedSchema),
})

/** An algorithm may rank at several levels. Services are taken if it names any, and a pod stands for its service. */
export function rankedServicesOf(rows: readonly z.infer<typeof rankedSchema>[]): string[] {
  const services = rows.filter(({ level }) => level === 'service')
  const ranked = (services.length > 0 ? services : [...rows]).sort((a, b) => a.rank - b.rank)
  const podSuffix = /-([a-z0-9]{8,10}-[a-z0-9]{5}|\d+)$/
  return [...new Set(ranked.map(({ level, result }) => (level === 'pod' ? result.replace(podSuffix, '') : result)))]
}

export async function readExecution(aegis: Aegis, id: number, signal?: AbortSignal): Promise<Execution> {
  const row = await aegis.get(`/api/v2/executions/${id}`, rowSchema, signal)
  const hasDetected = row.algorithm_name === 'detector' && row.state === 'success'
  return {
    id,
    algorithm: row.algorithm_name,
    version: row.algorithm_version,
    state: row.state,
    trace_id: row.trace_id,
    datapack_id: row.datapack_id ?? 0,
    causes: rankedServicesOf(row.granularity_results),
    detector: hasDetected ? detectorOf(row.detector_results) : undefined,
  }
}

/** The detector's runs and the algorithms', oldest first. The list has no filter for a trace, so it is read back. */
export async function traceExecutions(aegis: Aegis, trace: AegisTrace, signal?: AbortSignal): Promise<Execution[]> {
  const expected = tasksOfType(trace, 'RunAlgorithm').length
  if (expected === 0) return []
  const found: Execution[] = []
  const project = { project_id: await aegis.projectId(signal) }
  for await (const row of aegis.items('/api/v2/executions', project, rowSchema, signal)) {
    if (row.trace_id === trace.id) found.push(await readExecution(aegis, row.id, signal))
    if (found.length >= expected || row.updated_at < trace.created_ms - 60_000) break
  }
  return found.sort((a, b) => a.id - b.id)
}

/** Of the newest datapack that the detector has finished with. */
export async function traceDetector(
  aegis: Aegis,
  trace: AegisTrace,
  signal?: AbortSignal,
): Promise<Detector | undefined> {
  const executions = await traceExecutions(aegis, trace, signal)
  return executions.sort((a, b) => a.datapack_id - b.datapack_id).findLast(({ detector }) => detector)?.detector
}

/** Sends once. aegis answers 500 unless the detector has run on the datapack and not tagged it `no_anomaly`. */
export async function runAlgorithm(
  aegis: Aegis,
  run: { algorithm: string; datapack: string; label: string },
  signal?: AbortSignal,
): Promise<{ trace_id: string }> {
  const path = `/api/v2/projects/${await projectIdForWrite(aegis, signal)}/executions/execute`
  const body = {
    project_name: aegis.settings.AEGIS_PROJECT,
    specs: [{ algorithm: { name: run.algorithm }, datapack: run.datapack }],
    labels: [{ key: labelKey, value: run.label }],
  }
  const replySchema = z.object({ items: nullableList(z.object({ trace_id: z.string() })) })
  const [item] = (await aegis.write('POST', path, body, replySchema, signal)).items
  if (!item) throw new AegisAnswered(`POST ${path}`, { status: 200, reason: 'it started nothing' })
  return item
}

/** Finds a run of `runAlgorithm`, once that has started. */
export async function findExecution(aegis: Aegis, label: string, signal?: AbortSignal): Promise<Execution | undefined> {
  for await (const row of aegis.items('/api/v2/executions', { labels: `${labelKey}:${label}` }, rowSchema, signal))
    return readExecution(aegis, row.id, signal)
  return undefined
}
