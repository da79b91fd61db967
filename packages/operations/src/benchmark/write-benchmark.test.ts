import { existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { writeBenchmark } from './write-benchmark.ts'

test("an export keeps an earlier one's datapack only while its id stands for the same trace", async () => {
  const folder = scratchFolder()
  const exportOf = (format, traces: Record<string, string>) =>
    writeBenchmark(
      async function* () {
        for (const [id, trace_id] of Object.entries(traces))
          yield { question: { id }, solution: { id, trace_id }, injection_id: null }
      },
      { system: 'shop', folder, format, filter: { outcomes: ['valid'], difficulties: [], hard_only: false } },
    )
  const packs = ['r1p1', 'r1p2'].flatMap((id) =>
    ['questions', 'answers'].map((side) => join(folder, side, 'datapacks', id)),
  )
  await exportOf('csv', { r1p1: 'a', r1p2: 'b' })
  for (const pack of packs) mkdirSync(pack, { recursive: true })
  expect(await exportOf('jsonl', { r1p1: 'a', r1p2: 'of another log' })).toMatchObject({ puzzles: 2, datapacks: 1 })
  expect(packs.map((pack) => existsSync(pack))).toEqual([true, true, false, false])
})
