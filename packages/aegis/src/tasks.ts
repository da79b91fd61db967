import { getOrInsert } from '@stumper/shared'
import { z } from 'zod'
import type { Aegis } from './client.ts'
import { undefinedIfMissing } from './errors.ts'
import { epochMs, labelsSchema } from './wire.ts'

export const taskSchema = z
  .object({
    id: z.string(),
    /** RestartPedestal, FaultInjection, BuildDatapack, RunAlgorithm or CollectResult. */
    type: z.string(),
    /** Pending, Rescheduled, Running, Completed, Error or Cancelled. */
    state: z.string(),
    trace_id: z.string(),
    /** Epoch seconds. For a FaultInjection task, the planned start of the fault. */
    execute_time: z.number().default(0),
    created_at: epochMs,
  })
  .transform(({ created_at, ...task }) => ({ ...task, created_ms: created_at }))
export type Task = z.infer<typeof taskSchema>

export const datapackTimesSchema = z.object({ pre_duration: z.number(), start_time: epochMs, end_time: epochMs })

const payloadSchema = z.object({
  required_namespace: z.string().nullish(),
  namespace: z.string().nullish(),
  inject_payload: z.object({ labels: labelsSchema }).nullish(),
  datapack: datapackTimesSchema.extend({ id: z.number(), name: z.string() }).nullish(),
})
export type TaskPayload = z.infer<typeof payloadSchema>
const detailSchema = z.object({ payload: payloadSchema.nullish() })

const payloads = new WeakMap<Aegis, Map<string, TaskPayload>>()
const payloadsKept = 2000

/**
 * A payload does not change, and aegis can take 10 s over a task's logs, so each is asked for once.
 * It is empty for a task that someone has deleted, which its trace and the lists still show.
 */
export async function taskPayload(aegis: Aegis, id: string, signal?: AbortSignal): Promise<TaskPayload> {
  const known = getOrInsert(payloads, aegis, () => new Map<string, TaskPayload>())
  const read = async (): Promise<TaskPayload | null | undefined> =>
    (await aegis.get(`/api/v2/tasks/${encodeURIComponent(id)}`, detailSchema, signal)).payload
  const payload = known.get(id) ?? (await read().catch(undefinedIfMissing))
  if (!payload) return {}
  known.set(id, payload)
  const [oldest] = known.keys()
  if (known.size > payloadsKept && oldest) known.delete(oldest)
  return payload
}
