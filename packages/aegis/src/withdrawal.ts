import { pause, poll } from '@stumper/runtime'
import { Unreachable } from '@stumper/shared'
import { z } from 'zod'
import type { Aegis } from './client.ts'
import { undefinedIfMissing } from './errors.ts'
import { type AegisTrace, isActive, readTrace, tasksOfType } from './traces.ts'

interface Polling {
  pollMs: number
  signal?: AbortSignal
}

const mostCancels = 5

/** aegis cannot interrupt a restart. After a cancel it runs on, revives the trace and queues the fault. */
function isRestarting(trace: AegisTrace): boolean {
  return trace.state === 'Running' && tasksOfType(trace, 'RestartPedestal').some(({ state }) => state === 'Running')
}

/** Cancelling leaves a live fault running, so this comes first. False when nothing had been dispatched. */
export async function removeFault(aegis: Aegis, trace: AegisTrace, signal?: AbortSignal): Promise<boolean> {
  let removed = false
  for (const { id } of tasksOfType(trace, 'FaultInjection')) {
    const path = `/v1beta/injections/by-task/${encodeURIComponent(id)}`
    const remove = aegis.write('DELETE', path, undefined, z.unknown(), signal).then(() => true)
    removed = (await remove.catch(undefinedIfMissing)) ?? removed
  }
  return removed
}

/** Does nothing to a trace that has ended. Work that is already running can move the trace out of Cancelled again. */
export async function cancelTrace(aegis: Aegis, id: string, signal?: AbortSignal): Promise<void> {
  const path = `/api/v2/traces/${encodeURIComponent(id)}/cancel`
  await aegis.write('POST', path, undefined, z.unknown(), signal).catch(undefinedIfMissing)
}

/** A cancel holds only once the restart is over. The fault then waits out the normal window, which leaves time for one. */
export async function outlastRestart(
  aegis: Aegis,
  id: string,
  { pollMs, signal, withinMs, onWait }: Polling & { withinMs: number; onWait(): void },
): Promise<void> {
  let looks = 0
  await poll({ everyMs: pollMs, withinMs, signal }, async () => {
    const trace = await readTrace(aegis, id, signal)
    if (!trace || !isRestarting(trace)) return true
    if (looks++ === 0) onWait()
  })
}

/**
 * Removes the fault, then cancels the trace. Work that was already running can dispatch a fault or revive the
 * trace meanwhile, so it looks again until the trace stays ended. Gives the trace as it was before.
 */
export async function withdrawTrace(
  aegis: Aegis,
  id: string,
  { pollMs, signal, onRemoval }: Polling & { onRemoval?(): void },
): Promise<AegisTrace | undefined> {
  const before = await readTrace(aegis, id, signal)
  let trace = before
  for (let cancels = 0; trace; cancels++) {
    if (await removeFault(aegis, trace, signal)) onRemoval?.()
    if (!isActive(trace)) break
    if (cancels >= mostCancels) throw new Unreachable(`aegis keeps the trace ${id} running after ${cancels} cancels.`)
    await cancelTrace(aegis, id, signal)
    await pause(pollMs, signal)
    trace = await readTrace(aegis, id, signal)
  }
  return before
}
