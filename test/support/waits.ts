import { vi } from 'vitest'
import * as timeScale from '../../packages/runtime/src/time-scale.ts'

type Seconds = Partial<Record<timeScale.WaitName, number>>

const { waitMs } = timeScale
const fixedByScale = new Map<number, Seconds>()

/**
 * Settings for code in this process: the sandbox's time scale, with some waits fixed to these seconds.
 * Each call has a scale of its own, in its ninth decimal, by which tests that run at once keep their waits apart.
 */
export function withWaits(seconds: Seconds): { STUMPER_TIME_SCALE: string } {
  const scale = 0.02 + (fixedByScale.size + 1) / 1e9
  fixedByScale.set(scale, seconds)
  vi.spyOn(timeScale, 'waitMs').mockImplementation((settings, name) => {
    const fixed = fixedByScale.get(settings.STUMPER_TIME_SCALE)?.[name]
    return fixed === undefined ? waitMs(settings, name) : Math.round(1000 * fixed)
  })
  return { STUMPER_TIME_SCALE: String(scale) }
}
