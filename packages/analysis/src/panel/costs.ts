import { hostService } from '../comparison.ts'
import type { Alert } from '../diagnosis/alerts.ts'
import {
  addedErrors,
  addedFailuresAfter,
  addedMeanMs,
  addedOwnErrors,
  addedSelfMs,
  addedTo,
  callsPerSpan,
} from '../diagnosis/changes.ts'
import { type Hop, isShadow, type Step, stepsBelow, sumOf } from '../steps.ts'
import { addScore, type RcaMethod } from './scene.ts'

// Shortcuts that add up time and failures in the spans, and differ in whom they charge.

/** A failure weighs as much as a second of added time. */
const failureMs = 1000

const addedMs = (step: Step): number => (isShadow(step) ? 0 : addedSelfMs(step) * (step.after?.count ?? 0))
const costOf = (step: Step): number => addedMs(step) + failureMs * addedOwnErrors(step)

/** Most of the calls that newly failed never reached a span of the callee, though many others may have. */
function failsUnanswered(step: Step): boolean {
  const answers = step.children.filter(({ remote }) => remote)
  const unanswered = addedTo(step, (side) => (step[side]?.self.n ?? 0) - sumOf(answers, (hop) => hop[side]?.count))
  const failures = addedOwnErrors(step)
  return failures > 0 && 2 * unanswered >= failures
}

/** The service that answers a troubled call. One that did not answer is known only where it turned the caller away. */
export function calleeOf(step: Step): string {
  const { op, after, children } = step
  if (!step.isCall) return op.service
  const answered = children.find((hop) => hop.remote && (hop.after?.count ?? 0) * 2 >= (after?.self.n ?? 0))
  if (answered && !failsUnanswered(step)) return answered.to.op.service
  const turnedAway = op.protocol !== 'db' && (after?.failures?.refused ?? 0) + (after?.failures?.reset ?? 0) > 0
  return turnedAway ? peerOf(step) : op.service
}

/** The far end of a call, whatever became of it. */
function peerOf({ op, isCall, children }: Step): string {
  return (isCall && (children[0]?.to.op.service ?? hostService(op.peer ?? ''))) || op.service
}

function charged(steps: Iterable<Step>, whom: (step: Step) => string, cost = costOf): Map<string, number> {
  const scores = new Map<string, number>()
  for (const step of steps) addScore(scores, whom(step), cost(step))
  return scores
}

export const caller: RcaMethod = ({ symptoms }) => charged(symptoms.comparison.steps, ({ op }) => op.service)

export const callee: RcaMethod = ({ symptoms }) => charged(symptoms.comparison.steps, calleeOf)

export const peer: RcaMethod = ({ symptoms }) => charged(symptoms.comparison.steps, peerOf)

/** The call with which most of a step's newly failed spans ended, though it went well. */
function lastGoodCall(step: Step): Step | undefined {
  const ended = step.children.filter((hop) => hop.to.isCall && addedFailuresAfter(hop) > 0)
  const [last] = ended.sort((a, b) => addedFailuresAfter(b) - addedFailuresAfter(a))
  return last?.to
}

/** Takes time in a server span for queueing, and charges a failure after a good reply to its sender. */
export const lastReply: RcaMethod = ({ symptoms: { comparison } }) => {
  const scores = charged(comparison.steps, calleeOf, (step) => addedMs(step) * (step.op.kind === 'server' ? 0.001 : 1))
  for (const step of comparison.steps) {
    const failures = addedOwnErrors(step)
    // A caller that gave up on a callee's span has no failure of its own.
    const gaveUp = step.isCall && calleeOf(step) !== step.op.service ? (step.after?.failures?.timeout ?? 0) : 0
    if (failures > gaveUp)
      addScore(scores, calleeOf((!step.isCall && lastGoodCall(step)) || step), failureMs * (failures - gaveUp))
  }
  return scores
}

/** Counts time only below the endpoints that are slow, and failures only below those that fail. */
function belowAlerts(alerts: readonly Alert[], reach: (roots: readonly Step[]) => Set<Step>): Map<string, number> {
  const below = (kind: Alert['kind']): Set<Step> =>
    reach(alerts.filter((alert) => alert.kind === kind).map(({ step }) => step))
  const [slow, failing] = [below('slow'), below('failing')]
  const cost = (step: Step): number =>
    (slow.has(step) ? addedMs(step) : 0) + (failing.has(step) ? failureMs * addedOwnErrors(step) : 0)
  return charged(new Set([...slow, ...failing]), calleeOf, cost)
}

export const alerted: RcaMethod = ({ alerts }) => belowAlerts(alerts, stepsBelow)

/** Nobody waits for a message to be handled. */
export const awaited: RcaMethod = ({ alerts }) =>
  belowAlerts(alerts, (roots) => {
    const steps = new Set(roots)
    for (const step of steps) for (const { to } of step.children) if (to.op.kind !== 'consumer') steps.add(to)
    return steps
  })

/** Where one ends up by always taking the child that has gained most time, or most failures. */
function descend({ step: start, kind }: Alert): Step {
  const gain = (hop: Hop): number =>
    callsPerSpan(hop, 'after') *
    (kind === 'slow' ? addedMeanMs(hop.to) : addedErrors(hop.to) / (hop.to.after?.count || 1))
  const own = (step: Step): number =>
    kind === 'slow' ? addedSelfMs(step) : addedOwnErrors(step) / (step.after?.count || 1)
  const seen = new Set([start])
  let step = start
  for (step of seen) {
    const [worst] = step.children.toSorted((a, b) => gain(b) - gain(a))
    if (worst && gain(worst) > own(step)) seen.add(worst.to)
  }
  return step
}

/** Follows the worst child down from each alert. */
export const criticalPath: RcaMethod = ({ alerts }) => {
  const scores = new Map<string, number>()
  for (const alert of alerts) addScore(scores, calleeOf(descend(alert)), alert.requests)
  return scores
}

/** A few failures are usual anywhere. */
const leastFailures = 3

/** The services furthest from the users in which failures begin. */
export const deepestFailure: RcaMethod = ({ symptoms: { comparison } }) => {
  const depths = new Map(comparison.steps.filter(({ op }) => op.root).map((step) => [step, 1]))
  for (const [step, depth] of depths)
    for (const { to, remote } of step.children) if (!depths.has(to)) depths.set(to, depth + Number(remote))
  const scores = new Map<string, number>()
  const all = sumOf(comparison.steps, addedOwnErrors) + 1
  for (const [step, depth] of depths) {
    const failures = addedOwnErrors(step)
    if (failures < Math.max(leastFailures, 0.1 * (step.after?.count ?? 0))) continue
    const service = calleeOf(step)
    scores.set(service, Math.max(scores.get(service) ?? 0, depth + Number(step.isCall) + failures / all))
  }
  return scores
}
