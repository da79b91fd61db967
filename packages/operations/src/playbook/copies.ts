import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { copyFile, mkdir, readFile, rename } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { replaceFile } from '@stumper/runtime'
import { isOwnRoundFile } from '@stumper/shared'
import type { PlaybookFiles } from './directory.ts'

/** A file that stands in the way is kept under another name. */
async function copyRound(from: string, to: string): Promise<void> {
  const bytes = await readFile(from)
  const standing = existsSync(to) ? await readFile(to) : undefined
  if (standing && (standing.equals(bytes) || isOwnRoundFile(standing.toString()))) return
  if (standing) await rename(to, `${to}.before-${createHash('sha256').update(standing).digest('hex').slice(0, 8)}`)
  await mkdir(dirname(to), { recursive: true })
  await replaceFile(to, bytes)
}

/** The log keeps only a round's faults and results. Its prose and the old loop's own files come along as copies. */
export async function copyIntoStateFolder(
  { paths, playbook }: PlaybookFiles,
  source: string | undefined,
  folder: string,
): Promise<void> {
  await mkdir(folder, { recursive: true })
  for (const [name, path] of paths) await copyRound(path, join(folder, 'rounds', name))
  const copies = [
    ['metadata.json', 'metadata.before-stumper.json'],
    ['loop.log', 'loop.before-stumper.log'],
    ...(playbook.paused === undefined ? [] : [['PAUSED.md', 'PAUSED.md'] as const]),
  ] as const
  for (const [name, copy] of copies)
    if (source && existsSync(join(source, name)) && !existsSync(join(folder, copy)))
      await copyFile(join(source, name), join(folder, copy))
}
