/** Planning ten puzzles, against merely reading the catalog and against a catalog of ten times the points. */
import { catalogPageSchema, targetOfPoint } from '@stumper/aegis'
import { catalogWithin, planRound, trafficOf } from '@stumper/planning'
import { chaosTypes, culpritsOf, gradeSchema, type Point } from '@stumper/shared'
import { Laboratory, realSystem } from './strategies/laboratory.ts'
import { PaperCampaign } from './strategies/paper-campaign.ts'
import { reportTarget } from './targets.ts'

const system = 'ts'
const pageSize = 500
const repeats = 5

const laboratory = await Laboratory.open(realSystem(system))
const normals = await laboratory.normalWindows(1, 6)
await laboratory.close()

/** A history of 200 valid puzzles, in the usual sizes. What else the grades say does not change the time of fitting them. */
const traffic = trafficOf(normals, { system })
const paper = new PaperCampaign(system, { k_outer: 20, strategy: 'random' })
for (let round = 0; round < 10; round++)
  for (const { id, leaves } of paper.plan({ catalog: laboratory.catalog, traffic }).round?.puzzles ?? []) {
    const grade = gradeSchema.parse({
      meaning: 2,
      outcome: 'valid',
      roles: leaves.map((_, place) => (place === 2 ? 'distractor' : 'cause')),
      culprits: leaves.toSpliced(2, 1).map(culpritsOf),
      leaves: leaves.map(({ app, chaos_type }) => ({ app, chaos_type, verdict: 'landed', evidence: '' })),
      slo: { impact: 'violated', evidence: '' },
      retro_grade: { detector_verdict: 'fired', slo_impact: 'violated', notes: null },
    })
    paper.grade(id, grade)
  }
paper.append({ type: 'campaign.finished', data: { campaign: paper.campaign.id } })
paper.start('c2', { k_outer: 10 })

/** The manifests' points, and as many more on further classes, which is how aegis's own catalog reached 32,000. */
function pointsOf(count: number): Point[] {
  const real = [...laboratory.catalog.apps.values()]
    .flatMap((types) => [...types.values()].flat())
    .map(({ point }) => point)
  const inCode = real.filter(({ target }) => target.class)
  const copies = Array.from({ length: Math.ceil(count / inCode.length) }, (_, copy) =>
    inCode.map((point) => ({
      ...point,
      point_id: `${point.point_id}${copy}`,
      target: { ...point.target, class: `v${copy}.${point.target.class}` },
    })),
  )
  // Through JSON, so that its strings are like those of a reply.
  return JSON.parse(JSON.stringify([...real, ...copies.flat()].slice(0, count)))
}

function pagesOf(points: readonly Point[]): string[] {
  const rows = points.map((point) => ({
    id: point.point_id,
    system_name: system,
    service_id: 1,
    service_name: point.app,
    capability_name: chaosTypes[point.chaos_type].capability,
    target: targetOfPoint(point),
    source: 'import',
    status: 'active',
    created_at: '2026-06-01T00:00:00Z',
    updated_at: '2026-06-01T00:00:00Z',
  }))
  return Array.from({ length: rows.length / pageSize }, (_, page) =>
    JSON.stringify({ total: rows.length, points: rows.slice(page * pageSize, (page + 1) * pageSize) }),
  )
}

/** From points and profiles to a round, with nothing kept from the last time, and with every point a candidate. */
function plan(points: readonly Point[]): void {
  const facts = { catalog: catalogWithin(points, points), traffic: trafficOf(normals, { system }), exactPoints: true }
  if (planRound(paper.situation(facts)).round?.puzzles.length !== 10) throw new Error('The round is not full.')
}

/** CPU time, which other work on the machine disturbs least. */
function cpuMs(work: () => unknown): number {
  const before = process.cpuUsage()
  work()
  const { user, system } = process.cpuUsage(before)
  return (user + system) / 1000
}

const [points, tenTimes] = [pointsOf(32_000), pointsOf(320_000)]
const pages = pagesOf(points)
const runs = Array.from({ length: repeats }, () => ({
  parse: cpuMs(() => pages.map((page) => catalogPageSchema.parse(JSON.parse(page)))),
  plan: cpuMs(() => plan(points)),
  planMore: cpuMs(() => plan(tenTimes)),
}))
const best = (side: keyof (typeof runs)[number]): number => Math.min(...runs.map((run) => run[side]))
console.log(
  `32,000 points: parsed and validated in ${best('parse').toFixed(0)} ms, planned in ${best('plan').toFixed(0)} ms`,
)
console.log(`320,000 points: planned in ${best('planMore').toFixed(0)} ms`)
reportTarget('planning over parsing', best('plan') / best('parse'), '<=', 3)
reportTarget('ten times the points', best('planMore') / best('plan'), '<=', 12)
