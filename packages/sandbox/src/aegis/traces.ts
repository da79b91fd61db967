import { randomUUID } from 'node:crypto'
import type { traceStates } from '@stumper/aegis'
import type { Leaf, Windows } from '@stumper/shared'
import type { LeafTruth } from '../simulator/index.ts'
import type { Detection } from './detector.ts'
import type { FailureName } from './failures.ts'

export const projects = [
  { id: 1, name: 'pair_diagnosis' },
  { id: 2, name: 'someone_else' },
] as const

export const taskTypes = {
  RestartPedestal: 1,
  FaultInjection: 2,
  RunAlgorithm: 3,
  BuildDatapack: 4,
  CollectResult: 5,
} as const

export interface Label {
  key: string
  value: string
}

export interface StoredTask {
  id: string
  type: keyof typeof taskTypes
  state: 'Pending' | 'Rescheduled' | 'Running' | 'Completed' | 'Error' | 'Cancelled'
  payload: Record<string, unknown>
  createdMs: number
}

export interface StoredInjection {
  id: number
  name: string
  state: 'inject_success' | 'build_failed' | 'build_success' | 'detector_failed' | 'detector_success'
  createdMs: number
  updatedMs: number
}

export interface StoredExecution {
  id: number
  algorithm: string
  taskId: string
  injectionId: number
  state: 'initial' | 'failed' | 'success'
  ranking: string[]
  createdMs: number
  updatedMs: number
}

export interface FaultRecord {
  asked: Leaf
  /** On the catalog's first row, which need not be the point asked for. Null if it was never injected. */
  ran: Leaf | null
  truth: LeafTruth | null
  live: boolean
}

/** What the trace is waiting for. `halted` is for good. */
export type TraceStage = 'queued' | 'restart' | 'dispatch' | 'fault' | 'build' | 'detector' | 'algorithms' | 'halted'

/** One aegis trace with all that hangs on it. */
export interface StoredTrace {
  id: string
  groupId: string
  type: 'FullPipeline' | 'FaultInjection' | 'AlgorithmRun'
  projectId: number
  system: string
  namespace: string | null
  labels: Label[]
  specs: Record<string, unknown>[]
  algorithms: string[]
  state: (typeof traceStates)[number]
  lastEvent: string
  stage: TraceStage
  /** Multiplies the length of each stage. */
  pace: number
  reschedules: number
  /** Another trace restarted the namespace while this one was warming up. */
  restartedUnder: boolean
  failedOnPurpose: FailureName[]
  faults: FaultRecord[]
  windows: Windows | null
  detection: Detection | null
  tasks: StoredTask[]
  injections: StoredInjection[]
  executions: StoredExecution[]
  createdMs: number
  updatedMs: number
}

export function newTrace(
  given: Pick<StoredTrace, 'type' | 'projectId' | 'system'> & Partial<StoredTrace>,
): StoredTrace {
  return {
    id: randomUUID(),
    groupId: randomUUID(),
    namespace: null,
    labels: [],
    specs: [],
    algorithms: [],
    state: 'Pending',
    lastEvent: '',
    stage: 'queued',
    pace: 1,
    reschedules: 0,
    restartedUnder: false,
    failedOnPurpose: [],
    faults: [],
    windows: null,
    detection: null,
    tasks: [],
    injections: [],
    executions: [],
    createdMs: Date.now(),
    updatedMs: Date.now(),
    ...given,
  }
}

export function addTask(
  trace: StoredTrace,
  type: StoredTask['type'],
  state: StoredTask['state'],
  payload: StoredTask['payload'] = {},
): StoredTask {
  const task = { id: randomUUID(), type, state, payload, createdMs: Date.now() }
  trace.tasks.push(task)
  return task
}

export const isOpen = ({ state }: StoredTask): boolean => /Pending|Rescheduled|Running/.test(state)

export function setOpenTasks(trace: StoredTrace, state: StoredTask['state']): void {
  for (const task of trace.tasks.filter(isOpen)) task.state = state
}

export function hasEnded({ state }: StoredTrace): boolean {
  return state !== 'Pending' && state !== 'Running'
}

export function moveOn(trace: StoredTrace, stage: TraceStage, lastEvent: string): void {
  Object.assign(trace, { state: 'Running', stage, lastEvent })
}

export function finishTrace(trace: StoredTrace, state: 'Completed' | 'Failed', lastEvent: string): void {
  setOpenTasks(trace, state === 'Failed' ? 'Error' : 'Completed')
  Object.assign(trace, { state, stage: 'halted', lastEvent })
}

/** Its resources are gone before they recovered, and aegis waits for that recovery for ever. */
export function removeFaults(trace: StoredTrace): void {
  for (const fault of trace.faults) fault.live = false
  if (trace.stage === 'fault') trace.stage = 'halted'
}

export const isoTime = (ms: number): string => new Date(ms).toISOString()
