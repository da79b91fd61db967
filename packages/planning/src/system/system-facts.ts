import type { RoundConstraints } from '../campaign/round-constraints.ts'
import type { Steering } from '../rules/steering.ts'
import type { Catalog } from './catalog.ts'
import type { SourceIndex } from './source-index.ts'
import { serviceOf, type Traffic } from './traffic.ts'

/** What the rules need to know of the backend. */
export interface BackendLimits {
  /** Leaves are submitted as aegis's guided specs, so the traps of those specs apply. */
  guidedSpecs: boolean
  /** The faults that it cannot inject, by chaos type or variant. */
  refused?: ReadonlyMap<string, { reason: string; nearest: string }>
}

/** What is known of a system. A rule whose input is missing is skipped. */
export interface TrapContext {
  /** Those of aegis, unless given. */
  limits?: BackendLimits
  entrance?: string
  catalog?: Catalog
  traffic?: Traffic
  /** aegis injects the very point that a spec names. */
  exactPoints?: boolean
  /** Cores by app. */
  cpuLimits?: ReadonlyMap<string, number>
  steering?: Steering
  /** Apps into which no JVM fault could be installed. */
  shellless?: ReadonlySet<string>
  /** The round that the puzzle would join. */
  round?: { constraints: RoundConstraints; batches?: boolean; cold?: boolean }
}

/** All that the planner has read of a system before a round. No `traffic` means a cold pool. */
export interface SystemFacts extends TrapContext {
  catalog: Catalog
  source?: SourceIndex
}

/** As set or known, else as the traffic shows, and on a cold pool as the catalog suggests. */
export function knownEntranceOf({ entrance, traffic, catalog }: TrapContext): string | undefined {
  return entrance ?? traffic?.entrance ?? catalog?.entrance
}

export interface CpuBudget {
  limitCores: number
  usedCores: number
}

/** Kubernetes knows the limit best. Without it, the limit follows from the two CPU gauges. */
export function cpuBudgetOf({ cpuLimits, traffic }: TrapContext, app: string): CpuBudget | undefined {
  const service = traffic && serviceOf(traffic, app)
  const limitCores = cpuLimits?.get(app) ?? service?.cpuLimitCores
  return limitCores === undefined ? undefined : { limitCores, usedCores: service?.cpuCores ?? 0 }
}
