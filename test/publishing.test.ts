import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { openDatapackCase } from '@stumper/opponents'
import { expect, onTestFinished, test } from 'vitest'
import { needs, sharedPath } from './support/requirements.ts'
import { jsonLines, runStumper, scratchFolder } from './support/stumper.ts'

const read = (...path) => readFileSync(join(...path), 'utf8')
const fixture = (name) => join(import.meta.dirname, 'fixtures', name)

function commandsIn(cwd) {
  const run = (line, ...more) =>
    runStumper([...line.split(' '), ...more], {
      cwd,
      env: { STUMPER_SANDBOX_SPANS: '2000', STUMPER_SANDBOX_PUZZLE_S: '0.1' },
    })
  const json = async (line, ...more) => {
    const { code, stdout, stderr } = await run(`${line} --json`, ...more)
    expect(code, stdout + stderr).toBe(0)
    return jsonLines(stdout)
  }
  return { run, json }
}

test('a campaign is published, answered, scored and compared, and no other log or export gets mixed in', {
  timeout: 600_000,
}, async () => {
  const cwd = scratchFolder()
  const { run, json } = commandsIn(cwd)
  const [own, other] = ['shop --sandbox --state-dir own', 'shop --sandbox --state-dir other']
  await json(`run ${own} --rounds 3 --k-outer 4 --seed 1`)
  await json(`run ${other} --rounds 1 --k-outer 3 --seed 2`)
  const [manifest] = await json(`export ${own} --datapacks --out bench --license CC-BY-4.0`)
  const [questions, solutions] = ['questions', 'answers'].map((side) =>
    jsonLines(read(cwd, 'bench', side, `${side}.jsonl`)),
  )
  const packs = questions.map(({ datapack }) => join(cwd, 'bench/questions', datapack))

  expect(manifest).toMatchObject({ stumper_benchmark: 2, controls: 1, puzzles: questions.length - 1 })
  expect(questions.map(({ id }) => id)).toEqual(questions.map(({ id }) => id).sort())
  const looks = packs.map((pack, place) => [
    read(pack, 'env.json').replace(/shop\d/, ''),
    readdirSync(pack).map((name) => [name, statSync(join(pack, name)).size]),
    { ...questions[place].symptom, alerts: questions[place].symptom.alerts.length > 0 },
  ])
  for (const look of looks) expect(look).toEqual(looks[0])
  expect(solutions.filter(({ control }) => control)).toMatchObject([{ culprits: [], faults: [] }])
  expect(read(cwd, 'bench/README.md')).toMatch(/simulated.*CC-BY-4\.0.*\| baro \|.*seed 1,/s)
  expect(JSON.parse(read(cwd, 'bench/croissant.json')).distribution[0].sha256).toBe(
    manifest.files['questions/questions.jsonl'],
  )

  const solve = 'solve bench --opponent mine@1=example --opponent mine@2=example --jobs 2 --save both.jsonl'
  await json(`${solve} --split test`)
  const firstPart = read(cwd, 'both.jsonl')
  expect((await run(solve)).stderr).toContain('--resume')
  appendFileSync(join(cwd, 'both.jsonl'), '{"puzzle":"q1')
  await json(`${solve} --resume`)
  expect(read(cwd, 'both.jsonl').startsWith(firstPart)).toBe(true)
  expect(jsonLines(read(cwd, 'both.jsonl'))).toHaveLength(2 * questions.length)

  const foreign = await run(`import ${other} both.jsonl --json`)
  expect([foreign.code, jsonLines(foreign.stdout).at(-1).imported]).toEqual([2, 0])
  const judges = async () => (await json(`puzzles ${own}`))[0].puzzles.map(({ hard, hard_by }) => [hard, hard_by])
  const before = await judges()
  expect((await json(`import ${own} both.jsonl`)).at(-1)).toMatchObject({ imported: 2 * manifest.puzzles, refused: 0 })
  expect(await judges()).not.toEqual(before)
  expect(await json(`compare ${own} mine@1 mine@2`)).toMatchObject([
    { verdict: 'not proved', old: { of: manifest.puzzles }, gained: [] },
  ])
  await json(`import ${own} both.jsonl --undo`)
  expect(await judges()).toEqual(before)

  const elsewhere = scratchFolder()
  cpSync(join(cwd, 'bench'), join(elsewhere, 'bench'), { recursive: true })
  const table = (answer) => `id,causes\n${solutions.map((one) => `${one.id},"${answer(one) || '[]'}"\n`).join('')}`
  writeFileSync(
    join(elsewhere, 'v1.csv'),
    table(() => 'nobody'),
  )
  writeFileSync(
    join(elsewhere, 'v2.csv'),
    table(({ culprits }) => culprits.map(([service]) => service).join()),
  )
  const away = commandsIn(elsewhere)
  const scores = await away.json('score bench v1.csv v2.csv')
  expect(scores.map(({ opponent, rows, false_alarms }) => [opponent, rows[0].solved.rate, false_alarms.rate])).toEqual([
    ['v1', 0, 1],
    ['v2', 1, 0],
  ])
  expect((await away.run('compare bench v1.csv v2.csv')).stdout).toContain('v2 is better than v1')
  expect(await away.run('compare bench v2.csv v1.csv')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('is worse'),
  })
  const wrong = jsonLines(read(cwd, 'both.jsonl')).map((row) => JSON.stringify({ ...row, causes: ['nobody'] }))
  writeFileSync(join(elsewhere, 'wrong.jsonl'), wrong.join('\n'))
  expect((await away.run('score bench wrong.jsonl --wrong')).stdout).toMatch(
    /said +nobody.*cause +\w.*calls +call_graph.*solution symptom/s,
  )
  for (const { datapack } of questions)
    appendFileSync(join(elsewhere, 'bench/questions', datapack, 'abnormal_traces.parquet'), 'x')
  expect((await away.run('audit bench')).stderr).toContain('does not match its checksum')
  appendFileSync(join(elsewhere, 'bench/answers/answers.jsonl'), '\n')
  expect(await away.run('score bench v1.csv')).toMatchObject({ code: 2, stderr: expect.stringContaining('checksum') })

  const mine = [
    join(cwd, 'bench/questions/datapacks/notes.txt'),
    join(packs[0], 'notes.txt'),
    join(cwd, 'bench/README.md'),
  ]
  for (const file of mine) writeFileSync(file, 'mine')
  expect(await run(`export ${other} --out bench`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--replace'),
  })
  const [again] = await json(`export ${own} --out bench`)
  const { 'questions/questions.jsonl': asked, 'questions/sha256sum.txt': shown } = manifest.files
  expect([again.license, again.files['questions/questions.jsonl'], again.files['questions/sha256sum.txt']]).toEqual([
    'CC-BY-4.0',
    asked,
    shown,
  ])
  expect(mine.map((file) => read(file))).toEqual(['mine', 'mine', 'mine'])
  await json(`export ${other} --out bench --replace`)
  expect([existsSync(mine[0]), packs.some((pack) => existsSync(pack))]).toEqual([true, false])
})

