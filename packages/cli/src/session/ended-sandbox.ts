import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Defer, Environment } from '@stumper/runtime'

/** Whether the folder's campaign ran in a sandbox that is not running now. */
export function hasEndedSandbox(folder: string, env: Environment, options: { sandbox?: boolean }): boolean {
  return env.STUMPER_SIMULATED !== '1' && (options.sandbox === true || existsSync(join(folder, '.sandbox')))
}

/** Starts that sandbox again on its own files, only to serve what it has. Gives `env` with its addresses. */
export async function reopenSandbox(folder: string, env: Environment, defer: Defer): Promise<Environment> {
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
