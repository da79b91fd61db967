import { randomUUID } from 'node:crypto'
import { realpath, rename, rm, stat, writeFile } from 'node:fs/promises'
import { resolve } from 'node:path'

const underWay = new Map<string, Promise<unknown>>()

async function replace(path: string, content: string | Uint8Array, mode: number | undefined): Promise<void> {
  const file = await realpath(path).catch(() => path)
  const draft = `${file}.${randomUUID()}`
  try {
    await writeFile(draft, content, { flush: true, mode: mode ?? (await stat(file).catch(() => undefined))?.mode })
    await rename(draft, file)
  } finally {
    await rm(draft, { force: true })
  }
}

/**
 * Gives a file all of its new content, or fails and leaves the old. Calls for one path take effect in their order.
 * write-file-atomic would not do: it takes the short write of a full disk for a whole one.
 */
export async function replaceFile(path: string, content: string | Uint8Array, mode?: number): Promise<void> {
  const key = resolve(path)
  const turn = Promise.allSettled([underWay.get(key)]).then(() => replace(key, content, mode))
  underWay.set(key, turn)
  try {
    await turn
  } finally {
    if (underWay.get(key) === turn) underWay.delete(key)
  }
}
