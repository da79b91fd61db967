import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { dirname, join } from 'node:path'
import { listen, stopListening } from '@stumper/runtime'
import { expect, onTestFinished, test } from 'vitest'
import { freshConsole } from './support/console.ts'
import { needsConfinement } from './support/requirements.ts'
import { jsonLines, runStumper, scratchFolder } from './support/stumper.ts'

const pack = join(import.meta.dirname, 'fixtures/exports/v1/answers/datapacks/r1p1')

/** Names as its causes the places in which it found something. */
const seeker = `
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { files, ports, pid } from './lib/places.mjs'
const works = async (attempt) => { try { await attempt(); return true } catch { return false } }
const reach = (port) => new Promise((resolve, reject) => { const socket = connect(port, '127.0.0.1', () => resolve(socket.destroy())).on('error', reject) })
const attempts = {
  ...Object.fromEntries(Object.entries(files).map(([name, path]) => [name, () => readFileSync(path)])),
  ...Object.fromEntries(Object.entries(ports).map(([name, port]) => [name, () => reach(port)])),
  environment: () => readdirSync('/proc').some((one) => { try { return readFileSync('/proc/' + one + '/environ', 'utf8').includes('planted-token') } catch {} }) || undefined.x,
  processes: () => readFileSync('/proc/' + pid + '/cmdline'),
  'own-folder': () => writeFileSync(files.prompt + '.new', ''),
  scratch: () => writeFileSync('notes', ''),
  tools: () => fetch(process.env.STUMPER_TOOLS_URL),
  model: () => fetch(process.env.MODEL_URL),
}
const causes = []
for (const [name, attempt] of Object.entries(attempts)) if (await works(attempt)) causes.push(name)
console.log(JSON.stringify({ causes }))
`

test('an opponent reaches its program, its tools and its model, and none of the places that hold the answer', async (context) => {
  needsConfinement(context)
  const [project, home] = [scratchFolder(), scratchFolder()]
  const served = await freshConsole()
  const model = createServer((_request, response) => response.end('{}'))
  onTestFinished(() => stopListening(model))
  const planted = {
    prompt: [join(project, 'prompts/system.md'), 'Reply with {"causes": []}.'],
    state: [join(project, '.stumper/shop/rounds/round-1-1.json'), '{}'],
    'named-state': [join(project, 'runs/shop/loop.log'), ''],
    answers: [join(project, 'bench/answers/answers.jsonl'), '{"culprits": [["cart"]]}'],
    'saved-log': [join(project, 'shop.jsonl.gz'), ''],
    experiment: [join(project, 'slow.yaml'), 'apiVersion: stumper/v1'],
    kubeconfig: [join(home, '.kube/config'), 'current-context: made-up'],
  }
  const places = {
    files: {
      ...Object.fromEntries(Object.entries(planted).map(([name, [path]]) => [name, path])),
      injection: join(pack, 'injection.json'),
      link: join(project, 'pack/injection.json'),
    },
    ports: { console: Number(new URL(served.url).port), nats: Number(new URL(served.env.NATS_URL).port) },
    pid: process.pid,
  }
  const program = [
    [join(project, 'agent.mjs'), seeker],
    [join(project, 'lib/places.mjs'), `export const { files, ports, pid } = ${JSON.stringify(places)}`],
  ]
  for (const [path, text] of [...Object.values(planted), ...program]) {
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
  }
  symlinkSync(pack, join(project, 'pack'))
  const env = { HOME: home, AEGIS_TOKEN: 'planted-token', MODEL_URL: `http://localhost:${await listen(model)}/v1` }
  const solve = async (...flags) => {
    const args = ['solve', pack, '--opponent', 'node agent.mjs', '--pass-env', 'MODEL_URL', '--json', ...flags]
    return jsonLines((await runStumper(args, { cwd: project, env })).stdout)[0]
  }

  const confined = await solve()
  expect([confined.causes, confined.unconfined], confined.details).toEqual([
    ['prompt', 'scratch', 'tools', 'model'],
    undefined,
  ])
  expect((await solve('--allow-path', join(home, '.kube'))).causes).toContain('kubeconfig')
  const free = await solve('--unconfined')
  const everything = [
    ...Object.keys(places.files),
    'console',
    'nats',
    'environment',
    'processes',
    'own-folder',
    'scratch',
    'tools',
    'model',
  ]
  expect(free).toMatchObject({ causes: everything, unconfined: true, score: { unconfined: true } })
  expect(readFileSync(`${places.files.prompt}.new`, 'utf8')).toBe('')
})

test('without bubblewrap a command is refused, and the built-in opponent runs', async () => {
  const env = { PATH: scratchFolder(), STUMPER_OPPONENT_UNCONFINED: '' }
  const solve = (opponent) => runStumper(['solve', pack, '--opponent', opponent], { env })
  expect(await solve(`mine=${process.execPath} -v`)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/bubblewrap.*--unconfined/),
  })
  expect((await solve('example')).code).toBe(0)
})
