import { cpSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readBenchmark } from '@stumper/operations'
import { campaignConfigSchema, chaosTypeNames } from '@stumper/shared'
import { expect, test } from 'vitest'
import { freshConsole } from './support/console.ts'
import { projectRoot } from './support/requirements.ts'
import { hard, lost, scriptedCampaign } from './support/scripted-campaign.ts'
import { jsonLines, runStumper, scratchFolder } from './support/stumper.ts'

const examples = join(projectRoot, 'examples')
const read = (...path: string[]) => readFileSync(join(...path), 'utf8')

function filesIn(folder: string): Record<string, string> {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(folder, name)).isFile(),
  )
  return Object.fromEntries(names.sort().map((name) => [name, readFileSync(join(folder, name), 'latin1')]))
}

/** The example directory, with the marks of files written freehand. */
function oldLoopDirectory() {
  const stateDir = scratchFolder()
  cpSync(join(examples, 'playbook'), stateDir, { recursive: true })
  const folder = join(stateDir, 'shop')
  const repeated = `\ufeff// again\r\n{"round": 7, "picked_faults": [{"app": "cart", "chaos_type": "PodFailure"},],\r\n"submit": {"trace_ids": ["0b9c1c1e-7a31-4c57-9a40-000000000002"]},}`
  writeFileSync(join(folder, 'rounds/round-7-1777339900.json'), repeated)
  writeFileSync(join(folder, 'rounds/round-8-1777340000.json'), '{"round": 8, "picked_faults": [')
  writeFileSync(join(folder, 'candidates.json'), '[]')
  writeFileSync(join(folder, 'PAUSED.md'), '# Paused\nThe detector is at its noise floor.\n')
  return { stateDir, folder }
}

test("a run takes over the old loop's directory, and its export is solved and scored with every server off", async () => {
  const { stateDir, folder } = oldLoopDirectory()
  const where = ['shop', '--sandbox', '--state-dir', stateDir]
  const before = filesIn(folder)
  const dry = await runStumper(['import', ...where, '--dry-run', '--json'])
  expect(jsonLines(dry.stdout)).toMatchObject([
    { result: 'refused', source: expect.stringContaining('round-8-'), detail: expect.stringContaining('line 1') },
    { result: 'unread', source: expect.stringContaining('candidates.json') },
    { result: 'imported', detail: 'round 7, 2 puzzles, 2 faults, valid' },
    { result: 'imported', detail: expect.stringContaining('1 trace counted from another file') },
    { kind: 'pause' },
    { imported: 3, refused: 1, dry_run: true },
  ])
  expect(filesIn(folder)).toEqual(before)

  const run = () => runStumper(['run', ...where, '--rounds', '1', '--k-outer', '6', '--json'])
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringMatching(/Took over 2 round files.*noise floor/s) })
  renameSync(join(folder, 'PAUSED.md'), join(folder, 'PAUSED.old.md'))
  const ran = await run()
  expect(ran.code, ran.stderr).toBe(0)
  for (const name of Object.keys(before).filter((name) => name.startsWith('rounds')))
    expect(filesIn(join(folder, 'rounds'))[name.slice(7)]).toBe(before[name])
  expect(read(folder, 'memory.md')).toContain('checkout retries payment twice')
  expect(read(folder, 'aegisctl_gaps.md')).toContain(before['aegisctl_gaps.md'])

  const out = join(scratchFolder(), 'bench {1}')
  const exported = await runStumper([
    'export',
    ...where,
    '--out',
    out,
    '--datapacks',
    '--outcome',
    'valid,absorbed',
    '--json',
  ])
  const [manifest] = jsonLines(exported.stdout)
  expect(manifest, exported.stderr).toMatchObject({ complete: true, simulated: true, datapacks: manifest.puzzles })
  expect(manifest.puzzles).toBeGreaterThan(0)
  const solutions = jsonLines(read(out, 'answers/answers.jsonl')).filter(({ control }) => !control)
  expect(solutions[0].puzzle).toMatch(/^r9p/)
  const giveaway = new RegExp(
    [...chaosTypeNames, 'chaos', 'ground_truth', 'culprit', ...solutions.map(({ trace_id }) => trace_id)].join('|'),
    'i',
  )
  expect(JSON.stringify(filesIn(join(out, 'answers')))).toMatch(giveaway)
  expect(giveaway.exec(JSON.stringify(filesIn(join(out, 'questions'))))?.[0]).toBeUndefined()

  const saved = join(scratchFolder(), 'answers.jsonl')
  const solved = await runStumper(['solve', out, '--opponent', 'example', '--save', saved, '--json'])
  expect(solved.code, solved.stderr).toBe(0)
  expect(solved.stderr).toContain('These figures are simulated')
  const solutionOf = (name) => solutions.find(({ id, puzzle }) => id === name || puzzle === name)
  const answers = jsonLines(read(saved)).filter(({ puzzle }) => solutionOf(puzzle))
  const isRight = ({ puzzle, causes }) => {
    const { culprits, passed_over } = solutionOf(puzzle)
    const first = causes.filter((name) => !passed_over.includes(name)).slice(0, culprits.length)
    return culprits.every((accepted) => accepted.some((name) => first.includes(name)))
  }
  expect(answers.map(({ status }) => status)).toEqual(solutions.map(() => 'answered'))
  expect(answers.some(isRight)).toBe(true)
  expect(JSON.stringify(jsonLines(solved.stdout).at(-1))).toContain(
    `"solved":${answers.filter(isRight).length / answers.length}`,
  )

  const audited = await runStumper(['audit', out, '--json'])
  const rows = jsonLines(audited.stdout)
  const hardOnes = solutions.filter((solution) => solution.hard).length
  expect(rows.map(({ method }) => method)).toEqual(expect.arrayContaining(['walk', 'baro', 'same-alerts', 'suspects']))
  for (const row of rows.filter(({ kind }) => kind === 'shortcut'))
    expect(row).toMatchObject({ all: { of: solutions.length }, hard: { solved: 0, of: hardOnes } })
  expect(rows.at(-1).all.solved).toBeGreaterThan(0)
  expect(await runStumper(['audit', stateDir])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is no export'),
  })

  expect((await runStumper(['import', ...where, saved])).code).toBe(0)
  const roundFile = readdirSync(join(folder, 'rounds')).find((name) => name.startsWith('round-9-'))
  const valid = JSON.parse(read(folder, 'rounds', roundFile)).puzzles.filter(({ outcome }) => outcome === 'valid')
  expect(valid.length).toBeGreaterThan(0)
  for (const { id, ...entry } of valid) {
    const correct = isRight(answers.find(({ puzzle }) => puzzle === solutionOf(id).id))
    expect(entry).toMatchObject({
      hard_by: 'example',
      hard: !correct && solutionOf(id).fairness === 'fair',
      pending_offline_rca: false,
      offline_rca: { correct },
    })
  }
})

