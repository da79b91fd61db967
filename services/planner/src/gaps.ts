import type { Gap } from '@stumper/shared'

export const gaps = {
  shadowedPoints: {
    key: 'shadowed-points',
    wanted: 'choose among all the points of the catalog',
    issue: "aegis injects a service's first row of a type, whatever the spec names",
    workaround: 'planned only the points that it really hits',
    severity: 'high',
  },
  tallyByRow: {
    key: 'tally-by-row',
    wanted: "a system's recent injections by type",
    issue: 'the injection list has neither the system nor the real type',
    workaround: "read each row's engine_config",
    severity: 'low',
  },
} satisfies Record<string, Gap>
