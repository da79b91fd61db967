import type { Leaf, LeafVerdict, NoopCause, ResourceSighting } from '@stumper/shared'
import { counted } from '@stumper/shared'
import { callCount } from '../comparison.ts'
import { sumOf } from '../steps.ts'
import { missingTelemetry, unexplainedSilence } from '../symptoms/activity.ts'
import type { Symptoms } from '../symptoms/symptoms.ts'
import { strongest, type TestResult } from '../symptoms/test-result.ts'
import { formatChance } from '../wording.ts'
import { signatures } from './signatures.ts'
import { type TargetTraffic, trafficAt } from './target.ts'
import { misnamed } from './unknown-service.ts'

const causes: Record<NoopCause, string> = {
  'cold-table': 'a cold table',
  'method-never-called': 'a method that was never called',
  'route-never-called': 'a route that was never called',
  'no-traffic-on-pair': 'no traffic on the pair',
  'no-traffic': 'no traffic to the target while the fault held',
  'not-http-server': 'a service that is not an HTTP server',
  'under-cpu-limit': 'stress under the CPU limit',
  'never-injected': 'a resource that was never injected',
  'no-visible-effect': 'a fault that changes nothing in the spans',
}

const examplesKept = 3

type Finding = Omit<LeafVerdict, 'app' | 'chaos_type'>

export function inconclusive(reason: string): Finding {
  return { verdict: 'inconclusive', evidence: `Cannot tell: ${reason}.`, example_trace_ids: [] }
}

export function noop(cause: NoopCause, reason: string): Finding {
  const evidence = `No effect: ${reason}; the likely cause is ${causes[cause]}.`
  return { verdict: 'noop', noop_cause: cause, evidence, example_trace_ids: [] }
}

function landed(result: TestResult): Finding {
  const operations = result.steps.flatMap((step) => step.after ?? []).sort((a, b) => b.count - a.count)
  const traces = operations.flatMap(({ slowest_trace, failed_trace = slowest_trace }) =>
    result.addedMs > 0 ? [slowest_trace] : [failed_trace],
  )
  // A sentence may also start with a name, which keeps its case.
  const text = result.describe().replace(/^(the|on) /, (word) => word.charAt(0).toUpperCase() + word.slice(1))
  const isTested = result.p > 0 || result.addedMs > 0
  return {
    verdict: 'landed',
    evidence: isTested ? `${text} (${formatChance(result.p)}).` : `${text}.`,
    example_trace_ids: [...new Set(traces)].slice(0, examplesKept),
  }
}

export function neverInjected(resources: readonly ResourceSighting[]): Finding | undefined {
  const [first] = resources
  if (!first || resources.some((resource) => resource.injected)) return undefined
  const detail = first.detail ? ` (${first.detail.slice(0, 300)})` : ''
  return noop('never-injected', `Kubernetes never showed ${first.kind} ${first.name} as injected${detail}`)
}

function spansOf({ steps, calls }: TargetTraffic, side: 'before' | 'after'): number {
  return Math.max(
    sumOf(steps, (step) => step[side]?.count),
    sumOf(calls, (call) => callCount(call, side)),
  )
}

/** Spans outweigh a resource's status, which a watch may have missed. */
export function judgeLeaf(leaf: Leaf, symptoms: Symptoms, resources: readonly ResourceSighting[]): Finding {
  const { comparison, rules } = symptoms
  const traffic = trafficAt(leaf, comparison)
  const evidence = signatures[leaf.chaos_type]({ leaf, traffic, symptoms })
  const result = strongest(evidence.results)
  const missing =
    missingTelemetry(comparison, rules) ?? unexplainedSilence(traffic.service) ?? misnamed(traffic.service, comparison)
  const hasBoth = comparison.normal.spans > 0 && comparison.abnormal.spans > 0
  if (hasBoth && result.p <= rules.significance) return landed(result)

  const uninjected = neverInjected(resources)
  if (uninjected) return uninjected
  if (missing) return inconclusive(missing)
  if (evidence.unsure) return inconclusive(evidence.unsure)
  const untraced = symptoms.untraced(traffic.service)
  if (untraced.p <= rules.significance) return inconclusive(`${untraced.describe()}, so its spans were lost`)
  if (result.p <= rules.suggestive)
    return inconclusive(`${result.describe()}, which may be chance (${formatChance(result.p)})`)
  // A signature on most of the target's spans is not absent, however few they are.
  if (result.p < 1 && result.share > 0.5) return inconclusive(`${result.describe()}, which is too few to tell`)
  if ((result.excused ?? 0) > Math.max(rules.min_samples, result.samples / 4))
    return inconclusive(`${result.describe()}, which would hide this fault`)
  const doubt = strongest(evidence.doubts ?? [])
  if (doubt.p <= rules.significance) return inconclusive(`${doubt.describe()}, which may have another cause`)

  const spans = spansOf(traffic, 'after')
  if (traffic.coldCause === 'not-http-server')
    return noop(
      'not-http-server',
      `none of the ${counted(traffic.service.steps.length, 'operation')} of ${traffic.service.name} serves HTTP`,
    )
  if (spans === 0) {
    const before = spansOf(traffic, 'before')
    const reason = `${traffic.label} had no spans (${before} before) while the namespace reported ${comparison.abnormal.spans}`
    // A target that was in use is not cold: something, such as another leaf, kept its requests away.
    return noop(before >= rules.min_samples ? 'no-traffic' : traffic.coldCause, reason)
  }
  if (result.samples === 0)
    return inconclusive(
      `${traffic.label} had ${counted(spans, 'span')}, but no traced caller that would show this fault`,
    )
  if (result.samples < rules.min_samples)
    return inconclusive(`${traffic.label} had only ${counted(result.samples, 'span')}`)
  return noop(evidence.noop?.cause ?? 'no-visible-effect', result.describe())
}
