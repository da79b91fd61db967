import { createHash } from 'node:crypto'
import { createReadStream, existsSync } from 'node:fs'
import { mkdir, open, readFile, rename, rm, stat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { Readable } from 'node:stream'
import { Unreachable } from '@stumper/shared'
import { z } from 'zod'
import { type Aegis, callOf, withQuery } from './client.ts'
import { errorOf } from './wire.ts'

export const checksumsFile = 'sha256sum.txt'

const entrySchema = z.object({
  path: z.string(),
  size: z.string().default(''),
  get children() {
    return z.array(entrySchema).nullish()
  },
})

function pathsOf(entries: z.infer<typeof entrySchema>[]): string[] {
  // An empty folder has no `children` either, but its size reads "0 subfolders, 0 files".
  return entries.flatMap(({ path, size, children }) =>
    children || /folder/.test(size) ? pathsOf(children ?? []) : path,
  )
}

export async function datapackFiles(aegis: Aegis, injectionId: number, signal?: AbortSignal): Promise<string[]> {
  const listing = z.object({ files: z.array(entrySchema).nullish() })
  const paths = pathsOf((await aegis.get(`/api/v2/injections/${injectionId}/files`, listing, signal)).files ?? [])
  const outside = paths.find((path) => path.split(/[\\/]/).some((part) => part === '..' || part === ''))
  if (outside === undefined) return paths
  throw new Unreachable(`Datapack ${injectionId} lists ${JSON.stringify(outside)}, which is outside its folder.`)
}

export async function sha256Of(file: string): Promise<string> {
  const hash = createHash('sha256')
  for await (const chunk of createReadStream(file)) hash.update(chunk)
  return hash.digest('hex')
}

/** Reads the output of `sha256sum`. */
export function parseChecksums(text: string): Map<string, string> {
  const lines = [...text.matchAll(/^([0-9a-f]{64}) [ *]?(?:\.\/)?(.+?)\r?$/gm)]
  return new Map(lines.map(([, hash = '', path = '']) => [path, hash]))
}

/** Asks only for the bytes that `part` lacks. */
async function continueFile(aegis: Aegis, url: string, part: string, signal?: AbortSignal): Promise<void> {
  const have = existsSync(part) ? (await stat(part)).size : 0
  const sink = async (body: Readable, status: number): Promise<void> => {
    const file = await open(part, status === 206 ? 'a' : 'w')
    try {
      for await (const chunk of body) await file.appendFile(chunk)
    } finally {
      await file.close()
    }
  }
  const reply = await aegis.send(url, { headers: have > 0 ? { Range: `bytes=${have}-` } : {}, sink, signal })
  if (reply.status < 300) return
  if (have === 0 || (reply.status !== 416 && reply.status !== 400)) throw errorOf(callOf('GET', url), reply)
  await rm(part)
  await continueFile(aegis, url, part, signal)
}

/**
 * Fetches a datapack's files into a folder and gives their paths within it. Called again, it keeps what is whole and
 * continues what is not. A file has its name only once it matches the datapack's own checksum, where that lists it.
 */
export async function downloadDatapack(
  aegis: Aegis,
  injectionId: number,
  folder: string,
  { signal, only = () => true }: { signal?: AbortSignal; only?: (path: string) => boolean } = {},
): Promise<string[]> {
  const fetchFile = async (path: string, checksum?: string): Promise<string> => {
    const file = join(folder, path)
    const part = `${file}.part`
    const isWhole = async (name: string): Promise<boolean> => !checksum || (await sha256Of(name)) === checksum
    if (existsSync(file) && (await isWhole(file))) return file
    await mkdir(dirname(file), { recursive: true })
    const url = withQuery(`/api/v2/injections/${injectionId}/files/download`, { path })
    // The second try starts from nothing, in case the bytes kept from before were the bad ones.
    for (let tries = 0; tries < 2; tries++) {
      await aegis.retrying(() => continueFile(aegis, url, part, signal), signal)
      if (await isWhole(part)) return rename(part, file).then(() => file)
      await rm(part)
    }
    throw new Unreachable(`${path} of datapack ${injectionId} does not match its ${checksumsFile}.`)
  }
  const paths = await datapackFiles(aegis, injectionId, signal)
  const listed = paths.includes(checksumsFile) ? await readFile(await fetchFile(checksumsFile), 'utf8') : ''
  const checksums = parseChecksums(listed)
  // aegis's own tools rewrite this file after the checksums were taken.
  checksums.delete('injection.json')
  const wanted = paths.filter((path) => path === checksumsFile || only(path))
  for (const path of wanted) if (path !== checksumsFile) await fetchFile(path, checksums.get(path))
  return wanted
}
