import { type AegisTrace, outlastRestart, withdrawTrace } from '@stumper/aegis'
import { puzzleLogger, waitMs } from '@stumper/runtime'
import type { Attempt } from '../port.ts'
import type { AegisContext } from './context.ts'

export function awaitRestart(
  { aegis, settings, logger }: AegisContext,
  { puzzle }: Attempt,
  id: string,
  signal: AbortSignal,
): Promise<void> {
  return outlastRestart(aegis, id, {
    pollMs: waitMs(settings, 'poll'),
    signal,
    withinMs: waitMs(settings, 'traceDeadline'),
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
): Promise<AegisTrace | undefined> {
  return withdrawTrace(context.aegis, id, {
    pollMs: waitMs(context.settings, 'poll'),
    signal,
    onRemoval: () => system && context.noteGap(system, 'cancel-keeps-fault'),
  })
}
