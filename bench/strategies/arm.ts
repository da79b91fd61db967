import { type Traffic, trafficOf } from '@stumper/planning'
import {
  type CampaignConfig,
  type Grade,
  knownSystems,
  type Leaf,
  type Outcome,
  type Profile,
  type Proposal,
} from '@stumper/shared'
import type { Laboratory } from './laboratory.ts'
import { PaperCampaign } from './paper-campaign.ts'

export const armNames = ['learned', 'unlearning', 'genetic', 'random', 'single'] as const
export type Arm = (typeof armNames)[number]

export const arms: Record<Arm, { label: string; strategy: CampaignConfig['strategy']; batches: boolean }> = {
  learned: { label: 'learned', strategy: 'learned', batches: true },
  unlearning: { label: 'learned, learning off', strategy: 'learned', batches: true },
  genetic: { label: 'genetic', strategy: 'genetic', batches: true },
  random: { label: 'random', strategy: 'random', batches: true },
  single: { label: 'learned, batches off', strategy: 'learned', batches: false },
}

export interface Played {
  fingerprint: string
  outcome: Outcome
  hard: boolean
  leaves: Leaf[]
  grade: Pick<Grade, 'culprits' | 'passed_over' | 'fairness' | 'shape' | 'roles' | 'suspects' | 'panel' | 'slo'>
}

export interface Trial {
  arm: Arm
  seed: number
  puzzles: number
  /** Healthy windows, one of which stands for each puzzle's normal window. */
  normals: readonly Profile[]
  judge(due: readonly Proposal[], earlier: readonly Proposal[]): Promise<Grade[]>
}

const kOuter = 5
/** On a cold pool three puzzles run at once, so two have ended when the first round is all submitted. */
const endedBeforeSecondRound = 2

/**
 * Arms with one seed meet the same traffic: a fault's first run is in one draw, its second in another, and so on.
 * So a run that two arms share is graded once.
 */
export function judgeIn(laboratory: Laboratory, seed: number, normals: readonly Profile[]): Trial['judge'] {
  const grades = new Map<string, Grade>()
  return async (due, earlier) => {
    const runs = due.map(({ leaves, fingerprint }, index) => {
      const before = [...earlier, ...due.slice(0, index)].filter((other) => other.fingerprint === fingerprint).length
      const normal = normals[(Number.parseInt(fingerprint.slice(0, 6), 16) + before) % normals.length]
      return { leaves, normal, draw: `${seed} run ${before}`, key: JSON.stringify([leaves, before]) }
    })
    const fresh = runs.filter(({ key }) => !grades.has(key))
    for (const [index, abnormal] of (await laboratory.profiles(fresh)).entries()) {
      const run = fresh[index]
      if (run?.normal) grades.set(run.key, laboratory.grade(run.leaves, run.normal, abnormal))
    }
    return runs.flatMap(({ key }) => grades.get(key) ?? [])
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
  const { strategy, batches } = arms[arm]
  const paper = new PaperCampaign(system, { strategy, seed, k_outer: kOuter, batches })
  const proposals: Proposal[] = []
  const played: Played[] = []
  let traffic: Traffic | undefined
  const gradeUpTo = async (count: number): Promise<void> => {
    const due = proposals.slice(played.length, Math.max(0, count))
    for (const [index, grade] of (await judge(due, proposals.slice(0, played.length))).entries()) {
      const proposal = due[index]
      if (!proposal) continue
      const { id, leaves, fingerprint } = proposal
      const { culprits, passed_over, fairness, shape, roles, suspects, panel, slo } = grade
      // An inconclusive grade teaches nothing, and leaves the planner otherwise the same.
      paper.grade(id, arm === 'unlearning' ? { ...grade, outcome: 'inconclusive' } : grade)
      played.push({
        fingerprint,
        outcome: grade.outcome,
        hard: grade.hard,
        leaves,
        grade: { culprits, passed_over, fairness, shape, roles, suspects, panel, slo },
      })
    }
  }
  while (proposals.length < puzzles) {
    await gradeUpTo(proposals.length - kOuter - 1)
    const ended = proposals.length === kOuter ? endedBeforeSecondRound : played.length
    // Once every healthy window has been met, the newest few are always the same ones.
    if ((traffic?.windows ?? 0) < normals.length) traffic = trafficOf(normals.slice(0, ended), { system })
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
