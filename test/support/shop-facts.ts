import { type SystemFacts, trafficOf } from '@stumper/planning'
import type { SystemSource } from '@stumper/sandbox/simulator'
import type { Leaf, Proposal } from '@stumper/shared'
import { Laboratory } from '../../bench/strategies/laboratory.ts'
import { PaperCampaign } from '../../bench/strategies/paper-campaign.ts'
import { gradeOf } from './scripted-campaign.ts'

export { PaperCampaign }

/** What the planner would read of a simulated system: its catalog, and the traffic of two healthy windows. */
export async function factsOf(source: SystemSource = { system: 'shop' }) {
  const laboratory = await Laboratory.open(source)
  try {
    const traffic = trafficOf(await laboratory.normalWindows(1, 2), source)
    return { catalog: laboratory.catalog, traffic, entrance: laboratory.model.entrance } satisfies SystemFacts
  } finally {
    await laboratory.close()
  }
}

/** A grade with this outcome, in which every leaf has the verdict that goes with it. */
export function gradeFor(leaves: readonly Leaf[], outcome: string, changes: object = {}) {
  const verdict = { valid: 'landed', absorbed: 'landed', 'injection-noop': 'noop' }[outcome] ?? 'inconclusive'
  const verdicts = leaves.map(({ app, chaos_type }) => ({ app, chaos_type, verdict, evidence: '' }))
  return gradeOf(leaves[0]?.app ?? '', { outcome, leaves: verdicts, ...changes })
}

/** Plans some rounds, and grades each at once if told how. */
export function play(
  paper: PaperCampaign,
  facts: SystemFacts,
  rounds: number,
  grade?: (puzzle: Proposal) => ReturnType<typeof gradeFor>,
) {
  return Array.from({ length: rounds }, () => {
    const puzzles = paper.plan(facts).round?.puzzles ?? []
    for (const puzzle of grade ? puzzles : []) paper.grade(puzzle.id, grade(puzzle))
    return puzzles
  }).flat()
}

export const leavesOf = (puzzles: Proposal[]) => puzzles.flatMap(({ leaves }) => leaves)
export const outage = (app: string): Leaf => ({ chaos_type: 'PodFailure', app, target: {}, params: {} })
