import { Aegis, aegisSettings, requireSystem } from '@stumper/aegis'
import { directPreflight } from '@stumper/cluster'
import { gradingSettings, opponentSettings, opponentsOf } from '@stumper/grading'
import { type Environment, loadSettings } from '@stumper/runtime'
import type { BackendName } from '@stumper/shared'
import { checkSchema, clickHouseSettings, connectClickHouse } from '@stumper/telemetry'
import { say } from '../session/terminal.ts'

async function checkAegis(system: string, env: Environment, signal: AbortSignal): Promise<void> {
  const aegis = new Aegis(loadSettings(aegisSettings, { STUMPER_AEGIS_RETRIES: '2', ...env }), () => {})
  try {
    await requireSystem(aegis, system, signal)
    await aegis.projectId(signal)
  } finally {
    await aegis.close()
  }
}

/** Services outlast an outage, so a wrong address or key would leave them waiting. A person wants to be told at once. */
export async function preflight(
  system: string,
  backend: BackendName,
  env: Environment,
  signal: AbortSignal,
): Promise<void> {
  if (backend === 'aegis') await checkAegis(system, env, signal)
  else await directPreflight({ backend, system, env, signal })
  const settings = loadSettings(clickHouseSettings, env)
  if (!settings.CLICKHOUSE_URL && backend === 'aegis')
    return say("CLICKHOUSE_URL is not set, so faults are verified from aegis's datapacks.")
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
