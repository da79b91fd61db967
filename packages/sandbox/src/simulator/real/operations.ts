import type { SimulatedOperation, SimulatedService } from '../model.ts'
import { sameRoute } from '../routes.ts'
import type { Observed } from './files.ts'
import { traitOf } from './names.ts'

/** An operation with what the observed file says of it. */
export interface Seen {
  operation: SimulatedOperation
  spanNames: string[]
  count: number
  /** The part of `count` whose caller is known. */
  reached: number
}

/** The file lists the statuses that occurred, without their shares. */
const mixedStatusErrorShare = 0.004

export function seenOperation(
  service: SimulatedService,
  name: Pick<SimulatedOperation, 'protocol' | 'spanName' | 'verb' | 'route'>,
  count: number,
  statuses: number[] = [],
): Seen {
  const okStatus = statuses.find((status) => status < 400)
  const errorStatus = statuses.find((status) => status >= 400)
  const operation: SimulatedOperation = {
    service,
    ...name,
    workMs: (service.jvm ? 3 : 1) * 4 ** traitOf('work', service.app, name.verb, name.route),
    replyKb: 8 ** traitOf('reply', service.app, name.route),
    okStatus: okStatus ?? 200,
    methods: [],
    steps: [],
  }
  if (errorStatus) operation.baselineError = { share: okStatus ? mixedStatusErrorShare : 1, status: errorStatus }
  return { operation, spanNames: [name.spanName], count, reached: 0 }
}

export const alwaysFails = ({ operation }: Seen): boolean => operation.baselineError?.share === 1

const codesOf = (statuses: string): number[] => (statuses.match(/\d+/g) ?? []).map(Number)

/** Some frameworks leave two server spans for one request, so the file lists the endpoint twice. */
function distinct(rows: Observed['http_endpoints']): Observed['http_endpoints'] {
  const kept: Observed['http_endpoints'] = []
  for (const row of rows.toSorted((a, b) => b.count - a.count)) {
    const twin = kept.find(({ method, path }) => method === row.method && sameRoute(path, row.path))
    if (twin) twin.span_names = [...row.span_names, ...twin.span_names]
    else kept.push({ ...row })
  }
  return kept
}

export function operationsOf(service: SimulatedService, observed: Observed): Seen[] {
  const endpoints = distinct(observed.http_endpoints.filter((row) => row.service === service.app))
  const rpcs = observed.grpc_operations.filter((row) => row.service === service.app)
  return [
    ...endpoints.flatMap(({ method, path, count, status, span_names }) => {
      const [, rpcService, rpcMethod] = /^\/([\w.]+\.[A-Z]\w+)\/([A-Z]\w+)$/.exec(path) ?? []
      // Without a route attribute, the span names are all that tells the endpoints apart.
      const named = path ? [] : span_names.filter((spanName) => spanName.includes('/'))
      if (named.length > 0)
        return named.map((spanName) => {
          const route = spanName.slice(spanName.indexOf('/'))
          return seenOperation(
            service,
            { protocol: 'http', spanName, verb: method, route },
            count / named.length,
            codesOf(status),
          )
        })
      const spanName = span_names.at(-1) ?? `${method} ${path}`
      const name: Parameters<typeof seenOperation>[1] =
        rpcService && rpcMethod
          ? { protocol: 'grpc', spanName, verb: rpcService, route: rpcMethod }
          : { protocol: 'http', spanName, verb: method, route: path }
      return [{ ...seenOperation(service, name, count, codesOf(status)), spanNames: [spanName, ...span_names] }]
    }),
    // Thrift spans carry the same attributes as gRPC's, but no status.
    ...rpcs.map(({ rpc_service: verb, rpc_method: route, count, status }) =>
      seenOperation(
        service,
        { protocol: status ? 'grpc' : 'thrift', spanName: `${verb}/${route}`, verb, route },
        count,
        codesOf(status).map((code) => (code === 0 ? 200 : 500)),
      ),
    ),
  ]
}

const letters = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, '')

/** An RPC's span is named differently in each language, but always after its method. */
export function isNamed(seen: Seen, spanName: string): boolean {
  if (seen.spanNames.includes(spanName)) return true
  const { protocol, route } = seen.operation
  return (
    protocol !== 'http' &&
    letters(spanName)
      .replace(/server$/, '')
      .endsWith(letters(route))
  )
}
