import { expect, test } from 'vitest'
import { waitMs } from './time-scale.ts'

test.each([0.001, 0.02, 0.1, 0.15, 0.2, 1, 100])(
  'at scale %d, a lost submit is sought until it can no longer arrive',
  (scale) => {
    const settings = { STUMPER_TIME_SCALE: scale }
    expect(waitMs(settings, 'adoptDeadline')).toBeGreaterThanOrEqual(2 * waitMs(settings, 'aegisTimeout'))
  },
)
