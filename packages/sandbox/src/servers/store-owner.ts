import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { birthOf, identityOfFolder, poll } from '@stumper/runtime'
import { BadInput, parseJson } from '@stumper/shared'
import { z } from 'zod'

const processSchema = z.object({ pid: z.number(), born: z.string() })
const ownerSchema = z.object({ store: z.string(), server: processSchema, parent: processSchema })
/** An orphan is told to stop when its parent dies, and is killed five seconds later. */
const orphanMs = 8000

const fileOf = (store: string): string => join(store, 'server.json')
const isAlive = ({ pid, born }: z.infer<typeof processSchema>): boolean => birthOf(pid) === born

/** NATS does not lock its store, and two servers on one would ruin it. */
export async function awaitFreeStore(store: string): Promise<void> {
  const owner = ownerSchema.safeParse(await readFile(fileOf(store), 'utf8').then(parseJson, String)).data
  if (owner?.store !== identityOfFolder(store)) return
  const withinMs = isAlive(owner.parent) ? 0 : orphanMs
  if (await poll({ everyMs: 100, withinMs }, () => (isAlive(owner.server) ? undefined : true))) return
  throw new BadInput(`Another NATS server, process ${owner.server.pid}, still has ${store} open. End it first.`)
}

/** A full disk leaves no record, and is no reason not to read the log. */
export function noteStoreOwner(store: string, pid: number): Promise<unknown> {
  const [server, parent] = [pid, process.pid].map((one) => ({ pid: one, born: birthOf(one) ?? '' }))
  return writeFile(fileOf(store), JSON.stringify({ store: identityOfFolder(store), server, parent })).catch(String)
}
