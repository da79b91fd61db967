import {
  chaosTypes,
  culpritsOf,
  families,
  familyOf,
  type Leaf,
  type Point,
  type Random,
  seededRandom,
} from '@stumper/shared'
import { pick } from '../accuracy/trials.ts'

/** Sizes that a person would try on a system whose requests take tens of milliseconds. Each is drawn on a log scale. */
const ranges: Readonly<Record<string, readonly [number, number]>> = {
  latency: [50, 2000],
  delay_duration: [100, 4000],
  latency_duration: [100, 4000],
  cpu_load: [80, 100],
  cpu_worker: [1, 8],
  memory_size: [128, 1024],
  rate: [1, 3],
  limit: [20_971_520, 20_971_520],
  buffer: [50, 1600],
}

function leafAt(point: Point, random: Random): Leaf {
  const params = Object.entries(chaosTypes[point.chaos_type].params).flatMap(([name, param]) => {
    if (param.kind === 'choice') return [[name, pick(param.choices, random)]]
    const [min, max] = ranges[name] ?? []
    return min && max ? [[name, Math.round(min * (max / min) ** random())]] : []
  })
  return { ...point, params: Object.fromEntries(params) }
}

/** A type of the family at random, and then a point of that type. */
function drawLeaf(points: readonly Point[], turn: number, random: Random): Leaf {
  const ofFamily = points.filter((point) => familyOf(point) === families[turn % families.length])
  const type = pick([...new Set(ofFamily.map((point) => point.chaos_type))], random)
  const ofType = ofFamily.filter((point) => point.chaos_type === type)
  return leafAt(pick(ofType, random), random)
}

/** The families take turns. With each fault come claims of one fault of each family, on services that it leaves alone. */
export function drawCase(points: readonly Point[], seed: number, index: number): { fault: Leaf; false_claims: Leaf[] } {
  const random = seededRandom('lab', seed, index)
  const fault = drawLeaf(points, index, random)
  const elsewhere = points.filter((point) => !culpritsOf(point).some((name) => culpritsOf(fault).includes(name)))
  return { fault, false_claims: families.map((_, turn) => drawLeaf(elsewhere, turn, random)) }
}
