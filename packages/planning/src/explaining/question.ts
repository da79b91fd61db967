import {
  type BackendName,
  BadInput,
  baseLimits,
  chaosTypes,
  knownSystems,
  type Leaf,
  leafOfSpec,
  liveCampaign,
  type Profile,
  type Puzzle,
  type PuzzleRef,
  profilesSchema,
  refusedSpecFields,
  type SystemState,
  targetFields,
} from '@stumper/shared'
import { z } from 'zod'
import type { History } from '../campaign/history.ts'
import { posesBatches } from '../campaign/pauses.ts'
import { capSequence, RoundConstraints } from '../campaign/round-constraints.ts'
import { shelllessApps } from '../learning/lessons.ts'
import { specProblems } from '../rules/refusals.ts'
import { steeringOf } from '../rules/steering.ts'
import { completed } from '../system/catalog.ts'
import type { BackendLimits, TrapContext } from '../system/system-facts.ts'
import { trafficOf } from '../system/traffic.ts'
import { type Explanation, explainFault, explainPuzzle } from './explanation.ts'

/** A puzzle's id, or the leaves of a puzzle that might be posed, each as a flat aegis spec. */
export const questionSchema = z.union([
  z.object({ puzzle: z.string().max(64) }),
  z.object({ faults: z.array(z.record(z.string(), z.unknown())).min(1).max(10) }),
])
export type Question = z.infer<typeof questionSchema>

/** A system's past, and the ways to read more of it. */
export interface Archive {
  state: SystemState
  history: History
  loadPuzzle(ref: PuzzleRef): Promise<Puzzle | undefined>
  loadObject(name: string): Promise<unknown>
}

type Known = Pick<TrapContext, 'catalog' | 'entrance' | 'exactPoints'> & {
  limitsOf?(backend: BackendName): BackendLimits
}

/** Fields that aegis stores whatever the type. Those that do harm are traps. */
const commonFields = [
  ...'chaos_type app system system_type namespace duration interval pre_duration direction mysql_connector'.split(' '),
  ...refusedSpecFields,
]

/** Unlike `leafOfSpec`, it refuses a misspelt type or field. */
export function writtenLeafOf(spec: Record<string, unknown>): Leaf {
  const leaf = leafOfSpec(spec)
  if (!leaf)
    throw new BadInput(
      spec.app && spec.chaos_type
        ? `${JSON.stringify(spec.chaos_type)} is no chaos type of aegis. stumper faults lists them.`
        : 'A fault needs a type and an app, as in "PodFailure app=cart".',
    )
  const { shape, params } = chaosTypes[leaf.chaos_type]
  const own: string[] = [...targetFields[shape], ...Object.keys(params)]
  const stray = Object.keys(spec).find((field) => !own.includes(field) && !commonFields.includes(field))
  if (stray)
    throw new BadInput(
      `${leaf.chaos_type} has no field ${JSON.stringify(stray)}. It takes ${['app', ...own].join(', ')}.`,
    )
  return leaf
}

async function findPuzzle({ state, history, loadPuzzle }: Archive, id: string): Promise<Puzzle> {
  const remembered = history.puzzles.filter((puzzle) => puzzle.id === id).map(({ campaign }) => campaign)
  const campaigns = /^[\w-]+$/.test(id) ? [...state.campaigns.map((campaign) => campaign.id), ...remembered] : []
  for (const campaign of new Set(campaigns.reverse())) {
    const puzzle = await loadPuzzle({ system: state.system, campaign, puzzle: id })
    if (puzzle) return puzzle
  }
  const latest = history.puzzles.findLast(({ origin }) => origin !== 'imported')
  throw new BadInput(
    `${state.system} has no puzzle ${JSON.stringify(id)}.${latest ? ` Its latest is ${latest.id}.` : ''}`,
  )
}

/** The stored profiles of the newest normal windows. */
export async function normalProfilesOf({ history, loadObject }: Archive): Promise<Profile[]> {
  const stored = await Promise.all(history.profiles.map(loadObject))
  return stored.flatMap((object) => profilesSchema.safeParse(object).data?.normal ?? [])
}

/** Why a puzzle was chosen, or whether a fault would be refused now. */
export async function explain(archive: Archive, question: Question, known: Known = {}): Promise<Explanation> {
  if ('puzzle' in question) return explainPuzzle(await findPuzzle(archive, question.puzzle))
  const { state, history } = archive
  const leaves = question.faults.map((spec) => completed(writtenLeafOf(spec), known.catalog))
  const profiles = await normalProfilesOf(archive)
  const campaign = state.campaigns.findLast(({ config }) => !config.authored)
  const constraints = new RoundConstraints(
    history.limits ?? baseLimits(),
    capSequence(history.puzzles, [], ''),
    history.puzzles,
  )
  const live = liveCampaign(state)
  const context: TrapContext = {
    ...known,
    limits: campaign && known.limitsOf?.(campaign.config.backend),
    entrance: known.entrance ?? knownSystems.get(state.system)?.entrance,
    traffic: trafficOf(profiles, { system: state.system, entrance: known.entrance }),
    steering: steeringOf(state.memory),
    shellless: shelllessApps(history.puzzles),
    round: { constraints, batches: live && posesBatches(history, live) },
  }
  const ofFields = question.faults.flatMap((spec, leaf) =>
    specProblems(spec, context).map((refusal) => ({ ...refusal, leaf })),
  )
  return explainFault(leaves, context, ofFields)
}
