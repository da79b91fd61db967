import { type ChaosType, chaosTypeNames, type Leaf } from '@stumper/shared'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { loadSystem, type SimulatedWindow, type Span, simulateWindow, type TimedLeaf } from './index.ts'

const model = await loadSystem({ system: 'shop' })
const window = { start_ms: 1_800_000_000_000, end_ms: 1_800_000_060_000 }
const run = (...leaves: TimedLeaf[]) => simulateWindow({ model, namespace: 'shop0', window, seed: 1, leaves })
const leaf = (chaos_type: ChaosType, app: string, target: Leaf['target'] = {}, params: Leaf['params'] = {}): Leaf => ({
  chaos_type,
  app,
  target,
  params,
})
const healthy = run()

const served = ({ spans }: SimulatedWindow, service: string, name?: string) =>
  spans.filter((span) => span.service === service && span.kind === 'Server' && (name ?? span.name) === span.name)
const calls = ({ spans }: SimulatedWindow, caller: string, callee: string) =>
  spans.filter(
    ({ service, attributes }) =>
      service === caller && (attributes['server.address'] ?? attributes['net.peer.name']) === callee,
  )
const page = ({ roots }: SimulatedWindow, route: string) => roots.filter((root) => root.name.endsWith(`:8080${route}`))
const sortedMs = (spans: Pick<Span, 'durationMs'>[]) => spans.map((span) => span.durationMs).sort((a, b) => a - b)
const medianMs = (spans: Pick<Span, 'durationMs'>[]) => sortedMs(spans)[spans.length >> 1]
const errorShare = (spans: Pick<Span, 'status'>[]) =>
  spans.filter((span) => span.status === 'Error').length / spans.length

describe('a healthy window', () => {
  test('is the same for the same seed, and another for another seed', () => {
    expect(run()).toEqual(healthy)
    expect(simulateWindow({ model, namespace: 'shop0', window, seed: 2 }).spans[0]).not.toEqual(healthy.spans[0])
  })

  test.for([
    [1000, 60_000],
    [5000, 2000],
    [20_000, 60_000],
  ])('holds about %i spans in %i ms, at the usual speed', ([spansPerWindow, lengthMs]) => {
    const result = simulateWindow({
      model,
      namespace: 'shop0',
      window: { start_ms: 0, end_ms: lengthMs },
      seed: 1,
      spansPerWindow,
    })
    expect(result.spans.length / spansPerWindow).toBeCloseTo(1, 0.7)
    expect(medianMs(page(result, '/checkout')) / medianMs(page(healthy, '/checkout'))).toBeCloseTo(1, 0)
  })

  test('shows 25 services or more, HTTP and gRPC, baseline errors and chains 5 deep', () => {
    const byId = new Map(healthy.spans.map((span) => [span.spanId, span]))
    const depth = (span?: Span): number =>
      span ? Number(span.kind === 'Server') + depth(byId.get(span.parentSpanId)) : 0
    expect(new Set(healthy.spans.map((span) => span.service)).size).toBeGreaterThan(25)
    expect(Math.max(...healthy.spans.map(depth))).toBeGreaterThanOrEqual(6)
    expect(served(healthy, 'inventory')[0].attributes['rpc.system']).toBe('grpc')
    expect(errorShare(healthy.spans)).toBeGreaterThan(0)
    expect(errorShare(healthy.spans)).toBeLessThan(0.01)
  })

  test('refuses a window that is empty or too large', () => {
    const request = { model, namespace: 'shop0', window, seed: 1 }
    expect(() => simulateWindow({ ...request, spansPerWindow: 1e9 })).toThrow('holds 0 to 2000000 spans')
    expect(() => simulateWindow({ ...request, window: { start_ms: 5, end_ms: 5 } })).toThrow('must end after it starts')
  })
})

