import { chaosTypes, culpritsOf, type Leaf } from '@stumper/shared'
import type { Exposure } from '../system/exposure.ts'
import type { Endpoint } from '../system/traffic.ts'
import { type FaultEffect, faultPriors } from './fault-priors.ts'
import { delayMsOf, isGentle, outlastsCaller, usualTimeoutMs } from './sizing.ts'

/** What a leaf should do to the traffic, roughly. It serves to size the leaves of a batch against each other. */
export interface Impact {
  kind: 'slow' | 'failing'
  effect: FaultEffect
  /** Its callers wait until they give up. */
  hangs: boolean
  /** It cannot break the SLO by itself, but would be a part of the harm on an endpoint that is slow anyway. */
  addsToAlerts: boolean
  perCallMs: number
  /** Its added time in a window, with a failure as one second. A shortcut goes by this. */
  loudnessMs: number
  /** The requests that it keeps waiting, on average. */
  inFlight: number
  /** The chance that its delays add up along a request until a caller further up gives up, and takes the blame. */
  pGivesUpAbove: number
  /** For each endpoint that it meets: the requests that it strikes, and the failures or milliseconds that each gains. */
  reach: Map<Endpoint, { requests: number; gain: number }>
  culprits: string[]
  /** The services at both ends of the calls that it strikes, if it strikes a link. */
  ends: readonly string[]
  /** As in its exposure. */
  path: readonly string[]
}

/** The chance that one estimate really exceeds another. */
export const exceeds = (one: number, other: number): number => one ** 2 / (one ** 2 + other ** 2 || 1)

const failureMs = 1000
/** A killed process is back after about this long, and after a fifth of a short window. */
const downMs = 6000
const mostDownShare = 0.2
/** Open connections outlive a name's failure. */
const lookupShare = 0.6
/** Few requests depend on the time. */
const skewShare = 0.01

function shareStruck({ chaos_type }: Leaf, windowMs: number): number {
  if (chaos_type === 'PodKill' || chaos_type === 'ContainerKill') return Math.min(mostDownShare, downMs / windowMs)
  if (chaos_type === 'TimeSkew') return skewShare
  return chaos_type.startsWith('DNS') ? lookupShare : 1
}

function endsOf({ app, chaos_type }: Leaf, { above, below }: Exposure): string[] {
  const { shape } = chaosTypes[chaos_type]
  return shape === 'http' ? [app, ...above] : ['net', 'dns', 'db'].includes(shape) ? [app, ...below] : []
}

export function impactOf(leaf: Leaf, exposure: Exposure, windowMs: number): Impact {
  const hangs = leaf.chaos_type === 'NetworkPartition' || leaf.chaos_type === 'DNSRandom'
  const isSlow = hangs || faultPriors[leaf.chaos_type].effect === 'delay'
  const share = shareStruck(leaf, windowMs)
  const ms = hangs ? usualTimeoutMs : isSlow ? delayMsOf(leaf, exposure) : failureMs
  const reach = [...exposure.reach].map(([endpoint, { requests, calls }]) => {
    const gain = (share * calls * (isSlow ? ms : 1)) / endpoint.requests
    return [endpoint, { requests: share * Math.min(requests, endpoint.requests), gain }] as const
  })
  const laterCallsMs = Math.max(
    0,
    ...[...exposure.reach.values()].map(({ requests, calls }) => (calls / requests - 1) * ms),
  )
  const loudnessMs = share * exposure.calls * ms
  return {
    kind: isSlow ? 'slow' : 'failing',
    effect: faultPriors[leaf.chaos_type].effect,
    hangs: hangs || outlastsCaller(leaf),
    addsToAlerts: isGentle(leaf, exposure),
    perCallMs: share * ms,
    loudnessMs,
    inFlight: isSlow ? loudnessMs / windowMs : 0,
    pGivesUpAbove: isSlow && !hangs ? exceeds(laterCallsMs, usualTimeoutMs) : 0,
    reach: new Map(reach),
    culprits: culpritsOf(leaf),
    ends: endsOf(leaf, exposure),
    path: exposure.path,
  }
}
