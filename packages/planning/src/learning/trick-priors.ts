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
const byCallee = ['callee', 'last-reply', ...belowAlerts]
const byChanges = ['attribution', 'deviation', 'walk', 'pagerank']
/** These find a lone cause of almost any kind. Each of the others finds a few kinds. */
const general = ['peer', ...byCallee, ...byChanges]

export const trickPriors = {
  always: { mean: -2, spread: 1.2, against: each(3.5, ...general) },
  'kind of cause': { mean: 0, spread: 1 },
  'type of cause': { mean: 0, spread: 0.8 },
  'service of cause': { mean: 0, spread: 0.6 },
  'site of cause': { mean: 0, spread: 0.8 },
  'kind of other cause': { mean: 0, spread: 0.7 },
  'site of other cause': { mean: 0, spread: 0.6 },
  'kind of distractor': { mean: 0, spread: 0.8 },
  'service of distractor': { mean: 0, spread: 0.6 },
  victim: { mean: -0.7, spread: 1.5, against: { ...each(-3, 'alerted', 'awaited', 'per-alert'), callee: -1.7 } },
  'a caller above gives up': { mean: -1.3, spread: 1.2 },
  shadowed: { mean: -0.7, spread: 1, against: { 'critical-path': -4.3, 'per-alert': -1.5 } },
  'louder cause': { mean: -0.6, spread: 0.7 },
  'slow beside failures': { mean: 0, spread: 0.8, against: each(-1.6, ...byChanges) },
  'louder distractor': { mean: -0.5, spread: 1, against: { ...each(-3.3, ...sums), ...each(0.5, ...belowAlerts) } },
  'louder distractor below an alert': { mean: 0, spread: 1, against: each(-3.5, 'alerted') },
  'louder distractor that is waited for': { mean: 0, spread: 1, against: { awaited: -3.5, 'per-alert': -2 } },
  'sharper distractor': { mean: -0.3, spread: 1, against: each(-2, 'deviation') },
} satisfies Record<string, TrickPrior>

export type Trick = keyof typeof trickPriors

/** The service's own spans are slow. */
const slowAtHome = { ...each(3.5, 'caller', 'baro'), ...each(1.7, 'simple-rca', 'spectrum') }
/** Its own spans fail, and it says so in its log. */
const failsAtHome = { ...each(4, 'caller', 'deepest-failure'), ...each(3, 'loudest-logs', 'earliest-change') }
/** Its callers fail, and name it in their logs. */
const refuses = { 'named-in-logs': 5, 'deepest-failure': 3.5, silence: 1.5, peer: 1 }
/** The span that changes names a store or a host that is not at fault. */
const namesOther = { peer: -3.6 }
/** The time is lost between two spans, or in a store's, so the change is shared with an innocent service. */
const between = each(-1.7, ...byChanges)

/** Means for 'kind of cause', by where a fault shows and so by the shortcuts that look there. */
export const kindPriors: Record<string, Record<string, number>> = {
  'app outage': { ...refuses, silence: 3, ...each(-1, 'caller', 'simple-rca', 'loudest-logs', 'gauge') },
  'container outage': { ...refuses, ...each(3.5, 'gauge', 'baro'), ...each(-0.8, ...byCallee), attribution: 1.8 },
  'db delay': { ...slowAtHome, ...namesOther, ...between },
  'db timeout': { ...slowAtHome, ...namesOther, ...between },
  'db error': { ...failsAtHome, ...namesOther },
  'dns error': { ...failsAtHome, ...namesOther },
  'dns timeout': { ...failsAtHome, ...slowAtHome, ...namesOther },
  'http delay': { ...between, ...each(-0.6, ...byCallee), spectrum: 1.7 },
  'http timeout': between,
  'http error': refuses,
  'http wrong-answer': { ...each(-2.3, ...general), 'last-reply': 0 },
  'method delay': { ...slowAtHome, ...each(-0.8, ...byCallee) },
  'method timeout': slowAtHome,
  'method error': { ...failsAtHome, 'named-in-logs': 4.5 },
  'net delay': { ...slowAtHome, ...each(-1, ...byChanges), 'named-in-logs': 2 },
  'net timeout': { ...failsAtHome, ...slowAtHome, 'named-in-logs': 4 },
  'stress delay': { ...slowAtHome, gauge: 3.8, ...each(2, ...byChanges), ...each(-1, ...byCallee), 'last-reply': -2.5 },
}
