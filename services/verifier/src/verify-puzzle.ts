import { isTransient } from '@stumper/aegis'
import { verificationOf } from '@stumper/analysis'
import {
  ageMs,
  backoffMs,
  type EventLog,
  type Later,
  type Logger,
  type Systems,
  settingsOfSystem,
  waitMs,
} from '@stumper/runtime'
import {
  campaignOf,
  familyOf,
  messageOf,
  namespaceOf,
  type Profiles,
  type Puzzle,
  type RecordedPuzzleEvent,
  Unreachable,
} from '@stumper/shared'
import { hasArrived, type TelemetrySources } from '@stumper/telemetry'
import type { VerifierMetrics } from './metrics.ts'
import type { VerifierSettings } from './settings.ts'

export interface Verifier {
  log: EventLog
  systems: Systems
  settings: VerifierSettings
  sources: TelemetrySources
  metrics: VerifierMetrics
  startedMs: number
  signal: AbortSignal
}

type Reading = { wait: 'late' | 'unreachable' } | { profiles: Profiles | null; problem?: string }

async function read(verifier: Verifier, puzzle: Puzzle, endedMs: number, logger: Logger): Promise<Reading> {
  const { settings, sources, metrics, signal } = verifier
  const [namespace, windows] = [namespaceOf(puzzle), puzzle.ending?.windows]
  try {
    const mayStillArrive = ageMs(endedMs) < settings.STUMPER_TELEMETRY_DEADLINE_S * 1000
    if (sources.clickHouse && namespace && windows && mayStillArrive) {
      // A window's times are the platform's, but no window ends after its puzzle.
      const sinceWindowMs = ageMs(endedMs)
      if (sinceWindowMs < settings.STUMPER_TELEMETRY_LAG_S * 1000) return { wait: 'late' }
      if (!(await hasArrived(sources.clickHouse, { namespace, window: windows.abnormal }, signal)))
        return { wait: 'late' }
    }
    const source = sources.clickHouse ? 'clickhouse' : 'datapack'
    const timed = metrics.profileSeconds.startTimer({ source })
    const profiles = await sources.profiles(puzzle, source, signal)
    timed()
    return { profiles }
  } catch (error) {
    signal.throwIfAborted()
    // The time that the verifier itself was down does not count against ClickHouse.
    const waitedMs = Math.min(ageMs(endedMs), performance.now() - verifier.startedMs)
    const mayPass = error instanceof Unreachable || isTransient(error) || isOverloaded(error)
    const triesAgain = mayPass && waitedMs < waitMs(settings, 'verifyDeadline')
    logger.warn(`${messageOf(error)} ${triesAgain ? 'Trying again.' : 'Run stumper reverify once that is mended.'}`)
    return triesAgain
      ? { wait: 'unreachable' }
      : { profiles: null, problem: `its telemetry could not be read: ${messageOf(error)}` }
  }
}

/** A server that is too busy now may answer the same query later. */
function isOverloaded(error: unknown): boolean {
  const type = error instanceof Error && error.cause instanceof Error && 'type' in error.cause ? error.cause.type : ''
  return /^(TIMEOUT_EXCEEDED|TOO_MANY_|MEMORY_LIMIT|QUERY_WAS_CANCELLED|NETWORK_ERROR|SOCKET_TIMEOUT|ALL_)/.test(
    String(type),
  )
}

/** A puzzle that has to wait goes back to the log, so it holds no worker meanwhile. */
export async function verifyPuzzle(
  verifier: Verifier,
  event: RecordedPuzzleEvent,
  logger: Logger,
): Promise<Later | undefined> {
  const { log, systems, settings, metrics } = verifier
  if (event.type !== 'puzzle.finished' || !event.data.windows) return undefined
  const puzzle = await log.loadPuzzle(event)
  if (!puzzle || puzzle.verification) return undefined
  const { system } = puzzle
  const reading = await read(verifier, puzzle, Date.parse(event.at), logger)
  if ('wait' in reading) {
    metrics.waits.inc({ system, reason: reading.wait })
    const pollMs = waitMs(settings, 'telemetryPoll')
    return { againInMs: backoffMs(0, pollMs, pollMs) }
  }
  await systems.view.caughtUp(event.seq)
  const criteria = puzzle.criteria ?? campaignOf(systems.get(system), puzzle.campaign)?.config.criteria
  // For a campaign that was started with none. They are not recorded, since only the grader knows its judge.
  const own = { rules: settings.STUMPER_RULES, entrance: settingsOfSystem(settings, system).entrance, judges: [] }
  const verification = verificationOf(puzzle, reading.profiles, criteria ?? own, reading.problem)
  const data = { ...verification, criteria, profiles: reading.profiles && (await log.objects.put(reading.profiles)) }
  if (!(await log.updatePuzzle(event, (now) => (now?.verification ? undefined : { type: 'puzzle.verified', data }))))
    return undefined
  for (const leaf of data.leaves) metrics.verdicts.inc({ system, family: familyOf(leaf), verdict: leaf.verdict })
  if (reading.problem) metrics.unread.inc({ system })
  logger.info({ verdicts: data.leaves.map((leaf) => leaf.verdict), slo: data.slo.impact }, 'verified')
  return undefined
}
