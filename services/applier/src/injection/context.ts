import type { Attempt, Injector } from '@stumper/backends'
import type { EventLog, Logger, Systems } from '@stumper/runtime'
import {
  type BackendName,
  campaignOf,
  type Ending,
  type NewPuzzleEvent,
  type Puzzle,
  type PuzzleRef,
} from '@stumper/shared'
import type { Slot } from '../scheduling/slot.ts'
import type { ApplierSettings } from '../settings.ts'

/** One claimed puzzle, and all that each step of its injection works with. */
export interface InjectionContext {
  ref: PuzzleRef
  slot: Slot
  backend: BackendName
  injector: Injector
  log: EventLog
  systems: Systems
  settings: ApplierSettings
  logger: Logger
  /** Aborts when this replica stops or loses the claim. The injection goes on, for another replica to follow. */
  signal: AbortSignal
}

export function labelOf({ campaign, puzzle }: PuzzleRef): string {
  return `${campaign}-${puzzle}`
}

export function attemptOf(puzzle: Puzzle): Attempt {
  return {
    puzzle,
    label: puzzle.intent?.label ?? labelOf(puzzle),
    namespace: puzzle.intent?.namespace ?? null,
    sinceMs: puzzle.intent?.platform_ms ?? Date.parse(puzzle.reached.submitting ?? puzzle.reached.proposed ?? ''),
  }
}

export function isStopped({ systems, ref }: Pick<InjectionContext, 'systems' | 'ref'>): boolean {
  return campaignOf(systems.get(ref.system), ref.campaign)?.status === 'stopped'
}

/** Appends only if the puzzle has not moved on since `seen` was loaded. */
export function advance(log: EventLog, seen: Puzzle, event: NewPuzzleEvent): Promise<boolean> {
  return log.updatePuzzle(seen, (now) =>
    now?.stage === seen.stage && now.intent?.attempt === seen.intent?.attempt ? event : undefined,
  )
}

export const stoppedEnding: Partial<Ending> = {
  cancelled: true,
  failure: { cause: 'campaign-stopped', detail: 'The campaign was stopped.' },
}

export async function finish(
  { log, logger }: Pick<InjectionContext, 'log' | 'logger'>,
  seen: Puzzle,
  ending: Partial<Ending>,
): Promise<void> {
  if (!(await advance(log, seen, { type: 'puzzle.finished', data: ending }))) return
  logger.info({ cause: ending.failure?.cause }, ending.failure?.detail ?? 'finished')
}
