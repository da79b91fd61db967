import { culpritsOf, type Proposal } from '@stumper/shared'
import type { SearchMode } from '../campaign/search-mode.ts'
import type { Endpoint } from '../system/traffic.ts'
import type { Candidate } from './candidate.ts'
import { faultPriors } from './fault-priors.ts'

export type Interaction = NonNullable<Proposal['interaction']>

type Member = Pick<Candidate, 'leaf' | 'exposure'>

/** The shares of puzzles that have one leaf, up to two, and so on. */
const playbookMix = [0.55, 0.85]
const largeMix = [0.04, 0.05, 0.06, 0.08]
const goldenRatio = (Math.sqrt(5) - 1) / 2

/**
 * Few leaves hardly ever defeat the whole panel, so the playbook's mix is for a real opponent that still finds them
 * difficult. Steps of the golden ratio keep any stretch of puzzles close to the mix, which chance would not.
 */
export function leavesWanted(posed: number, mode: SearchMode, realOpponents: boolean): number {
  const place = (posed * goldenRatio) % 1
  return 1 + (realOpponents && mode !== 'finer' ? playbookMix : largeMix).filter((share) => place >= share).length
}

const isSlow = ({ leaf }: Member): boolean => faultPriors[leaf.chaos_type].effect === 'delay'

const passing = (candidates: readonly Member[], endpoint: Endpoint): Member[] =>
  candidates.filter(({ exposure }) => exposure?.endpoints.includes(endpoint))

/** The entrance endpoint whose requests pass the most leaves, if that is two or more. Of several, the busiest. */
export function meetingPointOf(candidates: readonly Member[]): Endpoint | undefined {
  return candidates
    .flatMap(({ exposure }) => exposure?.endpoints ?? [])
    .map((endpoint) => ({ endpoint, leaves: passing(candidates, endpoint).length }))
    .filter(({ leaves }) => leaves > 1)
    .sort((a, b) => b.leaves - a.leaves || b.endpoint.requests - a.endpoint.requests)[0]?.endpoint
}

/** How leaves would interact. They need culprits of their own, and two of them an endpoint in common. */
export function interactionOf(batch: readonly Member[]): Interaction | undefined {
  const culprits = batch.flatMap(({ leaf }) => culpritsOf(leaf))
  const endpoint = meetingPointOf(batch)
  if (new Set(culprits).size < culprits.length || !endpoint) return undefined
  const candidates = passing(batch, endpoint)
  const shared = (side: 'above' | 'below'): string | undefined =>
    candidates[0]?.exposure?.[side].find((service) =>
      candidates.every(({ exposure }) => exposure?.[side].includes(service)),
    )
  const paths = candidates.map(
    ({ leaf }) => [...endpoint.paths.values()].find((path) => path.at(-1) === leaf.app) ?? [],
  )
  const fork = paths[0]?.findLast((service) => paths.every((path) => path.includes(service)))
  const [caller, dependency] = [shared('above') ?? fork ?? endpoint.name, shared('below')]
  const slow = candidates.filter(isSlow).length
  if (slow === candidates.length) return { kind: 'amplification', through: caller }
  if (dependency) return { kind: 'masking', through: dependency }
  return { kind: slow > 0 ? 'masking' : 'several-roots', through: caller }
}
