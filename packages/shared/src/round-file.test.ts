import { expect, test } from 'vitest'
import { highestRoundAmong, roundFileName } from './round-file.ts'

test.for([
  [roundFileName(12, '2026-04-28T01:30:00Z'), 12],
  ['round-12.json', 12],
  ['round-12b.json', 12],
  ['round-12_retry.json', 12],
  ['Round-012.JSON', 12],
  ['round_12.json', 12],
  ['round12.json', 12],
  ['round-1777339800.json', 3],
  ['background-12.json', 3],
] as const)('beside round 3, %s makes the highest round %i', ([name, highest]) => {
  expect(highestRoundAmong([name, 'round-3-1777339800.json'])).toBe(highest)
})

test('an empty folder has no round', () => {
  expect(highestRoundAmong([])).toBe(0)
})
