import { Aegis, aegisSettings, hittablePoints, pointThatRuns, readCatalog } from '@stumper/aegis'
import { clusterSettings, directPoints } from '@stumper/cluster'
import { loadProfiles } from '@stumper/opponents'
import { type Environment, type EventLog, loadSettings } from '@stumper/runtime'
import { BadInput, describeLeaf, type Leaf, type Point, type Profile, type PuzzleRef, pointKey } from '@stumper/shared'
import type { Experiment } from '../experiment.ts'
import { isGlob } from '../glob.ts'
import { isAt, resolveRuns } from './resolve.ts'

export interface Plan {
  /** The leaves of each run. */
  runs: Leaf[][]
  /** Where aegis will hit another point than the file names. */
  notes: string[]
}

interface Request {
  system: string
  seed: number
  runs: number
  env: Environment
  log?: EventLog
  signal?: AbortSignal
}

const placeOf = ({ chaos_type, app, target }: Point): string => describeLeaf({ chaos_type, app, target })

async function planOnAegis(experiment: Experiment, { system, seed, runs: count, env, signal }: Request): Promise<Plan> {
  const notes: string[] = []
  const aegis = new Aegis(loadSettings(aegisSettings, env), (warning) => notes.push(warning))
  try {
    const all = await readCatalog(aegis, system, signal)
    const runs = resolveRuns(experiment, { all, reachable: new Set(hittablePoints(all)) }, seed, count)
    for (const leaf of new Map(runs.flat().map((one) => [pointKey(one), one])).values()) {
      const real = await pointThatRuns(aegis, system, leaf, signal)
      if (!real)
        throw new BadInput(
          `${experiment.file}: aegis would pick a retired point for ${placeOf(leaf)}. Import the catalog again.`,
        )
      if (!isAt(real, leaf))
        notes.push(
          `aegis injects a service's first catalog row of a type, so it will hit ${placeOf(real)} and not ${placeOf(leaf)}. --backend chaos-mesh reaches the exact point.`,
        )
    }
    return { runs, notes }
  } finally {
    await aegis.close()
  }
}

/** Without manifests, a direct backend learns of links and routes from the newest puzzle's normal window. */
async function recentTraffic(log: EventLog, system: string): Promise<Profile[]> {
  let newest: PuzzleRef | undefined
  for await (const event of log.events({ system }))
    if (event.type === 'puzzle.verified' && event.data.profiles) newest = event
  const puzzle = newest && (await log.loadPuzzle(newest))
  const profiles = puzzle && (await loadProfiles(log, puzzle))
  return profiles ? [profiles.normal] : []
}

export function needsCatalog({ backend, systemFaults }: Experiment): boolean {
  return backend === 'aegis' || systemFaults.some(({ app }) => isGlob(app))
}

/** Resolves an experiment's faults against the system's points. Injects nothing. */
export async function planExperiment(experiment: Experiment, request: Request): Promise<Plan> {
  const { backend } = experiment
  if (backend === 'aegis') return planOnAegis(experiment, request)
  const { system, seed, runs, env, log, signal } = request
  const settings = loadSettings(clusterSettings, env)
  const all = needsCatalog(experiment)
    ? await directPoints({ backend, system, settings, profiles: log ? await recentTraffic(log, system) : [], signal })
    : null
  return { runs: resolveRuns(experiment, { all, reachable: new Set() }, seed, runs), notes: [] }
}
