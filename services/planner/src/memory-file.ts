import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { decodeText } from '@stumper/runtime'
import { codeOf } from '@stumper/shared'

/** A system's `memory.md`, where there is one. It has the distilled lessons, and edits that no run has logged yet. */
export async function readMemoryFile(stateDir: string | undefined, system: string): Promise<string | undefined> {
  if (!stateDir) return undefined
  return readFile(join(stateDir, system, 'memory.md')).then(decodeText, (error) => {
    if (codeOf(error) !== 'ENOENT') throw error
    return undefined
  })
}
