import type {
  JvmMethod,
  SimulatedCall,
  SimulatedOperation,
  SimulatedQuery,
  SimulatedService,
  SimulatedStep,
} from '../model.ts'

/** The words in which `shop` is written. */
export class Blueprint {
  readonly services = new Map<string, SimulatedService>()

  service(app: string, traits: Partial<SimulatedService> = {}): SimulatedService {
    const limits = traits.jvm ? { cpuLimitCores: 2, memoryLimitMib: 2048 } : { cpuLimitCores: 0.5, memoryLimitMib: 512 }
    const service = { app, container: app, jvm: false, workers: 32, operations: [], ...limits, ...traits }
    this.services.set(app, service)
    return service
  }
}

type Traits = Partial<Pick<SimulatedOperation, 'methods' | 'baselineError' | 'clockToleranceMs' | 'replyKb'>>
type Name = Pick<SimulatedOperation, 'protocol' | 'spanName' | 'verb' | 'route'>

function operation(
  service: SimulatedService,
  name: Name,
  workMs: number,
  steps: SimulatedStep[],
  traits: Traits,
): SimulatedOperation {
  const made = { service, ...name, workMs, replyKb: 2, okStatus: 200, methods: [], steps, ...traits }
  service.operations.push(made)
  return made
}

export function http(
  service: SimulatedService,
  spanName: string,
  workMs: number,
  steps: SimulatedStep[] = [],
  traits: Traits = {},
): SimulatedOperation {
  const [verb = '', route = ''] = spanName.split(' ')
  return operation(service, { protocol: 'http', spanName, verb, route }, workMs, steps, traits)
}

export function grpc(
  service: SimulatedService,
  name: string,
  workMs: number,
  steps: SimulatedStep[] = [],
  traits: Traits = {},
): SimulatedOperation {
  const [rpcService = '', route = ''] = name.split('/')
  const verb = `shop.${rpcService}`
  return operation(service, { protocol: 'grpc', spanName: `${verb}/${route}`, verb, route }, workMs, steps, traits)
}

export function consumer(
  service: SimulatedService,
  queue: string,
  workMs: number,
  steps: SimulatedStep[] = [],
): SimulatedOperation {
  return operation(
    service,
    { protocol: 'queue', spanName: `${queue} process`, verb: '', route: queue },
    workMs,
    steps,
    {},
  )
}

export function call(to: SimulatedOperation, traits: Partial<SimulatedCall> = {}): SimulatedCall {
  return { kind: 'call', to, times: 1, timeoutMs: 8000, retries: 0, reads: 'body', ...traits }
}

/** `statement` is an operation and a table, such as `select orders`. */
export function sql(store: SimulatedService, statement: string, traits: Partial<SimulatedQuery> = {}): SimulatedQuery {
  const [operation = '', table = ''] = statement.split(' ')
  const place = { store: store.app, system: 'mysql', database: 'shop', table, operation }
  return { kind: 'query', ...place, workMs: 1.5, times: 1, timeoutMs: 8000, ...traits }
}

/** When the cache does not answer in time, every lookup takes the way of a miss. */
export function cached(store: SimulatedService, hitShare: number, steps: SimulatedStep[]): SimulatedQuery {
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
  service: SimulatedService,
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
