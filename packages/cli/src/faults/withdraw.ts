import { createLogger, loadSettings, runningServices } from '@stumper/runtime'
import { campaignOf, messageOf, type PuzzleRef } from '@stumper/shared'
import type { CampaignLog } from '../session/campaign-log.ts'
import { say } from '../session/terminal.ts'

type Session = Pick<CampaignLog, 'log' | 'systems' | 'env'>

async function withdraw({ log, env }: Session, ref: PuzzleRef): Promise<void> {
  const { directSettings, withdrawFault } = await import('@stumper/applier/direct')
  const context = { log, settings: loadSettings(directSettings, env), logger: createLogger('applier', 'warn', env) }
  const puzzle = await log.loadPuzzle(ref)
  const ending = puzzle && (await withdrawFault(context, puzzle))
  if (ending?.failure?.cause === 'removal-failed') throw new Error(`in ${ending.namespace}, ${ending.failure.detail}`)
  if (ending) say(`${ref.puzzle}: its fault is out of ${ending.namespace}.`)
}

/** For when our own applier has stopped. aegis ends its faults itself, but a direct fault would outlive the command. */
export async function withdrawFaults(session: Session, system: string): Promise<void> {
  const state = session.systems.get(system)
  const inFlight = state.open.filter(
    ({ campaign, stage }) => stage === 'submitted' && campaignOf(state, campaign)?.config.backend !== 'aegis',
  )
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
