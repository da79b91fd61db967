import { backends, withPlatformOf } from '@stumper/backends'
import { gradingSettings } from '@stumper/operations/grading'
import { opponentSettings, opponentsOf } from '@stumper/opponents'
import { type Environment, loadSettings } from '@stumper/runtime'
import type { BackendName } from '@stumper/shared'
import { checkSchema, clickHouseSettings, connectClickHouse } from '@stumper/telemetry'
import { say } from '../session/terminal.ts'

/** Services outlast an outage, so a wrong address or key would leave them waiting. A person wants to be told at once. */
export async function preflight(
  system: string,
  backend: BackendName,
  env: Environment,
  signal: AbortSignal,
): Promise<void> {
  // The services repeat any warning.
  await withPlatformOf(backend, { system, env, signal, warn: () => {} }, (platform) => platform.preflight())
  const settings = loadSettings(clickHouseSettings, env)
  if (!settings.CLICKHOUSE_URL && backends[backend].traits.ownDatapacks)
    return say(`CLICKHOUSE_URL is not set, so faults are verified from ${backend}'s datapacks.`)
  const telemetry = connectClickHouse(settings)
  try {
    await checkSchema(telemetry)
  } finally {
    await telemetry.close()
  }
}

/** Refuses a command that cannot run. A judge who is no opponent is only pointed out, as its answers may be imported. */
export function checkOpponents(env: Environment): void {
  const settings = loadSettings(opponentSettings, env)
  const commands = opponentsOf(settings).map(({ name }) => name)
  const names = [...commands, ...settings.STUMPER_SUBMIT_ALGORITHMS, ...settings.STUMPER_LATER_ALGORITHMS]
  for (const judge of loadSettings(gradingSettings, env).STUMPER_JUDGE.filter((name) => !names.includes(name)))
    say(
      `The judge ${judge} is not among this run's opponents (${names.join(', ') || 'none'}), so it decides only where its answers are imported.`,
    )
}
