import type { Injector } from '@stumper/backends'
import type { Failure, ProbeResult, Puzzle, Windows } from '@stumper/shared'

/** One puzzle's probes. After a takeover `baseline` is not called again. */
export interface ProbeRun {
  /** Runs what comes before the fault. A failure means that nothing is injected. */
  baseline(): Promise<Failure | undefined>
  faultStarted(namespace: string): void
  faultEnded(): void
  /** Aborts, with a sentence as its reason, when a `stopOnFailure` probe fails. */
  stopRequested: AbortSignal
  /** Runs what comes after the fault, ends every loop and gives each probe's result. */
  finish(ending: { namespace: string | null; windows: Windows | null }): Promise<ProbeResult[]>
}

export type StartProbes = (
  puzzle: Puzzle,
  namespace: string | null,
  signal: AbortSignal,
  originOf?: Injector['originOf'],
) => ProbeRun
