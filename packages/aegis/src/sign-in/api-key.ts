import { createHash, createHmac, randomUUID } from 'node:crypto'
import { BadInput } from '@stumper/shared'
import { z } from 'zod'
import { dataOf, epochMs, errorOf, type Reply } from '../wire.ts'
import type { SignInSite, TokenSource } from './token-source.ts'

export const tokenPath = '/api/v2/auth/api-key/token'
const tokenSchema = z.object({ token: z.string().min(1), expires_at: epochMs })
const noticeableSkewMs = 60_000

export class KeysNotServed extends BadInput {}

export function keySignature(secret: string, timestamp: string, nonce: string): string {
  const emptyBody = createHash('sha256').digest('hex')
  return createHmac('sha256', secret).update(['POST', tokenPath, timestamp, nonce, emptyBody].join('\n')).digest('hex')
}

export function apiKeySource({ server, transport }: SignInSite, id: string, secret: string): TokenSource {
  if (/[^!-~]/.test(id)) throw new BadInput('AEGIS_KEY_ID holds a space or a character outside ASCII.')
  const exchange = (nowMs: number): Promise<Reply> => {
    const [timestamp, nonce] = [String(Math.floor(nowMs / 1000)), randomUUID()]
    const headers = {
      'X-Key-Id': id,
      'X-Timestamp': timestamp,
      'X-Nonce': nonce,
      'X-Signature': keySignature(secret, timestamp, nonce),
    }
    return transport.send({ method: 'POST', url: server + tokenPath, headers })
  }
  return {
    name: 'the key',
    renews: true,
    async fetch() {
      const guessMs = transport.clock.nowMs()
      let reply = await exchange(guessMs)
      // aegis refuses a signature with another time than its own, and the refusal tells that time.
      if (reply.status === 401 && Math.abs(transport.clock.nowMs() - guessMs) > noticeableSkewMs)
        reply = await exchange(transport.clock.nowMs())
      if (reply.status === 404)
        throw new KeysNotServed(
          'This aegis does not serve API keys (404 at the key exchange), as none has by default since July 2026. Set AEGIS_USERNAME and AEGIS_PASSWORD to sign in through its OIDC provider, or check AEGIS_SERVER.',
        )
      if (reply.status === 401 || reply.status === 403)
        throw new BadInput(
          `aegis refused the key (${errorOf('the sign-in', reply).reason}). Check AEGIS_KEY_ID and AEGIS_KEY_SECRET.`,
        )
      const { token, expires_at } = dataOf('the sign-in', reply, tokenSchema)
      return { value: token, lifeMs: expires_at - transport.clock.nowMs() }
    },
  }
}
