import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { hittablePoints } from '@stumper/aegis'
import { type Catalog, catalogWithin } from '@stumper/planning'
import type { Defer, Environment } from '@stumper/runtime'
import { isSimulated } from '@stumper/runtime'
import { usesSandbox } from './campaign-log.ts'
import { labFolderOf, openLabTelemetry } from './lab.ts'
import type { StateOptions } from './options.ts'

/** Whether the folder's campaign ran in a sandbox that is not running now. */
export function hasEndedSandbox(folder: string, env: Environment, options: { sandbox?: boolean }): boolean {
  return !isSimulated(env) && (options.sandbox === true || existsSync(join(folder, '.sandbox')))
}

/**
 * Gives `env` with the addresses of the folder's telemetry. A sandbox or a lab that has ended is opened again on its own
 * files, only to serve what it has.
 */
export async function reopenTelemetry(
  folder: string,
  env: Environment,
  options: { sandbox?: boolean },
  defer: Defer,
): Promise<Environment> {
  if (!env.STUMPER_LAB_URL && existsSync(labFolderOf(folder)))
    return { ...env, ...(await openLabTelemetry(folder, env, defer)).addresses, STUMPER_TELEMETRY_LAG_S: '0' }
  if (!hasEndedSandbox(folder, env, options)) return env
  const { startSandbox } = await import('@stumper/sandbox')
  const sandbox = await startSandbox({
    system: 'shop',
    seed: 1,
    stateDir: join(folder, '.sandbox'),
    env,
    readOnly: true,
  })
  defer(() => sandbox.stop())
  return { ...env, ...sandbox.env }
}

/** The sandbox's own system has a catalog that needs no running sandbox. */
export function offlineCatalogOf(system: string, options: StateOptions): (() => Promise<Catalog>) | undefined {
  if (system !== 'shop' || !usesSandbox(options)) return undefined
  return async () => {
    const { catalogOfModel } = await import('@stumper/sandbox')
    const { loadSystem } = await import('@stumper/sandbox/simulator')
    const points = catalogOfModel(await loadSystem({ system }))
    return catalogWithin(points, hittablePoints(points))
  }
}
