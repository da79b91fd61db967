import { type CampaignConfig, maxEventBytes, type Proposal } from '@stumper/shared'

/** Leaves room for a round's notes, and for what redaction may add. */
const bytesForPuzzles = maxEventBytes - 6000

export const clipped = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 3)}...` : text

function shortened(proposal: Proposal, characters: number): Proposal {
  const entries = Math.ceil(characters / 200)
  return {
    ...proposal,
    hypothesis: clipped(proposal.hypothesis, 2 * characters),
    data_evidence: clipped(proposal.data_evidence, characters),
    reasons: proposal.reasons.slice(0, entries + 1).map((reason) => clipped(reason, characters)),
    code_evidence: proposal.code_evidence.slice(0, entries),
  }
}

const bytesOf = (value: unknown): number => new TextEncoder().encode(JSON.stringify(value)).length

/**
 * Shortens the prose until the puzzles fit in one event, and each in its own with the campaign's guards. Only long
 * names can cost a round its last ones.
 */
export function fittedToEvent(proposals: readonly Proposal[], { probes }: CampaignConfig): Proposal[] {
  const fits = (list: readonly Proposal[]): boolean =>
    [list, ...list.map((proposal) => ({ ...proposal, probes }))].every((data) => bytesOf(data) <= bytesForPuzzles)
  let list = [...proposals]
  for (const characters of [1200, 600, 300, 150, 60])
    if (!fits(list)) list = list.map((proposal) => shortened(proposal, characters))
  while (!fits(list)) list.pop()
  return list
}
