import type { Step } from '../comparison.ts'
import { failureEffect, incidenceOf, increase } from '../signs/failures.ts'
import type { Sign } from '../signs/sign.ts'
import { slowdown, slownessOf, transitTimings } from '../signs/slowdown.ts'
import { calleesOf } from '../signs/stopped-calls.ts'
import { failedReaders } from './calls.ts'
import { type Evidence, numberParam, type Signature, type Trial } from './trial.ts'

/** A fault that left no mark on a service whose spans hide its methods or tables was most likely never reached. */
function likelyCause({ struck }: Trial): Evidence['noop'] {
  return struck.widened && struck.coldCause !== 'no-traffic' ? { cause: struck.coldCause } : undefined
}

/** The struck spans, and for queries the spans that made them: a driver's span may open after the agent's rule. */
function stepsAround({ struck }: Trial): Step[] {
  const enclosing = struck.steps.flatMap((step) => (step.isCall ? step.parents.map((hop) => hop.from) : []))
  return [...new Set([...struck.steps, ...enclosing])]
}

/** The time shows as the self time of the span that holds the method or the query. */
export const slowCode: Signature = (trial) => {
  const { leaf, struck, symptoms } = trial
  const slowness = slownessOf(symptoms.comparison, symptoms.rules, numberParam(leaf, 'latency_duration'))
  const { name, steps } = struck.service
  const sign =
    steps.length > 0
      ? symptoms.slowSteps(name, stepsAround(trial), slowness)
      : slowdown(struck.calls.flatMap(transitTimings), slowness, () => `the time of calls to ${name}`)
  return { signs: [sign], noop: likelyCause(trial) }
}

function failing(trial: Trial): Sign {
  const { struck, symptoms } = trial
  const { name, steps } = struck.service
  if (steps.length > 0) return symptoms.failingSteps(name, stepsAround(trial))
  const calls = struck.calls.map((call) => incidenceOf(call.step, (op) => op.errors))
  return increase(calls, failureEffect(symptoms.rules), () => `calls to ${name} failed`)
}

/** Uncaught, it fails a span with no failed call below it. Caught, it leaves only calls that no longer happen. */
export const thrownException: Signature = (trial) => {
  const steps = stepsAround(trial)
  const stops = trial.symptoms.stops(trial.struck.service).filter((stop) => steps.includes(stop.step))
  const own = stops.filter((stop) => trial.symptoms.stoppedBy(stop).includes(trial.struck.service.name))
  return {
    signs: [failing(trial), ...own.map((stop) => stop.sign)],
    doubts: stops.map((stop) => stop.sign),
    noop: likelyCause(trial),
  }
}

/** As an exception; or the wrong value travels, and a caller stops or fails right after it has read it. */
export const wrongValue: Signature = (trial) => {
  const { struck, symptoms } = trial
  const { name } = struck.service
  const evidence = thrownException(trial)
  const stops = struck.service.incoming
    .flatMap((link) => symptoms.stopsIn(link.caller))
    .filter((stop) => stop.after && calleesOf(stop.after).includes(name) && symptoms.stoppedBy(stop).includes(name))
  return { ...evidence, signs: [...evidence.signs, ...stops.map((stop) => stop.sign), failedReaders(trial)] }
}