test('import and export work against a deployed console', async () => {
  const deployed = await freshConsole()
  const { play, append } = await scriptedCampaign(deployed)
  await play('cart')
  await play('=cmd|x', hard)
  await play('search', lost)
  await append(await play('auth', hard), { type: 'puzzle.excluded', data: { excluded: true, reason: 'a bad night' } })
  const cwd = scratchFolder()
  const stumper = (server: string, command: string, ...args: string[]) =>
    runStumper([command, 'shop', '--server', server, '--json', ...args], { cwd })

  const exported = await stumper(deployed.url, 'export', '--format', 'csv', '--difficulty', 'high')
  expect(jsonLines(exported.stdout), exported.stderr).toMatchObject([
    { puzzles: 1, hard_by: { panel: 1 }, datapacks: 0 },
  ])
  expect((await readBenchmark(join(cwd, 'shop-benchmark'))).entries).toMatchObject([
    { system: 'shop', datapack: null, answer: { hard: true, key: { culprits: [['=cmd|x', 'db']] } } },
  ])
  expect(await stumper(deployed.url, 'export', '--out', '.')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('neither empty'),
  })

  const { folder } = oldLoopDirectory()
  const imported = await stumper(deployed.url, 'import', folder, join(examples, 'answers/answers.csv'))
  expect(imported.code).toBe(2)
  expect(
    jsonLines(imported.stdout)
      .map(({ kind, result }) => `${kind} ${result}`)
      .slice(0, -1),
  ).toEqual([
    'file refused',
    'file unread',
    ...['round', 'round', 'memory', 'gap', 'pause', 'answer'].map((kind) => `${kind} imported`),
    ...Array(2).fill('answer refused'),
  ])
  await deployed.systems.view.caughtUp()
  expect(deployed.systems.get('shop')).toMatchObject({
    last_round: 7,
    memory: expect.stringContaining('retries'),
    campaigns: [{ status: 'paused' }],
  })

  expect((await stumper(deployed.url, 'export', '--log', 'shop.jsonl.gz')).code).toBe(0)
  const real = await freshConsole()
  await real.systems.command('ts', { do: 'start', campaign: 'c', config: campaignConfigSchema.parse({}) })
  const refused = await stumper(real.url, 'import', 'shop.jsonl.gz')
  expect([refused.code, await real.log.loadPuzzle({ system: 'shop', campaign: 'c1', puzzle: 'r1p1' })]).toEqual([
    2,
    undefined,
  ])
  expect(refused.stderr).toContain('holds real campaigns of ts')

  const second = await freshConsole()
  expect((await stumper(second.url, 'import', 'shop.jsonl.gz')).code).toBe(0)
  const ref = { system: 'shop', campaign: 'c1', puzzle: 'r1p1' }
  const [original, restored] = await Promise.all([deployed, second].map(({ log }) => log.loadPuzzle(ref)))
  expect(restored).toEqual({ ...original, seq: restored.seq })
  expect(restored.answers).toMatchObject([{ opponent: 'café-agent' }])
})
