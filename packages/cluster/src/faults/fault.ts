import type { ChaosType, Family } from '@stumper/shared'
import type { FaultParameter } from './parameters.ts'

export const optIns = ['node', 'host', 'kernel'] as const
export type OptIn = (typeof optIns)[number]

export type DirectBackendName = 'chaos-mesh' | 'litmus'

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
}

export type FaultIdentity = Pick<Fault, 'name' | 'chaos_type'>

/** Why something cannot be injected, and what comes closest. */
export interface FaultRefusal {
  reason: string
  nearest: string
}

/** How a backend takes a fault. */
export interface Supported {
  /** What may be written under `params`, target fields included. */
  parameters: Record<string, FaultParameter>
  /** The kind of resource that carries it, where there is one. */
  resource?: string
  /** What happens, where that differs from the fault's mechanism in a cluster. */
  mechanism?: string
}

export type FaultSupport = Supported | FaultRefusal

export function isSupported(support: FaultSupport): support is Supported {
  return 'parameters' in support
}
