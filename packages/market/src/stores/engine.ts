import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { PGlite } from '@electric-sql/pglite'

/** Opens an empty database in memory. initdb takes seconds, so its output is kept in `cacheDir` for the next start. */
export async function openDatabase(cacheDir: string): Promise<PGlite> {
  // PGlite's entry file names its chunks by their hashes, so it differs in each release.
  const entry = await readFile(new URL(import.meta.resolve('@electric-sql/pglite')))
  const file = join(cacheDir, `initdb-${createHash('sha256').update(entry).digest('hex').slice(0, 12)}.tgz`)
  const archive = existsSync(file) ? await readFile(file) : await initdb(cacheDir, file)
  const settings = ['shared_buffers=8MB', 'min_wal_size=2MB', 'max_wal_size=4MB']
  return PGlite.create({
    loadDataDir: new Blob([new Uint8Array(archive)], { type: 'application/gzip' }),
    startParams: [...PGlite.defaultStartParams, ...settings.flatMap((each) => ['-c', each])],
  })
}

/** Runs in a thread, whose end gives back the hundreds of megabytes that initdb takes. */
async function initdb(cacheDir: string, file: string): Promise<Buffer> {
  const worker = new Worker(new URL('initdb.js', import.meta.url))
  const [bytes] = await once(worker, 'message')
  await worker.terminate()
  const archive = Buffer.from(bytes)
  try {
    await mkdir(cacheDir, { recursive: true })
    await writeFile(`${file}.${process.pid}`, archive, { flush: true })
    await rename(`${file}.${process.pid}`, file)
  } catch (error) {
    console.error(`The next start will be as slow, since ${file} cannot be written: ${error}`)
  }
  return archive
}
