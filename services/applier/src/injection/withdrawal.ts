import { backends, type InjectorContext } from '@stumper/backends'
import type { EventLog } from '@stumper/runtime'
import type { Ending, Puzzle } from '@stumper/shared'
import { attemptOf, finish } from './context.ts'

const interrupted = { cause: 'campaign-stopped', detail: 'The run ended, so the fault was removed.' } as const

/**
 * Removes a fault that no applier follows any more, and ends its puzzle. A puzzle that is still in its normal window
 * has injected nothing, and is left for the next run.
 */
export async function withdrawFault(
  context: InjectorContext & { log: EventLog },
  puzzle: Puzzle,
): Promise<Partial<Ending> | undefined> {
  const { intent, submission } = puzzle
  if (!intent || !submission) return undefined
  const injector = await backends[intent.backend].injector(context)
  try {
    if (await injector.isBeforeFault?.(submission)) return undefined
    const { ranItsCourse, ...known } = await injector.remove(
      attemptOf(puzzle),
      submission,
      new AbortController().signal,
    )
    const ending = { ...known, failure: known.failure ?? (ranItsCourse ? null : interrupted) }
    await finish(context, puzzle, ending)
    return ending
  } finally {
    await injector.close?.()
  }
}