describe('symptoms', () => {
  const rules = { http_method: 'GET', route: '/rules/*' }

  test('an HTTP delay shows between the caller and the callee, not in the callee', () => {
    const result = run(leaf('HTTPRequestDelay', 'tax-rules', rules, { delay_duration: 300 }))
    expect(medianMs(calls(result, 'tax', 'tax-rules'))).toBeGreaterThan(300)
    expect(medianMs(served(result, 'tax-rules'))).toBeLessThan(15)
    expect(result.truth[0].addedMs).toBe(300 * served(result, 'tax-rules').length)
  })

  test('a request abort leaves failed calls with no server span, and a response abort a healthy one', () => {
    const request = run(leaf('HTTPRequestAbort', 'tax-rules', rules))
    const response = run(leaf('HTTPResponseAbort', 'tax-rules', rules))
    expect(errorShare(calls(request, 'tax', 'tax-rules'))).toBe(1)
    expect(served(request, 'tax-rules')).toEqual([])
    expect(errorShare(calls(response, 'tax', 'tax-rules'))).toBe(1)
    expect(errorShare(served(response, 'tax-rules'))).toBe(0)
  })

  test('a rewritten path gets a 404 under another name, which the callee does not count as an error', () => {
    const [span] = served(run(leaf('HTTPRequestReplacePath', 'tax-rules', rules)), 'tax-rules')
    expect(span).toMatchObject({ name: 'GET /**', status: 'Unset', attributes: { 'http.response.status_code': '404' } })
  })

  test('a wrong result breaks the caller and leaves its source looking healthy', () => {
    const result = run(
      leaf(
        'JVMReturn',
        'tax-rules',
        { class: 'shop.taxrules.RuleBook', method: 'rateCode' },
        { return_type: 'string' },
      ),
    )
    expect(errorShare(served(result, 'tax-rules'))).toBe(0)
    expect(errorShare(served(result, 'tax'))).toBe(1)
    expect(result.spans.some((span) => span.name.includes('rateCode'))).toBe(false)
  })

  test('a slow dependency fills a shared pool and stalls requests that never call it', () => {
    const result = run(leaf('NetworkDelay', 'tax', { target_service: 'tax-rules' }, { latency: 3000 }))
    expect(medianMs(served(healthy, 'pricing', 'GET /prices/{sku}'))).toBeLessThan(30)
    expect(medianMs(served(result, 'pricing', 'GET /prices/{sku}'))).toBeGreaterThan(1000)
  })

  test('a fallback moves load onto a database that other services share', () => {
    const result = run(leaf('PodFailure', 'search-index'))
    const slowestMs = (of: SimulatedWindow) => sortedMs(calls(of, 'pricing', 'catalog-db')).at(-1)
    expect(errorShare(page(result, '/search'))).toBe(0)
    expect(slowestMs(result)).toBeGreaterThan(10 * slowestMs(healthy))
  })

  test('a caller that tolerates a failure absorbs it', () => {
    const result = run(leaf('PodFailure', 'ads'))
    expect(calls(result, 'storefront', 'ads').every((span) => span.statusMessage === 'connection refused')).toBe(true)
    expect(errorShare(page(result, '/'))).toBe(0)
    expect(result.gauges.some((gauge) => gauge.app === 'ads')).toBe(false)
  })

  test('a partition makes each attempt run into its time-out', () => {
    const attempts = calls(
      run(leaf('NetworkPartition', 'payments', { target_service: 'card-gateway' })),
      'payments',
      'card-gateway',
    )
    expect(attempts.length).toBe(3 * new Set(attempts.map((span) => span.traceId)).size)
    expect(medianMs(attempts)).toBeCloseTo(2500)
  })

  test('a killed pod comes back within seconds, under a new name', () => {
    const spans = served(run(leaf('PodKill', 'pricing')), 'pricing')
    expect(Math.min(...spans.map((span) => span.startMs)) - window.start_ms).toBeGreaterThanOrEqual(8000)
    expect(new Set(spans.map((span) => span.pod))).toEqual(new Set(['pricing-1']))
  })

  test('CPU stress over the limit pins the gauge and slows the service', () => {
    const result = run(leaf('CPUStress', 'cart', {}, { cpu_load: 100, cpu_worker: 4 }))
    const used = result.gauges.filter(({ app, metric }) => app === 'cart' && metric === 'k8s.pod.cpu_limit_utilization')
    expect(new Set(used.map((gauge) => gauge.value))).toEqual(new Set([1]))
    expect(medianMs(served(result, 'cart'))).toBeGreaterThan(2 * medianMs(served(healthy, 'cart')))
  })

  test("a direct backend's disk fault slows the service's own work", () => {
    const result = run({ ...leaf('MemoryStress', 'images', {}, { latency: 200 }), variant: 'IOLatency' })
    expect(medianMs(served(result, 'images'))).toBeGreaterThan(200)
  })

  test('a skewed clock keeps its spans inside the window', () => {
    const spans = served(run(leaf('TimeSkew', 'cart', {}, { time_offset: -20 })), 'cart')
    expect(spans.length).toBeGreaterThan(20)
    expect(spans.every((span) => span.startMs >= window.start_ms && span.startMs < window.end_ms - 19_000)).toBe(true)
  })

  test('a leaf acts only during its own part of the window', () => {
    const during = { start_ms: window.start_ms + 20_000, end_ms: window.start_ms + 40_000 }
    const failed = calls(run({ ...leaf('HTTPRequestAbort', 'tax-rules'), during }), 'tax', 'tax-rules').filter(
      (span) => span.status === 'Error',
    )
    expect(failed.length).toBeGreaterThan(5)
    expect(failed.every((span) => span.startMs > during.start_ms - 1 && span.startMs < during.end_ms)).toBe(true)
  })
})

