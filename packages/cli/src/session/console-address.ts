import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { type Environment, folderSecret, freePorts, isPortFree } from '@stumper/runtime'

export interface ConsoleAddress {
  /** Settings for the console. */
  env: Environment
  /** The address for the user and for commands that attach. With the folder's own secret, it signs them in. */
  signedIn(url: string): string
}

/** An open tab finds the console again after a restart, since a folder keeps its port for as long as that is free. */
async function portOf(folder: string): Promise<string> {
  const file = join(folder, '.port')
  const kept = Number(await readFile(file, 'utf8').catch(() => ''))
  if (kept > 0 && (await isPortFree(kept))) return String(kept)
  const port = String((await freePorts(1))[0])
  await writeFile(file, port)
  return port
}

/** A token of the user's own is never printed. */
export async function consoleAddressOf(folder: string, env: Environment): Promise<ConsoleAddress> {
  const own = env.STUMPER_CONSOLE_TOKEN?.trim()
  const token = own || (await folderSecret(folder, 'console'))
  return {
    env: { STUMPER_CONSOLE_TOKEN: token, STUMPER_PORT: env.STUMPER_PORT || (await portOf(folder)) },
    signedIn: (url) => (own ? url : `${url}/in/${token}`),
  }
}
