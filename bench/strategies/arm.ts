import { fingerprintOf, trafficOf, windowsKept } from '@stumper/planning'
import {
  type ChaosType,
  describeLeaf,
  type Grade,
  knownSystems,
  type Outcome,
  type Profile,
  type Proposal,
} from '@stumper/shared'
import type { Laboratory } from './laboratory.ts'
import { PaperCampaign } from './paper-campaign.ts'

export const arms = ['learned', 'unlearning', 'genetic', 'random'] as const
export type Arm = (typeof arms)[number]

export interface Played {
  fault: string
  chaos_type: ChaosType | undefined
  fingerprint: string
  outcome: Outcome
  hard: boolean
  predicted_hard: number | undefined
}

export interface Trial {
  arm: Arm
  seed: number
  puzzles: number
  /** Each puzzle is graded against one of these, in turn. */
  normals: readonly Profile[]
  /** Grades puzzles, given their places in the campaign. */
  judge(puzzles: readonly { proposal: Proposal; place: number }[]): Promise<Grade[]>
}

const kOuter = 5
/** On a cold pool three puzzles run at once, so two have ended when the first round is all submitted. */
const endedBeforeSecondRound = 2

export function judgeIn(laboratory: Laboratory, seed: number, normals: readonly Profile[]): Trial['judge'] {
  return async (puzzles) => {
    const abnormals = await laboratory.profiles(
      puzzles.map(({ proposal, place }) => ({ draw: `${seed} ${place}`, leaves: proposal.leaves })),
    )
    return puzzles.flatMap(({ proposal, place }, index) => {
      const [normal, abnormal] = [normals[place % normals.length], abnormals[index]]
      return normal && abnormal ? [laboratory.grade(proposal.leaves, normal, abnormal)] : []
    })
  }
}

/**
 * Plays one campaign with the lag of rolling rounds: when a round is planned, the last one is still running and the
 * puzzle that freed its last slot has no grade yet. The planner sees the catalog, normal windows and grades alone.
 */
export async function playArm(
  laboratory: Laboratory,
  { arm, seed, puzzles, normals, judge }: Trial,
): Promise<Played[]> {
  const { system } = laboratory.model
  const strategy = arm === 'unlearning' ? 'learned' : arm
  const paper = new PaperCampaign(system, { strategy, seed, k_outer: kOuter, batches: false })
  const proposals: Proposal[] = []
  const played: Played[] = []
  const gradeUpTo = async (count: number): Promise<void> => {
    const due = proposals.map((proposal, place) => ({ proposal, place })).slice(played.length, Math.max(0, count))
    for (const [index, grade] of (await judge(due)).entries()) {
      const proposal = due[index]?.proposal
      if (!proposal) continue
      const { id, leaves, prediction } = proposal
      // An inconclusive grade teaches nothing, and leaves the planner otherwise the same.
      paper.grade(id, arm === 'unlearning' ? { ...grade, outcome: 'inconclusive' } : grade)
      played.push({
        fault: leaves.map(describeLeaf).join(' + '),
        chaos_type: leaves[0]?.chaos_type,
        fingerprint: fingerprintOf(leaves),
        outcome: grade.outcome,
        hard: grade.hard,
        predicted_hard: prediction?.hard,
      })
    }
  }
  while (proposals.length < puzzles) {
    await gradeUpTo(proposals.length - kOuter - 1)
    const ended = proposals.length === kOuter ? endedBeforeSecondRound : played.length
    const seen = Array.from({ length: ended }, (_, place) => normals[place % normals.length] ?? []).flat()
    const traffic = trafficOf(seen.slice(-windowsKept), { system })
    const { round, pause } = paper.plan({
      catalog: laboratory.catalog,
      traffic,
      entrance: knownSystems.get(system)?.entrance,
    })
    if (!round) throw new Error(`The ${arm} arm paused on ${system}: ${pause.reason}`)
    proposals.push(...round.puzzles)
  }
  await gradeUpTo(puzzles)
  return played
}
