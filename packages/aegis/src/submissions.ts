import { guidedSpecOf, type Leaf, messageOf, nullableList } from '@stumper/shared'
import { z } from 'zod'
import type { Aegis } from './client.ts'
import { isTransient, NoReply } from './errors.ts'
import { taskPayload, taskSchema } from './tasks.ts'

export const labelKey = 'stumper'
/** How far aegis's hosts, such as its proxy and its database, may differ in their clocks. */
const clockToleranceMs = 5 * 60_000

export interface PuzzleSubmit {
  system: string
  leaves: readonly Leaf[]
  /** Unique to this attempt. `findSubmission` looks for it. */
  label: string
  /** Null lets aegis allocate one. */
  namespace: string | null
  algorithms?: readonly string[]
}

export interface SubmitReply {
  /** Undefined when aegis answered 200 and dropped the batch. */
  accepted: { trace_id: string; task_id: string; namespace: string | null } | undefined
  warnings: string[]
  response: unknown
}

const replySchema = z.looseObject({
  items: nullableList(
    z.looseObject({ trace_id: z.string(), task_id: z.string(), allocated_namespace: z.string().optional() }),
  ),
  warnings: z.record(z.string(), z.unknown()).nullish(),
})

export function submitBodyOf(submit: PuzzleSubmit, benchmark: string): Record<string, unknown> {
  return {
    pedestal: { name: submit.system },
    benchmark: { name: benchmark },
    ...(submit.namespace ? {} : { auto_allocate: true, allow_bootstrap: true }),
    ...(submit.algorithms?.length ? { algorithms: submit.algorithms.map((name) => ({ name })) } : {}),
    labels: [{ key: labelKey, value: submit.label }],
    specs: [submit.leaves.map((leaf) => guidedSpecOf(leaf, submit.system, submit.namespace))],
  }
}

/** A failure here comes before the write, and must not look like a doubt about it. */
export function projectIdForWrite(aegis: Aegis, signal?: AbortSignal): Promise<number> {
  return aegis.projectId(signal).catch((error) => {
    throw isTransient(error) ? new NoReply(messageOf(error), false, { cause: error }) : error
  })
}

/** Sends once. aegis has no idempotency key, so a blind second try would inject twice. */
export async function submitPuzzle(aegis: Aegis, submit: PuzzleSubmit, signal?: AbortSignal): Promise<SubmitReply> {
  const path = `/api/v2/projects/${await projectIdForWrite(aegis, signal)}/injections/inject`
  const body = submitBodyOf(submit, aegis.settings.STUMPER_AEGIS_BENCHMARK)
  const response = await aegis.write('POST', path, body, replySchema, signal)
  const [item] = response.items
  return {
    accepted: item && {
      trace_id: item.trace_id,
      task_id: item.task_id,
      namespace: item.allocated_namespace || submit.namespace,
    },
    warnings: Object.entries(response.warnings ?? {}).flatMap(([name, value]) => (value ? `${name}: ${value}` : [])),
    response,
  }
}

export interface LabelledTrace {
  trace_id: string
  namespace: string | null
}

/** Newest first. Labels never reach an injection's row, but the first task holds them from the moment that it is committed. */
async function* submissions(
  aegis: Aegis,
  wanted: (createdMs: number) => boolean,
  signal?: AbortSignal,
): AsyncGenerator<[label: string, trace: LabelledTrace]> {
  const restarts = { project_id: await aegis.projectId(signal), task_type: 1 }
  for await (const task of aegis.items('/api/v2/tasks', restarts, taskSchema, signal)) {
    if (!wanted(task.created_ms)) return
    const payload = await taskPayload(aegis, task.id, signal)
    const label = payload.inject_payload?.labels.find(({ key }) => key === labelKey)?.value
    if (label) yield [label, { trace_id: task.trace_id, namespace: payload.required_namespace || null }]
  }
}

/** `sinceMs` is a time of aegis's clock. */
export async function findSubmission(
  aegis: Aegis,
  { label, sinceMs }: { label: string; sinceMs: number },
  signal?: AbortSignal,
): Promise<LabelledTrace | undefined> {
  for await (const [found, trace] of submissions(aegis, (ms) => ms >= sinceMs - clockToleranceMs, signal))
    if (found === label) return trace
  return undefined
}

export async function newestSubmissions(aegis: Aegis, count: number): Promise<Map<string, LabelledTrace>> {
  const found = new Map<string, LabelledTrace>()
  let left = count
  for await (const [label, trace] of submissions(aegis, () => left-- > 0)) found.set(label, trace)
  return found
}
