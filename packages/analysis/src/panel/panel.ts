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
const shortcuts = {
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
} satisfies Record<string, RcaMethod>

/** What each one blames. */
export const shortcutMethods: Record<string, string> = {
  deviation: 'the service whose figures moved furthest from their baseline',
  attribution: 'the service in which most added time and new failures began',
  walk: 'where a walk from the entrance along worsened calls comes to rest',
  caller: 'whoever made the slow or failed call',
  callee: 'whoever received the slow or failed call',
  peer: 'the host that a slow or failed call names',
  'last-reply': 'the sender of the last reply before a failure',
  alerted: 'the largest cost below the alerted endpoints',
  'critical-path': 'the end of the worst chain of calls below each alert',
  'deepest-failure': 'the deepest service in which failures begin',
  'earliest-change': 'the service that changed first',
  'loudest-logs': 'the service with the most new warnings and errors in its log',
  'named-in-logs': 'the service that other logs complain of most',
  gauge: 'the service whose CPU, memory or restarts moved most',
  silence: 'the service whose spans stopped',
  spectrum: 'the service that harmed requests pass and others do not',
  'simple-rca': 'the service with the most alerts over fixed thresholds',
  baro: 'the series furthest from its median, by the baseline’s spread',
  awaited: 'the largest cost that an alerted request waits for',
  'per-alert': 'the largest share of any one alert’s harm',
  pagerank: 'the highest PageRank over the calls that changed',
} satisfies Record<keyof typeof shortcuts, string>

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
