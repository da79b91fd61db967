import type { Leaf, Point } from '@stumper/shared'
import { entryOf } from '../system/catalog.ts'
import { exposureOf } from '../system/exposure.ts'
import type { TrapContext } from '../system/system-facts.ts'
import { type Site, type Spec, type Trap, traps, type Violation } from './traps.ts'

export interface Refusal {
  rule: string
  /** The leaf's index, or null for the puzzle as a whole. */
  leaf: number | null
  reason: string
}

function inForce({ limits, round }: Pick<TrapContext, 'limits' | 'round'>, caution = false): Trap[] {
  const guidedSpecs = limits?.guidedSpecs ?? true
  return traps.filter(
    (trap) => (guidedSpecs || !trap.aegisOnly) && (round || !trap.inRound) && (trap.caution ?? false) === caution,
  )
}

function refusalsOf(rules: readonly Trap[], leaf: number | null, test: (trap: Trap) => Violation): Refusal[] {
  return rules.flatMap((trap) => {
    const violation = test(trap)
    return violation
      ? [{ rule: trap.name, leaf, reason: violation === true ? trap.reason : `${trap.reason} (${violation})` }]
      : []
  })
}

export function siteOf(point: Point, { catalog, traffic }: TrapContext): Site {
  return { point, entry: catalog && entryOf(catalog, point), exposure: traffic && exposureOf(traffic, point) }
}

function check(rules: readonly Trap[], leaves: readonly Leaf[], context: TrapContext): Refusal[] {
  const ofLeaves = leaves.flatMap((leaf, index) => {
    const site = siteOf(leaf, context)
    return refusalsOf(
      rules,
      index,
      (trap) => trap.onPoint?.(site, context) || trap.onLeaf?.(leaf, context) || trap.onSpec?.(leaf.params),
    )
  })
  return [...ofLeaves, ...refusalsOf(rules, null, (trap) => trap.onPuzzle?.(leaves, context))]
}

/** Every reason to refuse a puzzle of these leaves. Empty when it may be posed. */
export function checkLeaves(leaves: readonly Leaf[], context: TrapContext): Refusal[] {
  return check(inForce(context), leaves, context)
}

export function cautionsOf(leaves: readonly Leaf[], context: TrapContext): Refusal[] {
  return check(inForce(context, true), leaves, context)
}

/** The traps in a flat aegis spec's fields, which a leaf no longer has. */
export function specProblems(spec: Spec, context: Pick<TrapContext, 'limits'> = {}): Refusal[] {
  return refusalsOf(inForce(context), 0, (trap) => trap.onSpec?.(spec))
}

/** The same rules as `checkLeaves`, in the form that sifting a whole catalog needs. */
export function trapFilterOf(context: TrapContext): {
  passesPoint(site: Site): boolean
  passesLeaf(leaf: Leaf): boolean
} {
  const onPoint = inForce(context).flatMap((trap) => trap.onPoint ?? [])
  const onLeaf = inForce(context).flatMap((trap) => trap.onLeaf ?? [])
  return {
    passesPoint: (site) => !onPoint.some((test) => test(site, context)),
    passesLeaf: (leaf) => !onLeaf.some((test) => test(leaf, context)),
  }
}
