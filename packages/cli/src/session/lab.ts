import { join } from 'node:path'
import { type Defer, type Environment, loadSettings, setting } from '@stumper/runtime'
import { Unreachable } from '@stumper/shared'
import { z } from 'zod'
import { say } from './terminal.ts'

export const labSettings = z.object({
  STUMPER_LAB_CLICKHOUSE_URL: setting
    .httpUrl()
    .optional()
    .describe(
      'A ClickHouse server for the database `lab`, in place of the embedded one. A user and password go in it.',
    ),
})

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
const labWaits = {
  STUMPER_POLL_S: '0.25',
  STUMPER_SUBMIT_RETRY_S: '0.5',
  STUMPER_LEASE_S: '6',
  STUMPER_TELEMETRY_LAG_S: '0',
  STUMPER_TELEMETRY_DEADLINE_S: '0',
  STUMPER_TELEMETRY_POLL_S: '1',
  STUMPER_PROBE_TELEMETRY_WAIT_S: '10',
  STUMPER_PROBE_TELEMETRY_POLL_S: '0.5',
  STUMPER_PLAN_RETRY_S: '2',
  STUMPER_TRIAL_EVERY_S: '30',
}

export const labFolderOf = (folder: string): string => join(folder, '.lab')

/** The ClickHouse that holds the lab's telemetry. The embedded one keeps it in the state directory. */
export async function openLabTelemetry(
  folder: string,
  env: Environment,
  defer: Defer,
): Promise<{ url: string; addresses: Addresses }> {
  const { clickHouseAddresses, startClickHouse } = await import('@stumper/sandbox/clickhouse')
  const named = loadSettings(labSettings, env).STUMPER_LAB_CLICKHOUSE_URL
  if (named) return { url: named, addresses: clickHouseAddresses(named, 'lab') }
  const { url, stop } = await startClickHouse({ dataDir: join(labFolderOf(folder), 'clickhouse'), env })
  defer(stop)
  return { url, addresses: clickHouseAddresses(url, 'lab') }
}

/** Starts the system's copies and their ClickHouse, and gives the settings that lead the services to them. */
export async function startLabServers(request: LabRequest, defer: Defer, lost?: AbortController): Promise<Addresses> {
  const { LabClient, loadSystem, startLab } = await import('@stumper/lab')
  const { copies, seed = 1, folder } = request
  const system = await loadSystem(request.system, request.systemFile)
  const { url, addresses } = await openLabTelemetry(folder, process.env, defer)
  const options = { system, copies, seed, folder: labFolderOf(folder), clickHouse: { url, database: 'lab' } }
  const lab = await startLab(options, { say }, lost?.signal)
  defer(lab.stop)
  void lab.ended.then(() => lost?.abort(new Unreachable('The lab has ended. The same command resumes.')))
  const running = (await new LabClient(lab.url).facts()).copies.length
  return {
    ...labWaits,
    ...addresses,
    STUMPER_LAB_URL: lab.url,
    STUMPER_ENTRANCE: system.entrance,
    STUMPER_POOL_SIZE: String(running),
  }
}
