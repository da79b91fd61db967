import { sumOf } from '../steps.ts'
import { baro, simpleRca } from './baselines.ts'
import { alerted, awaited, callee, caller, criticalPath, deepestFailure, lastReply, peer } from './costs.ts'
import { perAlert } from './per-alert.ts'
import { addScore, type RcaMethod, type Scene } from './scene.ts'
import { earliestChange, gaugeMoved, goneSilent, loudestLogs, namedInLogs, spectrum } from './signals.ts'
import { isSuspect, type Suspicion } from './suspicions.ts'
import { attribution, deviation, pageRank, walk } from './tested.ts'

/** These weigh only significant changes, so their vote ranks the services where no alert can be followed. */
const tested = { deviation, attribution, walk }

/** The planner's snapshots know a shortcut by its place here, so a new one goes last. */
const shortcuts: Record<string, RcaMethod> = {
  ...tested,
  caller,
  callee,
  peer,
  'last-reply': lastReply,
  alerted,
  'critical-path': criticalPath,
  'deepest-failure': deepestFailure,
  'earliest-change': earliestChange,
  'loudest-logs': loudestLogs,
  'named-in-logs': namedInLogs,
  gauge: gaugeMoved,
  silence: goneSilent,
  spectrum,
  'simple-rca': simpleRca,
  baro,
  awaited,
  'per-alert': perAlert,
  pagerank: pageRank,
}

export const shortcutNames = Object.keys(shortcuts)

export interface Suspect {
  service: string
  score: number
}

export interface PanelResult {
  suspicions: readonly Suspicion[]
  rankings: Record<string, Suspect[]>
  /** The vote of the methods that test their changes. */
  mostChanged: string[]
}

/** As many as a puzzle can have leaves. */
const suspectsKept = 5

/** Scores as shares of their sum, the highest first. */
function ranked(scores: ReadonlyMap<string, number>): Suspect[] {
  const suspects = [...scores].filter(([service, score]) => score > 0 && isSuspect(service))
  const total = sumOf(suspects, ([, score]) => score)
  return suspects
    .map(([service, score]) => ({ service, score: score / total }))
    .sort((a, b) => b.score - a.score || (a.service < b.service ? -1 : 1))
}

export function runPanel(scene: Scene): PanelResult {
  const rankings = Object.entries(shortcuts).map(([name, method]) => [name, ranked(method(scene))] as const)
  const votes = new Map<string, number>()
  for (const [name, ranking] of rankings)
    if (name in tested) for (const { service, score } of ranking) addScore(votes, service, score)
  return {
    suspicions: scene.suspicions,
    rankings: Object.fromEntries(rankings.map(([name, ranking]) => [name, ranking.slice(0, suspectsKept)])),
    mostChanged: ranked(votes).map(({ service }) => service),
  }
}
