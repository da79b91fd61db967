import { createWriteStream } from 'node:fs'
import { mkdir, rename, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { createGzip } from 'node:zlib'
import { BadInput, messageOf } from '@stumper/shared'

/** For `.catch`: an error of the disk is something that the user can mend. */
export function cannotWrite(error: unknown): never {
  const isOfDisk = error instanceof Error && 'syscall' in error && !(error instanceof BadInput)
  throw isOfDisk ? new BadInput(`The export cannot be written: ${messageOf(error)}.`, { cause: error }) : error
}

/** The file gets its name only once it is whole. A name that ends in `.gz` is compressed. */
export async function writeWholeFile(path: string, text: AsyncIterable<string> | Iterable<string>): Promise<void> {
  const part = `${path}.part`
  await mkdir(dirname(path), { recursive: true })
  try {
    const file = createWriteStream(part)
    await (path.endsWith('.gz') ? pipeline(text, createGzip(), file) : pipeline(text, file))
    await rename(part, path)
  } finally {
    await rm(part, { force: true })
  }
}