describe('truth', () => {
  test.for([
    ['cold-table', leaf('JVMMySQLException', 'promotions', { table: 'coupon_batch', operation: 'insert' })],
    ['cold-table', leaf('JVMMySQLException', 'promotions', { table: 'promotion', operation: 'delete' })],
    ['method-never-called', leaf('JVMException', 'tax', { class: 'shop.tax.Application', method: 'main' })],
    ['not-http', leaf('HTTPRequestAbort', 'inventory')],
    ['under-cpu-limit', leaf('CPUStress', 'tax', {}, { cpu_load: 80 })],
    ['no-traffic', leaf('NetworkPartition', 'reports', { target_service: 'orders' })],
    ['no-traffic', leaf('HTTPRequestAbort', 'payments', { http_method: 'POST', route: '/refunds' })],
    ['no-lookup', leaf('DNSError', 'tax-rules', { domain: 'catalog-db.shop0.svc.cluster.local' })],
    ['not-a-jvm', leaf('JVMException', 'cart')],
    ['no-such-service', leaf('PodFailure', 'constructor')],
    ['harmless', leaf('MemoryStress', 'cart', {}, { memory_size: 64 })],
    ['harmless', leaf('JVMReturn', 'tax-rules', { method: 'rateCode' }, { return_type: 'int' })],
  ] as const)('%s is a no-op', ([noop, fault]) => {
    const result = run(fault)
    expect(result.truth).toEqual([{ hadEffect: false, requests: 0, failed: 0, addedMs: 0, noop }])
    expect(errorShare(result.roots)).toBeLessThan(0.03)
  })

  test('every chaos type but two inert ones can have an effect', () => {
    const params = { memory_size: 4096, cpu_worker: 4, cpu_count: 4, rate: 1, buffer: 1 }
    const during = { start_ms: served(healthy, 'tax-rules')[0].startMs - 200, end_ms: window.end_ms }
    const inert = chaosTypeNames.filter((type) => {
      const app = type.startsWith('DNS') ? 'tax' : 'tax-rules'
      return !run({ ...leaf(type, app, {}, params), during }).truth[0].hadEffect
    })
    expect(inert).toEqual(['NetworkDuplicate', 'JVMMemoryStress'])
  })

  test('any batch leaves whole traces and a truth for each leaf', () => {
    const amount = fc.integer({ min: 1, max: 60_000 })
    const params = fc.record({
      latency: amount,
      delay_duration: amount,
      latency_duration: amount,
      loss: fc.integer({ min: 1, max: 100 }),
    })
    const types = fc.constantFrom(...chaosTypeNames.filter((type) => type !== 'TimeSkew'))
    const leaves = fc.array(fc.tuple(types, fc.constantFrom(...model.services.keys()), params), { maxLength: 3 })
    fc.assert(
      fc.property(leaves, fc.nat(), (picks, seed) => {
        const batch = picks.map(([type, app, values]) => leaf(type, app, {}, values))
        const { spans, truth } = simulateWindow({
          model,
          namespace: 'shop0',
          window,
          seed,
          leaves: batch,
          spansPerWindow: 600,
        })
        const ids = new Set(spans.map((span) => span.spanId))
        expect(ids.size).toBe(spans.length)
        expect(spans.filter((span) => span.parentSpanId && !ids.has(span.parentSpanId))).toEqual([])
        expect(spans.every((span) => span.durationMs >= 0 && Number.isFinite(span.durationMs))).toBe(true)
        expect(truth.map((one) => one.hadEffect)).toEqual(truth.map((one) => one.noop === null))
        expect(truth).toHaveLength(batch.length)
      }),
      { numRuns: 40 },
    )
  })
})
