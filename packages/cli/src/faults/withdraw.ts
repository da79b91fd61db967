import { backends } from '@stumper/backends'
import type { OperationContext } from '@stumper/operations/table'
import { createLogger, runningServices } from '@stumper/runtime'
import { campaignOf, messageOf, type PuzzleRef } from '@stumper/shared'
import { say } from '../session/terminal.ts'

async function withdraw({ log, env, systems }: OperationContext, ref: PuzzleRef): Promise<void> {
  const { withdrawFault } = await import('@stumper/applier/withdrawal')
  const context = { log, env, systems, logger: createLogger('applier', 'warn', env) }
  const puzzle = await log.loadPuzzle(ref)
  const ending = puzzle && (await withdrawFault(context, puzzle))
  if (ending?.failure?.cause === 'removal-failed') throw new Error(`in ${ending.namespace}, ${ending.failure.detail}`)
  if (ending) say(`${ref.puzzle}: its fault is out of ${ending.namespace}.`)
}

/** For when our own applier has stopped. Some backends' faults would outlive the command. */
export async function withdrawFaults(session: OperationContext): Promise<void> {
  const { system } = session
  const state = session.systems.get(system)
  const inFlight = state.open.filter(({ campaign, stage }) => {
    const backend = campaignOf(state, campaign)?.config.backend
    return stage === 'submitted' && backend && backends[backend].traits.needsWithdrawal
  })
  if (inFlight.length === 0 || (await runningServices(session.log)).includes('applier')) return
  say('Removing the faults that are on. Another Ctrl-C leaves them in until their duration ends.')
  await Promise.all(
    inFlight.map(({ campaign, puzzle }) =>
      withdraw(session, { system, campaign, puzzle }).catch((error) =>
        say(`warn: The fault of ${puzzle} was not removed: ${messageOf(error)}`),
      ),
    ),
  )
}
