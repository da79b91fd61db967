import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { applierService } from '@stumper/applier'
import { backends, type CheckFinding, type CheckResult, Checkup, fail, limitsOf, ok, skipped } from '@stumper/backends'
import {
  availableFamilies,
  type CatalogEntry,
  capFeasibility,
  catalogOf,
  ruleSettings,
  trafficOf,
} from '@stumper/planning'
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
  type Profile,
  parseSystemName,
} from '@stumper/shared'
import { verifierService } from '@stumper/verifier'
import { stateFolder, withAddresses } from '../session/campaign-log.ts'
import { Interrupted, interruptedCode, watchInterruption } from '../session/interruption.ts'
import { startLabServers } from '../session/lab.ts'
import { requireOnePlatform, runsOnLab, type StackOptions, startServers } from '../session/stack.ts'
import { plainText, printJson, say } from '../session/terminal.ts'
import { checkJetStream } from './jetstream.ts'
import { checkClickHouse, checkDatapacks, checkFreshness, entranceResult } from './telemetry.ts'

export interface DoctorOptions extends StackOptions {
  caps?: CampaignConfig['caps']
  cap?: CapOverrides
  canary?: boolean
  json?: boolean
}

/** The services' own settings, of which only NATS_URL has no default. Without it, a run starts a server. */
function settingsOf(given: Environment) {
  const env = { ...given, NATS_URL: given.NATS_URL || '127.0.0.1' }
  return {
    ...loadSettings(applierService.settings, env),
    ...loadSettings(verifierService.settings, env),
    ...loadSettings(ruleSettings, env),
  }
}

interface Planning {
  system: string
  backend: BackendName
  entrance: string | undefined
  exactPoints: boolean
  caps: CampaignConfig['caps']
  cap: CapOverrides
}

function capsResult(planning: Planning, entries: CatalogEntry[], profiles: Profile[]): CheckResult {
  const { system, entrance, backend, exactPoints } = planning
  const families = availableFamilies({
    limits: limitsOf(backend),
    exactPoints,
    entrance: entrance ?? knownSystems.get(system)?.entrance,
    catalog: catalogOf(entries),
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
  const { entrance, cap } = settingsOfSystem(settings, system)
  const capOverrides = { ...cap, ...options.cap }
  const platform = await backends[backend].platform({ system, env, signal, warn: say })
  defer(() => platform.close?.())

  const examination = await platform.examine(checkup)
  const pool = (await checkup.read('pool', 'Mend the findings above.', () => platform.pool())) ?? []
  const fromDatapacks = backends[backend].traits.ownDatapacks && !settings.CLICKHOUSE_URL
  const telemetry = await (fromDatapacks ? checkDatapacks(checkup) : checkClickHouse(checkup, env, defer))
  const profile = telemetry && (await checkFreshness(checkup, telemetry, pool, examination.newest))
  const profiles = profile ? [profile] : []
  checkup.note('entrance', entranceResult(profile, { system, entrance }))
  await checkJetStream(checkup, env, stateFolder(system, options))

  const entries = await examination.catalog(profiles)
  const planning = { system, backend, entrance, exactPoints: settings.STUMPER_EXACT_POINTS, caps, cap: capOverrides }
  checkup.note('caps', entries ? capsResult(planning, entries, profiles) : skipped('They depend on the catalog.'))

  if (!options.canary) return
  if (!examination.canary) return checkup.note('canary', skipped(`It needs the checks of ${backend} to pass.`))
  const lagMs = 1000 * settings.STUMPER_TELEMETRY_LAG_S
  await examination.canary({
    telemetry,
    profile,
    lagMs,
    telemetryMs: 1000 * settings.STUMPER_TELEMETRY_DEADLINE_S,
    say,
  })
}

/** Fresh ones in a folder of their own, so that a canary leaves nothing in a campaign's sandbox. */
async function trialServers(
  system: string,
  options: DoctorOptions,
  defer: Defer,
  interruption: AbortController,
): Promise<Environment> {
  const folder = await mkdtemp(join(tmpdir(), 'stumper-doctor-'))
  defer(() => rm(folder, { recursive: true, force: true }))
  if (options.sandbox) say('Checking the sandbox: these findings are about a simulated platform.')
  const lab =
    runsOnLab(options.backend) &&
    (await startLabServers({ ...options, system, folder, copies: 1 }, defer, interruption))
  return withAddresses(process.env, { ...(await startServers(system, options, folder, defer)), ...lab })
}

function printFinding({ status, check, detail, mend }: CheckFinding): void {
  const lines = [`${status.padEnd(8)}${check}: ${detail}`, ...(mend ? [`${''.padEnd(8)}mend: ${mend}`] : [])]
  process.stdout.write(`${lines.map(plainText).join('\n')}\n`)
}

export async function runDoctor(name: string, options: DoctorOptions): Promise<number> {
  const system = parseSystemName(name)
  if (options.canary && !backends[options.backend ?? 'aegis'].traits.hasCanary)
    throw new BadInput('--canary tests our assumptions about aegis. To try a direct backend, run an experiment.')
  requireOnePlatform(options)
  return withCleanups(async (defer) => {
    const interruption = watchInterruption(defer)
    const { signal } = interruption
    const startsServers = options.sandbox || runsOnLab(options.backend)
    const env = startsServers ? await trialServers(system, options, defer, interruption) : process.env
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
    if (error instanceof Interrupted) return interruptedCode
    throw error
  })
}
