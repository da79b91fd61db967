import { afterEach, expect, test, vi } from 'vitest'
import { ageMs } from './age.ts'

const hourMs = 3_600_000
afterEach(() => vi.useRealTimers())

test.each([3 * hourMs, -hourMs])(
  'a step of the wall clock by %i ms neither ages a stored time nor puts it in the future',
  (stepMs) => {
    const [seen, unseen] = [Date.now() - 600_000, Date.now() - 1]
    expect(ageMs(seen)).toBeGreaterThanOrEqual(600_000)
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + stepMs })
    expect([Math.round(ageMs(seen) / 600_000), Math.round(ageMs(unseen) / 600_000)]).toEqual([1, 0])
  },
)
