import { randomBytes } from 'node:crypto'
import { keySignature } from '@stumper/aegis'
import { type FastifyInstance, type FastifyReply, fastify } from 'fastify'
import { sandboxKey } from '../settings.ts'
import type { SandboxPlatform } from './platform.ts'
import { envelope, HttpRefusal, unexpected } from './replies.ts'
import { isoTime } from './traces.ts'

const tokenPath = '/api/v2/auth/api-key/token'
const toleranceS = 300
const tokenLifeMs = 86_400_000

export function proxyReply(reply: FastifyReply, status: number, text: string): FastifyReply {
  return reply.code(status).type('text/plain').send(text)
}

/** What stands before every route: the proxy with its failures, the sign-in, and the envelope for errors. */
export function gateway({ failures }: SandboxPlatform): FastifyInstance {
  const app = fastify({ forceCloseConnections: true })
  const tokens = new Map<string, number>()
  const nonces = new Set<string>()

  // aegis takes a POST without a body, whatever its content type says.
  const parseJson = app.getDefaultJsonParser('remove', 'remove')
  app.addContentTypeParser<string>('application/json', { parseAs: 'string' }, (request, body, done) =>
    parseJson(request, body || '{}', done),
  )
  app.setNotFoundHandler((_, reply) => proxyReply(reply, 404, '404 page not found'))
  app.setErrorHandler((error, _, reply) => {
    const isUnreadable = error instanceof Error && 'statusCode' in error
    const fallback = isUnreadable ? new HttpRefusal(400, `Invalid request format: ${error.message}`) : unexpected()
    const { status, message } = error instanceof HttpRefusal ? error : fallback
    return reply
      .code(status)
      .type('application/json')
      .send(envelope(undefined, status, message))
  })

  app.addHook('onRequest', async (request, reply) => {
    if (request.is404 || request.url === '/healthz') return
    if (failures.strikes('rate-limited'))
      return proxyReply(reply.header('Retry-After', 1), 429, 'rate limit exceeded: 200 rps')
    if (failures.strikes('proxy-error')) return proxyReply(reply, 502, 'bad gateway')
    if (request.url === tokenPath) return
    if (failures.strikes('token-expired')) tokens.clear()
    const expiresMs = tokens.get(request.headers.authorization?.replace('Bearer ', '') ?? '') ?? 0
    if (expiresMs <= Date.now()) return proxyReply(reply, 401, 'unauthorized')
    if (request.method === 'GET' && failures.strikes('read-error')) throw unexpected()
  })

  app.get('/healthz', () => ({ status: 'ok' }))
  app.post(tokenPath, ({ headers }) => {
    const [keyId, timestamp, nonce, signature] = ['key-id', 'timestamp', 'nonce', 'signature'].map((name) =>
      headers[`x-${name}`]?.toString(),
    )
    if (!keyId || !timestamp || !nonce || !signature)
      throw new HttpRefusal(400, 'bad request: a signing header is missing')
    const isSigned = signature === keySignature(sandboxKey.secret, timestamp, nonce)
    if (keyId !== sandboxKey.id || !isSigned) throw new HttpRefusal(401, 'invalid api key or signature')
    if (!(Math.abs(Number(timestamp) - Date.now() / 1000) <= toleranceS) || nonce.length > 128 || nonces.has(nonce))
      throw new HttpRefusal(401, 'stale timestamp or used nonce')
    nonces.add(nonce)
    const token = randomBytes(24).toString('base64url')
    const expiresMs = Date.now() + tokenLifeMs
    tokens.set(token, expiresMs)
    return envelope({
      token,
      token_type: 'Bearer',
      expires_at: isoTime(expiresMs),
      auth_type: 'api_key',
      key_id: keyId,
    })
  })
  return app
}
