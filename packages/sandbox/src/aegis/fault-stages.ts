import type { Leaf, Window } from '@stumper/shared'
import { maxInjections } from '../settings.ts'
import { type SimulatedWindow, simulateWindow } from '../simulator/index.ts'
import { detect } from './detector.ts'
import type { HostedSystem, SandboxPlatform } from './platform.ts'
import { addTask, finishTrace, isoTime, moveOn, removeFaults, type StoredTrace, setOpenTasks } from './traces.ts'

export interface StageContext {
  platform: SandboxPlatform
  hosted: HostedSystem
  trace: StoredTrace
}

const mostReschedules = 30
/** A namespace goes on reporting after the fault, which is how a reader knows that the window is complete. */
const aftermathShare = 1 / 6

function reschedule(trace: StoredTrace, event: string, failure: string): void {
  setOpenTasks(trace, 'Rescheduled')
  moveOn(trace, trace.stage, event)
  if (++trace.reschedules > mostReschedules) finishTrace(trace, 'Failed', failure)
}

/** Takes the namespace, and with it deletes whatever an earlier trace still has there. */
export function beginRestart({ platform, hosted: { pool }, trace }: StageContext): void {
  const namespace = trace.namespace ?? pool.lowestFree()
  if (!namespace || !pool.isFreeFor(namespace, trace.id)) {
    reschedule(trace, 'no.namespace.available', 'restart.pedestal.failed')
    return
  }
  trace.namespace = namespace
  pool.install(namespace)
  pool.lock(namespace, trace.id, 2)
  for (const other of platform.traces) {
    const isUsingIt = other.stage === 'restart' || other.stage === 'dispatch' || other.faults.some(({ live }) => live)
    if (other.namespace !== namespace || !isUsingIt) continue
    other.restartedUnder = true
    removeFaults(other)
    platform.journal.save(other)
  }
  setOpenTasks(trace, 'Running')
  moveOn(trace, 'restart', 'restart.pedestal.started')
}

export function finishRestart({ trace }: StageContext): void {
  const { failedOnPurpose, namespace, specs, labels, system } = trace
  if (failedOnPurpose.includes('restart-failed')) finishTrace(trace, 'Failed', 'restart.pedestal.failed')
  else if (failedOnPurpose.includes('restart-stuck')) finishTrace(trace, 'Failed', 'trace.cancelled')
  else {
    setOpenTasks(trace, 'Completed')
    addTask(trace, 'FaultInjection', 'Pending', { namespace, guided_configs: specs, labels, system })
    moveOn(trace, 'dispatch', 'restart.pedestal.completed')
    trace.reschedules = 0
  }
}

export function dispatch({ platform, hosted, trace }: StageContext): void {
  const { faults, failedOnPurpose } = trace
  const live = platform.traces.flatMap((other) => (other.system === trace.system ? other.faults : []))
  let room = maxInjections - live.filter((fault) => fault.live).length
  if (room <= 0 && faults.length === 1) {
    reschedule(trace, 'fault.injection.rescheduled', 'fault.injection.failed')
    return
  }
  const isRefused = failedOnPurpose.includes('injection-failed') || failedOnPurpose.includes('batch-refused')
  if (isRefused || (faults.length === 1 && !faults.some(({ asked }) => hosted.catalog.dispatched(asked)))) {
    finishTrace(trace, 'Failed', 'fault.injection.failed')
    return
  }
  // In a batch, a leaf with no point or no room fails alone, and nobody is told.
  for (const fault of failedOnPurpose.includes('never-injected') ? [] : faults) {
    fault.ran = room > 0 ? hosted.catalog.dispatched(fault.asked) : null
    fault.live = fault.ran !== null
    if (fault.live) room--
  }
  hosted.pool.lock(trace.namespace ?? '', trace.id, 5)
  setOpenTasks(trace, 'Running')
  const willEnd = faults.some((fault) => fault.live) && !failedOnPurpose.includes('stays-running')
  moveOn(trace, willEnd ? 'fault' : 'halted', 'fault.injection.started')
}

/** A restart from under the puzzle takes every pod away, across the border between its windows. */
function outage({ hosted, trace }: StageContext, during: Window): (Leaf & { during: Window })[] {
  if (!trace.restartedUnder) return []
  return hosted.model.workloads.map(({ app }) => ({ chaos_type: 'PodFailure', app, target: {}, params: {}, during }))
}

export async function finishFault(step: StageContext): Promise<void> {
  const { platform, hosted, trace } = step
  const { seed, settings, store } = platform.options
  const namespace = trace.namespace ?? ''
  const windows = platform.takeWindows(namespace, trace.updatedMs)
  const lengthMs = windows.normal.end_ms - windows.normal.start_ms
  const { start_ms, end_ms } = windows.abnormal
  const simulate = (window: Window, leaves: Leaf[]): SimulatedWindow => {
    const spansPerWindow = Math.ceil((settings.STUMPER_SANDBOX_SPANS * (window.end_ms - window.start_ms)) / lengthMs)
    return simulateWindow({ model: hosted.model, namespace, window, seed, leaves, spansPerWindow })
  }
  const injected = trace.faults.filter(({ ran }) => ran)
  const normal = simulate(windows.normal, outage(step, { start_ms: start_ms - 20_000, end_ms: start_ms }))
  const abnormal = simulate(windows.abnormal, [
    ...injected.flatMap(({ ran }) => ran ?? []),
    ...outage(step, { start_ms, end_ms: start_ms + 30_000 }),
  ])
  await store.insert([normal, abnormal, simulate({ start_ms: end_ms, end_ms: end_ms + aftermathShare * lengthMs }, [])])
  if (trace.stage !== 'fault') return
  for (const [index, fault] of injected.entries()) Object.assign(fault, { live: false, truth: abnormal.truth[index] })
  trace.windows = windows
  trace.detection = detect(hosted.model, { normal: normal.roots, abnormal: abnormal.roots })
  setOpenTasks(trace, 'Completed')
  const name = trace.tasks.findLast(({ type }) => type === 'FaultInjection')?.id ?? trace.id
  const times = { pre_duration: lengthMs / 60_000, start_time: isoTime(start_ms), end_time: isoTime(end_ms) }
  // A batch is built twice: once when its first leaf ends, and again when all have.
  for (let chains = Math.min(trace.faults.length, 2); chains > 0; chains--) {
    const id = platform.nextId('injections')
    trace.injections.push({ id, name, state: 'inject_success', createdMs: Date.now(), updatedMs: Date.now() })
    addTask(trace, 'BuildDatapack', 'Running', { datapack: { id, name, ...times, pedestal: trace.system } })
  }
  moveOn(trace, 'build', 'datapack.build.started')
}
