import { join } from 'node:path'
import { LabClient, type System, startLab } from '@stumper/lab'
import { startClickHouse } from '@stumper/sandbox/clickhouse'
import { type ClickHouse, clickHouseSettings, connectClickHouse } from '@stumper/telemetry'
import { inScratchFolder } from '../rig/scratch.ts'

export interface Rig {
  url: string
  lab: LabClient
  clickHouse: ClickHouse
}

/** Runs a lab and its ClickHouse, in a scratch folder, for as long as `work` takes. */
export function withLab<Result>(
  options: { system: System; copies: number; seed: number },
  work: (rig: Rig) => Promise<Result>,
): Promise<Result> {
  return inScratchFolder(async (folder, defer) => {
    const server = await startClickHouse({ dataDir: join(folder, 'clickhouse') })
    defer(server.stop)
    const destination = { url: server.url, database: 'lab' }
    const { url, stop } = await startLab({ ...options, folder, clickHouse: destination }, { say: console.error })
    defer(stop)
    const clickHouse = connectClickHouse(
      clickHouseSettings.parse({ CLICKHOUSE_URL: server.url, CLICKHOUSE_DATABASE: destination.database }),
    )
    defer(() => clickHouse.close())
    return work({ url, lab: new LabClient(url), clickHouse })
  })
}
