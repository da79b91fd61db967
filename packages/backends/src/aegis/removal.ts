import { outlastRestart, type Trace, withdrawTrace } from '@stumper/aegis'
import { puzzleLogger } from '@stumper/runtime'
import type { Attempt } from '../port.ts'
import type { AegisContext } from './context.ts'

export function awaitRestart(
  { aegis, settings, logger }: AegisContext,
  { puzzle, sinceMs }: Attempt,
  id: string,
  signal: AbortSignal,
): Promise<void> {
  return outlastRestart(aegis, id, {
    pollMs: settings.STUMPER_POLL_S * 1000,
    signal,
    untilMs: sinceMs + settings.STUMPER_TRACE_DEADLINE_S * 1000,
    onWait: () =>
      puzzleLogger(logger, puzzle).warn('aegis cannot interrupt a restart, so the trace is cancelled when that ends'),
  })
}

/** Gives the trace as it was before. Without a system, no gap is noted. */
export function endTrace(
  context: AegisContext,
  system: string | undefined,
  id: string,
  signal: AbortSignal,
): Promise<Trace | undefined> {
  return withdrawTrace(context.aegis, id, {
    pollMs: context.settings.STUMPER_POLL_S * 1000,
    signal,
    onRemoval: () => system && context.noteGap(system, 'cancel-keeps-fault'),
  })
}
