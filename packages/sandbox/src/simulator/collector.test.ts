import { collectorTables, openEmbedded } from '@stumper/telemetry'
import { expect, onTestFinished, test } from 'vitest'
import { insertsOf, loadSystem, simulateWindow } from './index.ts'

test('ClickHouse reads back what was simulated, odd names included', async () => {
  const odd = "it's a\\b\tc\nd\r{é}"
  const window = { start_ms: 1_800_000_000_000, end_ms: 1_800_000_060_000 }
  const result = simulateWindow({
    model: await loadSystem({ system: 'shop' }),
    namespace: odd,
    window,
    seed: 1,
    spansPerWindow: 300,
  })
  const span = {
    ...result.spans[0],
    startMs: window.start_ms + 1.5,
    name: odd,
    service: odd,
    statusMessage: odd,
    attributes: { [odd]: odd },
  }
  result.spans[0] = span
  const engine = await openEmbedded()
  onTestFinished(() => engine.close())
  for (const statement of collectorTables('odd`name')) await engine.query(statement)
  for (const { query, data } of insertsOf([result], 'odd`name')) await engine.query(`${query}\n${data}`)

  const rows = await engine.query(
    `SELECT toString(toUnixTimestamp64Micro(Timestamp)) AS start, toFloat64(Duration) AS duration, SpanName, ServiceName, StatusMessage,
       SpanAttributes, ResourceAttributes['service.namespace'] AS namespace,
       (SELECT toUInt32(count()) FROM "odd\`name".otel_traces) AS spans,
       (SELECT toUInt32(count()) FROM "odd\`name".otel_metrics_gauge) AS gauges
     FROM "odd\`name".otel_traces WHERE SpanId = {id:String}`,
    { id: span.spanId },
  )
  expect(rows).toEqual([
    {
      start: '1800000000001500',
      duration: Math.round(span.durationMs * 1e6),
      SpanName: odd,
      ServiceName: odd,
      StatusMessage: odd,
      SpanAttributes: { [odd]: odd },
      namespace: odd,
      spans: result.spans.length,
      gauges: result.gauges.length,
    },
  ])
})
