import { getOrInsert } from '@stumper/shared'
import type { JvmMethod, SimulatedOperation, SimulatedQuery, SimulatedService } from '../model.ts'

export type SimulatedSpanKind = 'Server' | 'Client' | 'Internal' | 'Producer' | 'Consumer'
export type Attributes = Readonly<Record<string, string>>

export interface Span {
  traceId: string
  spanId: string
  /** Empty for a root. */
  parentSpanId: string
  service: string
  pod: string
  name: string
  kind: SimulatedSpanKind
  /** Epoch milliseconds, by the clock of the service. */
  startMs: number
  durationMs: number
  status: 'Unset' | 'Ok' | 'Error'
  statusMessage: string
  attributes: Attributes
}

/** What all spans of one place in the code have in common. Their attributes are shared, to keep a window cheap. */
export class SpanShape {
  readonly name: string
  readonly kind: SimulatedSpanKind
  private readonly fixed: Attributes
  private readonly statusKey: string | undefined
  private readonly byStatus = new Map<number, Attributes>()

  constructor(name: string, kind: SimulatedSpanKind, fixed: Attributes, statusKey?: string) {
    this.name = name
    this.kind = kind
    this.fixed = fixed
    this.statusKey = statusKey
  }

  /** `status` is an HTTP code whatever the protocol, or 0 when no answer came. */
  attributesFor(status: number): Attributes {
    const rpc = this.statusKey === grpcStatusKey
    if (!this.statusKey || (status === 0 && !rpc)) return this.fixed
    const { fixed, statusKey } = this
    return getOrInsert(this.byStatus, status, () => ({
      ...fixed,
      [statusKey]: String(rpc ? grpcCodeOf(status) : status),
    }))
  }

  /** A 4xx is an error only to an HTTP client. */
  failsOn(status: number): boolean {
    const lenient = this.kind === 'Server' && this.statusKey !== grpcStatusKey
    return status === 0 || status >= (lenient ? 500 : 400)
  }
}

const grpcStatusKey = 'rpc.grpc.status_code'

function grpcCodeOf(status: number): number {
  if (status === 0 || status === 503) return 14
  if (status === 401 || status === 403) return 16
  return status < 400 ? 0 : 13
}

/** The Java agent writes the new attribute names, and the other SDKs the old ones. */
function httpKeys(service: SimulatedService | undefined): Record<'method' | 'status' | 'url' | 'peer', string> {
  return service?.jvm
    ? { method: 'http.request.method', status: 'http.response.status_code', url: 'url.full', peer: 'server.address' }
    : { method: 'http.method', status: 'http.status_code', url: 'http.url', peer: 'net.peer.name' }
}

function remoteShape(operation: SimulatedOperation, kind: 'Server' | 'Client', extra: Attributes): SpanShape {
  const { protocol, spanName, verb, route } = operation
  if (protocol === 'queue') {
    const attributes = { 'messaging.system': 'rabbitmq', 'messaging.destination.name': route }
    return kind === 'Server'
      ? new SpanShape(spanName, 'Consumer', attributes)
      : new SpanShape(`${route} publish`, 'Producer', attributes)
  }
  const attributes = { 'rpc.system': protocol, 'rpc.service': verb, 'rpc.method': route, ...extra }
  return new SpanShape(spanName, kind, attributes, protocol === 'grpc' ? grpcStatusKey : undefined)
}

function remembered<Key extends object>(make: (key: Key) => SpanShape): (key: Key) => SpanShape {
  const shapes = new WeakMap<Key, SpanShape>()
  return (key) => getOrInsert(shapes, key, make)
}

export const serverShape = remembered((operation: SimulatedOperation) => {
  if (operation.protocol !== 'http') return remoteShape(operation, 'Server', {})
  const keys = httpKeys(operation.service)
  const route: Attributes = operation.spanName.includes('/') ? { 'http.route': operation.route } : {}
  return new SpanShape(operation.spanName, 'Server', { [keys.method]: operation.verb, ...route }, keys.status)
})

/** No route matched, so the span has none. */
export const misroutedShape = remembered((operation: SimulatedOperation) => {
  const keys = httpKeys(operation.service)
  return new SpanShape(`${operation.verb} /**`, 'Server', { [keys.method]: operation.verb }, keys.status)
})

function urlOf({ service, route }: SimulatedOperation): string {
  return `http://${service.app}:8080${route.replace(/\{[^/]*\}|\[[^/]*\]|\*+/g, '42')}`
}

function httpClientShape(name: string, caller: SimulatedService | undefined, to: SimulatedOperation): SpanShape {
  const keys = httpKeys(caller)
  const attributes = { [keys.method]: to.verb, [keys.url]: urlOf(to), [keys.peer]: to.service.app }
  return new SpanShape(name, 'Client', attributes, keys.status)
}

export function clientShape(caller: SimulatedService, to: SimulatedOperation): SpanShape {
  if (to.protocol !== 'http') return remoteShape(to, 'Client', { [httpKeys(caller).peer]: to.service.app })
  return httpClientShape(caller.jvm ? to.verb : `HTTP ${to.verb}`, caller, to)
}

export const userShape = remembered((to: SimulatedOperation) =>
  httpClientShape(`HTTP ${to.verb} http://${to.service.app}:8080${to.route}`, undefined, to),
)

export const methodShape = remembered(
  ({ class: owner, method }: JvmMethod) =>
    new SpanShape(`${owner.split('.').at(-1)}.${method}`, 'Internal', {
      'code.namespace': owner,
      'code.function': method,
    }),
)

export const queryShape = remembered(({ system, database, table, operation, store }: SimulatedQuery) => {
  const verb = operation.toUpperCase()
  const attributes = { 'db.system': system, 'db.name': database, 'db.operation': verb, 'db.sql.table': table }
  const present = Object.entries(attributes).filter(([, value]) => value)
  const name = [verb || system, [database, table].filter(Boolean).join('.')].filter(Boolean).join(' ')
  return new SpanShape(name, 'Client', { ...Object.fromEntries(present), 'server.address': store })
})
