import { createServer, type Server, type Socket } from 'node:net'
import { Keyspace } from './keyspace.ts'
import { decode, encode, type Reply } from './resp.ts'

/** A small Redis: strings that expire, and lists with a blocking pop on one key. */
export function createRespServer(): Server {
  const keyspace = new Keyspace()
  /** For each connection that is blocked in BRPOP, oldest first: a function that looks at its list again. */
  const blocked = new Set<() => void>()

  function accept(socket: Socket): void {
    let pending = ''
    let waiting: { key: string; timer: NodeJS.Timeout | undefined } | undefined
    const send = (reply: Reply): boolean => socket.write(encode(reply), 'latin1')

    function unblock(): void {
      clearTimeout(waiting?.timer)
      waiting = undefined
      blocked.delete(poll)
    }

    function answer(reply: Reply): void {
      unblock()
      send(reply)
      queueMicrotask(drain)
    }

    function poll(): void {
      if (!waiting || !socket.writable) return
      const value = keyspace.pop(waiting.key)
      if (value !== undefined) answer([waiting.key, value])
    }

    function run(command: string[]): void {
      const [name, key = '', seconds] = command
      if (name?.toUpperCase() === 'BRPOP') {
        const ms = Number(seconds) * 1000
        waiting = { key, timer: ms > 0 ? setTimeout(answer, ms, null) : undefined }
        blocked.add(poll)
      } else {
        send(keyspace.run(command, Date.now()))
      }
      for (const each of blocked) each()
    }

    // Replies keep the order of commands, so a blocked connection's later commands wait.
    function drain(): void {
      try {
        while (!waiting && socket.writable) {
          const next = decode(pending)
          if (!next) return
          pending = next.rest
          run(next.command)
        }
      } catch (error) {
        socket.end(encode(error instanceof Error ? error : new Error(String(error))), 'latin1')
      }
    }

    socket.setEncoding('latin1').on('data', (chunk: string) => {
      if (socket.writable) pending += chunk
      drain()
    })
    socket.on('error', () => socket.destroy()).on('close', unblock)
  }

  const sweeper = setInterval(() => keyspace.sweep(Date.now()), 10_000).unref()
  return createServer({ noDelay: true }, accept).on('close', () => clearInterval(sweeper))
}
