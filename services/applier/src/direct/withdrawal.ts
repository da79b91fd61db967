import { NamespaceLease } from '@stumper/cluster'
import type { EventLog, Logger } from '@stumper/runtime'
import type { Ending, Puzzle } from '@stumper/shared'
import { attemptOf, finish } from '../assignment.ts'
import { createDirectBackend } from './backend.ts'
import { sharedConnection } from './connection.ts'
import type { DirectSettings } from './settings.ts'

interface Context {
  log: EventLog
  logger: Logger
  settings: DirectSettings
}

const interrupted = { cause: 'campaign-stopped', detail: 'The run ended, so the fault was removed.' } as const

/**
 * Removes a direct fault that no applier follows any more, and ends its puzzle. A puzzle that is still in its normal
 * window has injected nothing, and is left for the next run.
 */
export async function withdrawFault(context: Context, puzzle: Puzzle): Promise<Partial<Ending> | undefined> {
  const { intent, submission } = puzzle
  if (!intent || intent.backend === 'aegis' || !submission?.namespace) return undefined
  const lease = await new NamespaceLease(await sharedConnection(context.settings)(), submission.namespace).read()
  if (lease?.run === submission.trace_id && !lease.normal) return undefined
  const backend = createDirectBackend(intent.backend, context)
  const { ranItsCourse, ...known } = await backend.remove(attemptOf(puzzle), submission, new AbortController().signal)
  const ending = { ...known, failure: known.failure ?? (ranItsCourse ? null : interrupted) }
  await finish(context, puzzle, ending)
  return ending
}
