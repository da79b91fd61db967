import type { Leaf, LeafVerdict, NoopCause, ResourceSighting } from '@stumper/shared'
import { counted } from '@stumper/shared'
import { callCount, sumOf } from '../comparison.ts'
import { missingTelemetry, unexplainedSilence } from '../signs/activity.ts'
import { type Sign, strongest } from '../signs/sign.ts'
import type { Symptoms } from '../signs/symptoms.ts'
import { formatChance } from '../wording.ts'
import { signatures } from './signatures.ts'
import { type Struck, struckBy } from './target.ts'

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

function landed(sign: Sign): Finding {
  const operations = sign.steps.flatMap((step) => step.after ?? []).sort((a, b) => b.count - a.count)
  const traces = operations.flatMap(({ slowest_trace, failed_trace = slowest_trace }) =>
    sign.addedMs > 0 ? [slowest_trace] : [failed_trace],
  )
  // A sentence may also start with a name, which keeps its case.
  const text = sign.describe().replace(/^(the|on) /, (word) => word.charAt(0).toUpperCase() + word.slice(1))
  const isTested = sign.p > 0 || sign.addedMs > 0
  return {
    verdict: 'landed',
    evidence: isTested ? `${text} (${formatChance(sign.p)}).` : `${text}.`,
    example_trace_ids: [...new Set(traces)].slice(0, examplesKept),
  }
}

export function neverInjected(resources: readonly ResourceSighting[]): Finding | undefined {
  const [first] = resources
  if (!first || resources.some((resource) => resource.injected)) return undefined
  const detail = first.detail ? ` (${first.detail.slice(0, 300)})` : ''
  return noop('never-injected', `Kubernetes never showed ${first.kind} ${first.name} as injected${detail}`)
}

function trafficOf({ steps, calls }: Struck, side: 'before' | 'after'): number {
  return Math.max(
    sumOf(steps, (step) => step[side]?.count),
    sumOf(calls, (call) => callCount(call, side)),
  )
}

/** Spans outweigh a resource's status, which a watch may have missed. */
export function judgeLeaf(leaf: Leaf, symptoms: Symptoms, resources: readonly ResourceSighting[]): Finding {
  const { comparison, rules } = symptoms
  const struck = struckBy(leaf, comparison)
  const evidence = signatures[leaf.chaos_type]({ leaf, struck, symptoms })
  const sign = strongest(evidence.signs)
  const missing = missingTelemetry(comparison, rules) ?? unexplainedSilence(struck.service)
  const hasBoth = comparison.normal.spans > 0 && comparison.abnormal.spans > 0
  if (hasBoth && sign.p <= rules.significance) return landed(sign)

  const uninjected = neverInjected(resources)
  if (uninjected) return uninjected
  if (missing) return inconclusive(missing)
  const untraced = symptoms.untraced(struck.service)
  if (untraced.p <= rules.significance) return inconclusive(`${untraced.describe()}, so its spans were lost`)
  if (sign.p <= rules.suggestive)
    return inconclusive(`${sign.describe()}, which may be chance (${formatChance(sign.p)})`)
  // A signature on most of the target's spans is not absent, however few they are.
  if (sign.p < 1 && sign.share > 0.5) return inconclusive(`${sign.describe()}, which is too few to tell`)
  if (evidence.unsure) return inconclusive(evidence.unsure)
  const doubt = strongest(evidence.doubts ?? [])
  if (doubt.p <= rules.significance) return inconclusive(`${doubt.describe()}, which may have another cause`)

  const traffic = trafficOf(struck, 'after')
  if (struck.coldCause === 'not-http-server')
    return noop(
      'not-http-server',
      `none of the ${counted(struck.service.steps.length, 'operation')} of ${struck.service.name} serves HTTP`,
    )
  if (traffic === 0) {
    const before = trafficOf(struck, 'before')
    const reason = `${struck.label} had no spans (${before} before) while the namespace reported ${comparison.abnormal.spans}`
    // A target that was in use is not cold: something, such as another leaf, kept its requests away.
    return noop(before >= rules.min_samples ? 'no-traffic' : struck.coldCause, reason)
  }
  if (sign.samples === 0)
    return inconclusive(
      `${struck.label} had ${counted(traffic, 'span')}, but no traced caller that would show this fault`,
    )
  if (sign.samples < rules.min_samples) return inconclusive(`${struck.label} had only ${counted(sign.samples, 'span')}`)
  return noop(evidence.noop?.cause ?? 'no-visible-effect', sign.describe())
}
