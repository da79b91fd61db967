import { createWriteStream } from 'node:fs'
import { mkdtemp, readdir, realpath, rm, stat, symlink } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, posix } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import yauzl from 'yauzl'

const required = ['env.json', 'normal_traces.parquet', 'abnormal_traces.parquet']
const optionalTables = ['metrics', 'logs'].flatMap((signal) => [
  `normal_${signal}.parquet`,
  `abnormal_${signal}.parquet`,
])
/** Sums and histograms make up much of a datapack, and nothing reads them. */
export const filesRead = [...required, 'injection.json', ...optionalTables]
const maxUnpackedBytes = 8 * 2 ** 30
const maxZipEntries = 10_000

/** A datapack's files in a folder of our own, because ClickHouse would read `*` or `{` in a user's path as a pattern. */
export interface PackFiles {
  folder: string
  /** By file name, a text that is the same for the same content wherever it is linked from. */
  identities: ReadonlyMap<string, string>
  remove(): Promise<void>
}

async function linkFolder(path: string, folder: string): Promise<Map<string, string>> {
  const names = await readdir(path)
  // Some data sets keep the normalised files in a folder of their own.
  if (!names.includes('normal_traces.parquet') && names.includes('converted'))
    return linkFolder(join(path, 'converted'), folder)
  const identities = new Map<string, string>()
  for (const name of filesRead.filter((name) => names.includes(name))) {
    const file = await realpath(join(path, name))
    const info = await stat(file)
    if (!info.isFile()) throw new BadInput(`${name} is not a file.`)
    await symlink(file, join(folder, name))
    identities.set(name, [file, info.size, info.mtimeMs].join(':'))
  }
  return identities
}

async function unzip(path: string, folder: string): Promise<Map<string, string>> {
  const zip = await yauzl.openPromise(path, { autoClose: false }).catch((error: unknown) => {
    if (codeOf(error)) throw error
    throw new BadInput('It is neither a folder nor a whole zip file.', { cause: error })
  })
  try {
    if (zip.entryCount > maxZipEntries) throw new BadInput(`The zip has over ${maxZipEntries} entries.`)
    const entries: yauzl.Entry[] = []
    for await (const entry of zip.eachEntry())
      if (filesRead.includes(posix.basename(entry.fileName))) entries.push(entry)
    const homes = entries
      .filter((entry) => posix.basename(entry.fileName) === 'normal_traces.parquet')
      .map((entry) => posix.dirname(entry.fileName))
      .sort((a, b) => a.length - b.length)
    const home = homes[0] ?? posix.dirname(entries[0]?.fileName ?? '')
    if (homes.some((other) => other !== home && other !== posix.join(home, 'converted')))
      throw new BadInput('The zip holds several datapacks. Unpack it and name their folders.')
    const chosen = entries.filter((entry) => posix.dirname(entry.fileName) === home)
    if (chosen.reduce((sum, entry) => sum + entry.uncompressedSize, 0) > maxUnpackedBytes)
      throw new BadInput(`The zip unpacks to over ${maxUnpackedBytes / 2 ** 30} GiB.`)
    const identities = new Map<string, string>()
    for (const entry of chosen) {
      const name = posix.basename(entry.fileName)
      await pipeline(await zip.openReadStreamPromise(entry), createWriteStream(join(folder, name)))
      identities.set(name, [await realpath(path), entry.crc32, entry.uncompressedSize].join(':'))
    }
    return identities
  } finally {
    zip.close()
  }
}

export async function gatherFiles(path: string): Promise<PackFiles> {
  const folder = await mkdtemp(join(tmpdir(), 'stumper-pack-'))
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true })
  try {
    const info = await stat(path).catch((error: unknown) => {
      throw codeOf(error) === 'ENOENT' ? new BadInput('There is no such folder or file.') : error
    })
    if (!info.isDirectory() && !info.isFile()) throw new BadInput('It is neither a folder nor a zip file.')
    const identities = await (info.isDirectory() ? linkFolder(path, folder) : unzip(path, folder))
    const missing = required.filter((name) => !identities.has(name))
    if (missing.length > 0) throw new BadInput(`It has no ${missing.join(', no ')}.`)
    return { folder, identities, remove }
  } catch (error) {
    await remove()
    throw error instanceof BadInput ? error : new BadInput(`It cannot be read: ${messageOf(error)}.`, { cause: error })
  }
}
