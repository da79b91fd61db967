import { callsOver, type Link, type ServiceNode, serviceNamed, workOf } from '../comparison.ts'
import { firstToBlame, isSuspect } from '../panel/suspicions.ts'
import type { Step } from '../steps.ts'
import { replacedPod, restart } from '../symptoms/activity.ts'
import { cpuOf, memoryOf } from '../symptoms/gauges.ts'
import { calleesOf } from '../symptoms/stopped-calls.ts'
import type { Symptoms } from '../symptoms/symptoms.ts'
import { fact, noResult, strongest, type TestResult } from '../symptoms/test-result.ts'
import { addedFailuresAfter, addedTo } from './changes.ts'
import { complaintsOf } from './sources.ts'

export type FindingKind = 'slow' | 'failing' | 'stopped' | 'logged' | 'gauge'

/** A significant change in one service or on one link, and whom it speaks against. */
export interface Finding {
  kind: FindingKind
  /** Where it shows. For a link, the caller. */
  service: string
  link?: Link
  steps: readonly Step[]
  result: TestResult
  /** The likeliest first. */
  suspects: string[]
  /** A fault in any of the suspects would look just the same. */
  doubtful?: boolean
  /** The service whose log tells the suspects apart. */
  toldBy?: string
}

type Blame = Pick<Finding, 'suspects' | 'doubtful' | 'toldBy'>

/** A fault in a store reaches most of its callers. Where most are as they were, each slow one has a fault of its own. */
function sparesOtherCallers(link: Link, change: 'slow' | 'broken', symptoms: Symptoms): boolean {
  if (!link.calls.every((call) => call.step.op.protocol === 'db')) return false
  const resultOf = change === 'slow' ? symptoms.slowLink : symptoms.brokenLink
  const others = serviceNamed(symptoms.comparison, link.callee).incoming.filter(
    (other) => other !== link && resultOf(other).samples >= symptoms.rules.min_samples,
  )
  return 2 * others.filter((other) => resultOf(other).p <= symptoms.rules.significance).length < others.length
}

function linkFinding(link: Link, symptoms: Symptoms): Finding {
  const [slow, broken] = [symptoms.slowLink(link), symptoms.brokenLink(link)]
  const isBroken = broken.p <= Math.max(slow.p, symptoms.rules.significance)
  const change = isBroken ? 'broken' : 'slow'
  const first = sparesOtherCallers(link, change, symptoms) ? link.caller : firstToBlame(link, change, symptoms)
  return {
    kind: isBroken ? 'failing' : 'slow',
    service: link.caller,
    link,
    steps: link.calls.flatMap((call) => (call.shared ? [call.step, ...call.hops.map((hop) => hop.to)] : [call.step])),
    result: isBroken ? broken : slow,
    suspects: [...new Set([first, link.caller, link.callee])].filter(isSuspect),
  }
}

/** The service whose good reply was the last thing that most of the step's failing spans got. */
function lastReplyTo(step: Step, symptoms: Symptoms): string | undefined {
  const own = symptoms.ownFailures(step)
  const failures = addedTo(step, (side) => own[side].hits)
  const [last] = step.children.toSorted((a, b) => addedFailuresAfter(b) - addedFailuresAfter(a))
  if (!last || addedFailuresAfter(last) < Math.max(1, failures / 2)) return undefined
  return last.remote ? last.to.op.service : calleesOf(last.to).at(-1)
}

/** The sender is singled out by its own log, by a complaint that names it, or by another caller that fails on it too. */
function blameForReply(reader: ServiceNode, name: string, symptoms: Symptoms): Blame {
  const { comparison, rules } = symptoms
  const sender = serviceNamed(comparison, name)
  const suspects = [sender.name, reader.name]
  if (symptoms.ownLogs(sender).p <= rules.significance) return { suspects, toldBy: sender.name }
  if (complaintsOf(reader, name) >= rules.min_samples) return { suspects, toldBy: reader.name }
  const failsOnIt = ({ caller }: Link): boolean => {
    const { p, steps } = symptoms.failingWork(serviceNamed(comparison, caller))
    return p <= rules.suggestive && steps.some((step) => lastReplyTo(step, symptoms) === name)
  }
  return sender.incoming.filter(failsOnIt).length > 1 ? { suspects } : { suspects: suspects.reverse(), doubtful: true }
}

function blameForFailures(service: ServiceNode, { steps }: TestResult, symptoms: Symptoms): Blame {
  const failures = (step: Step): number => addedTo(step, (side) => symptoms.ownFailures(step)[side].hits)
  const [worst] = steps.toSorted((a, b) => failures(b) - failures(a))
  const sender = worst && lastReplyTo(worst, symptoms)
  return sender && sender !== service.name ? blameForReply(service, sender, symptoms) : { suspects: [service.name] }
}

function gaugeChange({ name }: ServiceNode, symptoms: Symptoms): TestResult {
  const risen = [cpuOf(symptoms, name), memoryOf(symptoms, name)].find(({ state }) =>
    ['risen', 'saturated'].includes(state),
  )
  const { comparison } = symptoms
  return strongest([restart(comparison, name), replacedPod(comparison, name), risen ? fact(risen.text) : noResult])
}

function serviceFindings(service: ServiceNode, symptoms: Symptoms): Finding[] {
  const { name } = service
  const found = (kind: FindingKind, result: TestResult, blame: Blame = { suspects: [name] }): Finding => ({
    kind,
    service: name,
    steps: result.steps,
    result,
    ...blame,
  })
  const failing = symptoms.failingWork(service)
  const skewed = callsOver(service.incoming).flatMap((call) => call.hops.filter((hop) => hop.after?.skewed))
  const stops = symptoms.stops(service).filter(({ result }) => result.p < 1)
  return [
    { ...found('slow', symptoms.slowWork(service)), steps: workOf(service) },
    found('failing', failing, failing.p < 1 ? blameForFailures(service, failing, symptoms) : undefined),
    found('logged', symptoms.ownLogs(service)),
    found('gauge', gaugeChange(service, symptoms)),
    found('stopped', symptoms.skewed(name, skewed)),
    ...stops.map((stop) => {
      const suspects = symptoms.stoppedBy(stop)
      const [, sender] = suspects
      return found('stopped', stop.result, sender ? blameForReply(service, sender, symptoms) : { suspects })
    }),
  ]
}

export function findingsIn(symptoms: Symptoms): Finding[] {
  const { services, links } = symptoms.comparison
  return [
    ...links.map((link) => linkFinding(link, symptoms)),
    ...[...services.values()].flatMap((service) => serviceFindings(service, symptoms)),
  ].filter(({ result, suspects }) => result.p <= symptoms.rules.suggestive && suspects.some(isSuspect))
}
