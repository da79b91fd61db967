import { readdir, readFile } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import { codeOf, highestRoundAmong } from '@stumper/shared'
import { z } from 'zod'
import { decodeText } from './saved-text.ts'
import type { Environment } from './settings.ts'

/** Whether these settings lead to the sandbox. It sets STUMPER_SIMULATED among its own addresses. */
export function isSimulated(env: Environment): boolean {
  return z.stringbool().safeParse(env.STUMPER_SIMULATED?.trim()).data === true
}

/** No shell expands `~` in `--flag=~/x` or in a unit file. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir())
}

/** Simulated rounds get a default of their own, so that they never mix with real ones. */
export function stateFolderOf(stateDir: string | undefined, system: string, simulated: boolean): string {
  return resolve(expandHome(stateDir || (simulated ? '.stumper' : '~/.aegisctl/injection-author')), system)
}

export async function highestRoundOnDisk(folder: string): Promise<number> {
  return highestRoundAmong(await readdir(join(folder, 'rounds')).catch((): string[] => []))
}

/** A system's `memory.md`, where there is one. It has the distilled lessons, and edits that no run has logged yet. */
export async function readMemoryFile(stateDir: string | undefined, system: string): Promise<string | undefined> {
  if (!stateDir) return undefined
  return readFile(join(expandHome(stateDir), system, 'memory.md')).then(decodeText, (error) => {
    if (codeOf(error) !== 'ENOENT') throw error
    return undefined
  })
}
