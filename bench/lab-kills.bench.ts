// A campaign on the lab's real processes, while its services and the whole run are killed.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { pause, poll } from '@stumper/runtime'
import { roundFileSchema, seededRandom } from '@stumper/shared'
import { descendantsOf, type Process, stillAlive } from '../test/support/processes.ts'
import { buildBundle, stumperScript } from './rig/bundle.ts'
import { inScratchFolder } from './rig/scratch.ts'
import { reportTarget } from './targets.ts'

const [rounds, kills] = [15, 20]
const victims = [
  'serve applier',
  'serve planner',
  'serve verifier',
  'serve applier',
  'serve grader',
  'serve console',
  'the run',
]

await buildBundle()
await inScratchFolder(async (folder) => {
  const random = seededRandom('lab-kills', 1)
  const started: Process[] = []
  let [killed, submitted] = [0, 0]
  for (let code: number | null = null; code !== 0; ) {
    const args = [
      'run',
      'market',
      '--backend',
      'local',
      '--rounds',
      `${rounds}`,
      '--k-outer',
      '2',
      '--state-dir',
      folder,
    ]
    const run = spawn(process.execPath, [stumperScript, ...args], { stdio: ['ignore', 'ignore', 'pipe'] })
    const ended = once(run, 'exit')
    for await (const line of createInterface({ input: run.stderr })) {
      if (!/ submitted to /.test(line) || ++submitted * kills < (killed + 1) * (2 * rounds - 4) || killed === kills)
        continue
      await pause(6000 * random())
      const [family, name = ''] = [descendantsOf(run.pid), victims[killed % victims.length]]
      const pid = name === 'the run' ? run.pid : family.find(({ command }) => command.endsWith(name))?.pid
      started.push(...family)
      if (pid && process.kill(pid, 'SIGKILL')) console.error(`${++killed}: killed ${name}`)
    }
    ;[code] = await ended
    if (code) throw new Error(`The run exited with ${code}.`)
  }
  const state = join(folder, 'market')
  const read = (name: string): Promise<string> => readFile(join(state, name), 'utf8')
  const files = await Promise.all((await readdir(join(state, 'rounds'))).map((name) => read(`rounds/${name}`)))
  const puzzles = files.flatMap((text) => roundFileSchema.parse(JSON.parse(text)).puzzles)
  const sent = (await read('loop.log')).match(/r\d+p\d+(?= (submitted|adopted) as)/g) ?? []
  await poll({ everyMs: 200, withinMs: 10_000 }, () => stillAlive(started).length === 0 || undefined)
  const outcomes = puzzles.map(({ outcome }) => outcome)
  console.log(
    { puzzles: puzzles.length, killed },
    [...new Set(outcomes)].map((one) => `${outcomes.filter((other) => other === one).length} ${one}`),
  )
  reportTarget('kills', killed, '>=', kills)
  reportTarget('puzzles injected twice', sent.length - new Set(sent).size, '<=', 0)
  reportTarget('puzzles with no outcome', outcomes.filter((outcome) => !outcome).length, '<=', 0)
  reportTarget('processes left', stillAlive(started).length, '<=', 0)
})
