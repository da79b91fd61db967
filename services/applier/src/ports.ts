import type {
  Ending,
  Failure,
  Gap,
  Leaf,
  ProbeResult,
  Puzzle,
  ResourceSighting,
  Submission,
  Windows,
} from '@stumper/shared'

/** A puzzle whose intent is on record, with the label that marks whatever is sent for it. */
export interface Attempt {
  puzzle: Puzzle
  label: string
  /** Null lets the platform choose. */
  namespace: string | null
  /** When the intent was recorded, in epoch milliseconds. */
  sinceMs: number
}

export type SubmitResult =
  | { result: 'accepted'; submission: Submission }
  /** The platform answered, holds nothing under the label, and may accept it later. */
  | { result: 'deferred'; failure: Failure; retryAfterMs?: number }
  /** The platform answered, holds nothing under the label, and would answer the same again. */
  | { result: 'refused'; failure: Failure }
  /** No answer from the platform itself: it may or may not have the submission. */
  | { result: 'unknown'; detail: string }

export interface Progress {
  /** Both may be called more than once, and `faultEnded` without `faultStarted`. */
  faultStarted(namespace: string): void
  faultEnded(): void
  gapNoticed(gap: Gap): void
}

/** What is known of the end of an injection that we removed. */
export interface Removal extends Partial<Ending> {
  /** The fault had already ended by itself, so its windows are whole. */
  ranItsCourse?: boolean
}

/** Something that injects faults. Any replica may call any method for any puzzle, also after a crash. */
export interface Backend {
  /** The namespaces that the system's puzzles may use, without those that someone else has or that are in quarantine. */
  usableNamespaces(system: string, signal: AbortSignal): Promise<string[]>
  /** Sends at most once. */
  submit(attempt: Attempt, signal: AbortSignal): Promise<SubmitResult>
  /** One search for what an earlier `submit` left behind. Throws when the platform cannot be asked. */
  find(attempt: Attempt, signal: AbortSignal): Promise<Submission | undefined>
  /** Resolves when the injection has ended, or failed by a deadline, with no fault left. Rejects once `signal` aborts. */
  follow(attempt: Attempt, submission: Submission, progress: Progress, signal: AbortSignal): Promise<Ending>
  /** Takes any live fault away now, and resolves once none can follow. Safe to repeat. */
  remove(attempt: Attempt, submission: Submission, signal: AbortSignal): Promise<Removal>
  /** Removes faults of ours whose label is not among those in use. Called at the start and now and then. */
  sweep?(labelsInUse: () => Promise<ReadonlySet<string>>, signal: AbortSignal): Promise<void>
}

/** Watches the chaos resources that aegis makes for one trace. It never throws: what it could not see is a `problem`. */
export type WatchResources = (trace: { traceId: string; namespace: string; leaves: Leaf[]; sinceMs: number }) => {
  stop(): Promise<{ resources: ResourceSighting[]; leaves: Leaf[]; problem?: string }>
}

/** One puzzle's probes. After a takeover `baseline` is not called again. */
export interface ProbeRun {
  /** Runs what comes before the fault. A failure means that nothing is injected. */
  baseline(): Promise<Failure | undefined>
  faultStarted(namespace: string): void
  faultEnded(): void
  /** Aborts, with a sentence as its reason, when a `stopOnFailure` probe fails. */
  stopRequested: AbortSignal
  /** Runs what comes after the fault, ends every loop and gives each probe's result. */
  finish(ending: { namespace: string | null; windows: Windows | null }): Promise<ProbeResult[]>
}

export type StartProbes = (puzzle: Puzzle, namespace: string | null, signal: AbortSignal) => ProbeRun
