import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { applierService } from '@stumper/applier'
import { allowedNamespaces, checkCluster, clusterSettings, connectKubernetes, directPoints } from '@stumper/cluster'
import { availableFamilies, capFeasibility, catalogWithin, trafficOf } from '@stumper/planning'
import {
  type Defer,
  type Environment,
  loadSettings,
  redactorOf,
  settingsOfSystem,
  withCleanups,
} from '@stumper/runtime'
import {
  type BackendName,
  BadInput,
  type CampaignConfig,
  type CapOverrides,
  knownSystems,
  type Point,
  type Profile,
  parseCapOverrides,
  parseSystemName,
} from '@stumper/shared'
import { verifierService } from '@stumper/verifier'
import { withAddresses } from '../session/campaign-log.ts'
import { Interrupted, watchInterruption } from '../session/interruption.ts'
import { stateFolder } from '../session/options.ts'
import { type StackOptions, startServers } from '../session/stack.ts'
import { plainText, printJson, say } from '../session/terminal.ts'
import { checkAegis } from './aegis.ts'
import { runCanary } from './canary.ts'
import { canaryLeaves } from './canary-leaves.ts'
import { Checkup, type Finding, fail, ok, type Result, skipped } from './findings.ts'
import { checkJetStream } from './jetstream.ts'
import { checkClickHouse, checkDatapacks, checkFreshness, entranceResult } from './telemetry.ts'

export interface DoctorOptions extends StackOptions {
  caps?: CampaignConfig['caps']
  cap?: string
  canary?: boolean
  json?: boolean
}

/** The services' own settings, of which only NATS_URL has no default. Without it, a run starts a server. */
function settingsOf(given: Environment) {
  const env = { ...given, NATS_URL: given.NATS_URL || '127.0.0.1' }
  return {
    ...loadSettings(applierService.settings, env),
    ...loadSettings(verifierService.settings, env),
    ...loadSettings(clusterSettings, env),
  }
}

/** What a shell reports for a process that SIGINT ended. */
const interrupted = 130

interface Planning {
  system: string
  backend: BackendName
  entrance: string | undefined
  exactPoints: boolean
  caps: CampaignConfig['caps']
  cap: CapOverrides
}

function capsResult(planning: Planning, points: { catalog: Point[]; hittable: Point[] }, profiles: Profile[]): Result {
  const { system, entrance, backend, exactPoints } = planning
  const families = availableFamilies({
    backend,
    exactPoints,
    entrance: entrance ?? knownSystems.get(system)?.entrance,
    catalog: catalogWithin(points.catalog, exactPoints ? points.catalog : points.hittable),
    traffic: trafficOf(profiles, { system, entrance }),
  })
  const { feasible, note } = capFeasibility(families, planning)
  return feasible
    ? ok(note)
    : fail(note, 'Change the caps as it says, or give the missing families points with traffic.')
}

