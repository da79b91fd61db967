import { createHash } from 'node:crypto'
import { open, stat } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { writeChecksums } from './checksums.ts'
import { tablesIn } from './rewriting.ts'

const saltBytes = 32

/** Parquet finds its rows by the offsets in its footer, so bytes in front of the footer change nothing but the size. */
async function padParquet(path: string, bytes: number, salt: string): Promise<void> {
  const file = await open(path, 'a+')
  try {
    const { size } = await file.stat()
    const { buffer: end } = await file.read(Buffer.alloc(8), 0, 8, size - 8)
    const footer = Buffer.alloc(end.readUInt32LE() + 8)
    const rowsEnd = size - footer.length
    await file.read(footer, 0, footer.length, rowsEnd)
    await file.truncate(rowsEnd)
    await file.appendFile(createHash('sha256').update(salt).digest())
    await file.truncate(bytes - footer.length)
    await file.appendFile(footer)
  } finally {
    await file.close()
  }
}

/**
 * Gives the tables of one name the same size in all these blind datapacks, and each its own checksum though two may hold
 * the same rows. Then lists the checksums.
 */
export async function sealBlindDatapacks(packs: readonly string[]): Promise<void> {
  const largest = new Map<string, number>()
  for (const pack of packs)
    for (const name of await tablesIn(pack))
      largest.set(name, Math.max(largest.get(name) ?? 0, (await stat(join(pack, name))).size))
  for (const pack of packs) {
    const tables = await tablesIn(pack)
    for (const name of tables) await padParquet(join(pack, name), (largest.get(name) ?? 0) + saltBytes, basename(pack))
    await writeChecksums(pack, ['env.json', ...tables])
  }
}
