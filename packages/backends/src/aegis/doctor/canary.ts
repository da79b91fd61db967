import { randomUUID } from 'node:crypto'
import {
  type Aegis,
  type AegisTrace,
  activeTraces,
  cancelTrace,
  findSubmission,
  isActive,
  outlastRestart,
  readInjection,
  readTrace,
  resourceNameOf,
  submitPuzzle,
  traceDatapacks,
  traceDetector,
  traceNamespace,
  withdrawTrace,
} from '@stumper/aegis'
import { verify } from '@stumper/analysis'
import type { Kubernetes } from '@stumper/cluster'
import { pause, poll } from '@stumper/runtime'
import { describeLeaf, exitCodes, familyOf, type Leaf, StumperError } from '@stumper/shared'
import { buildProfiles, hasArrived, lagLeftMs, type Telemetry } from '@stumper/telemetry'
import type { Checkup } from '../../checkup.ts'
import { assumptions, type CanaryObservation, isKill } from './assumptions.ts'
import type { CanaryLeaves } from './canary-leaves.ts'
import type { CheckSubject } from './checks.ts'

export interface CanaryRig extends CheckSubject {
  aegis: Aegis
  telemetry?: Telemetry
  kubernetes?: Kubernetes
  entrance?: string
  say(progress: string): void
  waits: { pollMs: number; traceMs: number; lagMs: number; telemetryMs: number }
}

async function freeNamespace({ aegis, pool }: CanaryRig, turn: number, signal: AbortSignal): Promise<string> {
  const busy = new Set<string | null>()
  for (const trace of await activeTraces(aegis, signal)) busy.add(await traceNamespace(aegis, trace, signal))
  // aegis keeps a namespace locked for minutes after its fault, so each canary takes the next one.
  const free = [...pool.slice(turn), ...pool.slice(0, turn)].find((namespace) => !busy.has(namespace))
  if (free) return free
  throw new StumperError(
    'Every namespace of the pool has an active trace. Check again when one has ended.',
    exitCodes.checkFailed,
  )
}

async function withdraw({ aegis, say, waits: { pollMs } }: CanaryRig, id: string, withinMs: number): Promise<void> {
  const onWait = (): void =>
    say(
      `aegis cannot interrupt a restart, so the trace ${id} is cancelled when that ends. If you leave now, its fault goes in.`,
    )
  await outlastRestart(aegis, id, { pollMs, withinMs, onWait })
  await withdrawTrace(aegis, id, { pollMs }).catch(async (error) => {
    // Nobody will try again, and a cancel alone still keeps out a fault that is only queued.
    await cancelTrace(aegis, id)
    throw error
  })
}

/** Follows a trace to its end or the deadline. Whatever else ends the wait, no fault is left running. */
async function follow(rig: CanaryRig, id: string, signal: AbortSignal): Promise<AegisTrace> {
  const { aegis, say, waits } = rig
  const giveUpAt = performance.now() + waits.traceMs
  let trace: AegisTrace | undefined
  try {
    const ended = await poll({ everyMs: waits.pollMs, signal }, async () => {
      const before = trace?.last_event
      trace = await readTrace(aegis, id, signal)
      if (!trace) throw new StumperError(`aegis does not know the trace ${id} that it returned.`, exitCodes.checkFailed)
      if (!isActive(trace) || performance.now() > giveUpAt) return trace
      if (trace.last_event && trace.last_event !== before) say(`  ${trace.last_event}`)
    })
    if (!ended) throw signal.reason
    return ended
  } finally {
    if (!trace || isActive(trace)) await withdraw(rig, id, giveUpAt - performance.now())
  }
}

async function resourcesFound(
  kubernetes: Kubernetes,
  traceId: string,
  namespace: string,
  leaves: Leaf[],
  signal: AbortSignal,
): Promise<boolean[]> {
  const found = leaves.map(async (leaf, index) => {
    const leafIndex = leaves.length > 1 ? index : undefined
    const name = resourceNameOf({ traceId, pointId: leaf.point_id ?? '', chaosType: leaf.chaos_type, leafIndex })
    const at = { group: 'chaos-mesh.org', version: 'v1alpha1', plural: `${familyOf(leaf)}chaos`, namespace }
    return (await kubernetes.list(at, { signal })).some(({ metadata }) => metadata.name === name)
  })
  return Promise.all(found)
}

