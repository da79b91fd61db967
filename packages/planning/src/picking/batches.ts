import { culpritsOf, type Proposal } from '@stumper/shared'
import type { SearchMode } from '../campaign/search-mode.ts'
import type { Endpoint } from '../system/traffic.ts'
import type { Candidate } from './candidate.ts'
import { faultPriors } from './fault-priors.ts'

export type Interaction = NonNullable<Proposal['interaction']>

type Member = Pick<Candidate, 'leaf' | 'exposure'>

/** The shares of puzzles that have one leaf, and up to two. The rest have three. */
const usualMix = [0.55, 0.85]
const finerMix = [0.4, 0.78]
const goldenRatio = (Math.sqrt(5) - 1) / 2

/** Steps of the golden ratio keep any stretch of puzzles close to the mix, which chance would not. */
export function leavesWanted(posed: number, mode: SearchMode): number {
  const place = (posed * goldenRatio) % 1
  return 1 + (mode === 'finer' ? finerMix : usualMix).filter((share) => place >= share).length
}

const isSlow = ({ leaf }: Member): boolean => faultPriors[leaf.chaos_type].effect === 'delay'

/** The busiest entrance endpoint whose requests pass all the leaves. */
export function meetingPointOf(candidates: readonly Member[]): Endpoint | undefined {
  return candidates[0]?.exposure?.endpoints
    .filter((endpoint) => candidates.every(({ exposure }) => exposure?.endpoints.includes(endpoint)))
    .sort((a, b) => b.requests - a.requests)[0]
}

/** How leaves would interact. They need culprits of their own, and an endpoint and a caller or dependency in common. */
export function interactionOf(candidates: readonly Member[]): Interaction | undefined {
  const culprits = candidates.flatMap(({ leaf }) => culpritsOf(leaf))
  if (new Set(culprits).size < culprits.length || !meetingPointOf(candidates)) return undefined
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
