import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { regrade } from '@stumper/operations'
import { opponentsCaughtUp } from '@stumper/operations/grading'
import { regradeSchema } from '@stumper/operations/table'
import { listDeadLetters, startService } from '@stumper/runtime'
import { currentGrade } from '@stumper/shared'
import { verifierService } from '@stumper/verifier'
import { expect, test } from 'vitest'
import { serveInTest } from '../../../test/support/event-log.ts'
import { finishedPuzzles, outageOf } from '../../../test/support/finished-puzzles.ts'
import { scratchFolder } from '../../../test/support/stumper.ts'
import { withWaits } from '../../../test/support/waits.ts'
import { graderService } from './index.ts'

const leaves = [outageOf('cart')]
const answer = (log, ref, data) => log.updatePuzzle(ref, () => ({ type: 'puzzle.answered', data }))

test('a puzzle without windows is graded at once, as failed or cancelled', async () => {
  const { env, finish, graded } = await finishedPuzzles()
  await serveInTest(graderService, env)
  const end = async (ending) => currentGrade(await graded(await finish(leaves, { reported: false, ending })))
  const failure = { cause: 'restart-failed', detail: 'helm' }
  expect(await end({ windows: null, failure })).toMatchObject({ outcome: 'environment-failure', hard: false })
  expect(await end({ windows: null, cancelled: true })).toMatchObject({ outcome: 'cancelled', hard_by: null })
})

test('an answer makes a revision only where it changes the grade, on any number of replicas', async () => {
  const { env, log, finish, graded } = await finishedPuzzles()
  await Promise.all([
    serveInTest(verifierService, env),
    serveInTest(graderService, env),
    serveInTest(graderService, env),
  ])
  const ref = await finish(leaves)
  expect(currentGrade(await graded(ref))).toMatchObject({ outcome: 'valid', hard_by: 'panel', offline_rca: null })

  await answer(log, ref, { opponent: 'a', causes: ['search', 'cart'] })
  expect(currentGrade(await graded(ref, 2))).toMatchObject({
    hard: true,
    hard_by: 'a',
    offline_rca: { correct: false },
  })
  await answer(log, ref, { opponent: 'a', causes: ['search', 'cart'] })
  await answer(log, ref, { opponent: 'b', causes: [], status: 'crashed' })
  await opponentsCaughtUp(log)
  expect((await log.loadPuzzle(ref)).grades.map(({ revision }) => revision)).toEqual([1, 2])
})

test('a puzzle that is never verified, or whose event is a dead letter, is graded by the deadline', async () => {
  const { env, log, finish, graded } = await finishedPuzzles(withWaits({ gradeDeadline: 0.3, gradeSweep: 0.05 }))
  const unverified = await finish(leaves, { reported: false })
  const broken = await finish(leaves, { reported: false })
  const verdicts = {
    leaves: [{ app: 'cart', chaos_type: 'PodFailure', verdict: 'landed', evidence: '' }],
    slo: { impact: 'violated', evidence: '' },
  }
  await log.updatePuzzle(broken, () => ({ type: 'puzzle.verified', data: { ...verdicts, profiles: 'lost' } }))
  await serveInTest(graderService, env)
  for (const ref of [unverified, broken]) expect(currentGrade(await graded(ref)).outcome).toBe('inconclusive')
  await opponentsCaughtUp(log)
  for (const letter of await listDeadLetters(log)) expect(letter.reason).toContain('not in the object store')

  await unverified.report()
  await serveInTest(verifierService, env)
  expect(currentGrade(await graded(unverified, 2)).outcome).toBe('valid')
})

test('each command gets each valid puzzle once, later estimates follow its record, and a replay changes nothing', async () => {
  const folder = scratchFolder()
  const script = (name, code) => {
    writeFileSync(join(folder, name), `require('node:fs').appendFileSync('${folder}/calls', '${name} '); ${code}`)
    return `${name}=node ${join(folder, name)}`
  }
  const opponents = [
    script('wrong', 'console.log(\'{"causes": ["search"]}\')'),
    script('broken', 'process.exitCode = 1'),
  ]
  // They count their calls in a file, which a confined command could not write.
  const { env, log, finish, graded } = await finishedPuzzles({
    STUMPER_OPPONENTS: opponents.join('\n'),
    STUMPER_OPPONENT_UNCONFINED: 'true',
  })
  await Promise.all([serveInTest(verifierService, env), serveInTest(graderService, env)])
  await graded(await finish([outageOf('no-such-service')]))
  const firstGrades = []
  for (let count = 0; count < 6; count++) {
    const ref = await finish(leaves)
    firstGrades.push(currentGrade(await graded(ref)))
    await opponentsCaughtUp(log)
    const puzzle = await log.loadPuzzle(ref)
    expect(puzzle.answers.map(({ status }) => status)).toEqual(['answered', 'crashed'])
    expect(currentGrade(puzzle)).toMatchObject({
      hard: true,
      hard_by: 'wrong',
      calibrated: firstGrades[count].calibrated,
    })
  }
  expect(readFileSync(join(folder, 'calls'), 'utf8')).toBe('wrong broken '.repeat(6))
  expect(firstGrades[4].calibrated).toBeNull()
  expect(firstGrades[5].calibrated.basis.opponent).toBe('wrong')
  expect(firstGrades[5].calibrated.chance_hard).toBeGreaterThan(0.6)

  const lines = []
  for await (const line of regrade({ log, system: 'shop', env: {} }, regradeSchema.parse({}))) lines.push(line)
  expect(lines).toEqual([{ puzzles: 7, changed: 0 }])
})

test('it does not start with an opponent that cannot run', async () => {
  const { env } = await finishedPuzzles()
  await expect(startService(graderService, { ...env, STUMPER_OPPONENTS: 'a=no-such-program' })).rejects.toThrow(
    'no-such-program',
  )
  await expect(startService(graderService, { ...env, STUMPER_LATER_ALGORITHMS: 'traceback' })).rejects.toThrow(
    'AEGIS_SERVER',
  )
})
