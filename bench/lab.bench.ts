import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { loadSystemFile } from '@stumper/lab'
import { median } from 'simple-statistics'
import { type LabCase, readCases } from './lab/cases.ts'
import { injectMissing } from './lab/inject.ts'
import { measureOverhead, overheadSchema } from './lab/overhead.ts'
import { scoreCases } from './lab/score.ts'
import { buildBundle } from './rig/bundle.ts'
import { reportTarget } from './targets.ts'

const { values } = parseArgs({
  options: {
    faults: { type: 'string', default: '200' },
    seed: { type: 'string', default: '1' },
    /** Where the datapacks are kept. Run on it again, the benchmark does only what is missing. */
    dir: { type: 'string' },
    /** Scores what the folder has, and starts nothing. */
    score: { type: 'boolean', default: false },
  },
})
const seed = Number(values.seed)
const folder = values.dir ?? join(import.meta.dirname, 'results', `lab-${seed}`)
const overheadFile = join(folder, 'overhead.json')

/** The last quarter against the second, in the lab's longest start. The first quarter is its warm-up. */
function memoryGrowth(cases: readonly LabCase[]): { growth: number; faults: number; megabytes: number } {
  const starts = [...new Set(cases.map(({ lab_start }) => lab_start))]
  const [longest = []] = starts
    .map((start) => cases.filter(({ lab_start }) => lab_start === start).map((one) => one.lab_memory_bytes))
    .sort((a, b) => b.length - a.length)
  const quarter = (nth: number): number =>
    median(longest.slice(Math.floor(((nth - 1) * longest.length) / 4), Math.ceil((nth * longest.length) / 4)))
  return { growth: quarter(4) / quarter(2), faults: longest.length, megabytes: Math.round(quarter(4) / 2 ** 20) }
}

if (!values.score) await buildBundle()
const system = await loadSystemFile('market')
if (!values.score) {
  mkdirSync(folder, { recursive: true })
  await injectMissing(system, folder, Number(values.faults), seed)
  if (!existsSync(overheadFile)) writeFileSync(overheadFile, JSON.stringify(await measureOverhead(system, seed)))
}

const cases = readCases(folder)
if (cases.length === 0) throw new Error(`${folder} has no cases. Run the benchmark without --score first.`)
console.log(`${cases.length} real faults on market, kept in ${folder}`)
await scoreCases(system, folder, cases, seed)
const { growth, faults, megabytes } = memoryGrowth(cases)
reportTarget(`the lab's memory over ${faults} faults, last quarter (${megabytes} MB) to second`, growth, '<=', 1.1)
if (existsSync(overheadFile)) {
  const overhead = overheadSchema.parse(JSON.parse(readFileSync(overheadFile, 'utf8')))
  const { directMs, throughLabMs, labCores, applicationCores, clickHouseCores } = overhead
  const [direct, through] = [directMs, throughLabMs].map((ms) => ms.toFixed(1))
  reportTarget(
    `median latency, in the lab (${through} ms) to wired directly (${direct} ms)`,
    throughLabMs / directMs,
    '<=',
    1.3,
  )
  const [lab, application, clickHouse] = [labCores, applicationCores, clickHouseCores].map((cores) => cores.toFixed(2))
  reportTarget(`CPU, the lab (${lab} cores) to the application (${application})`, labCores / applicationCores, '<=', 1)
  console.log(`ClickHouse took ${clickHouse} cores besides.`)
}
