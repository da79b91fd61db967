import type { Gap } from '@stumper/shared'

const workarounds = {
  'lost-reply': {
    wanted: 'repeat a submit whose reply was lost',
    issue: 'submit has no idempotency key, and its labels are in no list filter',
    workaround: "labelled the submit and searched each recent task's payload for the label",
    severity: 'high',
  },
  'stuck-trace': {
    wanted: 'an end to every trace',
    issue: 'a trace whose fault never ends stays Running',
    workaround: 'kept a deadline, then removed the fault and cancelled the trace',
    severity: 'high',
  },
  'cancel-keeps-fault': {
    wanted: 'stop a live fault by cancelling its trace',
    issue: 'cancel leaves the chaos resource in place',
    workaround: 'deleted the injection by its task id first',
    severity: 'medium',
  },
  'namespace-twice': {
    wanted: 'one trace at a time in a namespace',
    issue: 'a namespace lock can expire while its trace still runs',
    workaround: 'compared the traces of the namespace and called the puzzle inconclusive',
    severity: 'high',
  },
  'two-build-chains': {
    wanted: 'one datapack for a batch',
    issue: "a batch's first leaf starts a build of its own",
    workaround: 'waited for both builds and took the later one',
    severity: 'low',
  },
  'no-retry-after': {
    wanted: 'know when a full pool will take a submit',
    issue: "submit's 429 has no Retry-After",
    workaround: 'backed off with jitter',
    severity: 'low',
  },
  'generic-500': {
    wanted: 'know why a submit failed',
    issue: 'a passing clash and a lasting mistake give the same 500',
    workaround: 'checked that no task had the label, then sent again a few times',
    severity: 'medium',
  },
  'other-point': {
    wanted: 'inject the route, table or peer that the spec names',
    issue: "aegis takes the catalog's first row for the service and capability",
    workaround: 'verified and graded the point that really ran',
    severity: 'high',
  },
  'shadowed-points': {
    wanted: 'choose among all the points of the catalog',
    issue: "aegis injects a service's first row of a type, whatever the spec names",
    workaround: 'planned only the points that it really hits',
    severity: 'high',
  },
  'tally-by-row': {
    wanted: "a system's recent injections by type",
    issue: 'the injection list has neither the system nor the real type',
    workaround: "read each row's engine_config",
    severity: 'low',
  },
} satisfies Record<string, Omit<Gap, 'key'>>

export type GapKey = keyof typeof workarounds

export function gapOf(key: GapKey): Gap {
  return { key, ...workarounds[key] }
}
