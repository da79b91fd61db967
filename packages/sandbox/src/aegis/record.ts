import { labelKey } from '@stumper/aegis'
import type { Windows } from '@stumper/shared'
import type { FailureName } from './failures.ts'
import { readJournal } from './journal.ts'
import { type FaultRecord, projects, type StoredTrace } from './traces.ts'

/** What really became of one submission. No route serves it: it is for tests and benchmarks. */
export interface SubmissionRecord extends Pick<StoredTrace, 'system' | 'namespace' | 'labels' | 'state'> {
  trace_id: string
  /** The value of stumper's own label. */
  label: string | undefined
  /** Submitted by someone else, to another project. */
  foreign: boolean
  last_event: string
  windows: Windows | null
  failedOnPurpose: FailureName[]
  restartedUnder: boolean
  faults: FaultRecord[]
  submittedMs: number
  updatedMs: number
}

export function recordOf(trace: StoredTrace): SubmissionRecord {
  const { system, namespace, labels, state, windows, failedOnPurpose, restartedUnder, faults, updatedMs } = trace
  return structuredClone({
    ...{ system, namespace, labels, state, windows, failedOnPurpose, restartedUnder, faults, updatedMs },
    trace_id: trace.id,
    label: labels.find(({ key }) => key === labelKey)?.value,
    foreign: trace.projectId !== projects[0].id,
    last_event: trace.lastEvent,
    submittedMs: trace.createdMs,
  })
}

export function recordsOf(traces: Iterable<StoredTrace>): SubmissionRecord[] {
  return [...traces].filter(({ type }) => type !== 'AlgorithmRun').map(recordOf)
}

/** The record of a sandbox that runs, or ran, in another process. */
export function readSandboxRecord(stateDir: string): SubmissionRecord[] {
  return recordsOf(readJournal(stateDir).traces.values())
}
