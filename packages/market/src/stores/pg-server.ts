import { createServer, type Server, type Socket } from 'node:net'
import type { PGlite } from '@electric-sql/pglite'

const protocolVersion = 196_608
const encryptionRequests = [80_877_103, 80_877_104]
const maxBatchBytes = 1024 * 1024
/** AuthenticationOk, then ReadyForQuery. */
const welcome = Buffer.from('R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I', 'latin1')
const rollback = Buffer.from('Q\0\0\0\x0dROLLBACK\0', 'latin1')

/**
 * Serves PGlite, which has a single session, to many clients, as a pooler in statement mode would.
 * A client's messages wait until its Sync or simple Query has come, and then run together. So clients never
 * interleave, and one that dies or stalls in mid-query holds nothing. A transaction must fit in one query.
 */
export function createPgServer(db: PGlite): Server {
  async function run(socket: Socket, batch: Buffer): Promise<void> {
    if (socket.destroyed) return
    const reply = Buffer.from(await db.execProtocolRaw(batch, { syncToFs: false }))
    // The last byte is ReadyForQuery's transaction status.
    if (reply.toString('latin1', reply.length - 1) === 'I') {
      socket.write(reply)
    } else {
      await db.execProtocolRaw(rollback, { syncToFs: false })
      throw new Error('a transaction was left open')
    }
  }

  return createServer({ noDelay: true }, (socket) => {
    let pending = Buffer.alloc(0)
    let started = false
    /** Where the next message begins. The ones before it wait for their Sync. */
    let at = 0

    /** Handles one message, and says whether to look for another. Only start-up messages lack a type byte. */
    function step(): boolean {
      const lengthAt = started ? at + 1 : 0
      if (pending.length < lengthAt + 4) return false
      const length = pending.readUInt32BE(lengthAt)
      const end = lengthAt + length
      if (length < (started ? 4 : 8) || end > maxBatchBytes) throw new Error(`a message of ${length} bytes`)
      if (pending.length < end) return false
      if (started) {
        const type = pending.toString('latin1', at, at + 1)
        if (type === 'X') {
          socket.end()
          return false
        }
        if (!'PBDECHSQ'.includes(type)) throw new Error(`a message of type ${JSON.stringify(type)}`)
        at = end
        if (type !== 'S' && type !== 'Q') return true
        const batch = pending.subarray(0, end)
        db.runExclusive(() => run(socket, batch)).catch(drop)
      } else {
        const code = pending.readUInt32BE(4)
        started = code === protocolVersion
        if (!started && !encryptionRequests.includes(code)) throw new Error(`protocol ${code}`)
        socket.write(started ? welcome : 'N')
      }
      pending = pending.subarray(end)
      at = 0
      return true
    }

    function drop(error: unknown): void {
      console.error(`dropped a connection: ${error}`)
      socket.destroy()
    }

    socket.on('error', drop).on('data', (chunk: Buffer) => {
      pending = Buffer.concat([pending, chunk])
      try {
        while (step());
      } catch (error) {
        drop(error)
      }
    })
  })
}
