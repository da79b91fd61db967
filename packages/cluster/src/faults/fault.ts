import type { BackendName, ChaosType, Family } from '@stumper/shared'

export const optIns = ['node', 'host', 'kernel'] as const
export type OptIn = (typeof optIns)[number]

export type DirectBackendName = Exclude<BackendName, 'aegis'>

export interface Fault {
  /** One of aegis's chaos types, or a leaf's `variant`. */
  name: string
  /** The signature that the verifier looks for. */
  chaos_type: ChaosType
  family: Family
  /** What happens in Linux. */
  mechanism: string
  /** It reaches beyond the pod, so STUMPER_ALLOWED_FAULTS must name this. The planner never picks such a fault. */
  optIn?: OptIn
  backends: BackendName[]
}

/** Why something cannot be injected, and what comes closest. */
export interface Refusal {
  reason: string
  nearest: string
}
