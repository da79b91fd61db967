import { readFileSync, statSync } from 'node:fs'
import { access, constants, mkdir, readFile, rm } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { BadInput, codeOf, messageOf } from '@stumper/shared'
import lockfile from 'proper-lockfile'
import { z } from 'zod'
import { replaceFile } from './replace-file.ts'
import { poll } from './waiting.ts'

/** `run` is held by whoever runs the services, and `servers` by whoever runs NATS or the sandbox on this folder. */
export type LockName = 'run' | 'servers'

const holderSchema = z.object({
  pid: z.number(),
  host: z.string(),
  born: z.string(),
  /** A copy of the folder has a copy of the lock, which must not lead to the original's servers. */
  folder: z.string().optional(),
  role: z.enum(['run', 'sandbox', 'dashboard', 'command']),
  /** Null until the servers are up. */
  addresses: z.record(z.string(), z.string()).nullable(),
})
export type LockHolder = z.infer<typeof holderSchema>

export interface FolderLock {
  publish(addresses: Record<string, string>): Promise<void>
  release(): Promise<void>
}

/** Long enough for another process's servers to start, or for its short command to end. */
const patienceMs = 60_000

const fileOf = (folder: string, name: LockName): string => join(folder, `.${name}.json`)

/** On Linux, the process's start time, which tells it from a later one with the same id. Undefined once it has ended. */
export function birthOf(pid: number): string | undefined {
  try {
    process.kill(pid, 0)
    if (process.platform !== 'linux') return ''
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /s, '')
      .split(' ')
    return fields[0] === 'Z' ? undefined : fields[19]
  } catch (error) {
    return codeOf(error) === 'EPERM' ? '' : undefined
  }
}

/** The same through a link or after a move, and another in a copy. */
export function identityOfFolder(folder: string): string {
  const { dev, ino } = statSync(folder, { bigint: true })
  return `${dev}:${ino}`
}

function holds(holder: LockHolder, folder: string): boolean {
  if (holder.host !== hostname()) return true
  if (holder.folder !== undefined && holder.folder !== identityOfFolder(folder)) return false
  const born = birthOf(holder.pid)
  return born === '' || born === holder.born
}

export async function lockHolderOf(folder: string, name: LockName): Promise<LockHolder | undefined> {
  const holder = await readFile(fileOf(folder, name), 'utf8')
    .then((text) => holderSchema.parse(JSON.parse(text)))
    .catch(() => undefined)
  return holder && holds(holder, folder) ? holder : undefined
}

export function inUse(folder: string, name: LockName, holder: LockHolder): BadInput {
  const elsewhere =
    holder.host === hostname() ? '' : ` on ${holder.host}; if that has ended, delete ${fileOf(folder, name)}`
  const who = holder.role === 'command' ? 'stumper command' : holder.role
  return new BadInput(
    `${folder} is in use by another ${who} (process ${holder.pid}${elsewhere}). Stop it, or choose another --state-dir.`,
  )
}

/** Gives the lock, or the live process that has it. A lock whose process has died is free at once. */
export async function tryLock(
  folder: string,
  name: LockName,
  role: LockHolder['role'],
): Promise<FolderLock | LockHolder> {
  const file = fileOf(folder, name)
  const me: LockHolder = { pid: process.pid, host: hostname(), born: birthOf(process.pid) ?? '', role, addresses: null }
  // The addresses include the servers' secrets.
  const write = (holder: LockHolder): Promise<void> =>
    replaceFile(file, JSON.stringify({ ...holder, folder: identityOfFolder(folder) }), 0o600)
  try {
    await mkdir(folder, { recursive: true })
    await access(folder, constants.W_OK)
    const retries = { retries: 150, minTimeout: 20, maxTimeout: 100 }
    const leave = await lockfile.lock(file, { realpath: false, stale: 5000, retries })
    try {
      const holder = await lockHolderOf(folder, name)
      if (holder) return holder
      await write(me)
    } finally {
      await leave()
    }
  } catch (error) {
    throw new BadInput(
      `Cannot write to the state directory ${folder} (${messageOf(error)}). Choose another with --state-dir.`,
    )
  }
  return { publish: (addresses) => write({ ...me, addresses }), release: () => rm(file, { force: true }) }
}

/** Gives the lock, or a holder that is there to stay. It waits for any other holder, and gives up after a minute. */
export async function awaitLock(
  folder: string,
  name: LockName,
  role: LockHolder['role'],
  stays: (holder: LockHolder) => boolean,
): Promise<FolderLock | LockHolder> {
  const attempt = async (): Promise<FolderLock | LockHolder | undefined> => {
    const claim = await tryLock(folder, name, role)
    return 'release' in claim || stays(claim) ? claim : undefined
  }
  const claim = (await poll({ everyMs: 100, withinMs: patienceMs }, attempt)) ?? (await tryLock(folder, name, role))
  if ('release' in claim || stays(claim)) return claim
  throw inUse(folder, name, claim)
}
