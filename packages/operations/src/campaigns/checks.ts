import { backends, withPlatformOf } from '@stumper/backends'
import { type Environment, isSimulated, loadSettings } from '@stumper/runtime'
import type { BackendName } from '@stumper/shared'
import { checkSchema, clickHouseSettings, connectClickHouse } from '@stumper/telemetry'
import type { OperationContext } from '../operation.ts'
import { refuseMixing } from './mixing.ts'

export interface StartContext extends OperationContext {
  /** Set by a command that runs the services with this `env`, so that it must reach the platform. It says where the log is. */
  hosted?: { logPlace: string }
}

/** The lab runs real processes, whatever the environment says. */
export function isSimulatedOn(backend: BackendName, env: Environment): boolean {
  return isSimulated(env) && !backends[backend].traits.startedByCommand
}

export async function requireSameKind({ systems, env, hosted }: StartContext, backend: BackendName): Promise<void> {
  await systems.view.caughtUp()
  const simulated = isSimulatedOn(backend, env)
  const flag = simulated ? 'Leave out --sandbox and STUMPER_SIMULATED' : 'Add --sandbox or STUMPER_SIMULATED=1'
  refuseMixing(systems, simulated, `${flag}, or choose another --state-dir or NATS_URL.`, hosted?.logPlace)
}

/**
 * Services wait through an outage, so a wrong address or key would leave them waiting for ever. This reports it at once.
 * A console checks what its own settings can reach.
 */
export async function preflight(
  { system, env, signal, say, hosted }: StartContext,
  backend: BackendName,
): Promise<void> {
  const { canAsk, traits } = backends[backend]
  // The services repeat any warning.
  if (hosted || canAsk?.(env))
    await withPlatformOf(backend, { system, env, signal, warn: () => {} }, (platform) => platform.preflight())
  const settings = loadSettings(clickHouseSettings, env)
  if (!settings.CLICKHOUSE_URL && !hosted) return
  if (!settings.CLICKHOUSE_URL && traits.ownDatapacks)
    return say(`CLICKHOUSE_URL is not set, so faults are verified from ${backend}'s datapacks.`)
  const telemetry = connectClickHouse(settings)
  await checkSchema(telemetry).finally(() => telemetry.close())
}
