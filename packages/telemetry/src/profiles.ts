import { hostService } from '@stumper/analysis'
import { BadInput, type Profile, type Profiles, profileVersion, type Windows } from '@stumper/shared'
import { z } from 'zod'
import { assembleProfile } from './assemble.ts'
import { readDescriptions } from './description.ts'
import { readGauges } from './gauges.ts'
import { readLogs } from './logs.ts'
import { maxRows, type ProfileRow, profileQuery, rowSchema } from './profile-query.ts'
import { withSchemaNamed } from './schema.ts'
import type { Scope } from './spans.ts'
import type { Telemetry } from './sql-source.ts'
import type { WindowPair } from './window-pair.ts'

const rowsSchema = z.array(rowSchema)

/** Durations in a coarser unit than nanoseconds make spans so short that their children start after they end. */
function checkDurationUnit(rows: readonly ProfileRow[]): void {
  const pairs = rows.filter((row) => row.child_id !== '0')
  const sum = (value: (row: ProfileRow) => number): number => pairs.reduce((total, row) => total + value(row), 0)
  const [children, late] = [sum((row) => row.n), sum((row) => row.late)]
  if (children >= 20 && late > children * 0.8 && sum((row) => row.duration_ms) < children)
    throw new BadInput(
      `${late} of ${children} spans start after their parent has ended, so Duration seems to be in microseconds or milliseconds. Write it in nanoseconds.`,
    )
}

async function profilePair(
  telemetry: Telemetry,
  namespace: string,
  windows: WindowPair,
  signal?: AbortSignal,
): Promise<[Profile, Profile]> {
  const { sql, params } = profileQuery(telemetry, namespace, windows)
  const found = await withSchemaNamed(telemetry, telemetry.query(sql, params, signal))
  if (found.length > maxRows)
    throw new BadInput(
      `The namespace ${namespace} has over ${maxRows} different calls between operations. Take the ids out of its span names.`,
    )
  const rows = rowsSchema.parse(found)
  checkDurationUnit(rows)
  const descriptions = readDescriptions(rows)
  const gauges = await withSchemaNamed(telemetry, readGauges(telemetry, namespace, windows, signal))
  const names = [...descriptions.values()].flatMap(({ identity: { service, peer } }) => [
    service,
    hostService(peer ?? '') || service,
  ])
  const logs = await readLogs(telemetry, namespace, windows, [...new Set(names)].sort(), signal)
  const profile = (w: 0 | 1): Profile => ({
    ...assembleProfile(
      windows[w],
      rows.filter((row) => row.w === w),
      descriptions,
    ),
    gauges: gauges[w],
    ...(logs && { logs: logs[w] }),
  })
  return [profile(0), profile(1)]
}

/** Each query reads both windows. Where the windows overlap, the normal one has the spans. */
export async function buildProfiles(
  telemetry: Telemetry,
  { namespace, windows }: { namespace: string; windows: Windows },
  signal?: AbortSignal,
): Promise<Profiles> {
  const [normal, abnormal] = await profilePair(telemetry, namespace, [windows.normal, windows.abnormal], signal)
  return { version: profileVersion, namespace, normal, abnormal }
}

export async function buildProfile(telemetry: Telemetry, scope: Scope, signal?: AbortSignal): Promise<Profile> {
  const [profile] = await profilePair(telemetry, scope.namespace, [scope.window, scope.window], signal)
  return profile
}
