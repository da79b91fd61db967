import { createHash } from 'node:crypto'
import { readFile, rename, stat } from 'node:fs/promises'
import { format, parse } from 'node:path'
import { replaceFile } from './replace-file.ts'

/**
 * Writes a report. A file in its place that holds any item which the new text lacks, or that is no such report, moves
 * aside first, and its new name is given. `item` is a global pattern for what the report lists.
 */
export async function writeKeepingMore(file: string, text: string, item: RegExp): Promise<string | undefined> {
  const earlier = (await stat(file).catch(() => undefined))?.isFile() ? await readFile(file, 'utf8') : ''
  const [had, has] = [earlier.match(item), new Set(text.match(item))]
  const { dir, name, ext } = parse(file)
  const mark = createHash('sha256').update(earlier).digest('hex').slice(0, 8)
  const isSuperseded = earlier === '' || earlier === text || had?.every((one) => has.has(one))
  const kept = isSuperseded ? undefined : format({ dir, name: `${name}.earlier-${mark}`, ext })
  if (kept) await rename(file, kept)
  await replaceFile(file, text)
  return kept
}
