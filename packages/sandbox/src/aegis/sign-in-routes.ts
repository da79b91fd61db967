import { randomBytes } from 'node:crypto'
import { discoveryPath, keySignature, tokenPath } from '@stumper/aegis'
import type { FastifyInstance } from 'fastify'
import { sandboxKeyId, sandboxUsers } from '../settings.ts'
import type { SandboxPlatform } from './platform.ts'
import { envelope, HttpRefusal } from './replies.ts'
import { isoTime } from './traces.ts'

const grantPath = '/api/login/oauth/access_token'
export const signInPaths = [tokenPath, discoveryPath, grantPath]
const toleranceS = 300
const tokenLifeS = 86_400

export type SandboxUser = (typeof sandboxUsers)[keyof typeof sandboxUsers]
/** By token, and whose it is. */
export type Sessions = Map<string, { expiresMs: number; user: SandboxUser }>

/** Both generations: the key exchange of aegis's own SSO, and Casdoor's OIDC behind the edge proxy. */
export function signInRoutes(app: FastifyInstance, { options }: SandboxPlatform, sessions: Sessions): void {
  const nonces = new Set<string>()
  const refreshTokens = new Map<string, SandboxUser>()
  const issue = (user: SandboxUser, claims: object): string => {
    const token = [
      'e30',
      Buffer.from(JSON.stringify(claims)).toString('base64url'),
      randomBytes(24).toString('base64url'),
    ].join('.')
    sessions.set(token, { expiresMs: Date.now() + 1000 * tokenLifeS, user })
    return token
  }

  app.addContentTypeParser<string>('application/x-www-form-urlencoded', { parseAs: 'string' }, (_, body, done) =>
    done(null, Object.fromEntries(new URLSearchParams(body))),
  )
  app.get(discoveryPath, ({ host }) => ({ issuer: `http://${host}`, token_endpoint: `http://${host}${grantPath}` }))
  app.post<{ Body: Record<string, string | undefined> }>(grantPath, ({ body }, reply) => {
    const named =
      body.password === options.secret ? new Map(Object.entries(sandboxUsers)).get(body.username ?? '') : undefined
    const user = body.grant_type === 'refresh_token' ? refreshTokens.get(body.refresh_token ?? '') : named
    if (!user)
      return reply.code(400).send({ error: 'invalid_grant', error_description: 'invalid username or password' })
    const refresh_token = randomBytes(24).toString('base64url')
    refreshTokens.delete(body.refresh_token ?? '')
    refreshTokens.set(refresh_token, user)
    return { access_token: issue(user, user), token_type: 'Bearer', expires_in: tokenLifeS, refresh_token }
  })
  if (options.tuning.withoutKeys) return
  app.post(tokenPath, ({ headers }) => {
    const [keyId, timestamp, nonce, signature] = ['key-id', 'timestamp', 'nonce', 'signature'].map((name) =>
      headers[`x-${name}`]?.toString(),
    )
    if (!keyId || !timestamp || !nonce || !signature)
      throw new HttpRefusal(400, 'bad request: a signing header is missing')
    if (keyId !== sandboxKeyId || signature !== keySignature(options.secret, timestamp, nonce))
      throw new HttpRefusal(401, 'invalid api key or signature')
    if (!(Math.abs(Number(timestamp) - Date.now() / 1000) <= toleranceS) || nonce.length > 128 || nonces.has(nonce))
      throw new HttpRefusal(401, 'stale timestamp or used nonce')
    nonces.add(nonce)
    const token = issue(sandboxUsers.admin, { typ: 'human' })
    return envelope({
      token,
      token_type: 'Bearer',
      expires_at: isoTime(Date.now() + 1000 * tokenLifeS),
      auth_type: 'api_key',
      key_id: keyId,
    })
  })
}
