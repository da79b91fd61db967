import { dirname } from 'node:path'
import { backends, limitsOf, withPlatformOf } from '@stumper/backends'
import {
  type Archive,
  type Catalog,
  catalogOf,
  type Explanation,
  emptyHistory,
  explain,
  historyProjection,
  normalProfilesOf,
  questionSchema,
  ruleSettings,
} from '@stumper/planning'
import { loadSettings, readMemoryFile, settingsOfSystem, systemSettings, View } from '@stumper/runtime'
import { BadInput, emptySystem } from '@stumper/shared'
import type { z } from 'zod'
import type { OperationContext } from '../operation.ts'
import type { explainSchema } from './schemas.ts'

/** A fault can be checked against the rules before there is any log. */
type ExplainContext = Omit<OperationContext, 'log' | 'systems'> & Partial<OperationContext>

async function pastOf({ log, systems, system, folder }: ExplainContext): Promise<Archive> {
  const histories = log && (await View.open(log, historyProjection))
  await histories?.close()
  await systems?.view.caughtUp()
  const state = systems?.get(system) ?? emptySystem(system)
  return {
    state: { ...state, memory: (await readMemoryFile(dirname(folder), system)) ?? state.memory },
    history: histories?.get(system) ?? emptyHistory(),
    loadPuzzle: async (ref) => log?.loadPuzzle(ref),
    loadObject: async (name) => log?.objects.get(name),
  }
}

async function catalogFor(
  context: ExplainContext,
  past: Archive,
  apps: readonly unknown[],
): Promise<Catalog | undefined> {
  const { system, env, say: warn } = context
  const backend = past.state.campaigns.at(-1)?.config.backend ?? 'aegis'
  const { canAsk, traits } = backends[backend]
  if (!canAsk?.(env)) return traits.ownCatalog ? context.offlineCatalog?.() : undefined
  const request = {
    profiles: traits.ownCatalog ? [] : await normalProfilesOf(past),
    wanted: (app: string) => apps.includes(app),
  }
  return catalogOf(await withPlatformOf(backend, { system, env, warn }, (platform) => platform.catalog(request)))
}

export async function* explainQuestion(
  context: ExplainContext,
  { puzzle, faults }: z.infer<typeof explainSchema>,
): AsyncGenerator<Explanation> {
  const question = puzzle && faults ? undefined : questionSchema.safeParse({ puzzle, faults }).data
  if (!question) throw new BadInput('Give either `puzzle`, an id such as r3p1, or `faults`, a list of up to 10.')
  const settings = loadSettings(ruleSettings.extend(systemSettings.shape), context.env)
  const past = await pastOf(context)
  const recorded = past.state.campaigns.at(-1)?.config.criteria?.entrance
  yield explain(past, question, {
    catalog:
      faults &&
      (await catalogFor(
        context,
        past,
        faults.map(({ app }) => app),
      )),
    entrance: settingsOfSystem(settings, context.system).entrance ?? recorded,
    exactPoints: settings.STUMPER_EXACT_POINTS,
    limitsOf,
  })
}
