import type { AegisTrace, TraceDatapack } from '@stumper/aegis'
import { type Detector, describeLeaf, type Leaf, type LeafVerdict, type Profiles, pointKey } from '@stumper/shared'
import { type CheckResult, fail, ok, skipped, warn } from '../../checkup.ts'

/** All that was seen of one canary puzzle that aegis accepted. */
export interface CanaryObservation {
  asked: Leaf[]
  /** The points that we expect to run. They differ from `asked` where the canary tests the first-row rule. */
  expected: Leaf[]
  askedNamespace: string
  namespace: string | null
  foundByLabel: boolean
  /** As it last stood. */
  trace: AegisTrace
  datapacks: TraceDatapack[]
  /** The leaves in the injection's record. */
  recorded?: Leaf[]
  detector?: Detector
  profiles?: Profiles
  verdicts?: Record<'asked' | 'expected', LeafVerdict[]>
  /** For each expected leaf, whether its chaos resource has the name that we compute. Absent without Kubernetes. */
  resourcesFound?: boolean[]
}

const upgrade = 'This aegis differs from the source that stumper follows'
const same = (a: readonly Leaf[], b: readonly Leaf[]): boolean => a.map(pointKey).join() === b.map(pointKey).join()
export const isKill = ([leaf]: readonly Leaf[]): boolean => leaf?.chaos_type === 'PodKill'
const unbuilt = skipped('The puzzle has no datapack.')
const listed = (leaves: readonly Leaf[]): string => leaves.map(describeLeaf).join(' and ')

/** Each gives `ok` when it held and `fail` when it proved false. Undefined means that this puzzle does not test it. */
export const assumptions: Readonly<Record<string, (seen: CanaryObservation) => CheckResult | undefined>> = {
  'a submit can be found by its label': ({ foundByLabel }) =>
    foundByLabel
      ? ok("The label is in the first task's payload.")
      : fail(
          "The label is not in the first task's payload.",
          `${upgrade}. After a lost reply, a fault could be injected twice.`,
        ),

  'the named namespace is used': ({ namespace, askedNamespace }) =>
    namespace === askedNamespace
      ? ok(`It ran in ${namespace}.`)
      : fail(
          `It asked for ${askedNamespace} and got ${namespace ?? 'none'}.`,
          'Set STUMPER_NAMESPACE_MODE=auto, so that aegis allocates them.',
        ),

  'the trace completes': ({ trace, asked }) => {
    const detail = `Trace ${trace.id} is ${trace.state} at ${trace.last_event || 'its start'}.`
    if (trace.state === 'Completed') return ok(detail)
    if (asked.length === 1 || trace.last_event !== 'fault.injection.failed')
      return fail(detail, "Read that task's log in aegis, and try the canary again.")
    return warn(
      `${detail} This aegis refuses batches, as it does under MySQL's default strict mode.`,
      'Run with --no-batches, or stumper finds that out from three lost puzzles. Hard puzzles need batches: use --backend chaos-mesh for them.',
    )
  },

  "a kill's window outlasts the kill": ({ asked, datapacks }) => {
    const windows = datapacks.at(-1)?.windows
    if (!isKill(asked)) return undefined
    if (!windows) return unbuilt
    const [before, after] = [windows.normal, windows.abnormal].map(({ start_ms, end_ms }) => (end_ms - start_ms) / 1000)
    const detail = `Its window lasts ${after} s, after a normal one of ${before} s.`
    return (after ?? 0) >= 0.9 * (before ?? 0)
      ? ok(detail)
      : fail(detail, `${upgrade}. Probes and verdicts will miss a kill's effect.`)
  },

  'each puzzle builds one datapack, and a batch at most two': ({ datapacks, asked, trace }) => {
    if (trace.state !== 'Completed') return undefined
    const detail = `It built ${datapacks.filter(({ built }) => built).length} of ${datapacks.length}.`
    const held = datapacks.some(({ built }) => built) && datapacks.length <= Math.min(2, asked.length)
    return held ? ok(detail) : fail(detail, `${upgrade}. Windows and datapacks may be read from the wrong build.`)
  },

  'the record lists the leaves as submitted': ({ recorded, asked }) => {
    if (!recorded) return unbuilt
    return same(recorded, asked)
      ? ok('engine_config has every leaf.')
      : fail(
          `engine_config has ${listed(recorded) || 'no leaf'}.`,
          `${upgrade}. The caps cannot count injections made by others.`,
        )
  },

  "the detector's result can be read": ({ detector, trace }) => {
    if (trace.state !== 'Completed') return undefined
    return detector
      ? ok(`Its verdict is "${detector.verdict}".`)
      : fail('No detector run was found.', `${upgrade}. Grades will lack the detector's verdict.`)
  },

  'both windows have spans in ClickHouse': ({ profiles, datapacks, namespace }) => {
    if (!profiles) return datapacks.length > 0 ? skipped('ClickHouse cannot be read.') : unbuilt
    const detail = `${namespace} has ${profiles.normal.spans} spans before the fault and ${profiles.abnormal.spans} during it.`
    return profiles.normal.spans > 0 && profiles.abnormal.spans > 0
      ? ok(detail)
      : fail(
          detail,
          "Check CLICKHOUSE_URL, the collector's namespace attribute, and the clocks of aegis and the nodes.",
        )
  },

  'chaos resources have the names that we compute': ({ resourcesFound }) => {
    if (!resourcesFound) return skipped('Kubernetes is off or cannot be read.')
    const detail = `${resourcesFound.filter(Boolean).length} of ${resourcesFound.length} were found.`
    return resourcesFound.every(Boolean)
      ? ok(detail)
      : fail(detail, `${upgrade}, or another point ran. Verdicts will rest on spans alone.`)
  },

  'the expected points take effect': ({ verdicts, asked, expected }) => {
    if (isKill(asked)) return undefined
    if (!verdicts) return skipped('There are no spans to judge by.')
    const landed = (leaves: LeafVerdict[]): boolean => leaves.every(({ verdict }) => verdict === 'landed')
    const rule = same(asked, expected) ? '' : ` The spec named ${listed(asked)}, and aegis takes the first catalog row.`
    if (landed(verdicts.expected)) return ok(`${listed(expected)} landed.${rule}`)
    if (landed(verdicts.asked))
      return fail(
        `aegis injected ${listed(asked)} as named, not its first catalog row.`,
        'Set STUMPER_EXACT_POINTS=true, which opens the whole catalog.',
      )
    const missed = verdicts.expected.filter(({ verdict }) => verdict !== 'landed')
    const detail = missed.map(({ chaos_type, app, evidence }) => `${chaos_type} on ${app}: ${evidence}`).join(' ')
    return missed.some(({ verdict, noop_cause }) => verdict === 'noop' && !noop_cause?.startsWith('no-traffic'))
      ? fail(detail, "Check Chaos Mesh's daemon and the resource's events. If STUMPER_EXACT_POINTS is set, unset it.")
      : warn(
          detail,
          'There was too little traffic to tell. Run the canary again, now that it has seen where traffic flows.',
        )
  },
}
