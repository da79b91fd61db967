import { createHash } from 'node:crypto'
import { promisify } from 'node:util'
import { gunzip, gzip } from 'node:zlib'
import type { JetStreamClient } from '@nats-io/jetstream'
import { type ObjectStore, Objm } from '@nats-io/obj'
import type { NatsConnection } from '@nats-io/transport-node'
import { retryJetStream } from './nats-connection.ts'

const compress = promisify(gzip)
const expand = promisify(gunzip)
const bucket = 'stumper-profiles'
const readTimeoutMs = 15_000

/** Compressed JSON in the object store. An object is named by its content, so storing it twice changes nothing. */
export class ProfileStore {
  readonly #connection: NatsConnection
  readonly #js: JetStreamClient
  readonly #replicas: number
  #store: ObjectStore | undefined

  constructor(connection: NatsConnection, js: JetStreamClient, replicas: number) {
    this.#connection = connection
    this.#js = js
    this.#replicas = replicas
  }

  async #open(): Promise<ObjectStore> {
    this.#store ??= await new Objm(this.#js).create(bucket, { replicas: this.#replicas })
    return this.#store
  }

  async put(value: unknown): Promise<string> {
    const text = JSON.stringify(value)
    const name = createHash('sha256').update(text).digest('hex').slice(0, 32)
    await this.putBytes(name, await compress(text))
    return name
  }

  /** Undefined when there is no such object. */
  async get(name: string): Promise<unknown> {
    const bytes = await this.getBytes(name)
    return bytes && JSON.parse((await expand(bytes)).toString())
  }

  putBytes(name: string, bytes: Uint8Array): Promise<void> {
    return retryJetStream(this.#connection, async () => {
      const store = await this.#open()
      if (!(await store.info(name))) await store.putBlob({ name, options: { max_chunk_size: 512 * 1024 } }, bytes)
    })
  }

  getBytes(name: string): Promise<Uint8Array | undefined> {
    return retryJetStream(this.#connection, async () => {
      const info = await (await this.#open()).info(name)
      if (!info || info.deleted) return undefined
      // The library's own read makes a consumer for each object, which is slow and has no time-out.
      const manager = await this.#js.jetstreamManager(false)
      const subject = `$O.${bucket}.C.${info.nuid}`
      const chunks: Uint8Array[] = []
      const giveUpAt = performance.now() + readTimeoutMs
      for (let seq = 0; chunks.length < info.chunks; ) {
        const query = info.chunks === 1 ? { last_by_subj: subject } : { seq: seq + 1, next_by_subj: subject }
        const chunk = await manager.streams.getMessage(`OBJ_${bucket}`, query)
        if (!chunk || performance.now() > giveUpAt) throw new Error(`the object ${name} cannot be read whole`)
        chunks.push(chunk.data)
        seq = chunk.seq
      }
      return Buffer.concat(chunks)
    })
  }
}
