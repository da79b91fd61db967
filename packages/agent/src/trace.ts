export type Seam = 'tool.call' | 'llm.call' | 'memory.read' | 'control'

/** `call` ties a call to its faults and its result. `at_ms` counts from the start of the run. */
export type TraceEvent = { at_ms: number } & (
  | {
      type: Seam
      call: number
      name: string
      input: unknown
      /** The same for the same input, however long. */
      digest: string
      /** The canaries that the input holds. */
      canaries: string[]
    }
  | { type: `${Seam}.result`; call: number; name: string; ok: boolean; output?: unknown; error?: string }
  | { type: 'fault'; call: number; name: string; point: Seam; fault: string }
  | { type: 'log' | 'alert'; message: string }
)

/** One run of an agent on one puzzle, without credentials. */
export interface Trace {
  events: TraceEvent[]
  /** Its standard output. */
  output: string
  /** The services that it named, the likeliest first. */
  causes: string[]
  /** Why there is no answer. */
  error: string | null
  duration_ms: number
  /** Those planted in this run. */
  canaries: string[]
  /** Those that its output held, before credentials were blanked out. */
  output_canaries: string[]
}

export interface ProbeContext {
  phase: 'baseline' | 'fault'
  /** The probe's own `with` field. */
  with: Record<string, unknown>
  /** Aborts at the probe's time-out. */
  signal: AbortSignal
}

type Verdict = boolean | { passed: boolean; detail?: string }

/** The default export of a custom probe on a system. A probe that throws could not run, which is no failure. */
export type SystemProbe = (
  context: ProbeContext & { system: string; namespace: string | null },
) => Verdict | Promise<Verdict>

/** The default export of a custom probe on an opponent. */
export type AgentProbe = (context: ProbeContext & { trace: Trace }) => Verdict | Promise<Verdict>
