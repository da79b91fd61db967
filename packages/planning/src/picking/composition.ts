import type { Leaf, PuzzleShape } from '@stumper/shared'
import type { Exposure } from '../system/exposure.ts'
import { exceeds, type Impact } from './impact.ts'

/** A leaf, and what it should do to the traffic. */
export interface Part {
  leaf: Leaf
  exposure: Exposure
  impact: Impact
  /** The chance that other requests queue behind those that it holds up. */
  pVictim: number
  /** What `bearingOf` has worked out. */
  bearings: Map<Part, Bearing>
}

/** Leaves by the roles that they had, or are meant to have. */
export interface Composition<Member extends Part = Part> {
  causes: Member[]
  distractors: Member[]
}

export function partsOf<Member extends Part>({ causes, distractors }: Composition<Member>): Member[] {
  return [...causes, ...distractors]
}

/** How another leaf bears on one. Each figure is from 0 to 1. */
export interface Bearing {
  /** The chance that the other adds more time and failures in all, and to each call. */
  louder: number
  sharper: number
  /** The share of the leaf's requests whose endpoint gains more of the same harm from the other. */
  shadow: number
  /** They do the same harm on an endpoint. */
  together: boolean
  /** Both change a link of one service, which then looks as guilty as the leaf's own. */
  frames: boolean
  /** The share of the leaf's requests that still get to it, if the other is a cause. */
  left: number
}

function measureBearing({ impact }: Part, { impact: other, pVictim }: Part): Bearing {
  const stops = other.kind === 'failing' ? 1 : other.hangs ? 0.8 : 0.5 * pVictim
  // Of two leaves on different branches, either may come first.
  const comesFirst = other.culprits.some((service) => impact.path.includes(service)) ? 1 : 0.5
  let [shadowed, stopped, all, shared] = [0, 0, 0, 0]
  for (const [endpoint, { requests, gain }] of impact.reach) {
    const there = other.reach.get(endpoint)
    all += requests
    if (!there) continue
    shared++
    shadowed += requests * exceeds(there.gain, gain)
    stopped += (requests * stops * comesFirst * there.requests) / endpoint.requests
  }
  const alike = impact.kind === other.kind
  return {
    louder: exceeds(other.loudnessMs, impact.loudnessMs),
    sharper: exceeds(other.perCallMs, impact.perCallMs),
    shadow: alike ? shadowed / (all || 1) : 0,
    together: alike && shared > 0,
    frames:
      alike &&
      impact.ends.some(
        (end) => !impact.culprits.includes(end) && (other.ends.includes(end) || other.culprits.includes(end)),
      ),
    left: 1 - stopped / (all || 1),
  }
}

export function bearingOf(part: Part, other: Part): Bearing {
  const known = part.bearings.get(other)
  if (known) return known
  const bearing = measureBearing(part, other)
  part.bearings.set(other, bearing)
  return bearing
}

export function expectedShapeOf(composition: Composition): PuzzleShape {
  return composition.causes.some(({ pVictim }) => pVictim > 0.4) ? 'loud-victim' : shapeWithoutQueue(composition)
}

export function shapeWithoutQueue({ causes, distractors }: Composition): PuzzleShape {
  if (causes.some(({ impact }) => impact.effect === 'wrong-answer')) return 'logs-or-gauges'
  if (causes.some((cause) => isSilenced(cause, causes))) return 'silent-culprit'
  if (causes.length > 1) return 'several-causes'
  return distractors.length > 0 ? 'loud-distractor' : 'plain'
}

/** It is down, or another cause keeps most requests from it. */
function isSilenced(cause: Part, causes: readonly Part[]): boolean {
  const { chaos_type } = cause.leaf
  if (chaos_type === 'PodFailure' || chaos_type === 'HTTPRequestAbort') return true
  return causes.some((other) => other !== cause && bearingOf(cause, other).left < 0.5)
}
