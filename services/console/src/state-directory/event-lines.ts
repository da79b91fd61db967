import { counted, describeLeaf, type EventData, type Gap, type Grade, type RecordedEvent } from '@stumper/shared'

/** Names come from telemetry and reasons from servers. Neither may break a line or steer a terminal. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ').trim()
}

export function describeGrade({ outcome, hard, hard_by, meaning, fairness, simulated_rca: rca }: Grade): string {
  const chain = rca && `${counted(rca.inference_chain_length, 'hop')}, ${counted(rca.decoy_hypotheses.length, 'decoy')}`
  const judge = hard_by === 'panel' ? 'the panel' : hard_by
  const byJudge = `${hard ? 'hard for' : 'solved by'} ${judge}${meaning === 1 ? ' in meaning 1' : ''}`
  const judgement = judge && (fairness === 'ambiguous' || fairness === 'hidden' ? fairness : byJudge)
  return [outcome, judgement, chain, rca && `${rca.estimated_difficulty} difficulty`].filter(Boolean).join(', ')
}

function describeStart({ campaign, config }: EventData<'campaign.started'>): string {
  const rounds = config.rounds === null ? 'until stopped' : counted(config.rounds, 'round')
  const label = config.simulated ? ' (simulated)' : ''
  return `campaign ${campaign} started${label}: ${rounds}, K_outer ${config.k_outer}, ${config.strategy} strategy`
}

function sentenceOf({ type, data }: RecordedEvent): string {
  switch (type) {
    case 'campaign.started':
      return describeStart(data)
    case 'campaign.changed': {
      const { campaign, criteria, ...changes } = data
      return `campaign ${campaign} changed: ${JSON.stringify(changes)}${criteria ? ', with new grading criteria' : ''}`
    }
    case 'campaign.paused':
      return `campaign ${data.campaign} paused (${data.kind}): ${data.reason}`
    case 'campaign.resumed':
    case 'campaign.stopped':
      return `campaign ${data.campaign} ${type.slice('campaign.'.length)}: ${data.reason}`
    case 'campaign.finished':
      return `campaign ${data.campaign} finished`
    case 'round.planned':
      return `===== round ${data.round}: ${counted(data.puzzles.length, 'puzzle')} =====`
    case 'round.extended':
      return `round ${data.round} gains ${data.puzzles.map(({ id, origin }) => `${id} (${origin})`).join(', ')}`
    case 'round.imported':
      return `imported ${data.file}: ${counted(data.puzzles.length, 'puzzle')}`
    case 'proposal.requested':
      return `request ${data.id}: ${data.leaves.map(describeLeaf).join(' + ')}`
    case 'proposal.refused':
      return `request ${data.id} refused: ${data.reasons.join(' ')}`
    case 'memory.edited':
      return 'memory.md edited'
    case 'gap.noticed':
      return `aegis gap: ${data.issue}`
    case 'puzzle.proposed':
      return `proposed: ${data.leaves.map(describeLeaf).join(' + ')}`
    case 'puzzle.submitting':
      return `submitting to ${data.backend}, attempt ${data.attempt}`
    case 'puzzle.deferred':
      return `deferred: ${data.reason}`
    case 'puzzle.submitted':
      return `${data.adopted ? 'adopted' : 'submitted'} as ${data.trace_id}${data.namespace ? ` in ${data.namespace}` : ''}`
    case 'puzzle.finished':
      return data.failure ? `finished with ${data.failure.cause}: ${data.failure.detail}` : 'finished'
    case 'puzzle.verified':
      return `verified: ${data.leaves.map(({ verdict }) => verdict).join(' + ')}, SLO ${data.slo.impact ?? 'unknown'}`
    case 'puzzle.graded':
      return `graded${data.revision > 1 ? ` again (revision ${data.revision})` : ''}: ${describeGrade(data.grade)}`
    case 'puzzle.answered':
      return `${data.opponent} ${data.status}${data.causes.length > 0 ? `: ${data.causes.slice(0, 3).join(', ')}` : ''}`
    case 'puzzle.retracted':
      return `an answer of ${data.opponent} is taken back`
    case 'puzzle.excluded':
      return `${data.excluded ? 'excluded' : 'included again'}: ${data.reason}`
  }
}

/** An event's line in `loop.log`. */
export function loopLogLine(event: RecordedEvent): string {
  return oneLine(`[${event.at}] ${event.puzzle === undefined ? '' : `${event.puzzle} `}${sentenceOf(event)}`)
}

/** A line of `aegisctl_gaps.md`, whose fields are parted by bars. */
export function gapLine(gap: Gap, at: string): string {
  const fields = (['wanted', 'issue', 'workaround', 'severity'] as const).map(
    (name) => `${name}: ${oneLine(gap[name]).replaceAll('|', '/')}`,
  )
  return [at, ...fields].join(' | ')
}
