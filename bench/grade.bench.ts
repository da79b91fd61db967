/** The peak memory of `stumper grade` on large datapacks of simulated spans. */
import { execFile } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { guidedSpecOf } from '@stumper/shared'
import { openEmbedded } from '@stumper/telemetry'
import { buildBundle, stumperScript } from './rig/bundle.ts'
import { peakMegabytesIn, reportingPeak } from './rig/peak-memory.ts'
import { inScratchFolder } from './rig/scratch.ts'
import { reportTarget } from './targets.ts'
import { copyOfSeed, leaves, loadSeed, namespace, windows } from './verify/tables.ts'

const sizes = [
  { copies: 100, mostMegabytes: 600 },
  { copies: 500, mostMegabytes: 1200 },
]

await buildBundle()
await inScratchFolder(async (folder, defer) => {
  const engine = await openEmbedded()
  defer(() => engine.close())
  await loadSeed(async (sql) => String(await engine.query(sql)))
  for (const { copies, mostMegabytes } of sizes) {
    const pack = join(folder, `pack-${copies}`)
    mkdirSync(pack)
    const bounds = Object.entries(windows).flatMap(([side, { start_ms, end_ms }]) => [
      [`${side.toUpperCase()}_START`, start_ms / 1000],
      [`${side.toUpperCase()}_END`, end_ms / 1000],
    ])
    writeFileSync(join(pack, 'env.json'), JSON.stringify({ NAMESPACE: namespace, ...Object.fromEntries(bounds) }))
    const engine_config = leaves.map((leaf) => guidedSpecOf(leaf, 'shop'))
    writeFileSync(join(pack, 'injection.json'), JSON.stringify({ engine_config }))
    // In aegis's raw layout and in order of time, so that no trace's spans lie together.
    for (const [side, { start_ms, end_ms }] of Object.entries(windows))
      await engine.query(`INSERT INTO FUNCTION file('${pack}/${side}_traces.parquet', Parquet)
        SELECT s.Timestamp AS Timestamp, ${copyOfSeed}, SpanName, SpanKind, ServiceName, resource AS ResourceAttributes,
          attributes AS SpanAttributes, Duration, StatusCode, StatusMessage
        FROM (
          SELECT *, toJSONString(ResourceAttributes) AS resource, toJSONString(SpanAttributes) AS attributes
          FROM seed.otel_traces WHERE toUnixTimestamp64Milli(Timestamp) BETWEEN ${start_ms} AND ${end_ms - 1} ORDER BY Timestamp
        ) AS s ARRAY JOIN range(${copies}) AS copy SETTINGS max_threads = 1, max_block_size = 256`)
    const startedMs = performance.now()
    const args = [...reportingPeak, stumperScript, 'grade', '--json', pack]
    const { stdout, stderr } = await promisify(execFile)(process.execPath, args)
    if (!stdout.includes('"verdict":"landed"')) throw new Error(`The fault was not confirmed: ${stdout}`)
    const seconds = Math.round((performance.now() - startedMs) / 1000)
    const name = `peak memory in MB at ${copies / 100} million spans a window (${seconds} s)`
    reportTarget(name, peakMegabytesIn(stderr), '<=', mostMegabytes)
  }
})
