import { backends, backendsOf, type Platform, withPlatformOf } from '@stumper/backends'
import { faultNamed, faultNameOf } from '@stumper/cluster'
import { type Environment, type EventLog, loadProfiles, loadSettings } from '@stumper/runtime'
import { BadInput, describeLeaf, type Leaf, type Point, type Profile, type PuzzleRef, pointKey } from '@stumper/shared'
import { buildProfile, clickHouseSettings, connectClickHouse } from '@stumper/telemetry'
import type { Experiment } from '../experiment.ts'
import { isGlob, matchesGlob } from '../glob.ts'
import { isAt, type Points, resolveRuns } from './resolve.ts'

export interface ExperimentPlan {
  /** The leaves of each run. */
  runs: Leaf[][]
  notes: string[]
}

interface Request {
  system: string
  seed: number
  runs: number
  env: Environment
  /** Also plans faults that the settings do not allow. */
  dryRun?: boolean
  log?: EventLog
  signal?: AbortSignal
}

const placeOf = ({ chaos_type, app, target }: Point): string => describeLeaf({ chaos_type, app, target })

/** A result about another point than the file names would say nothing of its hypothesis. */
async function requireReachable({ file, backend }: Experiment, platform: Platform, runs: Leaf[][]): Promise<void> {
  for (const leaf of new Map(runs.flat().map((one) => [pointKey(one), one])).values()) {
    const real = platform.pointThatRuns ? await platform.pointThatRuns(leaf) : leaf
    if (!real)
      throw new BadInput(
        `${file}: ${backend} would pick a retired point for ${placeOf(leaf)}. Import the catalog again.`,
      )
    if (!isAt(real, leaf))
      throw new BadInput(
        `${file}: ${backend} cannot reach ${placeOf(leaf)}. It injects a service's first catalog row of a type, and would hit ${placeOf(real)}. Nothing was injected. ${exactBackendFor(leaf)}`,
      )
  }
}

function exactBackendFor(leaf: Leaf): string {
  const fault = faultNamed(faultNameOf(leaf))
  const [exact] = (fault ? backendsOf(fault) : []).filter((name) => !backends[name].traits.ownCatalog)
  return exact ? `--backend ${exact} reaches the exact point.` : 'No other backend has this fault.'
}

/** The newest puzzle's normal window, from which a backend without a catalog of its own learns of links and routes. */
async function recentTraffic(log: EventLog, system: string): Promise<Profile[]> {
  let newest: PuzzleRef | undefined
  for await (const event of log.events({ system }))
    if (event.type === 'puzzle.verified' && event.data.profiles) newest = event
  const puzzle = newest && (await log.loadPuzzle(newest))
  const profiles = puzzle && (await loadProfiles(log, puzzle))
  return profiles ? [profiles.normal] : []
}

/** Before the first puzzle, a window of normal traffic that the platform knows of. */
async function platformTraffic(platform: Platform, { env, signal }: Request): Promise<Profile[]> {
  const settings = loadSettings(clickHouseSettings, env)
  const scope = settings.CLICKHOUSE_URL && (await platform.recent?.())?.normalWindows.at(-1)
  if (!scope) return []
  const telemetry = connectClickHouse(settings)
  return [await buildProfile(telemetry, scope, signal).finally(() => telemetry.close())]
}

export function needsCatalog({ backend, systemFaults }: Experiment): boolean {
  return backends[backend].traits.ownCatalog === true || systemFaults.some(({ app }) => isGlob(app))
}

async function pointsOf(experiment: Experiment, platform: Platform, request: Request): Promise<Points> {
  if (!needsCatalog(experiment)) return { all: null, reachable: new Set() }
  const { system, log } = request
  let profiles: Profile[] = []
  if (!backends[experiment.backend].traits.ownCatalog) {
    if (log) profiles = await recentTraffic(log, system)
    if (profiles.length === 0) profiles = await platformTraffic(platform, request)
  }
  const wanted = (app: string): boolean => experiment.systemFaults.some((fault) => matchesGlob(fault.app, app))
  const entries = await platform.catalog({ profiles, wanted })
  return {
    all: entries.map(({ point }) => point),
    reachable: new Set(entries.flatMap(({ point, reachable }) => (reachable ? [point] : []))),
  }
}

/** Resolves an experiment's faults against the system's points. Injects nothing. */
export function planExperiment(experiment: Experiment, request: Request): Promise<ExperimentPlan> {
  const { system, seed, env, signal, dryRun } = request
  const warnings: string[] = []
  const context = { system, env, signal, warn: (warning: string) => void warnings.push(warning) }
  return withPlatformOf(experiment.backend, context, async (platform) => {
    const runs = resolveRuns(experiment, await pointsOf(experiment, platform, request), seed, request.runs)
    await requireReachable(experiment, platform, runs)
    if (!dryRun) for (const leaves of runs) await platform.requireAllowed?.(leaves)
    return { runs, notes: warnings }
  })
}
