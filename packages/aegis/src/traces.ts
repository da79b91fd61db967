import { nullableList } from '@stumper/shared'
import { z } from 'zod'
import type { Aegis } from './client.ts'
import { undefinedIfMissing } from './errors.ts'
import { type Task, taskPayload, taskSchema } from './tasks.ts'
import { epochMs } from './wire.ts'

export const traceStates = ['Pending', 'Running', 'Completed', 'Failed', 'Cancelled'] as const

const traceSchema = z
  .object({
    id: z.string(),
    /** FullPipeline, FaultInjection, DatapackBuild or AlgorithmRun. */
    type: z.string(),
    state: z.enum(traceStates),
    last_event: z.string().default(''),
    created_at: epochMs,
    updated_at: epochMs,
    tasks: nullableList(taskSchema),
  })
  .transform(({ created_at, updated_at, tasks, ...trace }) => ({
    ...trace,
    created_ms: created_at,
    updated_ms: updated_at,
    tasks: tasks.sort((a, b) => a.created_ms - b.created_ms),
  }))
export type AegisTrace = z.infer<typeof traceSchema>

export function isActive(trace: Pick<AegisTrace, 'state'>): boolean {
  return trace.state === 'Pending' || trace.state === 'Running'
}

export function readTrace(aegis: Aegis, id: string, signal?: AbortSignal): Promise<AegisTrace | undefined> {
  return aegis.get(`/api/v2/traces/${encodeURIComponent(id)}`, traceSchema, signal).catch(undefinedIfMissing)
}

/** Of every project, and without their tasks. Pending is read first, so a trace that starts meanwhile is not missed. */
export async function activeTraces(aegis: Aegis, signal?: AbortSignal): Promise<AegisTrace[]> {
  const pending = await aegis.list('/api/v2/traces', { state: 'Pending' }, traceSchema, signal)
  const running = await aegis.list('/api/v2/traces', { state: 'Running' }, traceSchema, signal)
  return [...new Map([...pending, ...running].map((trace) => [trace.id, trace])).values()]
}

export function tasksOfType(trace: AegisTrace, type: string): Task[] {
  return trace.tasks.filter((task) => task.type === type)
}

/** Null until a namespace is chosen, and for a trace that injects nothing. */
export async function traceNamespace(
  aegis: Aegis,
  which: AegisTrace | string,
  signal?: AbortSignal,
): Promise<string | null> {
  const id = typeof which === 'string' ? which : which.id
  const trace = typeof which !== 'string' && which.tasks.length > 0 ? which : await readTrace(aegis, id, signal)
  const [task] = trace ? [...tasksOfType(trace, 'FaultInjection'), ...tasksOfType(trace, 'RestartPedestal')] : []
  const payload = task && (await taskPayload(aegis, task.id, signal))
  return payload?.namespace || payload?.required_namespace || null
}
