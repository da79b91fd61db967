import { type Campaign, describeLeaf, type Grade, type RecordedEvent, type SystemState, stages } from '@stumper/shared'
import { plainText, say } from '../session/terminal.ts'

export function gradeWords(grade: Grade): string {
  const notes = [
    grade.simulated_rca && grade.outcome === 'valid' && `${grade.simulated_rca.estimated_difficulty} difficulty`,
    grade.hard && `hard for ${grade.hard_by}`,
  ]
  return [grade.outcome, ...notes].filter(Boolean).join(', ')
}

function linesOf(event: RecordedEvent, firstPlan: boolean): string[] {
  switch (event.type) {
    case 'round.planned':
    case 'round.extended': {
      const note = event.type === 'round.planned' && firstPlan ? [event.data.diversity_note] : []
      const advice = event.type === 'round.planned' ? (event.data.engine_note ?? '') : ''
      const puzzles = event.data.puzzles.map(
        ({ id, leaves, retry_of }) =>
          `${id} planned${retry_of ? ` again for ${retry_of}` : ''}: ${leaves.map(describeLeaf).join(' + ')}`,
      )
      return [...note, advice, ...puzzles].filter(Boolean)
    }
    case 'puzzle.submitted':
      return [`${event.puzzle} submitted${event.data.namespace ? ` to ${event.data.namespace}` : ''}`]
    case 'puzzle.finished':
      return event.data.failure ? [`${event.puzzle} ${event.data.failure.cause}: ${event.data.failure.detail}`] : []
    case 'puzzle.graded':
      return [`${event.puzzle} ${event.data.revision > 1 ? 'graded again' : 'graded'}: ${gradeWords(event.data.grade)}`]
    case 'campaign.paused':
      return [`Paused (${event.data.kind}): ${event.data.reason}`]
    case 'campaign.resumed':
      return [`Resumed: ${event.data.reason}`]
    case 'campaign.stopped':
      return [`Stopped: ${event.data.reason}`]
    default:
      return []
  }
}

function statusOf(state: SystemState, campaign: Campaign): string {
  const open = state.open.filter((puzzle) => puzzle.campaign === campaign.id)
  const counts = stages.flatMap((stage) => {
    const count = open.filter((puzzle) => puzzle.stage === stage).length
    return count > 0 ? [`${count} ${stage}`] : []
  })
  const rounds = `round ${campaign.rounds_planned}${campaign.config.rounds ? ` of ${campaign.config.rounds}` : ''}`
  return [rounds, ...counts, ...(campaign.pause ? ['paused'] : [])].join(' | ')
}

/** A line for each step of the campaign and, on a terminal, a status line below them. */
export class ProgressBar {
  #planned = false

  show(event: RecordedEvent, state: SystemState, campaign: Campaign): void {
    this.clear()
    for (const line of linesOf(event, !this.#planned)) say(line)
    this.#planned ||= event.type === 'round.planned'
    // The cursor goes back to the start, so that a warning from a service writes over the status.
    if (process.stderr.isTTY)
      process.stderr.write(`${plainText(statusOf(state, campaign)).slice(0, process.stderr.columns - 1)}\r`)
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.clearLine(0)
  }
}
