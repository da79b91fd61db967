import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import type { Environment } from '@stumper/runtime'
import which from 'which'

const run = promisify(execFile)
const downloadTimeoutMs = 180_000

function cacheFolder(env: Environment): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'stumper')
}

/** Fetches the distribution's own package with apt state of its own, so it needs no root and changes nothing else. */
async function unpackDebianPackage(cache: string, target: string): Promise<void> {
  await mkdir(cache, { recursive: true })
  const work = await mkdtemp(join(cache, 'apt-'))
  try {
    for (const folder of ['lists', 'archives']) await mkdir(join(work, folder, 'partial'), { recursive: true })
    const own = ['-o', `Dir::State::Lists=${work}/lists`, '-o', `Dir::Cache=${work}`, '-o', 'Acquire::Languages=none']
    const options = { cwd: work, timeout: downloadTimeoutMs }
    // One broken source fails the update and still leaves the others usable, so the download decides.
    await run('apt-get', [...own, 'update'], options).catch((error: unknown) => error)
    await run('apt-get', [...own, 'download', 'nats-server'], options)
    const archive = (await readdir(work)).find((file) => file.endsWith('.deb')) ?? 'nats-server.deb'
    await run('dpkg', ['-x', archive, 'unpacked'], options)
    const program = ['sbin', 'bin'].map((bin) => join(work, 'unpacked/usr', bin, 'nats-server')).find(existsSync)
    if (!program) throw new Error('the package holds no nats-server')
    await rename(program, target)
  } finally {
    await rm(work, { recursive: true, force: true })
  }
}

/** `nats-server` from PATH or the user's cache, fetching it on Debian and Ubuntu. Throws if there is none. */
export async function natsProgram(env: Environment, say: (line: string) => void): Promise<string> {
  const onPath = (name: string): string | null => which.sync(name, { path: env.PATH ?? '', nothrow: true })
  const cached = join(cacheFolder(env), 'nats-server')
  const found = onPath('nats-server') ?? (existsSync(cached) ? cached : undefined)
  if (found) return found
  if (!onPath('apt-get')) throw new Error('this is not Debian or Ubuntu')
  say(`Fetching your distribution's nats-server package into ${cacheFolder(env)}`)
  await unpackDebianPackage(cacheFolder(env), cached)
  return cached
}
