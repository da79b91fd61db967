import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseChecksums, sha256Of } from '@stumper/aegis'
import { openEmbedded } from '@stumper/telemetry'
import { expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../../../../test/support/stumper.ts'
import { heldWindows, writeBlindTables } from './blind.ts'
import { sealBlindDatapacks } from './sealing.ts'

test("the questions' side keeps the application's evidence, and loses all that tells of the fault", async () => {
  const engine = await openEmbedded()
  onTestFinished(() => engine.close())
  const [whole, blind, twin] = [scratchFolder(), join(scratchFolder(), 'a'), join(scratchFolder(), 'b')]
  const table = (name: string, columns: string, rows: string) =>
    engine.query(`INSERT INTO FUNCTION file('${whole}/${name}.parquet') SELECT * FROM values('${columns}', ${rows})`)
  const spans = 'Timestamp DateTime64(9), ServiceName String, StatusMessage Nullable(String), SpanAttributes String'
  await table('normal_traces', spans, `(1700000001, 'early', NULL, '{}'), (1700000059, 'aegis-geo', NULL, '{}')`)
  await table(
    'abnormal_traces',
    spans,
    `(1700000061, 'cart', 'thrown by org.jboss.Byteman', '{"http.route":"/cart","note":"chaos-mesh"}'),
    (1700000062, 'cart', 'java.io.IOException: BOOM', '{}'), (1700000063, 'web', 'aegis-geo timed out', '{"peer":"aegis-geo"}'),
    (1700000100, 'late', NULL, '{}')`,
  )
  const logs = 'Body String, LogAttributes String'
  const lines = [
    'Applied NetworkChaos',
    'aegis-injected MySQL fault',
    'cannot parse {"foo":"bar"}',
    'a boomerang was slow',
  ]
  await table('abnormal_logs', logs, lines.map((line) => `('${line}', '{}')`).join())
  await table('normal_logs', logs, `('NetworkChaos was removed', '{"event.domain":"k8s"}'), ('up', '{}')`)
  await table(
    'abnormal_metrics',
    'ResourceAttributes String, Value Float64',
    `('{"k8s.pod.name":"chaos-daemon-x"}', 1), ('{"k8s.pod.name":"aegis-geo-7c9d5b6f4d-x2x9z","container.image.name":"pause"}', 2)`,
  )
  for (const name of ['injection.json', 'k8s.json', 'conclusion.csv', 'ts0-cart-delay.txt'])
    writeFileSync(join(whole, name), 'cart')
  const times = {
    NORMAL_START: 1700000000,
    NORMAL_END: 1700000060,
    ABNORMAL_START: 1700000060,
    ABNORMAL_END: 1700000120,
  }
  writeFileSync(
    join(whole, 'env.json'),
    JSON.stringify({ NAMESPACE: 'ts0', ...times, OUTPUT_PATH: '/data/ts0-cart-delay' }),
  )

  expect((await heldWindows(engine, whole)).abnormal.end_ms).toBe(1700000100_000)
  const shown = {
    normal: { start_ms: 1600000000_000, end_ms: 1600000030_000 },
    abnormal: { start_ms: 1600000030_000, end_ms: 1600000060_000 },
  }
  await writeBlindTables(engine, whole, blind, shown)
  await writeBlindTables(engine, whole, twin, { ...shown, abnormal: { ...shown.abnormal, end_ms: 1600000031_500 } })
  await sealBlindDatapacks([blind, twin])

  expect(
    readdirSync(blind)
      .filter((name) => !name.endsWith('.parquet'))
      .sort(),
  ).toEqual(['env.json', 'sha256sum.txt'])
  expect(readFileSync(join(blind, 'env.json'), 'utf8')).not.toMatch(/delay|17000/)
  const rowsOf = (name: string, columns = '*') =>
    engine.query(`SELECT ${columns} FROM file('${blind}/${name}.parquet')`)
  expect(await rowsOf('abnormal_traces', 'toUnixTimestamp(Timestamp) AS at, StatusMessage, SpanAttributes')).toEqual([
    { at: 1600000031, StatusMessage: '', SpanAttributes: '{"http.route":"/cart"}' },
    { at: 1600000032, StatusMessage: 'java.io.IOException', SpanAttributes: '{}' },
    { at: 1600000033, StatusMessage: 'aegis-geo timed out', SpanAttributes: '{"peer":"aegis-geo"}' },
  ])
  expect(await rowsOf('normal_traces')).toMatchObject([{ ServiceName: 'aegis-geo' }])
  expect(await rowsOf('abnormal_logs')).toMatchObject([{ Body: 'a boomerang was slow' }])
  expect(await rowsOf('normal_logs')).toMatchObject([{ Body: 'up' }])
  expect(await rowsOf('abnormal_metrics')).toEqual([
    { ResourceAttributes: '{"k8s.pod.name":"aegis-geo-7c9d5b6f4d-x2x9z"}', Value: 2 },
  ])
  const checksums = parseChecksums(readFileSync(join(blind, 'sha256sum.txt'), 'utf8'))
  expect(checksums.size).toBe(6)
  for (const [name, hash] of checksums) {
    expect(await sha256Of(join(blind, name))).toBe(hash)
    expect(await sha256Of(join(twin, name))).not.toBe(hash)
    if (name !== 'env.json') expect(statSync(join(twin, name)).size).toBe(statSync(join(blind, name)).size)
  }
})
