import type { Leaf, Point } from '@stumper/shared'
import type { Copy } from '../copy.ts'
import type { Remove } from '../hook/messages.ts'
import type { LabFacts, ServiceFacts } from '../wire.ts'

/** How the lab carries out one type of fault. */
export interface LabMechanism {
  /** What happens on the machine. */
  summary: string
  /** The target fields and parameters that it reads. Each parameter must have its value. */
  fields: readonly string[]
  /** It takes a core or much memory, so other processes may feel it. */
  heavy?: boolean
  /** Why it cannot strike this point, if it cannot. */
  problemAt(point: Point, service: ServiceFacts, facts: LabFacts): string | false | undefined
  inject(leaf: Leaf, copy: Copy): Remove | Promise<Remove>
}

export function textParamOf({ params, chaos_type }: Leaf, name: string): string {
  if (params[name] === undefined) throw new Error(`${chaos_type} needs ${name}`)
  return String(params[name])
}

export function numberOf(leaf: Leaf, name: string): number {
  const value = Number(textParamOf(leaf, name))
  if (!(value >= 0)) throw new Error(`${name} must be a number, 0 or more`)
  return value
}

/** Counts what `total` gains from now on. */
export function counter(total: () => number): () => number {
  const before = total()
  return () => total() - before
}
