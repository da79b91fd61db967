import type { Proposal } from '@stumper/shared'
import type { Stance } from '../campaign/stance.ts'
import type { Candidate } from './candidate.ts'
import { temperaments } from './temperaments.ts'

export type Interaction = NonNullable<Proposal['interaction']>

/** The shares of puzzles that have one leaf, and up to two. The rest have three. */
const usualMix = [0.55, 0.85]
const finerMix = [0.4, 0.78]
const goldenRatio = (Math.sqrt(5) - 1) / 2

/** Steps of the golden ratio keep any stretch of puzzles close to the mix, which chance would not. */
export function leavesWanted(posed: number, stance: Stance): number {
  const place = (posed * goldenRatio) % 1
  return 1 + (stance === 'finer' ? finerMix : usualMix).filter((share) => place >= share).length
}

const isSlow = ({ leaf }: Candidate): boolean => temperaments[leaf.chaos_type].effect === 'delay'

/** How leaves would meet in the traffic, or nothing when they share neither a caller nor a dependency. */
export function interactionOf(candidates: readonly Candidate[]): Interaction | undefined {
  if (new Set(candidates.map(({ leaf }) => leaf.app)).size < candidates.length) return undefined
  const shared = (side: 'above' | 'below'): string | undefined =>
    candidates[0]?.exposure?.[side].find((service) =>
      candidates.every(({ exposure }) => exposure?.[side].includes(service)),
    )
  const [caller, dependency] = [shared('above'), shared('below')]
  const slow = candidates.filter(isSlow).length
  if (caller && slow === candidates.length) return { kind: 'amplification', through: caller }
  if (dependency) return { kind: 'masking', through: dependency }
  return caller ? { kind: slow > 0 ? 'masking' : 'several-roots', through: caller } : undefined
}
