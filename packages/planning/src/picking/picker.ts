import type { Family, Proposal } from '@stumper/shared'
import type { RoundConstraints } from '../campaign/round-constraints.ts'
import type { Candidate } from './candidate.ts'

export interface Choice {
  candidates: Candidate[]
  interaction?: Proposal['interaction']
  reasons: string[]
  /** The chance that the leaves defeat the panel by how they were put together. */
  composedHard?: number
}

/** A strategy, set up for one round. */
export interface Picker {
  /** The families that it has a candidate for. */
  available: readonly Family[]
  /** A puzzle of up to `leaves` leaves that fits the constraints, or nothing when no family with room has a candidate. */
  pick(constraints: RoundConstraints, leaves: number): Choice | undefined
}

export const repeatReason =
  'It repeats a recent fingerprint on purpose: the families with room under the caps have nothing new.'
