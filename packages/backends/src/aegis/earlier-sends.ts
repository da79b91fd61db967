import { type Aegis, type LabelledTrace, newestSubmissions } from '@stumper/aegis'
import type { EventLog } from '@stumper/runtime'

/** More than were submitted in the two minutes that a NATS server may hold unsynced. */
const searched = 100

/**
 * A server that stopped uncleanly may have forgotten intents, and so may a restored log. A client cannot tell how its
 * server stopped, so aegis's newest labels are read once for each start of either.
 */
export class EarlierSends {
  readonly #aegis: Aegis
  readonly #log: EventLog
  #read: { server: string | undefined; labels: Promise<Map<string, LabelledTrace>> } | undefined

  constructor(aegis: Aegis, log: EventLog) {
    this.#aegis = aegis
    this.#log = log
  }

  async find(label: string): Promise<LabelledTrace | undefined> {
    const server = this.#log.connection.info?.server_id
    if (!this.#read || this.#read.server !== server)
      this.#read = { server, labels: newestSubmissions(this.#aegis, searched) }
    try {
      return (await this.#read.labels).get(label)
    } catch (error) {
      this.#read = undefined
      throw error
    }
  }
}
