/**
 * Runs campaigns one after another on one log, and audits the whole log after each. The last one's log and sandbox are
 * kept in bench/results/faults, so the same command resumes. A run that ends well deletes them.
 */
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { type FaultReport, runFaultCampaign } from './faults/campaign.ts'
import { buildBundle } from './rig/bundle.ts'
import { reportTarget } from './targets.ts'

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    puzzles: { type: 'string', default: '1000' },
    kills: { type: 'string', default: '220' },
    'more-nats-kills': { type: 'string', default: '0' },
    nodes: { type: 'string', default: '1' },
    nats: { type: 'string' },
  },
})

const puzzlesPerCampaign = 200
const campaigns = Math.ceil(Number(values.puzzles) / puzzlesPerCampaign)
const shareOf = (total: string): number => Math.ceil(Number(total) / campaigns)
const { seed, puzzles, kills, nodes, 'more-nats-kills': moreNatsKills } = values
const results = join(import.meta.dirname, 'results/faults', [seed, puzzles, kills, moreNatsKills, nodes].join('-'))
const reportsFile = join(results, 'reports.json')
const keptAfter = (count: number): string => join(results, `after-${count}`)

await buildBundle()
const reports: (FaultReport & { seconds: number })[] = existsSync(reportsFile)
  ? JSON.parse(readFileSync(reportsFile, 'utf8'))
  : []
while (reports.length < campaigns) {
  const [done, startedAt] = [reports.length, performance.now()]
  rmSync(keptAfter(done + 1), { recursive: true, force: true })
  const report = await runFaultCampaign({
    seed: Number(seed) * campaigns + done,
    puzzles: shareOf(puzzles),
    kills: shareOf(kills),
    moreNatsKills: shareOf(moreNatsKills),
    natsNodes: Number(nodes),
    natsProgram: values.nats,
    giveUpAfterMs: 120_000 + 6000 * shareOf(puzzles),
    startFrom: done > 0 ? keptAfter(done) : undefined,
    keepIn: keptAfter(done + 1),
    say: (line) => console.error(`Campaign ${done + 1} of ${campaigns}, ${line}`),
  })
  for (const violation of report.violations) console.error(violation)
  reports.push({ ...report, seconds: Math.round((performance.now() - startedAt) / 1000) })
  writeFileSync(reportsFile, JSON.stringify(reports))
  rmSync(keptAfter(done), { recursive: true, force: true })
}

const total = (figure: (report: (typeof reports)[number]) => number): number =>
  reports.reduce((sum, report) => sum + figure(report), 0)
const actNames = [...new Set(reports.flatMap(({ acts }) => Object.keys(acts)))]
const violations = new Set(reports.flatMap((report) => report.violations))
console.log('Simulated platform, real processes:', {
  ...reports.at(-1),
  violations,
  acts: Object.fromEntries(actNames.map((name) => [name, total(({ acts }) => acts[name] ?? 0)])),
  killedAtCommit: total((report) => report.killedAtCommit),
  repliesDropped: total((report) => report.repliesDropped),
  seconds: total((report) => report.seconds),
})
reportTarget('broken promises', violations.size, '<=', 0)
if (violations.size === 0) rmSync(results, { recursive: true })
