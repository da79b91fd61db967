import { expect, test } from 'vitest'
import { copiesThatFit } from '../capacity.ts'
import { healthOf, illness, stallIn, starvation } from './judge-window.ts'

const usual = { requests: 120, failed: 1, slowMs: 60 }

test('a copy is ill when it fails or lags beyond chance, and a request that hangs counts as slow', () => {
  expect(illness({ requests: 120, failed: 4, slowMs: 150 }, usual)).toBeUndefined()
  expect(illness({ requests: 30, failed: 6, slowMs: 60 }, usual)).toBe('6 of its 30 requests fail')
  const hanging = healthOf([{ atMs: 100 }], 3100)
  expect(illness(hanging, usual)).toBe('its slow requests take 3000 ms, against 60 ms at first')
})

test('a stall counts only in the window that it touches', () => {
  const stalls = [{ start_ms: 900, end_ms: 1300 }]
  expect(stallIn({ start_ms: 1000, end_ms: 2000 }, stalls)).toBe('The machine stalled for 400 ms')
  expect(stallIn({ start_ms: 1300, end_ms: 2000 }, stalls)).toBeUndefined()
})

test.each([
  ['one bad second', [200, ...Array(19).fill(12)], ['market1'], undefined],
  ['a burst of three', [200, 200, 200, ...Array(7).fill(12)], [], 'The machine was busy'],
  ['a whole window', Array(10).fill(90), ['market1'], 'The fault in market1 spilled over'],
  ['no samples', [], [], undefined],
])('waiting for a core: %s', (_name, abnormal, heavyIn, cause) => {
  expect(starvation({ waitsMs: { normal: Array(10).fill(10), abnormal }, heavyIn })?.split(':')[0]).toBe(cause)
})

test('a small machine gets fewer copies and a notice, and always one', () => {
  const gib = 2 ** 30
  const one = { cores: 0.4, memoryBytes: gib }
  expect(copiesThatFit(4, one, { cores: 8, memoryBytes: 16 * gib })).toEqual({ copies: 4 })
  expect(copiesThatFit(4, one, { cores: 2, memoryBytes: 16 * gib })).toEqual({
    copies: 2,
    notice: 'The lab runs 2 copies, not 4: this machine has 2 cores, and a copy needs 1.',
  })
  expect(copiesThatFit(4, one, { cores: 8, memoryBytes: gib }).notice).toMatch(/1 copy, not 4.*1.0 GiB of memory left/)
  expect(copiesThatFit(2, { ...one, cores: 3 }, { cores: 2, memoryBytes: 16 * gib }).copies).toBe(1)
  expect(copiesThatFit(2, { cores: 0, memoryBytes: 0 }, { cores: 2, memoryBytes: gib }).copies).toBe(2)
})
