import {
  type ChaosType,
  chaosTypes,
  families,
  familyOf,
  type Leaf,
  type Point,
  pointKey,
  type Random,
} from '@stumper/shared'
import type { PastPuzzle } from '../campaign/past-puzzle.ts'
import type { RoundConstraints } from '../campaign/round-constraints.ts'
import { puzzleKey } from '../rules/fingerprint.ts'
import { trapFilterOf } from '../rules/refusals.ts'
import { knownEntranceOf, type SystemFacts } from '../system/system-facts.ts'
import { candidateOf } from './candidate.ts'
import { type Picker, repeatReason } from './picker.ts'

/** The ranges that aegisctl's resolver offers, where they are narrower than what submit takes. */
const usualMost = new Map(
  Object.entries({
    latency: 2000,
    jitter: 1000,
    delay_duration: 5000,
    latency_duration: 5000,
    cpu_worker: 3,
    cpu_count: 8,
    limit: 10_000_000,
    buffer: 100_000,
  }),
)

const population = 10
const elite = 2
/** krkn-ai's default rates. */
const crossoverRate = 0.6
const mutationRate = 0.7
const triesForNews = 40

type Points = Map<ChaosType, Point[]>

function anyOf<Item>(items: readonly Item[], random: Random): Item | undefined {
  return items[Math.floor(random() * items.length)]
}

function anyParams(type: ChaosType, random: Random): Leaf['params'] {
  const values = Object.entries(chaosTypes[type].params).map(([name, param]) => {
    if (param.kind === 'choice') return [name, anyOf(param.choices, random) ?? '']
    return [name, param.min + Math.floor(random() * ((usualMost.get(name) ?? param.max) - param.min + 1))]
  })
  return Object.fromEntries(values)
}

/** The baselines keep off what the platform refuses or would not hit, and are blind to the traffic. */
function injectablePoints(facts: SystemFacts): Points {
  const filter = trapFilterOf({ ...facts, traffic: undefined, entrance: knownEntranceOf(facts) })
  const points: Points = new Map()
  for (const [type, entries] of [...facts.catalog.apps.values()].flatMap((types) => [...types])) {
    const passing = entries.filter((entry) => filter.passesPoint({ point: entry.point, entry, exposure: undefined }))
    if (passing.length > 0) points.set(type, [...(points.get(type) ?? []), ...passing.map(({ point }) => point)])
  }
  return points
}

type Breed = (types: readonly ChaosType[]) => { leaf: Leaf; reason: string } | undefined

function stratified(points: Points, random: Random): Breed {
  return (types) => {
    const type = anyOf(types, random)
    const point = type && anyOf(points.get(type) ?? [], random)
    return (
      point && {
        leaf: { ...point, params: anyParams(point.chaos_type, random) },
        reason: 'It was drawn at random: a type, then a point and parameters.',
      }
    )
  }
}

function pickerOf(facts: SystemFacts, points: Points, breeds: readonly Breed[]): Picker {
  function next(constraints: RoundConstraints, chosen: readonly Leaf[]): { leaf: Leaf; reasons: string[] } | undefined {
    const before = chosen.map(familyOf)
    const types = [...points.keys()].filter((type) => constraints.hasRoom([...before, chaosTypes[type].family]))
    for (const repeats of chosen.length > 0 ? [false] : [false, true])
      for (const breed of breeds)
        for (let tried = 0; tried < triesForNews; tried++) {
          const child = breed(types)
          if (!child || constraints.hasPoint(pointKey(child.leaf)) || chosen.some(({ app }) => app === child.leaf.app))
            continue
          if (repeats) return { leaf: child.leaf, reasons: [child.reason, repeatReason] }
          if (!constraints.isRecent(puzzleKey([...chosen, child.leaf])))
            return { leaf: child.leaf, reasons: [child.reason] }
        }
    return undefined
  }
  return {
    available: families.filter((family) => [...points.keys()].some((type) => chaosTypes[type].family === family)),
    pick(constraints, wanted) {
      const first = next(constraints, [])
      if (!first) return undefined
      const leaves = [first.leaf]
      // As the learned picker does, they pose single leaves on a cold pool.
      for (let more = facts.traffic ? wanted - 1 : 0; more > 0; more--) {
        const another = next(constraints, leaves)
        if (another) leaves.push(another.leaf)
      }
      return { candidates: leaves.map((leaf) => candidateOf(leaf, facts)), reasons: first.reasons }
    },
  }
}

export function randomPicker(facts: SystemFacts, random: Random): Picker {
  const points = injectablePoints(facts)
  return pickerOf(facts, points, [stratified(points, random)])
}

interface Parent {
  leaf: Leaf
  damage: number
}

function roulette(parents: readonly Parent[], random: Random): Leaf | undefined {
  // A harmless parent keeps a sliver of the wheel, so that a harmless generation can still breed.
  const slice = ({ damage }: Parent): number => damage + 0.01
  let spin = random() * parents.reduce((sum, parent) => sum + slice(parent), 0)
  return parents.find((parent) => {
    spin -= slice(parent)
    return spin <= 0
  })?.leaf
}

/** The population is the two most damaging puzzles so far and the latest others. */
export function geneticPicker(facts: SystemFacts, puzzles: readonly PastPuzzle[], random: Random): Picker {
  const points = injectablePoints(facts)
  const graded = puzzles.flatMap(({ leaves: [leaf], result, excluded }): Parent[] =>
    leaf && result && !excluded && ['valid', 'absorbed', 'injection-noop'].includes(result.outcome)
      ? [{ leaf, damage: result.damage }]
      : [],
  )
  const best = graded.toSorted((a, b) => b.damage - a.damage).slice(0, elite)
  const parents = [...best, ...graded.filter((parent) => !best.includes(parent)).slice(elite - population)]
  const offspring: Breed = (types) => {
    const [mother, father] = [roulette(parents, random), roulette(parents, random)]
    if (parents.length < population || !mother || !father) return undefined
    const mutation = random() < mutationRate ? anyOf(['type', 'point', 'params'], random) : undefined
    const keepsType = mutation !== 'type' && types.includes(mother.chaos_type)
    const type = keepsType ? mother.chaos_type : anyOf(types, random)
    const { app } = random() < crossoverRate ? father : mother
    const onApp = (type && points.get(type))?.filter((point) => point.app === app) ?? []
    const kept = mutation === 'point' ? undefined : onApp.find((point) => pointKey(point) === pointKey(mother))
    const point = kept ?? anyOf(onApp, random)
    if (!point) return undefined
    const params = keepsType && mutation !== 'params' ? mother.params : anyParams(point.chaos_type, random)
    return {
      leaf: { ...point, params },
      reason: `It was bred from a ${familyOf(mother)} fault on ${mother.app}, chosen by its damage at the entrance.`,
    }
  }
  return pickerOf(facts, points, [offspring, stratified(points, random)])
}
