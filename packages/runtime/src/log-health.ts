import type { JetStreamManager } from '@nats-io/jetstream'
import type { KV } from '@nats-io/kv'
import type { NatsConnection } from '@nats-io/transport-node'
import { BadInput, counted } from '@stumper/shared'
import { streamName } from './log-entry.ts'
import { poll } from './waiting.ts'

/** Acting on what is left could inject a puzzle again, or write over the only copy of a result. */
export class DamagedLog extends BadInput {
  readonly missing: string

  constructor(missing: string, system = '<system>') {
    super(
      [
        `The event log is damaged: ${missing}. Nothing was changed.`,
        `To restore a backup, move the state directory's .nats aside (or empty the NATS server), then: stumper import ${system} <saved log>`,
        `To go on with what is left, injecting nothing again: stumper recover ${system}`,
      ].join('\n'),
    )
    this.missing = missing
  }
}

interface Log {
  connection: NatsConnection
  manager: JetStreamManager
  bucket(name: string): Promise<KV>
  retryJetStream<Result>(call: () => Promise<Result>): Promise<Result>
}

/** A cluster's new leader may take a moment to apply what the old one had acknowledged. */
const electionMs = 5000

/** What the server remembers about the log, beside the log. */
export class LogHealth {
  readonly #log: Log
  #bucket: KV | undefined

  constructor(log: Log) {
    this.#log = log
  }

  async #marks<Result>(use: (marks: KV) => Promise<Result>): Promise<Result> {
    const marks = this.#bucket ?? (await this.#log.bucket('marks'))
    this.#bucket = marks
    return this.#log.retryJetStream(() => use(marks))
  }

  async #number(key: string): Promise<number> {
    return Number((await this.#marks((marks) => marks.get(key)))?.string() ?? 0)
  }

  async #state(): Promise<{ last_seq: number; messages: number }> {
    return (await this.#log.retryJetStream(() => this.#log.manager.streams.info(streamName))).state
  }

  async #consumers(): Promise<{ name: string; seq: number }[]> {
    const all = await this.#log.retryJetStream(() => this.#log.manager.consumers.list(streamName).next())
    return all.flatMap(({ name, config, delivered }) =>
      config.durable_name ? { name, seq: delivered.stream_seq } : [],
    )
  }

  /** What is missing, if the log has a hole or is shorter than the server, or the caller, knows it to have been. */
  async missing(seenSeq = 0): Promise<string | undefined> {
    const reached = Math.max(seenSeq, await this.#number('reached'), ...(await this.#consumers()).map(({ seq }) => seq))
    const accepted = await this.#number('lost')
    let problem: string | undefined
    await poll({ everyMs: 250, withinMs: this.#log.connection.info?.cluster ? electionMs : 0 }, async () => {
      const { last_seq, messages } = await this.#state()
      if (last_seq < reached) problem = `it had reached event ${reached}, and now ends at ${last_seq}`
      else if (last_seq - messages > accepted)
        problem = `it lacks ${counted(last_seq - messages, 'event')} of ${last_seq}`
      else problem = undefined
      return problem ? undefined : true
    })
    return problem
  }

  async noteReached(seq: number): Promise<void> {
    if (seq > (await this.#number('reached'))) await this.#marks((marks) => marks.put('reached', String(seq)))
  }

  /** Takes the log as it is for whole, and forgets all that was derived from the longer one. */
  async acceptLoss(): Promise<void> {
    const { manager } = this.#log
    for (const { name } of await this.#consumers())
      await this.#log.retryJetStream(() => manager.consumers.delete(streamName, name))
    for (const name of ['snapshots', 'slots']) {
      const bucket = await this.#log.bucket(name)
      await this.#log.retryJetStream(async () => manager.streams.purge((await bucket.status()).streamInfo.config.name))
    }
    const { last_seq, messages } = await this.#state()
    await this.#marks((marks) => marks.put('lost', String(last_seq - messages)))
    await this.#marks((marks) => marks.put('reached', String(last_seq)))
  }

  async setRestoring(system: string, isRestoring: boolean): Promise<void> {
    const others = (await this.restoring()).filter((name) => name !== system)
    await this.#marks((marks) => marks.put('restoring', [...others, ...(isRestoring ? [system] : [])].join(' ')))
  }

  /** The systems of which a restore has begun and not ended. */
  async restoring(): Promise<string[]> {
    return (await this.#marks((marks) => marks.get('restoring')))?.string().split(' ').filter(Boolean) ?? []
  }

  async requireWhole(system?: string): Promise<void> {
    const missing = await this.missing()
    if (missing) throw new DamagedLog(missing, system)
  }

  async requireRestored(): Promise<void> {
    const [system] = await this.restoring()
    if (system)
      throw new BadInput(
        `A restore of ${system} into this log has not ended. Run the same stumper import again, or go on with the part that is in: stumper recover ${system}`,
      )
  }
}