test('answers that release 0.1.0 saved go into their own log, and into no other', async () => {
  const cwd = scratchFolder()
  const { run, json } = commandsIn(cwd)
  const answers = fixture('exports/answers-0.1.0.jsonl')
  await json('import shop --sandbox --state-dir own', fixture('exports/answers-0.1.0-log.jsonl.gz'))
  await json('import shop --sandbox --state-dir other', fixture('logs/shop-0.1.0.jsonl.gz'))
  expect(await run('import shop --sandbox --state-dir other', answers)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("another log's"),
  })
  expect((await json('import shop --sandbox --state-dir own', answers)).at(-1)).toMatchObject({
    imported: jsonLines(read(answers)).length,
  })
})

test.each(['v1', 'v2'])('an export of format %s is solved and scored', async (version) => {
  const { json } = commandsIn(scratchFolder())
  await json('solve --opponent example --save answers.jsonl', fixture(`exports/${version}`))
  const [{ rows }] = await json('score', fixture(`exports/${version}`), 'answers.jsonl')
  expect(rows[0]).toMatchObject({ group: 'all', unanswered: 0 })
  expect(rows[0].top3.passed).toBeGreaterThan(0)
})

test('a service with a name like the tooling is shown to opponents', async (context) => {
  needs(context, 'shared')
  const pack = sharedPath('data/inputs/service-named-aegis-geo')
  const { json } = commandsIn(scratchFolder())
  expect((await json('solve --opponent example', pack))[0]).toMatchObject({ score: { solved: true } })
  expect((await json('grade', pack))[0].fairness).toBe('fair')
  const { tools, close } = await openDatapackCase(pack)
  onTestFinished(close)
  const { spans } = await tools
    .find(({ name }) => name === 'search_spans')
    .call({ service: 'aegis-geo' }, context.signal)
  expect(spans).toHaveLength(20)
})
