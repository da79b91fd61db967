import { type Aegis, type AegisTrace, isActive, type Task, tasksOfType, windowEndMs } from '@stumper/aegis'
import type { Failure, Window } from '@stumper/shared'

const isWaiting = (task: Task): boolean => task.state === 'Pending' || task.state === 'Rescheduled'
const hasEnded = (task: Task): boolean => !isWaiting(task) && task.state !== 'Running'

/** A batch's first build chain can end the trace while its second is still at work. */
export function isSettled(trace: AegisTrace): boolean {
  return !isActive(trace) && (trace.state !== 'Completed' || trace.tasks.every(hasEnded))
}

/** By its tasks. A kill's window goes on after its build has begun, which `isWindowOpen` tells. */
export function faultPhase(trace: AegisTrace): 'before' | 'live' | 'after' {
  if (tasksOfType(trace, 'BuildDatapack').length > 0) return 'after'
  return tasksOfType(trace, 'FaultInjection').some((task) => !isWaiting(task)) ? 'live' : 'before'
}

export async function isWindowOpen(aegis: Aegis, trace: AegisTrace, signal: AbortSignal): Promise<boolean> {
  return ((await windowEndMs(aegis, trace, signal)) ?? 0) > aegis.nowMs()
}

/** A batch starts one build when its first leaf ends, and another when all have. */
export function ranItsCourse(trace: AegisTrace, batch: boolean): boolean {
  return tasksOfType(trace, 'BuildDatapack').length >= (batch && trace.state !== 'Completed' ? 2 : 1)
}

/** aegis commits a trace before it enqueues it, and a client that hangs up in between leaves it so for good. */
export function wasNeverEnqueued(trace: AegisTrace): boolean {
  return trace.state === 'Pending' && trace.last_event === ''
}

/** Why an ended trace did not get all the way. A failed RCA algorithm is the opponent's trouble, not the puzzle's. */
export function failureOf(
  trace: AegisTrace,
  facts: { batch: boolean; built: boolean; detected: boolean },
): Failure | null {
  const detail = `aegis ended the trace as ${trace.state}, after ${trace.last_event || 'no event'}.`
  const phase = faultPhase(trace)
  if (trace.state === 'Cancelled') return { cause: 'cancelled-outside', detail }
  if (phase === 'after') {
    if (!facts.built) return { cause: 'build-failed', detail }
    return trace.state === 'Failed' && !facts.detected ? { cause: 'detector-failed', detail } : null
  }
  if (phase === 'before' && trace.last_event !== 'fault.injection.failed') return { cause: 'restart-failed', detail }
  return { cause: facts.batch ? 'batch-refused' : 'injection-failed', detail }
}

/** From the start of its restart to the end of its fault, on aegis's clock. Undefined if it never touched a namespace. */
export function occupancyOf(trace: AegisTrace, faultDeadlineMs: number, windowEndMs = 0): Window | undefined {
  const [restart] = tasksOfType(trace, 'RestartPedestal')
  if (!restart || isWaiting(restart) || (restart.state === 'Cancelled' && trace.tasks.length === 1)) return undefined
  const start_ms = Math.max(restart.created_ms, restart.execute_time * 1000)
  const build = tasksOfType(trace, 'BuildDatapack').at(-1)
  if (build) return { start_ms, end_ms: Math.max(build.created_ms, windowEndMs) }
  if (!isActive(trace)) return { start_ms, end_ms: trace.updated_ms }
  return {
    start_ms,
    end_ms: faultPhase(trace) === 'live' ? trace.updated_ms + faultDeadlineMs : Number.POSITIVE_INFINITY,
  }
}
