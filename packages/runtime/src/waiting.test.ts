import { expect, test } from 'vitest'
import { waitMs } from './time-scale.ts'
import { poll } from './waiting.ts'

test('a poll ends with the first thing that it finds, even a falsy one', async () => {
  const answers = [undefined, undefined, 0, 1]
  expect(await poll({ everyMs: 1 }, () => answers.shift())).toBe(0)
  expect(answers).toEqual([1])
})

test('a poll whose time is up still looks once, and an aborted one stops waiting', async () => {
  let looks = 0
  expect(await poll({ everyMs: 1e9, withinMs: 0 }, () => void looks++)).toBeUndefined()
  expect(looks).toBe(1)
  const stop = new AbortController()
  expect(await poll({ everyMs: 1e9, signal: stop.signal }, () => stop.abort())).toBeUndefined()
})

test('the time scale multiplies a wait, down to its floor', () => {
  expect([2, 1, 0.02, 1e-9].map((STUMPER_TIME_SCALE) => waitMs({ STUMPER_TIME_SCALE }, 'poll'))).toEqual([
    10_000, 5000, 100, 50,
  ])
})