async function effectsOf(
  rig: CanaryRig,
  seen: CanaryObservation,
  signal: AbortSignal,
): Promise<Pick<CanaryObservation, 'profiles' | 'verdicts'>> {
  const { telemetry, system, entrance, waits } = rig
  const { namespace } = seen
  const windows = seen.datapacks.at(-1)?.windows
  if (!telemetry || !windows || !namespace) return {}
  await pause(lagLeftMs(windows.abnormal, waits.lagMs), signal)
  const polling = { everyMs: waits.pollMs, withinMs: waits.telemetryMs, signal }
  await poll(
    polling,
    async () => (await hasArrived(telemetry, { namespace, window: windows.abnormal }, signal)) || undefined,
  )
  const profiles = await buildProfiles(telemetry, { namespace, windows }, signal)
  const verdictsOf = (leaves: Leaf[]) => verify({ system, leaves, profiles, entrance }).leaves
  return { profiles, verdicts: { asked: verdictsOf(seen.asked), expected: verdictsOf(seen.expected) } }
}

async function sight(
  rig: CanaryRig,
  leaves: CanaryLeaves,
  turn: number,
  signal: AbortSignal,
): Promise<CanaryObservation> {
  const { aegis, system, kubernetes, say } = rig
  const askedNamespace = await freeNamespace(rig, turn, signal)
  const mark = { label: `canary-${randomUUID()}`, sinceMs: aegis.nowMs() }
  say(`Canary in ${askedNamespace}: ${leaves.asked.map(describeLeaf).join(' + ')}`)
  // Not interruptible, and looked for after a lost reply: a submit that we lost track of could not be cancelled.
  const { accepted, warnings } = await submitPuzzle(aegis, {
    system,
    leaves: leaves.asked,
    label: mark.label,
    namespace: askedNamespace,
  }).catch(async (error) => {
    const adopted = await findSubmission(aegis, mark)
    if (!adopted) throw error
    return { accepted: adopted, warnings: [] }
  })
  if (!accepted)
    throw new StumperError(
      `aegis answered 200 and dropped the puzzle (${warnings.join('; ') || 'no warning'}).`,
      exitCodes.checkFailed,
    )
  const trace = await follow(rig, accepted.trace_id, signal)
  const namespace = await traceNamespace(aegis, trace, signal)
  const datapacks = await traceDatapacks(aegis, trace, signal)
  const last = datapacks.at(-1)
  const seen: CanaryObservation = {
    ...leaves,
    askedNamespace,
    namespace,
    trace,
    datapacks,
    foundByLabel: (await findSubmission(aegis, mark, signal))?.trace_id === trace.id,
    recorded: last && (await readInjection(aegis, last.id, signal)).leaves,
    detector: await traceDetector(aegis, trace, signal),
    resourcesFound:
      kubernetes && namespace && last
        ? await resourcesFound(kubernetes, trace.id, namespace, leaves.expected, signal)
        : undefined,
  }
  // The next puzzle may take the namespace, and a kill's trace can end before its window.
  await pause((last?.windows.abnormal.end_ms ?? 0) - aegis.nowMs(), signal)
  return { ...seen, ...(await effectsOf(rig, seen, signal)) }
}

/** Injects real faults, one puzzle after the other, outside any campaign. */
export async function runCanary(checkup: Checkup, rig: CanaryRig, puzzles: readonly CanaryLeaves[]): Promise<void> {
  for (const [turn, leaves] of puzzles.entries()) {
    const name = leaves.asked.length > 1 ? 'canary batch' : isKill(leaves.asked) ? 'canary kill' : 'canary'
    const mend = "Read aegis's log for this request, and try the canary again."
    const seen = await checkup.read(`${name}: aegis takes the puzzle and answers as we expect`, mend, () =>
      sight(rig, leaves, turn, checkup.signal),
    )
    for (const [assumption, judge] of Object.entries(assumptions)) {
      const result = seen && judge(seen)
      if (result) checkup.note(`${name}: ${assumption}`, result)
    }
  }
}
