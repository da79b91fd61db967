import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseChecksums, sha256Of } from '@stumper/aegis'
import { openEmbedded } from '@stumper/telemetry'
import { expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { writeBlindDatapack } from './blind.ts'

test("the questions' side keeps the evidence and loses all that names the fault or its tooling", async () => {
  const engine = await openEmbedded()
  onTestFinished(() => engine.close())
  const whole = scratchFolder()
  const blind = join(scratchFolder(), 'r1p1')
  const table = (name: string, columns: string, rows: string) =>
    engine.query(`INSERT INTO FUNCTION file('${whole}/${name}.parquet') SELECT * FROM values('${columns}', ${rows})`)
  const spans = 'ServiceName String, StatusMessage Nullable(String), SpanAttributes String, Duration UInt64'
  await table('normal_traces', spans, `('cart', NULL, '{}', 1)`)
  await table(
    'abnormal_traces',
    spans,
    `('cart', 'thrown by org.jboss.Byteman', '{"http.route":"/cart","note":"chaos-mesh"}', 2), ('web', 'timeout', '{}', 3)`,
  )
  const logs = 'Body String, LogAttributes String'
  await table(
    'abnormal_logs',
    logs,
    `('Applied NetworkChaos to cart', '{}'), ('java.io.IOException: BOOM', '{}'), ('a boomerang was slow', '{}')`,
  )
  await table('normal_logs', logs, `('Container cart definition changed', '{"event.domain":"k8s"}'), ('up', '{}')`)
  await table(
    'abnormal_metrics',
    'ResourceAttributes String, Value Float64',
    `('{"k8s.pod.name":"chaos-daemon-x"}', 1), ('{"k8s.pod.name":"cart-0","k8s.cluster.name":"aegis","container.image.name":"pause"}', 2)`,
  )
  for (const name of ['injection.json', 'k8s.json', 'conclusion.csv', 'ts0-cart-delay.txt'])
    writeFileSync(join(whole, name), 'cart')
  writeFileSync(
    join(whole, 'env.json'),
    JSON.stringify({ NAMESPACE: 'ts0', NORMAL_START: '1', OUTPUT_PATH: '/data/ts0-cart-delay' }),
  )

  const scrubbed = await writeBlindDatapack(engine, whole, blind)
  expect(scrubbed).toEqual(
    ['abnormal_logs', 'abnormal_metrics', 'abnormal_traces', 'normal_logs'].map((name) => `${name}.parquet`),
  )
  expect(readdirSync(blind).sort()).toEqual([...scrubbed, 'env.json', 'normal_traces.parquet', 'sha256sum.txt'].sort())
  expect(JSON.parse(readFileSync(join(blind, 'env.json'), 'utf8'))).toEqual({ NAMESPACE: 'ts0', NORMAL_START: '1' })
  const rowsOf = (name: string, window = 'abnormal') =>
    engine.query(`SELECT * FROM file('${blind}/${window}_${name}.parquet')`)
  expect(await rowsOf('traces')).toEqual([
    { ServiceName: 'cart', StatusMessage: 'error', SpanAttributes: '{"http.route":"/cart"}', Duration: 2 },
    { ServiceName: 'web', StatusMessage: 'timeout', SpanAttributes: '{}', Duration: 3 },
  ])
  expect(await rowsOf('logs')).toMatchObject([{ Body: 'a boomerang was slow' }])
  expect(await rowsOf('logs', 'normal')).toMatchObject([{ Body: 'up' }])
  expect(await rowsOf('metrics')).toEqual([{ ResourceAttributes: '{"k8s.pod.name":"cart-0"}', Value: 2 }])
  const checksums = parseChecksums(readFileSync(join(blind, 'sha256sum.txt'), 'utf8'))
  expect(checksums.size).toBe(6)
  for (const [name, hash] of checksums) expect(await sha256Of(join(blind, name))).toBe(hash)
})
