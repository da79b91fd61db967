import { join } from 'node:path'
import { type Defer, type Environment, loadSettings } from '@stumper/runtime'
import { Unreachable } from '@stumper/shared'
import { say } from './terminal.ts'

export interface LabRequest {
  system: string
  systemFile?: string
  seed?: number
  copies: number
  /** The system's state directory. */
  folder: string
}

type Addresses = Record<string, string>

/** A run ends only once its telemetry is stored, so nothing is left to wait for. */
const labPace = { STUMPER_TIME_SCALE: '0.05', STUMPER_TELEMETRY_LAG_S: '0', STUMPER_TELEMETRY_DEADLINE_S: '0' }

export const labFolderOf = (folder: string): string => join(folder, '.lab')

/** The ClickHouse that holds the lab's telemetry. The embedded one keeps it in the state directory. */
export async function openLabTelemetry(
  folder: string,
  env: Environment,
  defer: Defer,
): Promise<{ url: string; addresses: Addresses }> {
  const { clickHouseAddresses, sandboxSettings, startClickHouse } = await import('@stumper/sandbox/clickhouse')
  const named = loadSettings(sandboxSettings, env).STUMPER_SANDBOX_CLICKHOUSE_URL
  if (named) return { url: named, addresses: clickHouseAddresses(named, 'lab') }
  const { url, stop } = await startClickHouse({ dataDir: join(labFolderOf(folder), 'clickhouse'), env })
  defer(stop)
  return { url, addresses: clickHouseAddresses(url, 'lab') }
}

/** Starts the system's copies and their ClickHouse, and gives the settings that lead the services to them. */
export async function startLabServers(request: LabRequest, defer: Defer, lost?: AbortController): Promise<Addresses> {
  const { LabClient, loadSystemFile, startLab } = await import('@stumper/lab')
  const { copies, seed = 1, folder } = request
  const system = await loadSystemFile(request.system, request.systemFile)
  const { url, addresses } = await openLabTelemetry(folder, process.env, defer)
  const options = { system, copies, seed, folder: labFolderOf(folder), clickHouse: { url, database: 'lab' } }
  const lab = await startLab(options, { say }, lost?.signal)
  defer(lab.stop)
  void lab.ended.then(() => lost?.abort(new Unreachable('The lab has ended. The same command resumes.')))
  const running = (await new LabClient(lab.url).facts()).copies.length
  return {
    ...labPace,
    ...addresses,
    STUMPER_LAB_URL: lab.url,
    STUMPER_ENTRANCE: system.entrance,
    STUMPER_POOL_SIZE: String(running),
  }
}
