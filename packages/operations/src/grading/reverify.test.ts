import { graderService } from '@stumper/grader'
import { reverifySchema } from '@stumper/operations/table'
import { currentGrade } from '@stumper/shared'
import { verifierService } from '@stumper/verifier'
import { expect, test } from 'vitest'
import { serveInTest } from '../../../../test/support/event-log.ts'
import { finishedPuzzles, outageOf } from '../../../../test/support/finished-puzzles.ts'
import { reverify } from './reverify.ts'

test("a bad night's puzzles are rebuilt once their spans are there, and expired spans never replace profiles", async () => {
  const { env, log, clickHouse, finish, graded } = await finishedPuzzles({ STUMPER_TELEMETRY_DEADLINE_S: '0' })
  const services = await Promise.all([serveInTest(verifierService, env), serveInTest(graderService, env)])
  const good = await finish([outageOf('cart')])
  const late = await finish([outageOf('cart')], { reported: false })
  await Promise.all([graded(good), graded(late)])
  await Promise.all(services.map((service) => service.stop()))
  const run = async (options = {}) => {
    const lines = []
    for await (const line of reverify({ log, system: 'shop', env }, reverifySchema.parse(options))) lines.push(line)
    return lines
  }
  const outcome = async (ref) => currentGrade(await log.loadPuzzle(ref)).outcome

  expect(await run()).toMatchObject([
    { puzzle: late.puzzle, skipped: expect.stringContaining('no spans') },
    { changed: 0 },
  ])
  await late.report()
  const preview = await run({ dry_run: true })
  expect(await outcome(late)).toBe('inconclusive')
  expect(await run()).toEqual(preview)
  expect(preview).toMatchObject([
    { puzzle: late.puzzle, revision: 2 },
    { puzzles: 1, changed: 1 },
  ])
  expect(await outcome(late)).toBe('valid')

  await clickHouse.run(
    "ALTER TABLE otel.otel_traces DELETE WHERE ServiceName = 'storefront' SETTINGS mutations_sync = 1",
  )
  expect(await run({ puzzles: [good.puzzle] })).toMatchObject([
    { skipped: expect.stringContaining('are left') },
    { changed: 0 },
  ])
  expect(await outcome(good)).toBe('valid')
})
