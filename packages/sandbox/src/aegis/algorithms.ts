import { isLoadGenerator, seededRandom, type Windows } from '@stumper/shared'
import type { Scope } from '@stumper/telemetry'
import { z } from 'zod'
import { inScope, type SpanStore } from '../span-store.ts'

const callSchema = z.object({ caller: z.string(), callee: z.string(), meanMs: z.number(), errorRate: z.number() })
/** A service's spans under one caller. The caller of a root span is ''. */
export type AlgorithmRequest = z.infer<typeof callSchema>
/** All that an algorithm is given. */
export interface Calls {
  normal: AlgorithmRequest[]
  abnormal: AlgorithmRequest[]
}

async function callsIn(store: SpanStore, scope: Scope): Promise<AlgorithmRequest[]> {
  const spans = `(SELECT TraceId, SpanId, ParentSpanId, ServiceName, Duration, StatusCode
    FROM ${store.database}.otel_traces WHERE ${inScope('Timestamp')})`
  const query = `SELECT parent.ServiceName AS caller, child.ServiceName AS callee,
      avg(child.Duration) / 1e6 AS meanMs, avg(child.StatusCode = 'Error') AS errorRate
    FROM ${spans} AS child LEFT JOIN ${spans} AS parent ON child.TraceId = parent.TraceId AND child.ParentSpanId = parent.SpanId
    WHERE caller != callee AND (caller != '' OR child.ParentSpanId = '') GROUP BY caller, callee ORDER BY caller, callee FORMAT JSON`
  return z.object({ data: z.array(callSchema) }).parse(JSON.parse(String(await store.read(query, scope)))).data
}

export async function readCalls(store: SpanStore, namespace: string, windows: Windows): Promise<Calls> {
  const [normal, abnormal] = await Promise.all([
    callsIn(store, { namespace, window: windows.normal }),
    callsIn(store, { namespace, window: windows.abnormal }),
  ])
  return { normal, abnormal }
}

function servicesOf(calls: readonly AlgorithmRequest[]): string[] {
  return [...new Set(calls.map(({ callee }) => callee))].filter((service) => !isLoadGenerator(service))
}

function random({ normal }: Calls, seed: string): string[] {
  const draw = seededRandom(seed)
  const drawn = servicesOf(normal).map((service) => ({ service, key: draw() }))
  return drawn.sort((a, b) => a.key - b.key).map(({ service }) => service)
}

/** Follows the call that got worst from the entrance down, and blames the end of that chain first. */
export function traceback({ normal, abnormal }: Calls): string[] {
  const worsened = abnormal
    .map((call) => {
      const before = normal.find(({ caller, callee }) => caller === call.caller && callee === call.callee) ?? call
      // A doubled mean counts as much as a tenth of calls failing.
      const slowdown = Math.log2((call.meanMs + 1) / (before.meanMs + 1))
      return { ...call, change: Math.max(slowdown, 10 * (call.errorRate - before.errorRate)) }
    })
    .sort((a, b) => b.change - a.change)
  const chain: AlgorithmRequest[] = []
  for (;;) {
    const from = chain[0]?.callee ?? ''
    const next = worsened.find((call) => call.caller === from && !chain.some(({ callee }) => callee === call.callee))
    if (!next || (next.change < 0.5 && from !== '')) return servicesOf([...chain, ...worsened, ...normal])
    chain.unshift(next)
  }
}

/** Stand-ins for the algorithms that aegis ships, under their names. */
export const algorithms = new Map<string, (calls: Calls, seed: string) => string[]>([
  ['random', random],
  ['traceback', traceback],
])
