import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import { hittablePoints } from '@stumper/aegis'
import { backends, limitsOf, withPlatformOf } from '@stumper/backends'
import { pastOf, planningSettings, readMemoryFile } from '@stumper/planner'
import {
  type Archive,
  type Catalog,
  catalogOf,
  catalogWithin,
  type Explanation,
  emptyHistory,
  explain,
  explainTraps,
  explanationSchema,
  explanationText,
  normalProfilesOf,
  type Question,
  questionSchema,
} from '@stumper/planning'
import { type Environment, loadSettings, settingsOfSystem } from '@stumper/runtime'
import { BadInput, emptySystem, exitCodes, parseSystemName } from '@stumper/shared'
import { consoleClient, systemPath } from '../console/client.ts'
import type { ServerOptions } from '../console/options.ts'
import { natsStoreOf, withCampaignLog } from '../session/campaign-log.ts'
import { isSimulated, stateFolder } from '../session/options.ts'
import { printJson, say } from '../session/terminal.ts'

export interface ExplainOptions extends ServerOptions {
  fault?: string[]
  json?: boolean
}

function specOf(text: string): unknown {
  if (text.trimStart().startsWith('{')) {
    try {
      return JSON.parse(text)
    } catch (cause) {
      throw new BadInput('--fault starts like JSON, and is not valid JSON.', { cause })
    }
  }
  const fields = text
    .trim()
    .split(/\s+/)
    .map((word, place) => {
      const [, name, value] = /^(\w+)=(.*)$/.exec(word) ?? []
      if (name === undefined && place > 0)
        throw new BadInput(`Cannot read ${JSON.stringify(word)} in --fault. Write a type, and then field=value.`)
      return [name === 'service' ? 'app' : name === 'type' || name === undefined ? 'chaos_type' : name, value ?? word]
    })
  return Object.fromEntries(fields)
}

function questionOf(puzzle: string | undefined, faults: string[] | undefined): Question {
  if (puzzle && faults) throw new BadInput('Give a puzzle or --fault, not both.')
  const question = questionSchema.safeParse(faults ? { faults: faults.map(specOf) } : { puzzle }).data
  if (!question) throw new BadInput('Give a puzzle id such as r3p1, or up to 10 faults.')
  return question
}

/** From the platform where it can be asked, and for the sandbox's own system from its model. */
async function catalogAt(
  archive: Archive,
  options: ExplainOptions,
  env: Environment,
  apps: readonly unknown[],
): Promise<Catalog | undefined> {
  const { system, campaigns } = archive.state
  const backend = campaigns.at(-1)?.config.backend ?? 'aegis'
  const { canAsk, traits } = backends[backend]
  if (canAsk?.(env) && (!options.sandbox || env.STUMPER_SIMULATED === '1')) {
    const profiles = traits.ownCatalog ? [] : await normalProfilesOf(archive)
    const request = { profiles, wanted: (app: string) => apps.includes(app) }
    return catalogOf(await withPlatformOf(backend, { system, env, warn: say }, (platform) => platform.catalog(request)))
  }
  if (!traits.ownCatalog || system !== 'shop' || !isSimulated(options)) return undefined
  const [{ catalogOfModel }, { loadSystem }] = await Promise.all([
    import('@stumper/sandbox'),
    import('@stumper/sandbox/simulator'),
  ])
  const points = catalogOfModel(await loadSystem({ system }))
  return catalogWithin(points, hittablePoints(points))
}

async function answer(system: string, question: Question, options: ExplainOptions): Promise<Explanation> {
  const deployed = consoleClient(options)
  if (deployed) return deployed.json({ path: systemPath(system, 'explain'), body: question }, explanationSchema)
  const answerFrom = async (archive: Archive, env: Environment): Promise<Explanation> => {
    const settings = loadSettings(planningSettings, env)
    const memory = (await readMemoryFile(dirname(stateFolder(system, options)), system)) ?? archive.state.memory
    return explain({ ...archive, state: { ...archive.state, memory } }, question, {
      catalog:
        'faults' in question
          ? await catalogAt(
              archive,
              options,
              env,
              question.faults.map(({ app }) => app),
            )
          : undefined,
      entrance: settingsOfSystem(settings, system).entrance,
      exactPoints: settings.STUMPER_EXACT_POINTS,
      limitsOf,
    })
  }
  const nothing = async (): Promise<undefined> => undefined
  if ('faults' in question && !process.env.NATS_URL && !existsSync(natsStoreOf(stateFolder(system, options))))
    return answerFrom(
      { state: emptySystem(system), history: emptyHistory(), loadPuzzle: nothing, loadObject: nothing },
      process.env,
    )
  return withCampaignLog(system, options, async ({ log, env }) =>
    answerFrom(
      {
        ...(await pastOf(log, system)),
        loadPuzzle: (ref) => log.loadPuzzle(ref),
        loadObject: (name) => log.objects.get(name),
      },
      env,
    ),
  )
}

export async function showExplanation(
  system: string | undefined,
  puzzle: string | undefined,
  options: ExplainOptions,
): Promise<void> {
  if (!system && options.fault)
    throw new BadInput('Name the system first, as in: stumper explain ts --fault "PodFailure app=ts-order-service".')
  if (!puzzle && /^r\d+p\d+$/.test(system ?? ''))
    throw new BadInput(`Name the system first, as in: stumper explain ts ${system}.`)
  const asked = system && (puzzle || options.fault)
  const explanation = asked
    ? await answer(parseSystemName(system), questionOf(puzzle, options.fault), options)
    : explainTraps()
  if (options.json) printJson(explanation)
  else process.stdout.write(explanationText(explanation))
  if (explanation.refusals.length > 0) process.exitCode = exitCodes.checkFailed
}
