import type { Injector } from '@stumper/backends'
import {
  namespacePlaceholder,
  type Probe,
  type ProbeFinding,
  type ProbePhase,
  type Puzzle,
  type Window,
} from '@stumper/shared'

export interface CheckContext {
  puzzle: Puzzle
  namespace: string | null
  phase: ProbePhase
  /** The phase's stretch of telemetry, once the puzzle has ended. */
  window: Window | null
  /** Aborts when the attempt has used up its time. */
  signal: AbortSignal
  originOf?: Injector['originOf']
}

/** One attempt. It throws when the probe could not run, which differs from a comparison that is false. */
export type Check<Subject extends Probe = Probe> = (probe: Subject, context: CheckContext) => Promise<ProbeFinding>

export function probeNamespaceOf({ namespace }: CheckContext): string {
  if (namespace) return namespace
  throw new Error("the puzzle's namespace is not known before the fault when aegis allocates it; use mode OnChaos")
}

export function withNamespace(text: string, context: CheckContext): string {
  return text.replaceAll(namespacePlaceholder, () => probeNamespaceOf(context))
}

/** A reply or an output beyond this is no measurement. */
export const maxOutputBytes = 1024 * 1024
