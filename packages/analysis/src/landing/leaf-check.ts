import type { Leaf, NoopCause } from '@stumper/shared'
import type { Symptoms } from '../symptoms/symptoms.ts'
import type { TestResult } from '../symptoms/test-result.ts'
import type { TargetTraffic } from './target.ts'

/** One leaf, the traffic that it strikes, and what changed in the namespace. */
export interface LeafCheck {
  leaf: Leaf
  traffic: TargetTraffic
  symptoms: Symptoms
}

export interface Evidence {
  /** Any one of these shows the fault. When none does, the first gives the figures. */
  results: TestResult[]
  /** A change that this fault could have made, and so could something else. */
  doubts?: TestResult[]
  /** Why the signature's absence proves nothing. */
  unsure?: string
  /** The likely cause, should the signature be absent. */
  noop?: { cause: NoopCause }
}

export type Signature = (check: LeafCheck) => Evidence

export function numberParam(leaf: Leaf, name: string): number | undefined {
  const value = leaf.params[name]
  return typeof value === 'number' && value !== 0 ? value : undefined
}
