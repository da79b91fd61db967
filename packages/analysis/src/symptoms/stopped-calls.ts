import { operationLabel } from '../operation.ts'
import type { Rules } from '../rules.ts'
import { type Hop, type Side, type Step, sumOf } from '../steps.ts'
import { lostChildren } from './lost-spans.ts'
import { excusedClause, type Proportion, rateOf, riseOf } from './rise.ts'
import { noResult, strongest, type TestResult } from './test-result.ts'

/** An operation that no longer makes calls that it used to make, or now always makes one that was rare. */
export interface Stop {
  step: Step
  result: TestResult
  /** The call after which it now ends, whose answer may be what stopped it. */
  after: Step | undefined
}

/** Code that took one way every time in the normal window rarely has another. */
const prior = { rate: 0.02, weight: 4 }
/** A call that fewer spans make comes and goes with the mix of requests. */
const regularShare = 0.9

/** Fewer spans do not show how often a call is usually made. */
const leastForMix = 20

/** An error handler that no longer runs is a recovery. */
const handlesErrors = (hop: Hop): boolean => /error|exception|fallback/i.test(hop.to.op.name)

interface Way {
  tally(side: Side): Proportion
  words: string
  after?: Step
  /** Lost spans look like this only where a span loses every child. */
  losesAll?: boolean
}

/** Spans that stopped at a failed call are only that failure's victims. */
function victims(step: Step, side: Side): number {
  const op = step[side]
  return op ? op.errors - op.own_errors : 0
}

function earlyExit(step: Step): Way {
  return {
    tally: (side) => ({ hits: step[side]?.childless ?? 0, n: step[side]?.self.n ?? 0 }),
    words: 'made no call',
    losesAll: true,
  }
}

function newEnding(hop: Hop): Way {
  const { from } = hop
  const scale = (from.after?.self.n ?? 0) / (from.before?.self.n || 1)
  const missing = Math.max(
    ...from.children.map(({ before, after }) => (before?.parents ?? 0) * scale - (after?.parents ?? 0)),
  )
  const tally = (side: Side): Proportion => {
    const { last = 0, parents = 0, errors = 0 } = hop[side] ?? {}
    // Spans that start within one tick of the clock are all last, so some other call must be missing as well.
    const hits = side === 'after' ? Math.min(last - errors, Math.ceil(missing * 1.5)) : last - errors
    return { hits: Math.max(0, hits), n: Math.max(0, parents - errors) }
  }
  return { tally, words: `went no further than ${operationLabel(hop.to.op)}`, after: hop.to }
}

/** A call that another has replaced is a branch, which the input decides. */
function skippedCall(hop: Hop): Way {
  const { from } = hop
  const perSpan = (other: Hop, side: Side): number => (other[side]?.parents ?? 0) / (from[side]?.self.n || 1)
  const replaced = sumOf(from.children, (other) => Math.max(0, perSpan(other, 'after') - perSpan(other, 'before')))
  const tally = (side: Side): Proportion => {
    const n = Math.max(0, (from[side]?.self.n ?? 0) - victims(from, side))
    return { hits: Math.max(0, Math.round(n * (side === 'after' ? 1 - replaced : 1)) - (hop[side]?.parents ?? 0)), n }
  }
  return { tally, words: `went without ${operationLabel(hop.to.op)}` }
}

/** A caught exception sends every request down a way that few or none took, such as past a cache to the database. */
function fallback(hop: Hop): Way[] {
  const tally = (side: Side): Proportion => ({ hits: hop[side]?.parents ?? 0, n: hop.from[side]?.self.n ?? 0 })
  const isRegular = (side: Side): boolean => rateOf(tally(side)) >= regularShare * (1 - hop.to.loss[side])
  return hop.to.isCall && tally('before').n >= leastForMix && isRegular('after') && !isRegular('before')
    ? [{ tally, words: `fell back on ${operationLabel(hop.to.op)}` }]
    : []
}

/** Spans that made a call whose span was lost, or was put under another request's span, as pooled clients do. */
function callsUnseen(step: Step, side: Side, way: Way): number {
  const spans = step[side]?.self.n || 1
  const made = sumOf(step.children, (hop) => (hop[side]?.count ?? 0) + lostChildren(hop, side))
  const lostShare = sumOf(step.children, (hop) => lostChildren(hop, side)) / (made || 1)
  const unseen = step.children.map((hop) => {
    const { count = 0, parents = 0 } = hop[side] ?? {}
    const perParent = (hop.before?.count ?? 1) / (hop.before?.parents || 1)
    const lost = way.losesAll ? spans * lostShare ** Math.max(1, made / spans) : lostChildren(hop, side) / perParent
    // How often a loop makes its call changes with the input.
    return lost + (perParent < 1.1 ? Math.max(0, count / perParent - parents) : 0)
  })
  return Math.max(0, ...unseen)
}

function waysOf(step: Step): Way[] {
  const spans = step.before?.self.n ?? 0
  const known = step.children.filter((hop) => hop.before)
  if (known.length === 0) return []
  const recovered = known.some(handlesErrors)
  const midway = recovered
    ? []
    : known.filter(({ before }) => before && before.last <= before.parents * (1 - regularShare))
  const regular = known.filter((hop) => (hop.before?.parents ?? 0) >= spans * regularShare && !handlesErrors(hop))
  return [earlyExit(step), ...midway.map(newEnding), ...regular.map(skippedCall), ...step.children.flatMap(fallback)]
}

export function stopOf(step: Step, rules: Rules): Stop | undefined {
  if (step.isCall || !step.before?.self.n || !step.after?.self.n) return undefined
  const effect = { share: rules.stopped_share, oddsRatio: rules.min_odds_ratio, prior }
  const tested = waysOf(step).map((way) => {
    const tally = (side: Side): Proportion => {
      const { hits, n } = way.tally(side)
      // A small baseline may by luck have lost fewer calls than was to be expected.
      return { hits, n, excused: Math.min(side === 'before' ? hits : n, callsUnseen(step, side, way)) }
    }
    const rise = riseOf([{ before: tally('before'), after: tally('after') }], effect)
    const { before, after, p, share } = rise
    const describe = (): string =>
      `${operationLabel(step.op)} in ${step.op.service} ${way.words} in ${after.hits} of ${after.n} spans, against ${before.hits} of ${before.n} before${excusedClause(rise)}`
    return {
      way,
      result: { ...noResult, p, samples: after.n, share, affected: share * after.n, steps: [step], describe },
    }
  })
  const [first, ...rest] = tested.sort((a, b) => a.result.p - b.result.p)
  if (!first) return undefined
  // Every call that follows the place where it stops is skipped, so those tests are one and the same.
  const result = strongest([
    first.result,
    ...rest
      .filter(({ result }) => result.p === 1)
      .slice(0, 1)
      .map(({ result }) => result),
  ])
  const ending = tested.find(({ way, result }) => way.after && result.p <= rules.suggestive)
  return { step, result, after: ending?.way.after }
}

/** The services that a step's calls reach first. */
export function calleesOf(step: Step, seen = new Set<Step>()): string[] {
  if (seen.has(step)) return []
  seen.add(step)
  return step.children
    .filter((hop) => hop.after)
    .flatMap((hop) => (hop.remote ? [hop.to.op.service] : calleesOf(hop.to, seen)))
}
