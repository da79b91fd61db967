import { chaosTypes, pointKey } from '@stumper/shared'
import { isNextToEntrance, roleOf } from '../picking/axes.ts'
import type { Candidate } from '../picking/candidate.ts'
import { faultPriors } from '../picking/fault-priors.ts'
import { sizeKey } from '../rules/fingerprint.ts'
import { siteKey } from '../system/catalog.ts'

/** Candidates with the same value of a trait share what is learned about it. */
export interface Feature {
  name: string
  /** How far, in log odds, it is expected to move `lands`, `breaks` and `misleads`. */
  spread: readonly [number, number, number]
  /** The third of those against a real opponent. The spreads were settled on the panel, which favours no service. */
  againstOpponent?: number
  /** Its weight is learned and never drawn: with many fine traits drawn, the luckiest of thousands wins each pick. */
  undrawn?: true
  of(candidate: Candidate): string | undefined
}

const typeOf = ({ leaf }: Candidate): string => leaf.chaos_type
/** Types that act in one way at one kind of place, such as the two HTTP aborts. */
const kindOf = ({ leaf, timesOut, gentle }: Candidate): string =>
  `${chaosTypes[leaf.chaos_type].shape} ${gentle ? 'gentle' : timesOut ? 'timeout' : faultPriors[leaf.chaos_type].effect}`
const slowOf = ({ leaf, gentle }: Candidate): string =>
  gentle ? 'gentle' : faultPriors[leaf.chaos_type].effect === 'delay' ? 'slow' : 'failing'
const scale = (value: number): number => Math.floor(Math.log2(Math.max(1, value)))

export const features: readonly Feature[] = [
  // Nothing is less known beforehand than how good the opponent is.
  { name: 'all', spread: [0.4, 0.7, 1.5], of: () => '' },
  { name: 'kind', spread: [0.4, 0.6, 1.5], of: kindOf },
  { name: 'type', spread: [1.3, 0.9, 1.4], of: typeOf },
  { name: 'size', spread: [0.5, 0.6, 0.6], of: (candidate) => `${typeOf(candidate)} ${sizeKey(candidate.leaf)}` },
  { name: 'service', spread: [0.4, 0.5, 0.4], againstOpponent: 1.5, of: ({ leaf }) => leaf.app },
  {
    name: 'effect on service',
    spread: [0.3, 0.7, 0.6],
    of: (candidate) => `${slowOf(candidate)} ${candidate.leaf.app}`,
  },
  {
    // Whether its callers do without a service is all or nothing, and the same for every way of failing it.
    name: 'callee',
    spread: [0.2, 2.2, 0.2],
    of: (candidate) => {
      const { app, target } = candidate.leaf
      return `${slowOf(candidate)} ${target.target_service ?? target.domain?.split('.')[0] ?? app}`
    },
  },
  {
    name: 'kind on service',
    spread: [0.6, 0.6, 1.1],
    undrawn: true,
    of: (candidate) => `${kindOf(candidate)} ${candidate.leaf.app}`,
  },
  { name: 'site', spread: [0.9, 0.8, 0.6], undrawn: true, of: ({ leaf }) => siteKey(leaf) },
  { name: 'point', spread: [0.7, 0.9, 1.3], undrawn: true, of: ({ leaf }) => pointKey(leaf) },
  {
    name: 'peer',
    spread: [0.5, 0.6, 0.8],
    undrawn: true,
    of: ({ leaf }) => leaf.target.target_service ?? leaf.target.domain,
  },
  {
    name: 'method role',
    spread: [0.9, 0.4, 0.4],
    undrawn: true,
    of: ({ leaf, exposure }) => roleOf(leaf) && `${roleOf(leaf)} ${exposure?.sighting}`,
  },
  {
    name: 'endpoint',
    spread: [0.2, 0.8, 0.2],
    undrawn: true,
    of: (candidate) => candidate.exposure?.worst && `${slowOf(candidate)} ${candidate.exposure.worst.endpoint.name}`,
  },
  {
    name: 'requests',
    spread: [0.3, 0.7, 0.1],
    undrawn: true,
    of: ({ exposure }) => exposure?.worst && `${scale(exposure.worst.requests)}`,
  },
  {
    name: 'distance from the entrance',
    spread: [1.3, 0.6, 0.8],
    of: (candidate) => candidate.exposure && `${kindOf(candidate)} ${isNextToEntrance(candidate.exposure)}`,
  },
  {
    name: 'calls',
    spread: [0.6, 0.4, 0.1],
    undrawn: true,
    of: ({ exposure }) => exposure && `${scale(exposure.calls)}`,
  },
  {
    name: 'depth',
    spread: [0.2, 0.3, 0.6],
    undrawn: true,
    of: (candidate) => candidate.exposure && `${kindOf(candidate)} ${candidate.exposure.path.length}`,
  },
  {
    // With one caller, blame is easily split between the two ends; with several, they point at the callee together.
    name: 'neighbours',
    spread: [0.2, 0.3, 0.8],
    undrawn: true,
    of: (candidate) =>
      candidate.exposure &&
      `${kindOf(candidate)} ${candidate.exposure.above.length > 1} ${candidate.exposure.below.length > 0}`,
  },
]
