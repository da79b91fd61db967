import type { Call, JvmMethod, Operation, Query, Service, Step } from '../model.ts'

/** The words in which `shop` is written. */
export class Blueprint {
  readonly services = new Map<string, Service>()

  service(app: string, traits: Partial<Service> = {}): Service {
    const limits = traits.jvm ? { cpuLimitCores: 2, memoryLimitMib: 2048 } : { cpuLimitCores: 0.5, memoryLimitMib: 512 }
    const service = { app, container: app, jvm: false, workers: 32, operations: [], ...limits, ...traits }
    this.services.set(app, service)
    return service
  }
}

type Traits = Partial<Pick<Operation, 'methods' | 'baselineError' | 'clockToleranceMs' | 'replyKb'>>
type Name = Pick<Operation, 'protocol' | 'spanName' | 'verb' | 'route'>

function operation(service: Service, name: Name, workMs: number, steps: Step[], traits: Traits): Operation {
  const made = { service, ...name, workMs, replyKb: 2, okStatus: 200, methods: [], steps, ...traits }
  service.operations.push(made)
  return made
}

export function http(
  service: Service,
  spanName: string,
  workMs: number,
  steps: Step[] = [],
  traits: Traits = {},
): Operation {
  const [verb = '', route = ''] = spanName.split(' ')
  return operation(service, { protocol: 'http', spanName, verb, route }, workMs, steps, traits)
}

export function grpc(
  service: Service,
  name: string,
  workMs: number,
  steps: Step[] = [],
  traits: Traits = {},
): Operation {
  const [rpcService = '', route = ''] = name.split('/')
  const verb = `shop.${rpcService}`
  return operation(service, { protocol: 'grpc', spanName: `${verb}/${route}`, verb, route }, workMs, steps, traits)
}

export function consumer(service: Service, queue: string, workMs: number, steps: Step[] = []): Operation {
  return operation(
    service,
    { protocol: 'queue', spanName: `${queue} process`, verb: '', route: queue },
    workMs,
    steps,
    {},
  )
}

export function call(to: Operation, traits: Partial<Call> = {}): Call {
  return { kind: 'call', to, times: 1, timeoutMs: 8000, retries: 0, reads: 'body', ...traits }
}

/** `statement` is an operation and a table, such as `select orders`. */
export function sql(store: Service, statement: string, traits: Partial<Query> = {}): Query {
  const [operation = '', table = ''] = statement.split(' ')
  const place = { store: store.app, system: 'mysql', database: 'shop', table, operation }
  return { kind: 'query', ...place, workMs: 1.5, times: 1, timeoutMs: 8000, ...traits }
}

/** When the cache does not answer in time, every lookup takes the way of a miss. */
export function cached(store: Service, hitShare: number, steps: Step[]): Query {
  const place = { store: store.app, system: 'redis', database: '', table: '', operation: 'get' }
  return {
    kind: 'query',
    ...place,
    workMs: 0.2,
    times: 1,
    timeoutMs: 250,
    miss: { share: 1 - hitShare, steps },
    fallback: steps,
  }
}

/** Each name is `Class.method`, then optionally what it returns and what becomes of a wrong result. Only a controller has a span. */
export function java(
  service: Service,
  ...names: (string | [string, JvmMethod['returns'], JvmMethod['wrongResult']])[]
): Traits {
  const methods = names.map((entry): JvmMethod => {
    const [name, returns = 'other', wrongResult = 'unnoticed'] = typeof entry === 'string' ? [entry] : entry
    const [owner = '', method = ''] = name.split('.')
    return {
      class: `shop.${service.app.replaceAll('-', '')}.${owner}`,
      method,
      hasSpan: owner.endsWith('Controller'),
      returns,
      wrongResult,
    }
  })
  return { methods }
}
