// npm run bench -- regrade [puzzles]
import { execFile } from 'node:child_process'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { EventLog, withCleanups } from '@stumper/runtime'
import { startNats } from '@stumper/sandbox/servers'
import { generateLog } from './regrade/generated-log.ts'
import type { Pass } from './regrade/pass.ts'
import { simulatedPuzzles } from './regrade/simulated-puzzles.ts'
import { reportTarget } from './targets.ts'

const puzzles = Number(process.argv[2] ?? 10_000)
const pool = await simulatedPuzzles(40)

async function pass(kind: 'read' | 'regrade', url: string, count: number): Promise<Pass> {
  const script = join(import.meta.dirname, 'regrade', 'pass.ts')
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--expose-gc',
    '--import',
    'tsx',
    script,
    kind,
    url,
    String(count),
  ])
  const result: Pass = JSON.parse(stdout)
  if (result.puzzles !== count || result.changed !== 0) throw new Error(`${kind} gave ${stdout}`)
  const figures = `${Math.round(count / result.seconds)} a second, ${result.cpuSeconds.toFixed(1)} s of CPU`
  console.log(`${kind} of ${count} simulated puzzles: ${figures}, ${result.liveMb.toFixed(0)} MB live`)
  return result
}

await withCleanups(async (defer) => {
  async function logOf(count: number): Promise<string> {
    const storeDir = await mkdtemp(join(tmpdir(), 'stumper-bench-'))
    defer(() => rm(storeDir, { recursive: true, force: true }))
    const nats = await startNats({ storeDir })
    defer(() => nats.stop())
    const log = await EventLog.open({ NATS_URL: nats.url })
    await generateLog(log, { puzzles: count, pool }).finally(() => log.close())
    return nats.url
  }
  const tenth = Math.ceil(puzzles / 10)
  const small = await pass('regrade', await logOf(tenth), tenth)
  const url = await logOf(puzzles)
  // A read on either side of the re-grade evens out a change in the machine's load.
  const before = await pass('read', url, puzzles)
  const large = await pass('regrade', url, puzzles)
  const after = await pass('read', url, puzzles)
  reportTarget(
    'rate of re-grading over that of the faster read',
    Math.min(before.seconds, after.seconds) / large.seconds,
    '>=',
    0.25,
  )
  reportTarget('live memory at ten times the puzzles', large.liveMb / small.liveMb, '<=', 1.25)
})
