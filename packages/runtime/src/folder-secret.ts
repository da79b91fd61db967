import { createHmac, randomBytes } from 'node:crypto'
import { chmod, mkdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { replaceFile } from './replace-file.ts'

/**
 * The secret of one of a folder's servers. All derive from one file that only the user can read, and none gives another
 * away. The caller holds a lock on the folder, or is alone on it.
 */
export async function folderSecret(folder: string, server: string): Promise<string> {
  const file = join(folder, '.secret')
  let root = await readFile(file, 'utf8').catch(() => '')
  if (root) await chmod(file, 0o600)
  else {
    root = randomBytes(32).toString('hex')
    await mkdir(folder, { recursive: true, mode: 0o700 })
    await replaceFile(file, root, 0o600)
  }
  return createHmac('sha256', root).update(server).digest('hex').slice(0, 32)
}
