import { histogramOf } from '@stumper/analysis'
import {
  type Edge,
  type Gauge,
  type Logs,
  type LogTemplate,
  type Operation,
  type Profile,
  type Profiles,
  profileVersion,
} from '@stumper/shared'

/** One endpoint of a service, and what each of its requests does. */
export interface Endpoint {
  service: string
  route?: string
  protocol?: 'http' | 'rpc'
  requests?: number
  selfMs?: number
  /** On the way from its caller and back. */
  transitMs?: number
  /** Requests that it fails itself, before it calls anything. */
  throws?: number
  /** Requests that it answers well without calling anything. */
  returnsEarly?: number
  /** Calls that fail without reaching it. */
  refused?: number
  /** Its spans never arrive, though it answers. */
  untraced?: boolean
  pod?: string
  tables?: Record<string, number>
  calls?: Endpoint[]
}

const buckets = 60
const times = (ms: number, n: number) => histogramOf(Array.from({ length: n }, (_, i) => ms * (0.9 + (i % 5) * 0.05)))

/** A profile drawn from a description, for rules that are easier to state than to simulate. */
export function drawProfile(entrances: Endpoint[], gauges: Gauge[] = []): Profile {
  const operations: Operation[] = []
  const edges: Edge[] = []
  const pods = new Map<string, string>()
  type Figures = { n: number; ms: number; selfMs: number; errors?: number; own?: number; childless?: number }

  function add(identity: Pick<Operation, 'service' | 'name' | 'kind'> & Partial<Operation>, figures: Figures): number {
    const { n, ms, selfMs, errors = 0, own = 0, childless = 0 } = figures
    const rest = { count: n, errors, own_errors: own, childless, duration: times(ms, n), self: times(selfMs, n) }
    return (
      operations.push({ root: false, reach: [], slowest_trace: `slow-${identity.service}`, ...identity, ...rest }) - 1
    )
  }
  function join(from: number, to: number, count: number, more: Partial<Edge>): void {
    if (count > 0)
      edges.push({ from, to, count, parents: count, last: count, errors: 0, disowned: 0, skewed: 0, ...more })
  }

  function serve(endpoint: Endpoint, n: number, root: boolean): { index: number; ms: number; errors: number } {
    const { service, route = '/api', protocol = 'http', selfMs = 2, throws = 0, returnsEarly = 0 } = endpoint
    pods.set(service, endpoint.pod ?? 'first')
    let going = n - throws - returnsEarly
    let [ms, errors] = [selfMs, throws]
    const children = Object.entries(endpoint.tables ?? {}).map(([table, took]) => {
      ms += took
      const query = { service, name: `SELECT ${table}`, kind: 'client', protocol: 'db', verb: 'select', table } as const
      return { index: add(query, { n: going, ms: took, selfMs: took, childless: going }), n: going, errors: 0 }
    })
    for (const callee of endpoint.calls ?? []) {
      const { transitMs = 1, refused = 0, untraced } = callee
      const served = untraced || refused === going ? undefined : serve(callee, going - refused, false)
      const failed = refused + (served?.errors ?? 0)
      const took = transitMs + (served?.ms ?? 0)
      const call = {
        service,
        name: 'GET',
        kind: 'client',
        protocol: callee.protocol ?? 'http',
        peer: callee.service,
      } as const
      const childless = served ? refused : going
      const index = add(
        { ...call, route: callee.route ?? '/api' },
        { n: going, ms: took, selfMs: transitMs, errors: failed, own: refused, childless },
      )
      if (served)
        join(index, served.index, going - refused, {
          errors: served.errors,
          transit: times(transitMs, going - refused),
        })
      children.push({ index, n: going, errors: failed })
      ms += took
      errors += failed
      going -= failed
    }
    const childless = children.length > 0 ? throws + returnsEarly : n
    const identity = { service, name: `GET ${route}`, kind: 'server', root, protocol, verb: 'GET', route } as const
    const index = add(identity, { n, ms, selfMs, errors, own: throws, childless })
    for (const child of children)
      join(index, child.index, child.n, {
        errors: child.errors,
        last: child === children.at(-1) ? child.n : child.errors,
      })
    return { index, ms, errors }
  }

  for (const entrance of entrances) {
    const first = operations.length
    const { index } = serve(entrance, entrance.requests ?? 100, true)
    for (const op of operations.slice(first)) op.reach = [[index, op.count, op.count]]
  }
  return {
    window: { start_ms: 0, end_ms: buckets * 1000 },
    bucket_ms: 1000,
    spans: operations.reduce((sum, op) => sum + op.count, 0),
    operations,
    edges,
    services: [...pods].map(([service, pod]) => ({ service, spans: Array(buckets).fill(2), errors: [], pods: [pod] })),
    gauges,
  }
}

export function profilesOf(normal: Profile, abnormal: Profile): Profiles {
  return { version: profileVersion, namespace: 'test0', normal, abnormal }
}

/** By service, the lines that a span writes, such as `asked > ERROR no stock`, and how many spans do. */
export function drawLogs(services: Record<string, Record<string, number>>): Logs {
  const templates: LogTemplate[] = []
  const volumes: Logs['volumes'] = []
  for (const [service, sequences] of Object.entries(services))
    for (const [sequence, spans] of Object.entries(sequences)) {
      let last: LogTemplate | undefined
      for (const line of sequence.split(' > ')) {
        const [, level = 'info', text] = /^(?:(ERROR|WARN) )?(.*)/.exec(line)
        const [severity, failure] = [level.toLowerCase(), /timeout|dns/.exec(text)?.[0]]
        if (!templates.some((one) => one.service === service && one.text === text))
          templates.push({ service, severity, text, failure, count: 0, first_bucket: 0, spans: 0, next: [] })
        const index = templates.findIndex((one) => one.service === service && one.text === text)
        last?.next.push([index, spans])
        last = templates[index]
        last.count += spans
        last.spans += spans
        volumes.push({ service, severity, lines: Array(buckets).fill(spans / buckets) })
      }
    }
  return { templates, volumes }
}
