import { nearest, serviceKey } from '@stumper/shared'
import { type Comparison, callsOver, hostService, type ServiceNode } from '../comparison.ts'

/** A name without the words that one naming scheme adds and another leaves out. */
const stemOf = (name: string): string => serviceKey(name).replace(/service|svc|server|deployment/g, '')

/**
 * Why a service that is in no span may yet have had traffic. Nothing, when it seems merely idle: it has gauges under
 * this name, or no other name could be its own.
 */
export function misnamed({ name, steps, incoming }: ServiceNode, comparison: Comparison): string | undefined {
  if (steps.length + incoming.length > 0) return undefined
  const absent = `no span of either window names the service ${name}`
  const alias = callsOver(comparison.links).find(
    ({ step }) => serviceKey(hostService(step.op.peer ?? '') ?? '') === serviceKey(name),
  )
  if (alias) return `${absent}, and calls to that host reach ${alias.callee}. Set its service.name, or use that name`
  const names = comparison.normal.services.map(({ service }) => service)
  const unnamed = names.find((other) => other.startsWith('unknown_service'))
  if (unnamed) return `${absent}, and some come from ${unnamed}. Set its service.name`
  if (comparison.normal.gauges.some(({ service }) => serviceKey(service) === serviceKey(name))) return undefined
  // `travel` and `travel2` are two services, as are `order` and `order-other`.
  const digits = (text: string): string => text.replace(/\D/g, '')
  const alike = names.filter(
    (other) => digits(other) === digits(name) && Math.abs(stemOf(other).length - stemOf(name).length) <= 1,
  )
  const stem = nearest(stemOf(name), alike.map(stemOf))
  const near = alike.find((other) => stemOf(other) === stem)
  return near && `${absent}; the nearest name is ${near}`
}
