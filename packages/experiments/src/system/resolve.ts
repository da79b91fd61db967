import { backends, leafOfFault, limitsOf, parametersOf } from '@stumper/backends'
import { faultNamed, type WrittenFault } from '@stumper/cluster'
import { checkLeaves } from '@stumper/planning'
import {
  type BackendName,
  BadInput,
  describeLeaf,
  type Leaf,
  nearest,
  type Point,
  seededRandom,
  targetSchema,
} from '@stumper/shared'
import type { Experiment } from '../experiment.ts'
import { entranceOfFile, trapText } from '../files/faults.ts'
import { isGlob, matchesGlob } from '../glob.ts'

export interface Points {
  /** Null when the experiment needs no catalog. */
  all: readonly Point[] | null
  /** Those that run as named. */
  reachable: ReadonlySet<Point>
}

/** Whether the point is the place that `named` means, which may leave fields out. */
export function isAt(point: Point, named: Pick<Point, 'target'>): boolean {
  const has = new Map(Object.entries(point.target))
  const spelt = (field: string, value: unknown): string =>
    field === 'http_method' || field === 'operation' ? String(value).toLowerCase() : String(value)
  return Object.entries(named.target).every(
    ([field, value]) => spelt(field, has.get(field) ?? value) === spelt(field, value),
  )
}

function leafAt(written: WrittenFault, point: Pick<Point, 'app' | 'target'>, backend: BackendName): Leaf | undefined {
  const fault = faultNamed(written.type)
  const taken = Object.entries(point.target).filter(
    ([field]) => fault && Object.hasOwn(parametersOf(fault, backend), field),
  )
  const read = leafOfFault(
    { ...written, app: point.app, params: { ...Object.fromEntries(taken), ...written.params } },
    backend,
  )
  return 'leaf' in read ? read.leaf : undefined
}

function whyNone(written: WrittenFault, all: readonly Point[], ofApp: readonly Point[]): string {
  const apps = [...new Set(all.map(({ app }) => app))]
  if (!apps.some((app) => matchesGlob(written.app, app))) {
    const near = nearest(written.app, apps)
    return `no service in the catalog matches ${written.app}; ${near ? `did you mean '${near}'?` : `it has ${apps.slice(0, 12).join(', ') || 'none'}`}`
  }
  if (ofApp.length === 0) return `the catalog has no ${written.type} point on ${written.app}`
  return `the catalog has no such point; it has ${ofApp.slice(0, 5).map(describeLeaf).join('; ')}`
}

/** Every leaf that the fault may mean. Those that aegis runs as named come alone, if there are any. */
function candidatesOf(written: WrittenFault, points: Points, { backend, allowTraps }: Experiment): Leaf[] | string {
  const asNamed = isGlob(written.app) ? undefined : leafAt(written, { app: written.app, target: {} }, backend)
  const { ownCatalog } = backends[backend].traits
  if (asNamed && !ownCatalog) return [asNamed]
  const fault = faultNamed(written.type)
  const all = points.all ?? []
  const named = {
    target: Object.fromEntries(Object.entries(written.params).filter(([name]) => name in targetSchema.shape)),
  }
  // A fault that only a direct backend has is in no catalog, and takes its service from any point.
  const ofType = all.filter((point) => point.chaos_type === fault?.chaos_type || fault?.name !== fault?.chaos_type)
  const ofApp = ofType.filter((point) => matchesGlob(written.app, point.app))
  const matching = ofApp.filter((point) => isAt(point, named))
  const exact = matching.filter((point) => points.reachable.has(point))
  const leaves = (exact.length > 0 ? exact : matching).flatMap((point) => {
    const leaf = leafAt(written, point, backend)
    // Such a platform knows a point by its catalog's spelling, down to fields that no file may set.
    return leaf ? { ...leaf, ...(ownCatalog ? { target: point.target, point_id: point.point_id } : {}) } : []
  })
  if (leaves.length === 0)
    return asNamed && allowTraps.includes('not-in-catalog') ? [asNamed] : whyNone(written, all, ofApp)
  const distinct = new Map(leaves.map((leaf) => [JSON.stringify([leaf.app, leaf.target]), leaf]))
  return [...distinct].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, leaf]) => leaf)
}

/** The leaves of each run. The same seed and catalog give the same ones, whatever the catalog's order. */
export function resolveRuns(experiment: Experiment, points: Points, seed: number, runs: number): Leaf[][] {
  const { file, name, system, backend, allowTraps } = experiment
  const refuse = (reason: string): BadInput => new BadInput(`${file}: ${name}: ${reason.replace(/(?<!\?)$/, '.')}`)
  const choices = experiment.systemFaults.map((written) => {
    const candidates = candidatesOf(written, points, experiment)
    if (typeof candidates === 'string') throw refuse(candidates)
    return candidates
  })
  const limits = limitsOf(backend)
  const trapsOf = (leaves: Leaf[]) =>
    checkLeaves(leaves, { limits, entrance: entranceOfFile(system) }).filter(({ rule }) => !allowTraps.includes(rule))
  return Array.from({ length: runs }, (_, run) => {
    const random = seededRandom(seed, name, run)
    const picked = new Map<Leaf[], Leaf>()
    // The fault with the fewest choices goes first, so that a glob does not take its service.
    for (const candidates of choices.toSorted((a, b) => a.length - b.length)) {
      const allowed = candidates.filter((leaf) => trapsOf([...picked.values(), leaf]).length === 0)
      const leaf = allowed[Math.floor(random() * allowed.length)]
      if (!leaf)
        throw refuse(
          trapsOf([...picked.values(), ...candidates.slice(0, 1)])
            .map(trapText)
            .join('. '),
        )
      picked.set(candidates, leaf)
    }
    return choices.flatMap((candidates) => picked.get(candidates) ?? [])
  })
}
