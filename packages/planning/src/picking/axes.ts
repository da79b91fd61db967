import { type Axes, chaosTypes, type Point, serviceKey } from '@stumper/shared'
import { type Exposure, type Sighting, shortClass } from '../system/exposure.ts'
import { faultPriors } from './fault-priors.ts'

const chanceOfTraffic: Record<Sighting, number> = {
  seen: 0.97,
  namesake: 0.85,
  logged: 0.85,
  hinted: 0.5,
  unknown: 0.3,
  cold: 0,
}

export type MethodRole = 'handler' | 'logic' | 'accessor' | 'start-up' | 'other'

/** Most methods have no span, and their names are all that says whether a request runs them. */
export function roleOf({ target }: Point): MethodRole | undefined {
  if (target.method === undefined) return undefined
  const owner = shortClass(target)
  if (/^(?:main|init|<|home$|welcome$)/.test(target.method) || /Application$|Config|^Init|Bootstrap/.test(owner))
    return 'start-up'
  if (/(?:Controller|Resource|Endpoint|Servlet|Handler)$/.test(owner)) return 'handler'
  if (/(?:Impl|Service|Repository)$/.test(owner)) return 'logic'
  return /^(?:get|set|is)[A-Z]|^(?:toString|equals|hashCode)$/.test(target.method) ? 'accessor' : 'other'
}

const chanceByRole: Record<MethodRole, number> = { handler: 1, logic: 1, accessor: 0.4, other: 0.4, 'start-up': 0.05 }

/** The chance that requests run through the point at all. */
export function chanceOfUse(point: Point, exposure: Exposure | undefined): number {
  const sighting = exposure?.sighting ?? 'unknown'
  const guessed = sighting === 'unknown' || sighting === 'hinted'
  const role = guessed ? roleOf(point) : undefined
  const enoughCalls = exposure ? 1 - Math.exp(-exposure.calls / 4) : 1
  if (role) return chanceOfTraffic[sighting] * chanceByRole[role] * enoughCalls
  return (guessed ? 0.6 : chanceOfTraffic[sighting]) * enoughCalls
}

/** The entrance counts as one, and what lies inside or behind a service as one more. */
function depthOf(point: Point, exposure: Exposure | undefined): number | undefined {
  if (!exposure || exposure.path.length === 0) return undefined
  return exposure.path.length + (chaosTypes[point.chaos_type].rung > 2 ? 1 : 0)
}

export function isNextToEntrance(exposure: Exposure | undefined): boolean {
  return exposure?.path.length === 2
}

/** Traces that are broken between services hide a link to the entrance, so traffic without one is not ruled out. */
const unlinked = 0.1
const onColdPool = 0.4
const behindQueue = 0.05

function reachOfUsers(exposure: Exposure | undefined): number {
  if (!exposure) return onColdPool
  if (!exposure.worst) return exposure.calls > 0 ? unlinked : 0
  if (exposure.detached) return behindQueue
  const { endpoint, requests } = exposure.worst
  // Failures stand out only above those that the endpoint has anyway.
  const share = requests / endpoint.requests
  return (1 - Math.exp(-requests / 5)) * Math.min(1, share / (0.4 + 2 * endpoint.errorShare))
}

/** The playbook's four axes, as far as they can be told before the fault runs. */
export function expectedAxesOf(point: Point, exposure: Exposure | undefined, entrance: string | undefined): Axes {
  const { rung, shape } = chaosTypes[point.chaos_type]
  const depth = depthOf(point, exposure)
  const mayBeEntrance = shape !== 'net' && shape !== 'dns' && (exposure?.path.length ?? 0) < 2
  const onEntrance = mayBeEntrance && entrance !== undefined && serviceKey(point.app) === serviceKey(entrance)
  return {
    granularity: rung / 7,
    user_impact: faultPriors[point.chaos_type].pBreaksSlo * reachOfUsers(exposure),
    inference_distance: onEntrance ? 0 : Math.min(1, ((depth ?? 2.5) - 1) / 4),
    blast_radius: exposure ? Math.max(exposure.calls > 0 ? unlinked : 0, Math.sqrt(exposure.userShare)) : onColdPool,
  }
}

/** A product, so a zero on one axis zeroes the whole. */
export function scoreOf(axes: Axes): number {
  return axes.granularity * axes.user_impact * axes.inference_distance * axes.blast_radius
}
