import { connect, createServer, type Socket } from 'node:net'
import { listen } from '@stumper/runtime'
import { callCounters } from './call-counter.ts'
import { Lane } from './lane.ts'

/** Gives the port of the HTTP proxy that this request must pass, if any. */
export type Detour = (method: string, path: string) => number | undefined

export interface Callee {
  port: number
  protocol: keyof typeof callCounters
  /** While it is false, calls are turned away, as they are from a pod that is not ready. */
  isReady: boolean
  detours: Set<Detour>
}

/** A sender is paused once this much of its data is held. */
const mostHeldBytes = 2 ** 20
const requestLine = /^([A-Z]+) (\S+) HTTP\/1\.[01]\r\n/

/** The TCP proxy between one caller and one callee. With no fault on it, it only copies bytes. */
export class LinkProxy {
  readonly requests = new Lane()
  readonly replies = new Lane()
  /** Calls so far, with the connections that were turned away. */
  calls = 0
  readonly #callee: Callee
  readonly #callers = new Set<Socket>()
  readonly #server = createServer({ noDelay: true, allowHalfOpen: true }, (caller) => this.#accept(caller))

  constructor(callee: Callee) {
    this.#callee = callee
  }

  listen(): Promise<number> {
    return listen(this.#server)
  }

  close(): Promise<unknown> {
    for (const caller of this.#callers) caller.destroy()
    return new Promise((resolve) => this.#server.close(resolve))
  }

  /** Where the request that starts with this chunk goes. Undefined in the midst of a request, or off HTTP. */
  #portFor(chunk: Buffer): number | undefined {
    const [, method, path] = requestLine.exec(chunk.toString('latin1', 0, 8192)) ?? []
    if (!method || !path) return undefined
    for (const detour of this.#callee.detours) {
      const port = detour(method, path)
      if (port !== undefined) return port
    }
    return this.#callee.port
  }

  #accept(caller: Socket): void {
    caller.on('error', () => 'its close follows')
    if (!this.#callee.isReady) {
      this.calls++
      caller.resetAndDestroy()
      return
    }
    const callsIn = callCounters[this.#callee.protocol]()
    let awaitsReply = false
    let upstreamPort = this.#callee.port
    let upstream: Socket
    const pace = (): void => {
      const requestsWait = requests.heldBytes > mostHeldBytes || upstream.writableNeedDrain
      const repliesWait = replies.heldBytes > mostHeldBytes || caller.writableNeedDrain
      caller[requestsWait ? 'pause' : 'resume']()
      upstream[repliesWait ? 'pause' : 'resume']()
    }
    const requests = this.requests.queue(pace)
    const replies = this.replies.queue(pace)

    const dial = (port: number): Socket => {
      upstreamPort = port
      const socket = connect({ host: '127.0.0.1', port, noDelay: true, allowHalfOpen: true })
      socket.on('data', (chunk) => {
        replies.push(chunk.length, () => {
          awaitsReply = false
          caller.write(chunk)
        })
        pace()
      })
      socket.on('drain', pace)
      socket.on('end', () => replies.push(0, () => caller.end()))
      socket.on('error', () => replies.push(0, () => caller.destroyed || caller.resetAndDestroy()))
      return socket
    }
    upstream = dial(upstreamPort)

    // Between two requests of a kept-alive connection, the far end can change without the caller noticing.
    const reroute = (chunk: Buffer): void => {
      if (this.#callee.detours.size === 0 && upstreamPort === this.#callee.port) return
      const port = this.#portFor(chunk) ?? upstreamPort
      if (port === upstreamPort) return
      upstream.destroy()
      upstream = dial(port)
    }
    caller.on('data', (chunk) => {
      const startsCall = !awaitsReply
      awaitsReply = true
      this.calls += callsIn(chunk, startsCall)
      requests.push(chunk.length, () => {
        if (startsCall) reroute(chunk)
        upstream.write(chunk)
      })
      pace()
    })
    caller.on('drain', pace)
    // A caller that gives up during a partition never reaches the callee, not even afterwards.
    caller.on('end', () => (this.requests.isBlocked ? caller.destroy() : requests.push(0, () => upstream.end())))
    caller.on('close', (failed) => {
      this.#callers.delete(caller)
      replies.discard()
      if (failed || this.requests.isBlocked) requests.discard()
      requests.push(0, () => upstream.destroySoon())
      upstream.removeAllListeners('data').resume()
    })
    this.#callers.add(caller)
  }
}
