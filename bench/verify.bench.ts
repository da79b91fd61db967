import { join } from 'node:path'
import { verify } from '@stumper/analysis'
import { startClickHouse } from '@stumper/sandbox/clickhouse'
import { buildProfiles, clickHouseSettings, connectClickHouse, hasArrived } from '@stumper/telemetry'
import { runSql } from '../test/support/clickhouse.ts'
import { inScratchFolder } from './rig/scratch.ts'
import { reportTarget } from './targets.ts'
import { bareJoin, leaves, loadCopies, loadLogs, loadSeed, namespace, windows } from './verify/tables.ts'
import { verifierPeakMegabytes } from './verify/verifier-memory.ts'

const rounds = 5

await inScratchFolder(async (folder, defer) => {
  const server = await startClickHouse({ dataDir: join(folder, 'clickhouse') })
  defer(() => server.stop())
  const execute = (body: string): Promise<string> => runSql(server.url, body)
  const settingsOf = (database: string) => ({ CLICKHOUSE_URL: server.url, CLICKHOUSE_DATABASE: database })

  function verifying(database: string): () => Promise<string> {
    const telemetry = connectClickHouse(clickHouseSettings.parse(settingsOf(database)))
    defer(() => telemetry.close())
    return async () => {
      const arrived = await hasArrived(telemetry, { namespace, window: windows.abnormal })
      const profiles = await buildProfiles(telemetry, { namespace, windows })
      const [leaf] = verify({ system: 'shop', leaves, profiles }).leaves
      if (!arrived || leaf?.verdict !== 'landed') throw new Error(`The fault was not confirmed: ${leaf?.evidence}`)
      return `${profiles.normal.spans + profiles.abnormal.spans} spans`
    }
  }

  await loadSeed(execute)
  await loadCopies(execute, 'tenth', 5, 1)
  await loadCopies(execute, 'million', 50, 1)
  await loadCopies(execute, 'history', 50, 10)
  await loadCopies(execute, 'logged', 50, 1)
  await loadLogs(execute, 'logged')

  const timed = (name: string, run: () => Promise<string>) => ({ name, run, note: '', ms: Infinity, cpuMs: Infinity })
  const cases = {
    join: timed(
      'bare self-join',
      async () => `${(await execute(bareJoin('million'))).trim().split('\n').length} pairs of services`,
    ),
    million: timed('verify', verifying('million')),
    logged: timed('verify, with as many log lines', verifying('logged')),
    history: timed('verify, ten times the history', verifying('history')),
    tenth: timed('verify, a tenth of the spans', verifying('tenth')),
  }
  for (let round = 0; round < rounds; round++)
    for (const one of Object.values(cases)) {
      const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()]
      one.note = await one.run()
      const { user, system } = process.cpuUsage(cpuBefore)
      one.ms = Math.min(one.ms, performance.now() - startedAt)
      one.cpuMs = Math.min(one.cpuMs, (user + system) / 1000)
    }

  console.log(`Simulated spans, best of ${rounds}. Processor time includes ClickHouse's.`)
  for (const { name, note, ms, cpuMs } of Object.values(cases))
    console.log(`${name} (${note}): ${Math.round(ms)} ms, ${Math.round(cpuMs)} ms of processor time`)
  reportTarget('verifying a million spans, in bare self-joins', cases.million.ms / cases.join.ms, '<=', 1.8)
  reportTarget(
    'as many log lines besides, in bare self-joins',
    (cases.logged.ms - cases.million.ms) / cases.join.ms,
    '<=',
    1,
  )
  reportTarget('cost of ten times the history', cases.history.ms / cases.million.ms, '<=', 1.3)
  reportTarget('cost of ten times the spans', cases.million.ms / cases.tenth.ms, '<=', 12)
  reportTarget(
    "the verifier's peak memory in MB",
    await verifierPeakMegabytes(join(folder, 'nats'), settingsOf('logged')),
    '<=',
    300,
  )
})
