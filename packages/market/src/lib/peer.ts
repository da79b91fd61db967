import type { Agent } from 'node:http'
import pRetry from 'p-retry'
import { z } from 'zod'
import { messageOf, Refusal, UpstreamError } from './errors.ts'
import { http } from './http.ts'
import { setting } from './settings.ts'
import { log } from './telemetry.ts'

interface Policy {
  /** For one attempt, the wait for a free socket included. */
  timeoutMs: number
  retries?: number
}

const Refused = z.object({ refused: z.string() })

/** A JSON client of the service whose address is in NAME_URL. All of its routes share one pool of sockets. */
export class Peer {
  readonly #name: string
  readonly #url: string
  readonly #policy: Policy
  readonly #agent: Agent = new http.Agent({ keepAlive: true, maxSockets: 12, timeout: 10_000 })

  constructor(name: string, policy: Policy) {
    this.#name = name
    this.#url = setting(`${name.toUpperCase()}_URL`)
    this.#policy = policy
  }

  call<T>(method: 'GET' | 'POST' | 'DELETE', path: string, reply: z.ZodType<T>, body?: object): Promise<T> {
    const attempt = async (): Promise<T> => {
      try {
        const { status, text } = await this.#exchange(method, path, body)
        if (status === 200) return reply.parse(JSON.parse(text))
        const refusal = text.startsWith('{"refused"') && status >= 400 && status < 500
        throw refusal ? new Refusal(status, Refused.parse(JSON.parse(text)).refused) : new Error(`status ${status}`)
      } catch (error) {
        if (error instanceof Refusal) throw error
        throw new UpstreamError(`${this.#name}: ${messageOf(error)}`)
      }
    }
    const { retries } = this.#policy
    if (!retries) return attempt()
    return pRetry(attempt, {
      retries,
      minTimeout: 25,
      randomize: true,
      shouldRetry: (error) => {
        if (error instanceof Refusal) return false
        log.warn(`attempt ${error.attemptNumber} of ${retries + 1} failed: ${error.message}`)
        return true
      },
    })
  }

  #exchange(method: string, path: string, body?: object): Promise<{ status: number; text: string }> {
    const { timeoutMs } = this.#policy
    return new Promise((resolve, reject) => {
      const headers = body ? { 'content-type': 'application/json' } : {}
      const request = http.request(this.#url + path, { method, headers, agent: this.#agent }, (response) => {
        let text = ''
        response.setEncoding('utf8').on('data', (chunk: string) => {
          text += chunk
        })
        response.on('error', reject).on('end', () => resolve({ status: response.statusCode ?? 0, text }))
      })
      const timer = setTimeout(() => {
        const error = new Error(`timed out after ${timeoutMs} ms`)
        request.destroy(error)
        // A request that still waits for a socket reports nothing until it gets one.
        reject(error)
      }, timeoutMs)
      request.on('error', reject).on('close', () => clearTimeout(timer))
      request.end(body && JSON.stringify(body))
    })
  }
}
