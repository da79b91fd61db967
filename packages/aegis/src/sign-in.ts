import { createHash, createHmac, randomUUID } from 'node:crypto'
import { BadInput } from '@stumper/shared'
import { z } from 'zod'
import type { AegisSettings } from './settings.ts'
import type { Transport } from './transport.ts'
import { dataOf, epochMs, errorOf } from './wire.ts'

export const tokenPath = '/api/v2/auth/api-key/token'
const tokenSchema = z.object({ token: z.string().min(1), expires_at: epochMs })

export function keySignature(secret: string, timestamp: string, nonce: string): string {
  const emptyBody = createHash('sha256').digest('hex')
  return createHmac('sha256', secret).update(['POST', tokenPath, timestamp, nonce, emptyBody].join('\n')).digest('hex')
}

/** Holds the bearer token. Calls that need a new one at the same moment share one exchange. */
export class SignIn {
  readonly #key: { id: string; secret: string } | undefined
  readonly #url: string
  readonly #transport: Transport
  #held: { token: string; renewAtMs: number } | undefined
  #exchange: Promise<string> | undefined

  constructor(settings: AegisSettings, server: string, transport: Transport) {
    const { AEGIS_KEY_ID: id, AEGIS_KEY_SECRET: secret, AEGIS_TOKEN: token } = settings
    if (id && secret) this.#key = { id, secret }
    else if (token) this.#held = { token: token.replace(/^Bearer\s+/i, ''), renewAtMs: Number.POSITIVE_INFINITY }
    else throw new BadInput('aegis needs AEGIS_KEY_ID and AEGIS_KEY_SECRET, or AEGIS_TOKEN.')
    if (/[^!-~]/.test(this.#key?.id ?? this.#held?.token ?? ''))
      throw new BadInput(`${this.#key ? 'AEGIS_KEY_ID' : 'AEGIS_TOKEN'} holds a space or a character outside ASCII.`)
    this.#url = server + tokenPath
    this.#transport = transport
  }

  async token(signal?: AbortSignal): Promise<string> {
    signal?.throwIfAborted()
    if (this.#held && Date.now() < this.#held.renewAtMs) return this.#held.token
    this.#exchange ??= this.#exchangeKey().finally(() => {
      this.#exchange = undefined
    })
    const exchange = this.#exchange
    return new Promise((resolve, reject) => {
      const giveUp = (): void => reject(signal?.reason)
      signal?.addEventListener('abort', giveUp)
      exchange.then(resolve, reject).finally(() => signal?.removeEventListener('abort', giveUp))
    })
  }

  /** After a 401. Says whether another token can be had. */
  forget(token: string): boolean {
    if (this.#key && this.#held?.token === token) this.#held = undefined
    return this.#key !== undefined
  }

  async #exchangeKey(): Promise<string> {
    const { id = '', secret = '' } = this.#key ?? {}
    const timestamp = String(Math.floor(Date.now() / 1000))
    const nonce = randomUUID()
    const signature = keySignature(secret, timestamp, nonce)
    const headers = { 'X-Key-Id': id, 'X-Timestamp': timestamp, 'X-Nonce': nonce, 'X-Signature': signature }
    const reply = await this.#transport.send({ method: 'POST', url: this.#url, headers })
    if (reply.status === 401 || reply.status === 403)
      throw new BadInput(
        `aegis refused the key (${errorOf('the sign-in', reply).reason}). Check AEGIS_KEY_ID and AEGIS_KEY_SECRET, and that this clock is within 5 minutes of aegis's.`,
      )
    const { token, expires_at } = dataOf('the sign-in', reply, tokenSchema)
    this.#held = { token, renewAtMs: Date.now() + 0.8 * (expires_at - Date.now()) }
    return token
  }
}
