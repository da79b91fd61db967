import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { checksumsFile, sha256Of } from '@stumper/aegis'
import { replaceFile } from '@stumper/runtime'
import { BadInput, codeOf } from '@stumper/shared'

/** Lists these files of the folder in its `sha256sum.txt`. */
export async function writeChecksums(folder: string, names: readonly string[]): Promise<void> {
  const lines: string[] = []
  for (const name of names) lines.push(`${await sha256Of(join(folder, name))}  ${name}\n`)
  await replaceFile(join(folder, checksumsFile), lines.join(''))
}

/** Throws for the first of the files, named from `folder`, that is missing or has changed. */
export async function checkFiles(folder: string, hashes: Iterable<[string, string]>): Promise<void> {
  for (const [name, expected] of hashes) {
    const path = join(folder, name)
    if (name.split('/').includes('..')) throw new BadInput(`The checksums in ${folder} name a file outside it.`)
    const found = await sha256Of(path).catch((error: unknown) => {
      throw codeOf(error) === 'ENOENT' ? new BadInput(`${path} is missing. Copy or export the folder again.`) : error
    })
    if (found !== expected)
      throw new BadInput(
        `${path} does not match its checksum: it has changed since the export. Copy or export it again.`,
      )
  }
}

/** Empty where the folder has no such list. */
export async function checksumsText(folder: string): Promise<string> {
  return readFile(join(folder, checksumsFile), 'utf8').catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') return ''
    throw error
  })
}