async function examine(
  checkup: Checkup,
  system: string,
  options: DoctorOptions,
  env: Environment,
  defer: Defer,
): Promise<void> {
  const { signal } = checkup
  const { backend = 'aegis', caps = 'share' } = options
  const settings = settingsOf(env)
  const { entrance, pool_size, cap } = settingsOfSystem(settings, system)
  const capOverrides = { ...cap, ...(options.cap === undefined ? {} : parseCapOverrides(options.cap)) }
  const exact = settings.STUMPER_EXACT_POINTS
  const pool =
    backend === 'aegis'
      ? Array.from({ length: pool_size }, (_, slot) => `${system}${slot}`)
      : allowedNamespaces(settings, system)

  const view = backend === 'aegis' ? await checkAegis(checkup, { system, pool, env, exact }, defer) : undefined
  const fromDatapacks = backend === 'aegis' && !settings.CLICKHOUSE_URL
  const telemetry = await (fromDatapacks ? checkDatapacks(checkup) : checkClickHouse(checkup, env, defer))
  const profile = telemetry && (await checkFreshness(checkup, telemetry, pool, view?.newest))
  const profiles = profile ? [profile] : []
  checkup.note('entrance', entranceResult(profile, { system, entrance }))
  await checkJetStream(checkup, env, stateFolder(system, options))
  const cluster = await checkCluster({ backend, system, env, namespaces: pool, signal })
  signal.throwIfAborted()
  for (const { check, ...result } of cluster) checkup.note(check, result)

  const points =
    backend === 'aegis'
      ? view
      : await checkup.read(
          'reachable points',
          'Mend the findings on Kubernetes, or set STUMPER_POINTS_DIR.',
          async () => {
            const catalog = await directPoints({ backend, system, settings, profiles, signal })
            checkup.note('reachable points', ok(`${backend} can reach ${catalog.length} points, each exactly.`))
            return { catalog, hittable: catalog }
          },
        )
  const planning = { system, backend, entrance, exactPoints: exact, caps, cap: capOverrides }
  checkup.note('caps', points ? capsResult(planning, points, profiles) : skipped('They depend on the catalog.'))

  if (!options.canary) return
  if (!view) return checkup.note('canary', skipped('It needs the checks of aegis to pass.'))
  const puzzles = canaryLeaves({ ...view, exact, entrance: entrance ?? knownSystems.get(system)?.entrance, profile })
  const mayWatch = cluster.some(({ check, status }) => check === 'Kubernetes rights' && status === 'ok')
  const kubernetes = mayWatch ? await connectKubernetes(settings) : undefined
  const waits = {
    pollMs: 1000 * settings.STUMPER_POLL_S,
    traceMs: 1000 * settings.STUMPER_TRACE_DEADLINE_S,
    lagMs: 1000 * settings.STUMPER_TELEMETRY_LAG_S,
    telemetryMs: 1000 * settings.STUMPER_TELEMETRY_DEADLINE_S,
  }
  await runCanary(checkup, { aegis: view.aegis, system, pool, entrance, telemetry, kubernetes, waits }, puzzles)
  if (puzzles.length < 2)
    checkup.note(
      puzzles[0] ? 'canary batch' : 'canary',
      skipped('Too few services have a NetworkDelay or PodFailure point.'),
    )
}

/** A fresh one in a folder of its own, so that a canary leaves nothing in a campaign's sandbox. */
async function trialSandbox(system: string, options: DoctorOptions, defer: Defer): Promise<Environment> {
  const folder = await mkdtemp(join(tmpdir(), 'stumper-doctor-'))
  defer(() => rm(folder, { recursive: true, force: true }))
  say('Checking the sandbox: these findings are about a simulated platform.')
  return withAddresses(process.env, await startServers(system, options, folder, defer))
}

function printFinding({ status, check, detail, mend }: Finding): void {
  const lines = [`${status.padEnd(8)}${check}: ${detail}`, ...(mend ? [`${''.padEnd(8)}mend: ${mend}`] : [])]
  process.stdout.write(`${lines.map(plainText).join('\n')}\n`)
}

export async function runDoctor(name: string, options: DoctorOptions): Promise<number> {
  const system = parseSystemName(name)
  if (options.cap !== undefined) parseCapOverrides(options.cap)
  if (options.canary && (options.backend ?? 'aegis') !== 'aegis')
    throw new BadInput('--canary tests our assumptions about aegis. To try a direct backend, run an experiment.')
  if (!options.sandbox && (options.catalog || options.observed))
    throw new BadInput('--catalog and --observed describe a system for the sandbox to simulate. Add --sandbox.')
  return withCleanups(async (defer) => {
    const { signal } = watchInterruption(defer)
    const env = options.sandbox ? await trialSandbox(system, options, defer) : process.env
    const redact = redactorOf(env)
    const print = options.json ? printJson : printFinding
    const checkup = new Checkup(
      (finding) => print({ ...finding, detail: redact(finding.detail), mend: finding.mend && redact(finding.mend) }),
      signal,
    )
    await examine(checkup, system, options, env, defer)
    say(
      `${checkup.count('ok')} ok, ${checkup.count('warn')} to look at, ${checkup.count('fail')} failed, ${checkup.count('skipped')} skipped.`,
    )
    return checkup.exitCode
  }).catch((error) => {
    if (error instanceof Interrupted) return interrupted
    throw error
  })
}
