/** A weight before any result, in log odds that a shortcut finds a cause. */
export interface TrickPrior {
  mean: number
  /** How far results may move it. */
  spread: number
  /** The means for shortcuts whose way of working says more. */
  against?: Record<string, number>
}

const each = (mean: number, ...names: string[]): Record<string, number> =>
  Object.fromEntries(names.map((name) => [name, mean]))

const sums = ['attribution', 'callee', 'peer', 'last-reply']

const belowAlerts = ['alerted', 'critical-path', 'awaited', 'per-alert']

export const trickPriors = {
  always: { mean: -0.3, spread: 1.5, against: each(3, ...sums, ...belowAlerts, 'deviation', 'walk', 'pagerank') },
  'kind of cause': { mean: 0, spread: 1.3 },
  'type of cause': { mean: 0, spread: 0.8 },
  'service of cause': { mean: 0, spread: 0.6 },
  'kind of other cause': { mean: 0, spread: 0.7 },
  'kind of distractor': { mean: 0, spread: 0.8 },
  'service of distractor': { mean: 0, spread: 0.6 },
  victim: { mean: -3, spread: 1.5, against: each(-0.5, 'last-reply') },
  shadowed: { mean: -0.5, spread: 1, against: { 'critical-path': -5, 'per-alert': -2, awaited: -1.5 } },
  'louder cause': { mean: -0.3, spread: 0.7 },
  'slow beside failures': {
    mean: -0.3,
    spread: 1,
    against: { ...each(-4, 'attribution', 'deviation', 'pagerank'), walk: -1.5 },
  },
  'louder distractor': {
    mean: -0.5,
    spread: 1,
    against: { ...each(-5, ...sums), ...each(0, ...belowAlerts), pagerank: -3 },
  },
  'louder distractor below an alert': { mean: -0.3, spread: 1, against: each(-5, 'alerted') },
  'louder distractor that is waited for': { mean: 0, spread: 1, against: { awaited: -5, 'per-alert': -3 } },
  'shadowed beside a distractor that is waited for': { mean: 0, spread: 1, against: { 'per-alert': -3, awaited: -1 } },
  'sharper distractor': { mean: -0.5, spread: 1, against: each(-4, 'deviation') },
  'slow distractor elsewhere': { mean: 0, spread: 1, against: each(-2.5, 'walk') },
} satisfies Record<string, TrickPrior>

export type Trick = keyof typeof trickPriors
