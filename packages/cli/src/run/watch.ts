import { opponentsCaughtUp } from '@stumper/operations/grading'
import { type Campaign, campaignOf, isLive, messageOf, type RecordedEvent, type SystemState } from '@stumper/shared'
import { Interrupted } from '../session/interruption.ts'
import type { Stack } from '../session/stack.ts'
import { printJson, say } from '../session/terminal.ts'
import { ProgressBar } from './progress.ts'
import { puzzleLine } from './results.ts'

/** Resolves, with the campaign's last state, once it is over or we are interrupted. */
export type Watched = () => Promise<Campaign>

/** A run stays up through a person's pause, and through those that end by themselves. */
export function pausedItself({ pause }: Campaign): boolean {
  return pause !== null && !['command', 'platform-damage', 'disk-full'].includes(pause.kind)
}

function isOver(state: SystemState, campaign: Campaign): boolean {
  const open = state.open.filter((puzzle) => puzzle.campaign === campaign.id)
  if (!isLive(campaign)) return open.length === 0
  return pausedItself(campaign) && open.every(({ stage }) => stage === 'planned' || stage === 'proposed')
}

function campaignOfEvent(event: RecordedEvent): string | undefined {
  if (event.puzzle !== undefined) return event.campaign
  return 'campaign' in event.data ? event.data.campaign : undefined
}

/** Shows the campaign's events from now on. */
export function watch({ systems, log, signal }: Stack, system: string, id: string, json: boolean): Watched {
  const current = (): Campaign => {
    const campaign = campaignOf(systems.get(system), id)
    if (!campaign) throw new Error(`The log has lost the campaign ${id}.`)
    return campaign
  }
  const progress = new ProgressBar()
  let printing = Promise.resolve()
  const stopListening = systems.view.onEvent((event) => {
    if (event?.system !== system || campaignOfEvent(event) !== id) return
    progress.show(event, systems.get(system), current())
    if (!json || event.type !== 'puzzle.graded') return
    printing = printing
      .then(() => log.loadPuzzle(event))
      .then((puzzle) => puzzle && printJson(puzzleLine(puzzle, current().config.simulated)))
      .catch((error) => say(`warn: ${messageOf(error)}`))
  })
  return async () => {
    try {
      await systems.view.until(() => isOver(systems.get(system), current()), signal)
      if (current().status === 'finished') await opponentsCaughtUp(log, signal)
      await systems.view.caughtUp()
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error
    } finally {
      stopListening()
      progress.clear()
      await printing
    }
    return current()
  }
}
