import { cancelTrace, isRestarting, readTrace, removeFault, type Trace } from '@stumper/aegis'
import { pause, puzzleLogger } from '@stumper/runtime'
import { Unreachable } from '@stumper/shared'
import type { Attempt } from '../ports.ts'
import type { AegisLink } from './link.ts'
import { isActive } from './trace-reading.ts'

const rounds = 5

/** A cancel holds only once the restart is over. The fault then waits out the normal window, which leaves time for one. */
export async function outlastRestart(
  { aegis, settings, logger }: AegisLink,
  { puzzle, sinceMs }: Attempt,
  id: string,
  signal: AbortSignal,
): Promise<void> {
  for (let looks = 0; Date.now() < sinceMs + settings.STUMPER_TRACE_DEADLINE_S * 1000; looks++) {
    const trace = await readTrace(aegis, id, signal)
    if (!trace || !isRestarting(trace)) return
    if (looks === 0)
      puzzleLogger(logger, puzzle).warn('aegis cannot interrupt a restart, so the trace is cancelled when that ends')
    await pause(settings.STUMPER_POLL_S * 1000, signal)
  }
}

/**
 * Removes the fault, then cancels the trace. Work that was already running can dispatch a fault or revive the
 * trace meanwhile, so it looks again until the trace stays ended. Gives the trace as it was before.
 */
export async function endTrace(
  link: AegisLink,
  system: string | undefined,
  id: string,
  signal: AbortSignal,
): Promise<Trace | undefined> {
  const { aegis, settings } = link
  const before = await readTrace(aegis, id, signal)
  let trace = before
  for (let round = 0; trace; round++) {
    if ((await removeFault(aegis, trace, signal)) && system) link.noteGap(system, 'cancel-keeps-fault')
    if (!isActive(trace)) break
    if (round >= rounds) throw new Unreachable(`aegis keeps the trace ${id} running after ${rounds} cancels.`)
    await cancelTrace(aegis, id, signal)
    await pause(settings.STUMPER_POLL_S * 1000, signal)
    trace = await readTrace(aegis, id, signal)
  }
  return before
}
