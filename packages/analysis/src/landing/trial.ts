import type { Leaf, NoopCause } from '@stumper/shared'
import type { Sign } from '../signs/sign.ts'
import type { Symptoms } from '../signs/symptoms.ts'
import type { Struck } from './target.ts'

/** One leaf, the traffic that it strikes, and what changed in the namespace. */
export interface Trial {
  leaf: Leaf
  struck: Struck
  symptoms: Symptoms
}

export interface Evidence {
  /** Any one of these shows the fault. When none does, the first gives the figures. */
  signs: Sign[]
  /** A change that this fault could have made, and so could something else. */
  doubts?: Sign[]
  /** Why the signature's absence proves nothing. */
  unsure?: string
  /** The likely cause, should the signature be absent. */
  noop?: { cause: NoopCause }
}

export type Signature = (trial: Trial) => Evidence

export function numberParam(leaf: Leaf, name: string): number | undefined {
  const value = leaf.params[name]
  return typeof value === 'number' && value !== 0 ? value : undefined
}
