import { algorithms, readCalls } from './algorithms.ts'
import type { StageContext } from './fault-stages.ts'
import type { SandboxPlatform } from './platform.ts'
import {
  addTask,
  finishTrace,
  moveOn,
  type StoredExecution,
  type StoredInjection,
  type StoredTrace,
  setOpenTasks,
} from './traces.ts'

function setInjections(trace: StoredTrace, state: StoredInjection['state']): void {
  for (const row of trace.injections) Object.assign(row, { state, updatedMs: Date.now() })
}

export function startExecution(
  platform: SandboxPlatform,
  trace: StoredTrace,
  algorithm: string,
  injectionId: number,
): void {
  const { id: taskId, createdMs } = addTask(trace, 'RunAlgorithm', 'Running', {
    algorithm: { container_name: algorithm },
  })
  const id = platform.nextId('executions')
  trace.executions.push({
    id,
    algorithm,
    taskId,
    injectionId,
    state: 'initial',
    ranking: [],
    createdMs,
    updatedMs: createdMs,
  })
}

function finishExecution(trace: StoredTrace, execution: StoredExecution, hasFailed: boolean): void {
  Object.assign(execution, { state: hasFailed ? 'failed' : 'success', updatedMs: Date.now() })
  for (const task of trace.tasks) if (task.id === execution.taskId) task.state = hasFailed ? 'Error' : 'Completed'
  if (!hasFailed) addTask(trace, 'CollectResult', 'Completed', { execution_id: execution.id })
}

export function finishBuild({ platform, trace }: StageContext): void {
  const hasFailed = trace.failedOnPurpose.includes('build-failed')
  setInjections(trace, hasFailed ? 'build_failed' : 'build_success')
  if (hasFailed) {
    finishTrace(trace, 'Failed', 'datapack.build.failed')
    return
  }
  setOpenTasks(trace, 'Completed')
  for (const { id } of trace.injections) startExecution(platform, trace, 'detector', id)
  moveOn(trace, 'detector', 'algorithm.run.started')
}

export function finishDetector({ platform, trace }: StageContext): void {
  const detection = trace.failedOnPurpose.includes('detector-failed') ? null : trace.detection
  setInjections(trace, detection ? 'detector_success' : 'detector_failed')
  for (const execution of trace.executions) finishExecution(trace, execution, !detection)
  if (detection && trace.failedOnPurpose.includes('infinity'))
    for (const row of detection.rows) row.issues = row.issues.replaceAll('":{', '":{"change_rate":Infinity,')
  if (!detection) finishTrace(trace, 'Failed', 'algorithm.run.failed')
  else if (!detection.fired) finishTrace(trace, 'Completed', 'datapack.no_anomaly')
  else if (trace.algorithms.length === 0) finishTrace(trace, 'Completed', 'datapack.result.collection')
  else {
    for (const { id } of trace.injections)
      for (const name of trace.algorithms) startExecution(platform, trace, name, id)
    moveOn(trace, 'algorithms', 'algorithm.run.started')
  }
}

export async function finishAlgorithms({ platform, trace }: StageContext): Promise<void> {
  const { namespace, windows } = trace
  const { store, seed } = platform.options
  const calls = namespace && windows ? await readCalls(store, namespace, windows) : { normal: [], abnormal: [] }
  const runs = trace.executions.filter(({ state }) => state === 'initial')
  for (const run of runs) {
    const hasFailed = platform.failures.strikes('algorithm-failed')
    const rank = algorithms.get(run.algorithm)
    if (hasFailed) trace.failedOnPurpose.push('algorithm-failed')
    else run.ranking = rank?.(calls, `${seed} ${namespace} ${windows?.normal.start_ms}`).slice(0, 10) ?? []
    finishExecution(trace, run, hasFailed)
  }
  if (runs.every(({ state }) => state === 'failed')) finishTrace(trace, 'Failed', 'algorithm.run.failed')
  else if (runs.every(({ ranking }) => ranking.length === 0))
    finishTrace(trace, 'Completed', 'algorithm.no_result_data')
  else finishTrace(trace, 'Completed', 'algorithm.result.collection')
}
